"""`vitest bench`, from 1.6. Only a benchmark's own options can shorten its sample.

Version 5 has another format, in which a test runs any number of benchmarks.
"""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from benchlab.results.importing.reading import ImportedRun, SavedResults
from benchlab.results.importing.report import Report, timed
from benchlab.results.importing.values import amount, at, has_key
from benchlab.results.origins import ORIGIN
from benchlab.results.sample import Result
from benchlab.suites.harnesses.base import Harness, Names, escaped
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, text_of
from benchlab.targets.base import Outcome
from benchlab.text import log_lines, without_colours

_SEPARATOR = " > "
_FILTER_FLAGS = ("--testNamePattern", "-t")
_GROUP = re.compile(r" \N{CHECK MARK} (.+?)( \d+ms)?")
_SKIPPED = re.compile(r" +\N{DOWNWARDS ARROW} (.+) \[skipped\]")


class _Found(NamedTuple):
    """A benchmark's result, and where the report has it."""

    result: Result
    path: str
    task_id: str = ""
    """Tells apart the projects that run one file. It is the same on every checkout."""


class Vitest(Harness):
    title = "vitest"
    saves = "--outputJson, or from version 5 --reporter=json"
    usual_output = r"^ +name +hz +min +max +mean "

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        if command.index_of(["npm"]) is not None:
            command = command.with_switch("--")
        return command.with_switch("--run")  # Before 3.1, vitest otherwise waits for changes.

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        """Versions join groups and names differently, so only the end of each name is matched."""
        ends = [name.rpartition(_SEPARATOR)[2] for name in kept]
        if _has_tests(launcher, command):  # The filter sees only a test's name, which comes before.
            ends = [part for name in kept for part in name.split(_SEPARATOR)[1:]]
        pattern = f"({'|'.join(map(escaped, dict.fromkeys(ends)))})$"
        given = command.value(*_FILTER_FLAGS)
        if given is not None:
            if command.before is not None:  # The shell may still have to expand it.
                return command
            pattern = f"^(?=.*(?:{given})).*{pattern}"
        return command.without(*_FILTER_FLAGS).plus(f"--testNamePattern={pattern}")

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        flags = ["--outputJson"]
        if _has_tests(launcher, command):
            flags = ["--outputFile.json", "--outputFile"]
            command = command.with_default("--reporter", "default").plus("--reporter=json")
        command, path = launcher.with_report_file(command, launcher.empty_folder(), *flags)
        was_skipped: set[str] = launcher.once("skipped", set)

        def read(outcome: Outcome) -> Report:
            document = json.loads(launcher.fetch_text(path) or "{}")
            found = _read_document(document)
            if "files" in document:
                found += [_Found(_skip(name), "") for name in _skipped(outcome)]
            skipped = {each.result.name for each in found if each.result.status == "skipped"}
            if not command.has(*_FILTER_FLAGS):
                was_skipped.update(skipped)
            filtered = skipped - was_skipped  # What a filter leaves out is shown as skipped too.
            return _report([each for each in found if each.result.name not in filtered])

        return launcher.measure(command, read)

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        document = saved.document
        if has_key(document.get("files"), "groups") or has_key(
            document.get("testResults"), "assertionResults"
        ):
            yield _report(_read_document(document)).as_run("vitest", saved.path)


def _has_tests(launcher: Launcher, command: HarnessCommand) -> bool:
    """Whether this is version 5 or later. With --version, `vitest bench` would run benchmarks."""

    def ask() -> bool:
        outcome = launcher.ask(command.plus("--help"), "version")
        version = re.search(r"\bvitest/(\d+)\.", text_of(outcome.stdout))
        return bool(version and int(version[1]) >= 5)

    return launcher.once("has tests", ask)


def _report(found: Sequence[_Found]) -> Report:
    """Give benchmarks that share a name their files, as the packages of a monorepo need.

    The report has no root folder, so a file is named from the folder that its namesakes share.
    """
    paths = defaultdict(set)
    for each in found:
        if each.path:
            paths[each.result.name].add(each.path)
    for result, path, _ in found:
        if path and len(paths[result.name]) > 1:
            top = posixpath.commonpath(list(paths[result.name]))
            result.details[ORIGIN] = {"file": posixpath.relpath(path, top)}
    # The order of the files varies between launches. A file's own benchmarks keep theirs.
    in_order = sorted(found, key=lambda each: (not each.path, each.path, each.task_id))
    return Report([[each.result] for each in in_order])


def _read_document(document: Mapping[str, Any]) -> list[_Found]:
    """A benchmark is named `file > group > benchmark`. The JSON's times are in milliseconds."""
    found: list[_Found] = []
    for key, read_file in (("files", _read_groups), ("testResults", _read_tests)):
        for index, file in enumerate(document.get(key, ())):
            with at(f"{key}[{index}]"):
                found += read_file(file)
    return found


def _read_groups(file: Mapping[str, Any]) -> Iterator[_Found]:
    for group in file["groups"]:
        for benchmark in group["benchmarks"]:
            name = group["fullName"] + _SEPARATOR + benchmark["name"]
            if benchmark.get("mean") is None:  # vitest gives no other sign, and exits 0.
                result = _failure(name, "vitest gave it no time, so it threw an error.")
            else:
                # The median of a short function is a multiple of the clock's step.
                result = timed(name, amount(benchmark["mean"]) / 1e3)
            yield _Found(result, file.get("filepath", ""), benchmark.get("id", "").split("_")[0])


def _read_tests(file: Mapping[str, Any]) -> Iterator[_Found]:
    """Version 5 gives only a file's absolute path, so a name starts with the path's last part."""
    path = file["name"]
    start = posixpath.basename(path)
    if file["status"] == "failed" and file.get("message"):
        yield _Found(_failure(start, file["message"]), path)
    for test in file["assertionResults"]:
        name = _SEPARATOR.join([start, *test["ancestorTitles"], test["title"]])
        results = [
            timed(name + _SEPARATOR + task["name"], amount(task["latency"]["mean"]) / 1e3)
            for benchmark in test.get("benchmarks", ())
            for task in benchmark["tasks"]
            if not task.get("fromStore")  # `bench.from` repeats a result of an earlier day.
        ]
        if test["status"] == "failed":
            message = "".join(test["failureMessages"][:1]).partition("\n")[0]
            results = [_failure(each.name, message) for each in results] or [
                _failure(name, message)
            ]
        elif test["status"] != "passed":
            results = [_skip(name)]
        yield from (_Found(result, path) for result in results)


def _failure(name: str, message: str) -> Result:
    return Result(name=name, status="failed", message=message)


def _skip(name: str) -> Result:
    return Result(name=name, status="skipped", message="It was skipped.")


def _skipped(outcome: Outcome) -> list[str]:
    """Before version 5, the JSON omits a skipped benchmark, but its group's table names it."""
    names = []
    group = ""
    for line in map(without_colours, log_lines(outcome.stdout)):
        heading = _GROUP.fullmatch(line)
        skipped = _SKIPPED.fullmatch(line)
        if heading:
            group = heading[1]
        elif skipped and group:
            names.append(group + _SEPARATOR + skipped[1])
    return names
