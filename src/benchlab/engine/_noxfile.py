"""The noxfile with which `sessions.py` makes one suite's environment."""

import json
import os

import nox

_WANTED = json.loads(os.environ["BENCHLAB_WANTED"])


@nox.session(name=_WANTED["name"], python=_WANTED["python"], venv_backend="uv")
def install(session: nox.Session) -> None:
    if _WANTED["requirements"]:
        session.install("--", *_WANTED["requirements"])
