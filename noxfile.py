"""One session for each suite (`nox -s ark -- FLAGS`), and the project's own checks."""

import atexit
import functools
import json
import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import nox
import nox.command

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT / "src"))

from benchlab.engine import sessions  # noqa: E402
from benchlab.suites import all_suites  # noqa: E402

INTERRUPTED = 130
STATUSES: list[int] = []
"""The exit statuses of the suites' sessions so far."""

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"


def install(session: nox.Session, group: str) -> None:
    requirements = nox.project.dependency_groups(nox.project.load_toml("pyproject.toml"), group)
    session.install("-c", "constraints.txt", "-e", ".", *requirements)


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests, on up to four cores. Words after -- go to pytest."""
    install(session, "tests")
    session.env["PYTHONDONTWRITEBYTECODE"] = None  # Each test would compile every library anew.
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


def add_suite_session(name: str, task: str, summary: str) -> None:
    def run(session: nox.Session) -> None:
        install_requirements(session, task)
        if not session._runner.global_config.install_only:
            run_benchlab(session, "benchlab", task, *session.posargs)

    run.__doc__ = summary
    nox.session(name=name, default=False)(run)


def install_requirements(session: nox.Session, task: str) -> None:
    """What a suite requires depends on its flags and the lab file, so benchlab is asked."""

    def ask(folder: str) -> str:
        module = "benchlab.tasks.nox_session"
        return run_benchlab(session, module, folder, task, *session.posargs, capture=True)

    if session._runner.global_config.no_install:
        return
    answer = ask(location_of(session))
    if not answer:
        return
    wanted = json.loads(answer)
    try:
        if wanted["requirements"]:
            session.install("--", *wanted["requirements"], env=sessions.installer_variables())
    except nox.command.CommandFailed:
        ask("")  # benchlab tries for itself, and tells bad input from a lab fault.
    else:
        sessions.complete(session.name, Path(location_of(session)), wanted["key"])


def location_of(session: nox.Session) -> str:
    """Empty under `nox --no-venv`, where benchlab makes the session itself."""
    return "" if session.venv_backend == "none" else session.virtualenv.location


def run_benchlab(session: nox.Session, module: str, *words: str, capture: bool = False) -> str:
    """Run a module of benchlab in the caller's folder, and fail the session if it fails.

    `session.run` would kill it half a second after Ctrl-C, before it has freed its targets.
    """
    start = f"import runpy, sys; sys.path[0] = {str(ROOT / 'src')!r}; "
    start += f"runpy.run_module({module!r}, run_name='__main__')"
    with subprocess.Popen(
        [engine_python(), "-c", start, *words],
        cwd=session.invoked_from,
        env=os.environ | {sessions.NOX_SESSION: location_of(session)},
        stdout=subprocess.PIPE if capture else None,
        text=True,
    ) as child:
        before = {
            number: signal.signal(number, lambda number, _: child.send_signal(number))
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        }
        output, _ = child.communicate()
    for number, handler in before.items():
        signal.signal(number, handler)
    status = child.returncode if child.returncode >= 0 else 128 - child.returncode
    STATUSES.append(status)
    if status == INTERRUPTED:
        raise KeyboardInterrupt
    if status:
        raise nox.command.CommandFailed(f"exit status {status}")
    return output


@functools.cache
def engine_python() -> str:
    """An interpreter with benchlab's own libraries. A suite's session has only the suite's."""
    if all(map(find_spec, ("docker", "invoke", "jsonschema", "paramiko", "rich", "scipy", "uv"))):
        return sys.executable
    subprocess.run([ROOT / "run", "--version"], check=True, stdout=subprocess.DEVNULL)
    return str(ROOT / ".venv/bin/python")


@atexit.register
def exit_with_worst_status() -> None:
    """nox exits 1 for every failure, and has no hook for another status."""
    if max(STATUSES, default=0) > 1:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(max(STATUSES))


for suite in all_suites():
    add_suite_session(suite.name, suite.task, suite.summary)
add_suite_session("custom", "bench.run", "The same as the session run.")
add_suite_session("all", "bench.all", "Run every suite that this machine can run.")
