"""What the harnesses share: files for their reports, their filters, and making results."""

import os
import posixpath
import re
import shlex
import statistics
import tempfile
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from benchlab.errors import BadInput
from benchlab.results.importing.reading import MAX_BYTES, Benchmarks, Malformed, at
from benchlab.results.record import Case
from benchlab.suites.base import Failure, Measurement, Result
from benchlab.suites.harnesses import Runner, Wanted
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.targets.base import Outcome
from benchlab.text import read_text

MAX_COMMAND_CHARACTERS = 20_000


@dataclass
class Selection:
    """The known benchmarks, split by whether they are wanted."""

    kept: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return bool(self.dropped) and not self.kept


def output_folder(runner: Runner) -> str:
    """An empty folder on the target, so that no file of an earlier sample can be read."""
    return runner.site.folder(f".harness/{runner.site.name}", clean=True)


def with_report_file(
    runner: Runner, command: HarnessCommand, folder: str, flag: str, *aliases: str
) -> tuple[HarnessCommand, str]:
    """The command with the flag that names its report, and that file's path on the target.

    A file that the user named is emptied first, so that an old report is never read.
    """
    given = command.value(flag, *aliases)
    if given is None:
        path = f"{folder}/{flag.lstrip('-')}"
        return command.plus(f"{flag}={path}"), path
    changes_folder = command.before and not given.startswith("/")
    if changes_folder or (command.before is not None and re.search(r"[$`~]", given)):
        raise BadInput(
            f"benchlab must read the file of {flag}, and only the shell knows where {given} is. "
            f"Give an absolute path, or leave {flag} out."
        )
    path = posixpath.join(runner.cwd, given)
    quoted = shlex.quote(path)
    runner.site.shell(f"if [ -f {quoted} ]; then : > {quoted}; fi")
    return command, path


def require(command: HarnessCommand, flags: Collection[str], *values: str) -> None:
    """Refuse a command that asks for a format which benchlab does not read."""
    given = command.value(*flags)
    if given is not None and given.lower() not in values:
        raise BadInput(
            f"benchlab reads this harness's {values[0]}, and the command asks for {given}. "
            f"Leave out {' and '.join(flags)}."
        )


def is_set(runner: Runner, variable: str) -> bool:
    """Whether the user gave the harness this environment variable."""
    site = runner.site
    if variable in runner.env or variable in site.shared.options.env:
        return True
    return site.local and variable in os.environ


def fetch_text(runner: Runner, path: str) -> str:
    """The text of a file on the target. It is empty if there is no such file."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "report")
        try:
            runner.site.get(path, copy)
        except FileNotFoundError:
            return ""
        return text_of(copy)


def text_of(path: Path) -> str:
    """The text of a file on this machine. Empty output has no file."""
    if not path.exists():
        return ""
    return read_text(path, limit=MAX_BYTES, errors="replace")


def listed_names(runner: Runner, list_names: Callable[[], Iterable[str]]) -> list[str]:
    """The names that the harness lists. It is asked once for each launch and side."""
    return runner.site.once(("listed benchmarks", runner.site.name), lambda: list(list_names()))


def seen_names(runner: Runner) -> list[str]:
    """For a harness that cannot list: the names from its first launch, which ran everything."""
    return runner.site.once(("seen benchmarks", runner.site.name), list)


def select(names: Collection[str], wanted: Wanted) -> Selection:
    """Which of the known names to run. With no names yet, everything runs."""
    selection = Selection()
    for name in names:
        if wanted is None or wanted(name):
            selection.kept.append(name)
        else:
            selection.dropped.append(name)
    return selection


def escaped(name: str) -> str:
    """A regex for this text. POSIX allows fewer escapes than `re.escape` writes."""
    return re.sub(r"[.[\\()*+?{|^$]", r"\\\g<0>", name)


def exact_pattern(names: Iterable[str]) -> str:
    return f"^({'|'.join(map(escaped, dict.fromkeys(names)))})$"


def without_copy_number(name: str) -> str:
    """The harness's name for a benchmark that got ` #2` because another has the same name."""
    return re.sub(r" #\d+$", "", name)


def unless_too_long(narrowed: HarnessCommand, whole: HarnessCommand) -> HarnessCommand:
    """The command with our filter, unless that may be too long for the system or a regex engine."""
    if sum(map(len, narrowed.words)) > MAX_COMMAND_CHARACTERS:
        return whole
    return narrowed


def results_of(runner: Runner, outcome: Outcome, read: Callable[[], Benchmarks]) -> list[Result]:
    """The results in the report of the last command. Raises `Failure` unless it ran to its end."""
    site = runner.site
    if outcome.timed_out or outcome.status > 128:
        site.check(outcome)
    try:
        with at("the report"):
            benchmarks = read()
    except (BadInput, Malformed) as error:
        site.check(outcome)
        raise Failure(f"Its report cannot be read: {str(error).rstrip('.')}.") from error
    results = [_result(case) for case in benchmarks.cases]
    if not any(result.status == "failed" for result in results):
        site.check(outcome)
    if not results:
        raise Failure(
            "It reported no benchmark. Check the command's own filter, and that it is a program "
            "of this harness."
        )
    for warning in benchmarks.warnings:
        site.warn(warning)
    names = seen_names(runner)
    if not names:
        names += dict.fromkeys(case.name for case in benchmarks.cases)
    return results


def stopped_early(runner: Runner, outcome: Outcome) -> NoReturn:
    runner.site.check(outcome)
    raise Failure("It exited with status 0 before its last benchmark had ended.")


def _result(case: Case) -> Result:
    """Repetitions in one launch share its memory layout, so their median is one sample."""
    if case.status != "passed":
        return Result(
            name=case.name,
            params=case.params,
            status="skipped" if case.status == "skipped" else "failed",
            message=case.message,
        )
    metrics = {
        name: Measurement(
            statistics.median(metric.samples), metric.unit, metric.better, metric.resolution
        )
        for name, metric in case.metrics.items()
    }
    return Result(metrics, case.name, case.params, details=case.details)
