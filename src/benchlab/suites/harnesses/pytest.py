"""pytest-benchmark. Its JSON omits skips and hides failures, so pytest's JUnit XML is read too."""

import itertools
import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from benchlab.results.cases import grouped
from benchlab.results.importing.reading import ImportedRun, SavedResults, moment
from benchlab.results.importing.report import CUT_SHORT, TIME, Report, timed
from benchlab.results.importing.values import Malformed, amount, at, is_number
from benchlab.results.sample import Result
from benchlab.suites import stopwatch
from benchlab.suites.harnesses.base import Harness, Names
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher
from benchlab.targets.base import Outcome
from benchlab.text import log_lines

_USAGE_ERROR = 4
_NO_TESTS_COLLECTED = 5
_LISTING_FLAGS = (
    "--collect-only",
    "--color=no",
    "--verbosity=-1",
    "--override-ini=verbosity_test_cases=-1",  # This setting would win over --verbosity.
)
_STORAGE_FLAGS = ("--benchmark-save", "--benchmark-autosave", "--benchmark-compare")
_COUNTING_FLAGS = (
    "--benchmark-min-time=0.05",
    "--benchmark-max-time=0",
    "--benchmark-min-rounds=2",
    "--benchmark-disable-gc",  # Whether a collection falls into the counted round is chance.
)
_NOT_A_BENCHMARK = "Skipping non-benchmark"
_SKIPPED_FILE = "collection skipped"


@dataclass(frozen=True)
class _Collection:
    """The tests that a command collects. Collection does not tell which are benchmarks."""

    node_ids: list[str]
    """Files outside pytest's root folder can give one node id twice."""
    names: dict[str, str]
    flags: list[str]
    """What the command needs to run benchmarks at all."""


class PytestBenchmark(Harness):
    title = "pytest-benchmark"
    saves = "--benchmark-json"
    usual_output = r"^Name \(time in \w+\) +\w|^benchmark: \d[\w.]* \(defaults: "
    lists_other_tests = True
    region = stopwatch.PYTHON_TIMER

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        folder = launcher.once(
            "storage", lambda: launcher.site.folder(f".pytest/{launcher.site.name}")
        )
        command = command.with_switch("--benchmark-only")
        # Many projects have --benchmark-disable in their configuration.
        command = command.with_switch("--benchmark-enable", "--benchmark-disable")
        command = command.with_default("--benchmark-storage", f"file://{folder}", *_STORAGE_FLAGS)
        if not any("cache_dir=" in word or "no:cacheprovider" in word for word in command.words):
            command = command.plus(f"--override-ini=cache_dir={folder}/cache")
        return command.plus(*_collection(launcher, command).flags)

    def list_benchmarks(self, launcher: Launcher, command: HarnessCommand) -> list[str]:
        collection = _collection(launcher, command)
        return [collection.names[node_id] for node_id in collection.node_ids]

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        names = _collection(launcher, command).names
        unwanted = set(dropped)
        needed = [node_id for node_id, name in names.items() if name not in unwanted]
        others = [node_id for node_id, name in names.items() if name in unwanted]
        return command.plus(*_deselections(needed, others))

    def shortens(self, launcher: Launcher, command: HarnessCommand) -> bool:
        return not command.has("--benchmark-max-time")

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        if launcher.site.iterations:
            launcher.mark_python_timer()
            command = command.plus(*_COUNTING_FLAGS)
        elif launcher.seconds:
            command = command.with_default("--benchmark-max-time", f"{launcher.seconds:g}")
        folder = launcher.empty_folder()
        command, path = launcher.with_report_file(command, folder, "--benchmark-json")
        command, junit = launcher.with_report_file(command, folder, "--junitxml", "--junit-xml")
        command = command.plus("--junit-prefix=")  # A prefix would hide which test is which.
        collection = _collection(launcher, command)

        def read(outcome: Outcome) -> Report:
            text = launcher.fetch_text(path)
            report = _read_benchmarks(json.loads(text)) if text else Report()
            if text and launcher.site.iterations:
                entries = json.loads(text)["benchmarks"]
                for [result], entry in zip(report.benchmarks, entries, strict=True):
                    result.details[stopwatch.ITERATIONS_DETAIL] = entry["stats"]["iterations"]
            tests = _junit_tests(launcher.fetch_text(junit))
            _add_statuses(report, tests, _selected(collection, command))
            for [result] in report.benchmarks:
                result.name = collection.names.get(result.name) or _name(result.name, command)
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


