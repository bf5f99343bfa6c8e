"""pytest-benchmark. Its JSON omits skips and hides failures, so pytest's JUnit XML is read too."""

import itertools
import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from benchlab.results.importing.reading import (
    ImportedRun,
    Malformed,
    SavedResults,
    amount,
    at,
    is_number,
    moment,
)
from benchlab.results.importing.report import CUT_SHORT, TIME, Report, timed
from benchlab.results.sample import Result
from benchlab.suites.harnesses.base import Harness, Names
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher
from benchlab.targets.base import Outcome
from benchlab.text import log_lines

_NO_TESTS_COLLECTED = 5
_STORAGE_FLAGS = ("--benchmark-save", "--benchmark-autosave", "--benchmark-compare")
_NOT_A_BENCHMARK = "Skipping non-benchmark"


class PytestBenchmark(Harness):
    title = "pytest-benchmark"
    saves = "--benchmark-json"
    usual_output = r"^Name \(time in \w+\) +\w|^benchmark: \d[\w.]* \(defaults: "
    lists_other_tests = True

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        folder = launcher.once(
            "storage", lambda: launcher.site.folder(f".pytest/{launcher.site.name}")
        )
        command = command.with_switch("--benchmark-only")
        # Many projects have --benchmark-disable in their configuration.
        command = command.with_switch("--benchmark-enable", "--benchmark-disable")
        command = command.with_default("--benchmark-storage", f"file://{folder}", *_STORAGE_FLAGS)
        if any("cache_dir=" in word or "no:cacheprovider" in word for word in command.words):
            return command
        return command.plus(f"--override-ini=cache_dir={folder}/cache")

    def list_benchmarks(self, launcher: Launcher, command: HarnessCommand) -> list[str]:
        return list(_node_ids(launcher, command))

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        node_ids = _node_ids(launcher, command)
        needed, others = ([node_ids[name] for name in names] for names in (kept, dropped))
        return command.plus(*_deselections(needed, others))

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        command = command.with_default("--benchmark-max-time", f"{launcher.seconds:g}")
        folder = launcher.empty_folder()
        command, path = launcher.with_report_file(command, folder, "--benchmark-json")
        command, junit = launcher.with_report_file(command, folder, "--junitxml", "--junit-xml")

        def read(outcome: Outcome) -> Report:
            text = launcher.fetch_text(path)
            report = _read_benchmarks(json.loads(text)) if text else Report()
            tests = _junit_tests(launcher.fetch_text(junit))
            _add_statuses(report, tests, _selected(launcher, command))
            for [result] in report.benchmarks:
                result.name = _name(result.name, command)
            return report

        return launcher.measure(command, read)

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        document = saved.document
        if not isinstance(document.get("benchmarks"), list) or "machine_info" not in document:
            return
        commit = document.get("commit_info") or {}
        is_known = commit.get("id") not in ("unversioned", "unknown") and not commit.get("dirty")
        yield _read_benchmarks(document).as_run(
            "pytest-benchmark",
            saved.path,
            started=moment(document.get("datetime")),
            machine=document["machine_info"].get("node"),
            revision=commit.get("id") if is_known else None,
        )


def _read_benchmarks(document: Mapping[str, Any]) -> Report:
    """A benchmark is named by its node id. Its rounds share one process, so their median counts."""
    report = Report()
    for index, entry in enumerate(document["benchmarks"]):
        with at(f"benchmarks[{index}]"):
            result = timed(entry["fullname"].strip(), amount(entry["stats"]["median"]))
            for name, value in (entry.get("extra_info") or {}).items():
                if is_number(value) and name != TIME:
                    report.add_counter(result, name, value)
        report.add(result)
    return report


def _node_ids(launcher: Launcher, command: HarnessCommand) -> dict[str, str]:
    """The node id of each test, by its name. Collection does not tell which are benchmarks."""
    return launcher.once(
        "node ids", lambda: {_name(each, command): each for each in _collect(launcher, command)}
    )


def _selected(launcher: Launcher, command: HarnessCommand) -> list[str]:
    """The node ids that the command does not deselect."""
    flag = "--deselect="
    prefixes = tuple(word.removeprefix(flag) for word in command.words if word.startswith(flag))
    return [each for each in _node_ids(launcher, command).values() if not each.startswith(prefixes)]


def _collect(launcher: Launcher, command: HarnessCommand) -> list[str]:
    listing = command.plus("--collect-only", "--verbosity=-1", "--color=no")
    outcome = launcher.ask(listing, check=False)
    if outcome.status != _NO_TESTS_COLLECTED:
        launcher.site.check(outcome)
    # Warnings, which name node ids too, come after the first line of equals signs.
    lines = itertools.takewhile(lambda line: not line.startswith("=="), log_lines(outcome.stdout))
    return [line for line in lines if "::" in line]


def _name(node_id: str, command: HarnessCommand) -> str:
    """The node id, without the folders that the command names by a path outside its own folder.

    Where no configuration file marks the root, a node id has the name of each side's checkout.
    """
    path, separator, test = node_id.partition("::")
    folders = path.split("/")[:-1]
    for word in command.words[1:]:
        given = posixpath.normpath(word.partition("::")[0])
        if given.endswith(".py"):
            given = posixpath.dirname(given)
        if not given.startswith(("/", "..")):
            continue
        for count in range(len(folders), 0, -1):
            if given.endswith("/" + "/".join(folders[:count])):
                return path.split("/", count)[-1] + separator + test
    return node_id


def _deselections(needed: Names, others: Names) -> list[str]:
    """--deselect drops every node id that starts with its text: a file, a function or one test."""
    kept = "\n" + "\n".join(needed)
    prefixes = set()
    for node_id in others:
        candidates = (node_id.partition("::")[0] + "::", node_id.partition("[")[0] + "[", node_id)
        for prefix in candidates:
            if node_id.startswith(prefix) and f"\n{prefix}" not in kept:
                prefixes.add(prefix)
                break
    return [f"--deselect={prefix}" for prefix in sorted(prefixes)]


def _junit_tests(text: str) -> dict[str, Element]:
    try:
        elements = list(ElementTree.fromstring(text).iter("testcase")) if text else []
    except ElementTree.ParseError as error:
        raise Malformed(f"its JUnit XML is not valid ({error})") from error
    tests: dict[str, Element] = {}
    for element in elements:
        # A test that fails and whose teardown fails too has two elements.
        tests.setdefault(f"{element.get('classname')}.{element.get('name')}".lstrip("."), element)
    return tests


def _junit_name(node_id: str) -> str:
    address, bracket, parameters = node_id.partition("[")
    path, *rest = address.split("::")
    module = re.sub(r"\.py$", "", path.replace("/", "."))
    return ".".join([module, *rest]).lstrip(".") + bracket + parameters


def _add_statuses(report: Report, tests: Mapping[str, Element], node_ids: Names) -> None:
    results = {result.name: result for [result] in report.benchmarks}
    for node_id in node_ids:
        test = tests.get(_junit_name(node_id))
        if test is None:
            if tests and node_id not in results:
                report.fault = CUT_SHORT
            continue
        for child in test:
            message = child.get("message") or ""
            if child.tag in ("failure", "error"):
                results[node_id] = Result(name=node_id, status="failed", message=message[:1000])
            elif child.tag == "skipped" and not message.startswith(_NOT_A_BENCHMARK):
                results[node_id] = Result(name=node_id, status="skipped", message=message)
    report.benchmarks = [[result] for result in results.values()]
    if report.has_failures:  # Under --exitfirst, a failure ends the session.
        report.fault = None
