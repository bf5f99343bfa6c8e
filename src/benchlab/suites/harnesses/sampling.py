"""What the harnesses share: files for their reports, their filters, and making results."""

import os
import posixpath
import re
import shlex
import statistics
import tempfile
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.results.importing.reading import MAX_BYTES, Benchmarks, Malformed
from benchlab.results.record import Case
from benchlab.suites.base import Failure, Measurement, Result
from benchlab.suites.harnesses import Runner, Wanted
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.targets.base import Outcome
from benchlab.text import read_text

SAMPLE_SECONDS = 0.05
"""How long a harness is asked to measure each benchmark in one launch."""

MAX_FILTER_CHARACTERS = 20_000
"""With a longer filter everything runs, since it may not fit a command line or a regex engine."""


def output_folder(runner: Runner) -> str:
    """An empty folder on the target, so that no file of an earlier sample can be read."""
    return runner.site.folder(f".harness/{runner.site.name}", clean=True)


def with_report_file(
    runner: Runner, command: HarnessCommand, flag: str, *aliases: str
) -> tuple[HarnessCommand, str]:
    """The command with the flag that names its report, and that file's path on the target.

    A file that the user named is emptied first, so that an old report is never read.
    """
    given = command.value(flag, *aliases)
    if given is None:
        path = f"{output_folder(runner)}/report"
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
    try:
        return read_text(path, limit=MAX_BYTES, errors="replace")
    except BadInput as error:
        raise Failure(str(error)) from error


def listed_names(runner: Runner, list_names: Callable[[], Iterable[str]]) -> list[str]:
    """The names that the harness lists. It is asked once for each launch and side."""
    return runner.site.once(("listed benchmarks", runner.site.name), lambda: list(list_names()))


def seen_names(runner: Runner) -> list[str]:
    """For a harness that cannot list: the names from its first launch, which ran everything."""
    return runner.site.once(("seen benchmarks", runner.site.name), list)


def selection(names: Collection[str], wanted: Wanted) -> list[str] | None:
    """The wanted names, or None if the command is to run as the user gave it."""
    if wanted is None:
        return None
    selected = [name for name in names if wanted(name)]
    if len(selected) == len(names) or sum(map(len, selected)) > MAX_FILTER_CHARACTERS:
        return None
    return selected


def exact_pattern(names: Iterable[str]) -> str:
    """A regex for exactly these names. POSIX allows fewer escapes than `re.escape` writes."""
    escaped = [re.sub(r"[.[\\()*+?{|^$]", r"\\\g<0>", name) for name in dict.fromkeys(names)]
    return f"^({'|'.join(escaped)})$"


def results_of(
    runner: Runner, outcome: Outcome, text: str, parse: Callable[[str], Benchmarks]
) -> list[Result]:
    """The results in the report of the last command. Raises `Failure` unless it ran to its end."""
    site = runner.site
    if outcome.timed_out or outcome.status > 128:
        site.check(outcome)
    try:
        benchmarks = parse(text) if text.strip() else Benchmarks()
    except Malformed as error:
        site.check(outcome)
        raise Failure(f"Its report cannot be read: {error}.") from error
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