def _selected(collection: _Collection, command: HarnessCommand) -> list[str]:
    """The node ids that the command does not deselect."""
    flag = "--deselect="
    prefixes = tuple(word.removeprefix(flag) for word in command.words if word.startswith(flag))
    return [node_id for node_id in collection.names if not node_id.startswith(prefixes)]


def _collection(launcher: Launcher, command: HarnessCommand) -> _Collection:
    return launcher.once("collection", lambda: _collect(launcher, command))


def _collect(launcher: Launcher, command: HarnessCommand) -> _Collection:
    listing = command.plus(*_LISTING_FLAGS)
    outcome = launcher.ask(listing, check=False)
    flags = []
    # pytest-benchmark refuses to run under pytest-xdist, without which this flag is unknown.
    if outcome.status == _USAGE_ERROR and "xdist" in outcome.tail:
        flags = ["--numprocesses=0", "--dist=no"]
        outcome = launcher.ask(listing.plus(*flags), check=False)
    if outcome.status != _NO_TESTS_COLLECTED:
        launcher.site.check(outcome)
    # Warnings, which name node ids too, come after the first line of equals signs.
    lines = itertools.takewhile(lambda line: not line.startswith("=="), log_lines(outcome.stdout))
    node_ids = [line for line in lines if "::" in line]
    return _Collection(node_ids, _names(node_ids, command), flags)


def _names(node_ids: Names, command: HarnessCommand) -> dict[str, str]:
    """The name of each node id. Tests that would share a name keep the folders that differ."""
    names = {node_id: _name(node_id, command) for node_id in node_ids}
    for namesakes in grouped(list(names), names.__getitem__).values():
        if len(namesakes) > 1:
            top = posixpath.commonpath([node_id.partition("::")[0] for node_id in namesakes])
            names |= {node_id: node_id.removeprefix(f"{top}/") for node_id in namesakes}
    return names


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


def _junit_tests(text: str) -> dict[str, list[Element]]:
    """The elements of each name. A test that fails and whose teardown fails too has two."""
    try:
        elements = list(ElementTree.fromstring(text).iter("testcase")) if text else []
    except ElementTree.ParseError as error:
        raise Malformed(f"its JUnit XML is not valid ({error})") from error
    return grouped(elements, lambda each: f"{each.get('classname')}.{each.get('name')}".lstrip("."))


def _junit_name(node_id: str) -> str:
    address, bracket, parameters = node_id.partition("[")
    path, *rest = address.split("::")
    module = re.sub(r"\.py$", "", path.replace("/", "."))
    return ".".join([module, *rest]).lstrip(".") + bracket + parameters


def _add_statuses(report: Report, tests: Mapping[str, list[Element]], node_ids: Names) -> None:
    measured = grouped([result for [result] in report.benchmarks], lambda result: result.name)
    for node_id in node_ids:
        elements = tests.get(_junit_name(node_id))
        if elements:
            measured[node_id] = _with_statuses(node_id, measured.get(node_id, []), elements)
        elif tests and node_id not in measured:
            report.fault = CUT_SHORT
    report.benchmarks = [[result] for results in measured.values() for result in results]
    for name, (element, *_) in tests.items():
        skip = element.find(f"skipped[@message='{_SKIPPED_FILE}']")
        if skip is not None:  # As by `pytest.importorskip`. Nothing names the file's tests.
            path = f"{name.replace('.', '/')}.py"
            report.add(Result(name=path, status="skipped", message="The whole file was skipped."))
    if report.has_failures:  # Under --exitfirst, a failure ends the session.
        report.fault = None


def _with_statuses(node_id: str, results: list[Result], elements: list[Element]) -> list[Result]:
    """The results of one node id. A test that failed or was skipped keeps no measurement."""
    children = [child for element in elements for child in element]
    for child in children:
        if child.tag in ("failure", "error"):
            return [Result(name=node_id, status="failed", message=child.get("message", "")[:1000])]
    skips = [child.get("message", "") for child in children if child.tag == "skipped"]
    passed = len(elements) - len(skips)
    if len(results) < passed:
        return [Result(name=node_id, status="failed", message="It passed without a measurement.")]
    reasons = [reason for reason in skips if not reason.startswith(_NOT_A_BENCHMARK)]
    return results[:passed] + [Result(name=node_id, status="skipped", message=r) for r in reasons]
