"""An assertion for your own MindSpore tests. It needs nothing but the standard library."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from benchlab.suites.mindspore import findings
from benchlab.suites.mindspore.logs import ThreadLogs, in_one_stream, logging_environment, read_log
from benchlab.suites.mindspore.pairing import pair_up
from benchlab.targets.base import Command, Outcome, Settings
from benchlab.targets.local import LocalTarget

__all__ = ["assert_onednn_calls_paired"]

AnyPath = str | os.PathLike[str]


def assert_onednn_calls_paired(
    command: Sequence[AnyPath] | None = None,
    *,
    log: AnyPath | None = None,
    cwd: AnyPath = ".",
    env: Mapping[str, str] | None = None,
    timeout: float = 600,
    full_log: bool = False,
    thread_logs: AnyPath | None = None,
) -> int:
    """Assert that MindSpore called oneDNN and that every call ended. Returns the number of pairs.

    `command` runs in `cwd` with logging switched on, and must succeed within `timeout` seconds. Its output goes to
    `log`, or else to a temporary file that stays only if the assertion fails. Without a command, `log` is checked
    as it is. `thread_logs` names a folder for each thread's `onednn_dfx-<tid>.log`.
    """
    __tracebackhide__ = True  # pytest then shows the failure at the caller's line.
    if isinstance(command, str | os.PathLike) or not (command or log):
        raise TypeError(
            "Give a command as a list, such as [sys.executable, 'train.py'], or log='existing.log'."
        )
    path = Path(log or Path(tempfile.gettempdir(), f"onednn_dfx-{os.urandom(8).hex()}.log"))
    outcome = None
    if command:
        argv = in_one_stream([os.fspath(word) for word in command])
        environment = {**logging_environment(full=full_log), **(env or {})}
        outcome = _run(Command(argv, timeout, environment, os.path.abspath(cwd)), path)
    lines = read_log(path)
    calls = pair_up(ThreadLogs(Path(thread_logs)).tee(lines) if thread_logs else lines)
    if (
        faults := findings.faults_of_run(outcome, calls, str(path))
        if outcome
        else findings.faults(calls, str(path))
    ):
        raise AssertionError("\n".join([*faults, f"The log is {path}"]))
    if not log:
        path.unlink()
    return calls.pairs


def _run(command: Command, log: Path) -> Outcome:
    """Run as a benchmark does, so that a missed deadline ends the command's children too."""
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_bytes(b"")
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(Path(scratch).name, Path(scratch, "work"))
        with closing(LocalTarget("local", settings)) as target:
            target.open()
            return target.run(command, log, Path(scratch, "errors"))
