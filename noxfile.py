"""One session for each suite (`nox -s ark -- FLAGS`), and the project's own checks."""

import argparse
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
MAX_TEST_WORKERS = 8
STATUSES: dict[str, int] = {}
"""The exit status of each suite's session so far."""

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"


def install(session: nox.Session, group: str) -> None:
    requirements = nox.project.dependency_groups(nox.project.load_toml("pyproject.toml"), group)
    session.install("-c", "constraints.txt", "-e", ".", *requirements)


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests side by side. Words after -- go to pytest."""
    install(session, "tests")
    session.env["PYTHONDONTWRITEBYTECODE"] = None  # Each test would compile every library anew.
    # A test waits nearly half of its time, for a daemon, a deadline or a sleeping benchmark.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    workers = min(2 * cores, MAX_TEST_WORKERS)
    session.run("pytest", f"--numprocesses={workers}", "--dist=worksteal", *session.posargs)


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
        if session.run("true", external=True, log=False):  # --install-only skips this.
            run_benchlab(session, "benchlab", task, *session.posargs)

    run.__doc__ = summary
    nox.session(name=name, default=False)(run)


def install_requirements(session: nox.Session, task: str) -> None:
    """What a suite requires depends on its flags and the lab file, so benchlab is asked."""

    def ask(folder: str) -> str:
        module = "benchlab.tasks.nox_session"
        return run_benchlab(session, module, folder, task, *session.posargs, capture=True)

    if not session.run_install("true", external=True, log=False):  # --no-install skips this.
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
    STATUSES[session.name] = status
    if status == INTERRUPTED:
        raise KeyboardInterrupt
    if status > 1 and stops_on_first_error():
        sys.exit(status)
    if status > 1:
        session.notify("exit_status")
    if status:
        raise nox.command.CommandFailed(f"exit status {status}")
    return output


@functools.cache
def engine_python() -> str:
    """An interpreter with benchlab's own libraries. A suite's session has only the suite's."""
    libraries = "docker", "invoke", "jsonschema", "jsonschema_rs", "paramiko", "rich", "scipy", "uv"
    if all(map(find_spec, libraries)):
        return sys.executable
    subprocess.run([ROOT / "run", "--version"], check=True, stdout=subprocess.DEVNULL)
    return str(ROOT / ".venv/bin/python")


def stops_on_first_error() -> bool:
    """Whether nox will run no further session after one that fails, not even `exit_status`."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-x", "--stop-on-first-error", action="store_true")
    return parser.parse_known_args()[0].stop_on_first_error


@nox.session(python=False, default=False)
def exit_status(session: nox.Session) -> None:
    """Added after a status of 2 or 3, to exit with it. By itself nox exits 1 for any failure."""
    for name, status in STATUSES.items():
        session.log(f"* {name}: failed with status {status}" if status else f"* {name}: success")
    sys.exit(max(STATUSES.values(), default=0))


for suite in all_suites():
    add_suite_session(suite.name, suite.task, suite.summary)
add_suite_session("all", "bench.all", "Run every suite that this machine can run.")
