"""MindSpore: check that every call that it begins into oneDNN ends, and time the calls."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import on_target
from benchlab.paths import own_command
from benchlab.suites.base import Needs, Plan, Suite, SuiteTask
from benchlab.suites.mindspore._operators import OPERATORS
from benchlab.suites.mindspore.options import (
    DEFAULT_STEPS,
    MODES,
    LogCheckOptions,
    MindsporeOptions,
)
from benchlab.targets.address import NO_NAMES, NamedTargets
from benchlab.text import plural, read_entries

with lazy_imports():
    from benchlab.suites.mindspore import charts, check, launch

if TYPE_CHECKING:
    from benchlab.results.charts import ChartGroup
    from benchlab.results.record import Run

MINDSPORE = "mindspore==2.10.0"
NEWEST_PYTHON = (3, 12)
"""The newest Python that MindSpore supports."""

# A requirement or a wheel of MindSpore itself, but not of a package such as mindspore-lite.
_MINDSPORE_REQUIREMENT = re.compile(r"(.*/)?mindspore(-dev|-\d|(?![\w.-]))", re.IGNORECASE)
_LOCAL_REQUIREMENT = re.compile(r"\.|[^:]*\.whl$")


class MindsporeSuite(Suite[MindsporeOptions]):
    name = "mindspore"
    summary = "Check that every call from MindSpore into oneDNN ends, and time the calls."
    options = MindsporeOptions
    repeats = 1
    warmup = 0
    pivot = ("mode",)

    def resolve(
        self, options: MindsporeOptions, named: NamedTargets = NO_NAMES, /
    ) -> MindsporeOptions:
        _refuse_flags_of_other_workload(options)
        if not options.has_own_workload:
            options = replace(
                options,
                mode=options.mode or list(MODES),
                operators=options.operators or list(OPERATORS),
                steps=options.steps or DEFAULT_STEPS,
            )
        return replace(
            options,
            pytest=[_absolute_test_id(test) for test in options.pytest],
            requirements=[line for word in options.requirements for line in _requirements(word)],
        )

    def needs(self, options: MindsporeOptions, /, *, local: bool) -> Needs:
        if not local:
            return Needs()
        requirements = ["pytest", *options.requirements]
        if not any(map(_MINDSPORE_REQUIREMENT.match, options.requirements)):
            requirements.insert(0, MINDSPORE)
        python = None
        if sys.version_info[:2] > NEWEST_PYTHON:
            python = "{}.{}".format(*NEWEST_PYTHON)
        return Needs(requirements, python, isolated=not options.has_own_workload)

    def missing(
        self, options: MindsporeOptions, /, *, download: bool = False, installed: bool = False
    ) -> str | None:
        if download or installed:
            return None
        return (
            "MindSpore is an 800 MB download, and 2.7 GB on disk. "
            f"Get it with: {own_command()} bench.all --download"
        )

    def plan(self, options: MindsporeOptions, /) -> Plan:
        return launch.make_plan(options)

    def charts(self, run: "Run") -> Iterable["ChartGroup"]:
        return charts.charts(run)

    def finish(self, run: "Run", folder: Path) -> Iterator[str]:
        for case in run.cases:
            if case.status == "passed":
                title = f"{case.label} ({case.side})" if case.side else case.label
                pairs = plural(case.details["pairs"], "pair")
                threads = plural(case.details["thread_count"], "thread")
                yield f"{title}: {pairs} on {threads}, no open call."

    def extra_tasks(self) -> Iterable[SuiteTask[Any]]:
        yield SuiteTask(
            "mindspore.check",
            "Check that every call into oneDNN in a MindSpore log ends.",
            LogCheckOptions,
            # The lambda keeps the module from loading while the tasks are only listed.
            lambda options, context: check.check_log(options, context),
        )


def _refuse_flags_of_other_workload(options: MindsporeOptions) -> None:
    flags: dict[str, object]
    if options.has_own_workload:
        flags = {"mode": options.mode, "operators": options.operators, "steps": options.steps}
        reason = "is for the default workload. Your own workload chooses for itself."
    else:
        flags = {"args": options.args, "files": options.files}
        reason = "is for your own workload. Name one with --script or --pytest."
    for name, value in flags.items():
        if value:
            raise BadInput(f"--{name} {reason}")


def _absolute_test_id(test: str) -> str:
    file, separator, selector = test.partition("::")
    if not file.strip():
        raise BadInput(
            f"--pytest takes a file and perhaps a test, such as test_net.py::test_a, not '{test}'."
        )
    if on_target(test):
        return test
    return os.path.abspath(os.path.expanduser(file)) + separator + selector


def _requirements(word: str) -> list[str]:
    """The lines of one `--requirements`. Paths become absolute, as pip runs in another folder."""
    if word.lower().endswith(".txt"):
        folder = Path(word).parent
        lines = [line for _, line in read_entries(Path(word))]
    else:
        folder = Path()
        lines = [word.strip()]
    requirements = []
    for line in lines:
        if not line or line.startswith("-"):
            raise BadInput(
                f"--requirements {word}: '{line}' is no requirement. "
                "Name packages only, without pip's options."
            )
        if _LOCAL_REQUIREMENT.match(line):
            line = os.path.abspath(folder / line)
        requirements.append(line)
    return requirements
