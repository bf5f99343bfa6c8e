"""Catch2 and its XML, from 2.12. Its filter selects test cases, with all of their benchmarks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from benchlab.results.importing.reading import ImportedRun, SavedResults
from benchlab.results.importing.report import Report, timed
from benchlab.results.importing.values import Malformed, amount, at
from benchlab.results.sample import Result
from benchlab.suites.harnesses.base import Harness, Names
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, require

_FAILURE_TAGS = ("Exception", "FatalErrorCondition", "Failure", "Original")


@dataclass
class _TestCases:
    """What the first launch ran."""

    benchmarks: dict[str, list[str]] = field(default_factory=dict)
    """The names of each test case's benchmarks."""
    has_hidden: bool = False


class Catch2(Harness):
    title = "Catch2"
    saves = "--reporter xml"
    usual_output = r"^benchmark name +samples +iterations|<BenchmarkResults "

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        require(command, ["--reporter", "-r"], "xml")
        return command

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        tests = launcher.once("test cases", _TestCases)
        if not tests.has_hidden:  # In Catch2 2, a filter of only exclusions selects hidden tests.
            command = command.plus("~[.]")
        return command.plus(*_exclusions(tests.benchmarks, set(kept)))

    def shortens(self, launcher: Launcher, command: HarnessCommand) -> bool:
        return not (command.has("--benchmark-samples") and command.has("--benchmark-warmup-time"))

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        command = command.with_default("--reporter", "xml", "-r")
        command = command.with_default("--order", "decl")  # From 3.9 the default is random.
        if launcher.is_shortest:  # Catch2's own sample is only a little longer.
            command = command.with_default("--benchmark-samples", "20")
            command = command.with_default("--benchmark-warmup-time", "10")
        command = command.with_switch("--benchmark-no-analysis", "--benchmark-resamples")
        command, path = launcher.with_report_file(command, launcher.empty_folder(), "--out", "-o")
        return launcher.measure(command, lambda outcome: _read_launch(launcher, path))

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        if re.match(r"\s*(<\?xml[^>]*>\s*)*<Catch(2TestRun)?\b", saved.text):
            root = _load(saved.text)
            yield _read_test_cases(root).as_run(root.get("name") or "catch2", saved.path)


def _exclusions(tests: dict[str, list[str]], kept: set[str]) -> list[str]:
    """Exclusions add to the user's filter. A `*` at either end is a wildcard even if escaped."""
    needed = {test.lower() for test, names in tests.items() if not kept.isdisjoint(names)}
    return [
        "~" + re.sub(r'[\\,[\]"~]', r"\\\g<0>", test)
        for test in tests
        if test.lower() not in needed and test == test.strip("*")
    ]


def _read_launch(launcher: Launcher, path: str) -> Report:
    text = launcher.fetch_text(path)
    if not text:
        return Report()
    root = _load(text)
    report = _read_test_cases(root)
    tests = launcher.once("test cases", _TestCases)
    if not tests.benchmarks:
        for test in root.iter("TestCase"):
            tests.benchmarks[test.attrib["name"]] = []
            tests.has_hidden |= "[.]" in test.get("tags", "")
        for [result] in report.benchmarks:
            tests.benchmarks[result.details["test_case"]].append(result.name)
    return report


def _load(text: str) -> Element:
    try:
        return ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise Malformed(f"the XML is not valid, or was cut short ({error})") from error


def _read_test_cases(root: Element) -> Report:
    """A benchmark is named `test case/section/benchmark`."""
    report = Report()
    for test in root.iter("TestCase"):
        with at(f"the test case {test.get('name')}"):
            report.benchmarks += [[result] for result in _read_test_case(test)]
    return report


def _read_test_case(test: Element) -> list[Result]:
    """A test case that fails or is skipped takes its benchmarks along, or else stands for them."""
    name = test.attrib["name"]
    results = list(_benchmarks_under(test, name))
    overall = test.find("OverallResult")
    if overall is not None and overall.get("success") == "false":
        results = results or [Result(name=name)]
        for result in results:
            result.status = "failed"
            result.message = (
                result.message or f"Its test case failed: {_reason(test, *_FAILURE_TAGS)}"
            )
    elif test.find(".//Skip") is not None and not results:
        results = [Result(name=name, status="skipped", message=_reason(test, "Skip"))]
    for result in results:
        result.details["test_case"] = name
    return results


def _benchmarks_under(parent: Element, prefix: str) -> Iterator[Result]:
    for child in parent:
        name = f"{prefix}/{child.get('name')}"
        if child.tag == "Section":
            yield from _benchmarks_under(child, name)
        elif child.tag == "BenchmarkResults":
            yield _read_benchmark(child, name)


def _read_benchmark(element: Element, name: str) -> Result:
    mean = element.find("mean")
    if mean is not None:
        return timed(name, amount(float(mean.attrib["value"])) / 1e9)
    failed = element.find("failed")
    message = "It failed." if failed is None else failed.get("message")
    return Result(name=name, status="failed", message=message)


def _reason(test: Element, *tags: str) -> str:
    """The last text, since `--success` also reports the assertions that passed before it."""
    texts = [(element.text or "").strip() for element in test.iter() if element.tag in tags]
    return next(filter(None, reversed(texts)), "No reason was given.")
