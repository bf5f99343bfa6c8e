"""The pairing check as an assertion. `benchlab.testing` exports it."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from benchlab.suites.mindspore import description, logs
from benchlab.suites.mindspore.pairing import pair_up
from benchlab.targets.base import Command, Outcome, Settings
from benchlab.targets.local import LocalTarget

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

    `command` runs in `cwd` with logging on, and must succeed within `timeout` seconds. Its output
    goes to `log`, or else to a temporary file that stays only if the assertion fails. Without a
    command, `log` is checked as it is. `thread_logs` is a folder for each thread's records.
    """
    __tracebackhide__ = True  # pytest then shows the failure at the caller's line.
    if isinstance(command, str | os.PathLike) or not (command or log):
        raise TypeError(
            "Give a command as a list, such as [sys.executable, 'train.py'], or log='existing.log'."
        )
    path = Path(log or Path(tempfile.gettempdir(), f"onednn_dfx-{os.urandom(8).hex()}.log"))
    outcome = None
    if command:
        argv = logs.with_merged_output([os.fspath(word) for word in command])
        environment = {**logs.logging_environment(full=full_log), **(env or {})}
        outcome = _run(Command(argv, timeout, environment, os.path.abspath(cwd)), path)

    lines = logs.read_log(path)
    if thread_logs:
        lines = logs.ThreadLogs(Path(thread_logs)).tee(lines)
    calls = pair_up(lines)
    faults = description.faults(calls, str(path))
    if outcome:
        faults = description.faults_of_run(outcome, calls, str(path))
    if faults:
        raise AssertionError("\n".join([*faults, f"The log is {path}"]))
    if not log:
        path.unlink()
    return calls.pairs


def _run(command: Command, log: Path) -> Outcome:
    """Run on the local target, which also ends the command's children at the deadline."""
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_bytes(b"")
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(Path(scratch).name, Path(scratch, "work"))
        with closing(LocalTarget("local", settings)) as target:
            target.open()
            return target.run(command, log, Path(scratch, "errors"))
