"""One session for each suite (`nox -s ark -- FLAGS`), and the project's own checks."""

import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import nox

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT / "src"))

from benchlab.suites import all_suites  # noqa: E402

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"


def install(session: nox.Session, group: str) -> None:
    requirements = nox.project.dependency_groups(nox.project.load_toml("pyproject.toml"), group)
    session.install("-c", "constraints.txt", "-e", ".", *requirements)


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests, on up to four cores. Words after -- go to pytest."""
    install(session, "tests")
    session.run(
        "pytest",
        *(session.posargs or ["--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]),
    )


@nox.session
def lint(session: nox.Session) -> None:
    """Check style and the direction of imports."""
    install(session, "lint")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports")


@nox.session
def types(session: nox.Session) -> None:
    """Check the source with strict mypy."""
    install(session, "types")
    session.run("mypy")


def add_task_session(name: str, task: str, summary: str) -> None:
    """The task keeps the suite's environment itself, under `.nox/`, one for each set of requirements."""

    def run(session: nox.Session) -> None:
        installed = all(map(find_spec, ("docker", "jsonschema", "paramiko", "rich", "scipy", "uv")))
        start = f"import sys; sys.path[0] = {str(ROOT / 'src')!r}; import benchlab.__main__"
        program = [sys.executable, "-c", start] if installed else [str(ROOT / "run")]
        status = wait_for([*program, task, *session.posargs], session.invoked_from)
        if status == 1:
            session.error(f"{task} failed")
        if status:  # nox itself would report every failure as 1.
            sys.exit(status)

    run.__doc__ = summary
    nox.session(name=name, venv_backend="none", default=False)(run)


def wait_for(argv: list[str], folder: str) -> int:
    """Unlike `session.run`, pass stop signals on and leave the child all the time that it needs to clean up."""
    with subprocess.Popen(argv, cwd=folder, env=os.environ) as child:
        stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        before = {
            stop: signal.signal(stop, lambda number, _: child.send_signal(number)) for stop in stops
        }
        status = child.wait()
    for stop, handler in before.items():
        signal.signal(stop, handler)
    return status


for suite in all_suites():
    add_task_session(suite.name, suite.task, suite.summary)
add_task_session("custom", "bench.run", "The same as the session run.")
add_task_session("all", "bench.all", "Run every suite that this machine can run.")
