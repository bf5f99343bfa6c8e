"""Run the program in `fmindex/` on the target."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.suites.base import Failure
from benchlab.suites.site import Site
from benchlab.text import log_lines

PROGRAM = Path(__file__).with_name("fmindex")

_ENVIRONMENT = {
    "PYTHONDONTWRITEBYTECODE": None,  # With it, every sample would compile NumPy anew.
    "OPENBLAS_NUM_THREADS": "1",  # NumPy's idle threads would spin beside the kernel.
    "PYOPENCL_NO_CACHE": "1",  # Drivers keep their own cache, and this one needs a home folder.
}


def run(site: Site, command: str, *words: object) -> dict[str, Any]:
    """Run one of the program's commands on the target, and return its JSON reply."""
    python = site.python()
    argv = [python, site.stage(PROGRAM), command, *map(str, words)]
    outcome = site.run(argv, stage=command, env=_ENVIRONMENT, check=False)
    if site.dry:
        return defaultdict(command.upper)  # Placeholders for the commands that a dry run prints.
    reply = parse_reply(log_lines(outcome.stdout))
    if "missing" in reply:
        raise BadInput(
            f"{python} on the target lacks {reply['missing']}. Install numpy, pydivsufsort and "
            "pyopencl there, name another interpreter with --python, or use --on docker:fpga."
        )
    if "error" in reply:
        raise Failure(reply["error"])
    site.check(outcome)
    if not reply:
        raise Failure(f"{python} ended without an answer. Is it a Python interpreter?")
    return reply


def index_of(site: Site, text: Sequence[str]) -> str:
    """The cached index of a file on the target, or of the text that these words generate."""
    reply = site.once(("index", *text), lambda: run(site, "index", *text))
    return str(reply["index"])


def parse_reply(lines: Iterable[str]) -> dict[str, Any]:
    """The last line that is a JSON object. OpenCL drivers print to the same stream."""
    reply = {}
    for line in lines:
        if line.startswith("{"):
            with suppress(ValueError):
                reply = json.loads(line)
    return reply
