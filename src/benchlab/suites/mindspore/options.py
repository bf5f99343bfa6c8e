"""The options of the MindSpore tasks."""

import shlex
from dataclasses import dataclass

from benchlab.options import FormatOptions, option, path, positive, switch
from benchlab.run_options import RunOptions
from benchlab.suites.mindspore._operators import OPERATORS

MODES = ("graph", "pynative")
DEFAULT_STEPS = 3


def _shell_words(text: str) -> str:
    try:
        shlex.split(text)
    except ValueError:
        raise ValueError("words with balanced quotes") from None
    return text


@dataclass(frozen=True, kw_only=True)
class MindsporeOptions(RunOptions):
    mode: list[str] = option(
        "How the default workload runs. Default: both.", choices=MODES, many="list"
    )
    operators: list[str] = option(
        "The default workload's operators. Default: all.", choices=tuple(OPERATORS), many="list"
    )
    steps: int | None = option(
        f"How often the default workload runs each operator. Default: {DEFAULT_STEPS}.",
        positive,
        metavar="N",
    )
    script: list[str] = option(
        "Check your own Python script instead.", path, many="repeated", metavar="FILE"
    )
    pytest: list[str] = option(
        "Check your own test instead, such as test_net.py::test_a.", many="repeated", metavar="ID"
    )
    args: str | None = option(
        "Arguments for your script or for pytest, as one quoted string.",
        _shell_words,
        metavar="WORDS",
    )
    files: list[str] = option(
        "Files and folders that your script or test needs.", path, many="list"
    )
    requirements: list[str] = option(
        "Also install this in the session: a requirement, or a .txt file of them. "
        "It may name another MindSpore.",
        many="repeated",
        metavar="SPEC",
    )
    thread_logs: bool = option("Also keep each thread's records, as onednn_dfx-<tid>.log.", switch)
    full_log: bool = option("Log every module at GLOG_v=0, not only the kernels.", switch)

    @property
    def has_own_workload(self) -> bool:
        return bool(self.script or self.pytest)


@dataclass(frozen=True, kw_only=True)
class LogCheckOptions(FormatOptions):
    log: str = option(
        "MindSpore's standard error, perhaps compressed with gzip, or - for standard input.",
        positional=True,
    )
    trace: str | None = option(
        "The same run's standard output under ONEDNN_VERBOSE=1, if it was kept apart.",
        metavar="FILE",
    )
    thread_logs: str | None = option(
        "Write each thread's records here, as onednn_dfx-<tid>.log.", path, metavar="DIR"
    )
