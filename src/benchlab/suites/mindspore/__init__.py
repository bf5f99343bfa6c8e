"""`bench.mindspore`: every call that MindSpore begins into oneDNN must end."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from benchlab.errors import BadInput
from benchlab.options import Option, Values, on_target, path, positive, switch
from benchlab.paths import own_command
from benchlab.suites.base import Needs, Plan, Suite
from benchlab.suites.mindspore._operators import OPERATORS
from benchlab.text import plural, read_entries

if TYPE_CHECKING:
    from benchlab.results.record import Run

MINDSPORE = "mindspore==2.10.0"
NEWEST_PYTHON = (3, 12)
MODES = ("graph", "pynative")

_OF_THE_DEFAULT = {"mode": list(MODES), "operators": list(OPERATORS), "steps": 3}
_OF_YOUR_OWN = ("args", "files")


def _words(text: str) -> str:
    try:
        shlex.split(text)
    except ValueError:
        raise ValueError("words with balanced quotes") from None
    return text


class MindsporeSuite(Suite[Values]):
    name = "mindspore"
    summary = "Check that every call from MindSpore into oneDNN ends, and time the calls."
    repeats, warmup, pivot = 1, 0, ("mode",)
    options = (
        Option("mode", "How the default workload runs. Default: both.", choices=MODES, many="list"),
        Option(
            "operators",
            "The default workload's operators. Default: all.",
            choices=tuple(OPERATORS),
            many="list",
        ),
        Option(
            "steps",
            "How often the default workload runs each operator. Default: 3.",
            positive,
            metavar="N",
        ),
        Option(
            "script", "Check your own Python script instead.", path, many="repeated", metavar="FILE"
        ),
        Option(
            "pytest",
            "Check your own test instead, such as test_net.py::test_a.",
            many="repeated",
            metavar="ID",
        ),
        Option(
            "args",
            "Arguments for your script or for pytest, as one quoted string.",
            _words,
            metavar="WORDS",
        ),
        Option("files", "Files and folders that your script or test needs.", path, many="list"),
        Option(
            "requirements",
            "Also install this in the session: a requirement, or a .txt file of them. It may name another MindSpore.",
            many="repeated",
            metavar="SPEC",
        ),
        Option("thread-logs", "Also keep each thread's records, as onednn_dfx-<tid>.log.", switch),
        Option("full-log", "Log every module at GLOG_v=0, not only the kernels.", switch),
    )

    def resolve(self, values: Values) -> Values:  # type: ignore[override]
        own = values["script"] or values["pytest"]
        for key in _OF_THE_DEFAULT if own else _OF_YOUR_OWN:
            if values[key]:
                hint = (
                    "Your own workload chooses for itself."
                    if own
                    else "Name one with --script or --pytest."
                )
                raise BadInput(
                    f"--{key} is for {'the default' if own else 'your own'} workload. {hint}"
                )
        return {
            **{key: values[key] or default for key, default in _OF_THE_DEFAULT.items() if not own},
            "pytest": [_anchored(test) for test in values["pytest"]],
            "requirements": [
                spec for word in values["requirements"] for spec in _requirements(word)
            ],
        }

    def needs(self, values: Values, *, local: bool) -> Needs:
        if not local:
            return Needs()
        own_version = any(
            re.match(r"(.*/)?mindspore(-dev|-\d|(?![\w.-]))", spec, re.I)
            for spec in values["requirements"]
        )
        python = "{}.{}".format(*NEWEST_PYTHON) if sys.version_info[:2] > NEWEST_PYTHON else None
        return Needs(
            [*([] if own_version else [MINDSPORE]), "pytest", *values["requirements"]], python
        )

    def missing(self, values: Values) -> str | None:  # type: ignore[override]
        if values["download"] or values.get("installed"):
            return None
        return f"MindSpore is an 800 MB download, and 2.7 GB on disk. Get it with: {own_command()} bench.all --download"

    def plan(self, values: Values) -> Plan:
        from benchlab.suites.mindspore.plan import make_plan

        return make_plan(values)

    def finish(self, run: "Run", folder: Path) -> Iterator[str]:
        for case in run.cases:
            if case.status == "passed":
                pairs, threads = (
                    plural(case.details["pairs"], "pair"),
                    plural(case.details["thread_count"], "thread"),
                )
                yield f"{case.label}{f' ({case.side})' if case.side else ''}: {pairs} on {threads}, no open call."


def _anchored(test: str) -> str:
    """A pytest id whose file no longer depends on the caller's folder."""
    file, *rest = test.partition("::")
    if not file.strip():
        raise BadInput(
            f"--pytest takes a file and perhaps a test, such as test_net.py::test_a, not '{test}'."
        )
    return test if on_target(test) else os.path.abspath(os.path.expanduser(file)) + "".join(rest)


def _requirements(word: str) -> list[str]:
    """The requirements that a word stands for. A session is made in another folder, so paths become absolute."""
    listed = word.lower().endswith(".txt")
    folder = Path(word).parent if listed else Path()
    specs = [spec for _, spec in read_entries(Path(word))] if listed else [word.strip()]
    for spec in specs:
        if not spec or spec.startswith("-"):
            raise BadInput(
                f"--requirements {word}: '{spec}' is no requirement. Name packages only, without pip's options."
            )
    is_path = re.compile(r"\.|[^:]*\.whl$").match
    return [os.path.abspath(folder / spec) if is_path(spec) else spec for spec in specs]
