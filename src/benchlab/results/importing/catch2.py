"""The XML reporter of Catch2, versions 2 and 3."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from benchlab.results.importing.reading import (
    TIME,
    Benchmarks,
    Malformed,
    Source,
    add_sample,
    amount,
    at,
    name_uniquely,
)
from benchlab.results.record import Case

TEST_CASE = "test_case"
"""The key of a case's details that names its test case, by which Catch2 filters."""

_FAILURE_TAGS = ("Exception", "FatalErrorCondition", "Failure", "Original")


def recognises(text: str) -> bool:
    return bool(re.match(r"\s*(<\?xml[^>]*>\s*)*<Catch(2TestRun)?\b", text))


def read(text: str, path: Path) -> Source:
    root = load(text)
    return read_cases(root).as_source(root.get("name") or "catch2", "Catch2", path)


def load(text: str) -> Element:
    try:
        return ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise Malformed(f"the XML is not valid, or was cut short ({error})") from error


def read_cases(root: Element) -> Benchmarks:
    """A case is named `test case/section/benchmark`."""
    found = Benchmarks()
    for test in root.iter("TestCase"):
        with at(f"the test case {test.get('name')}"):
            found.cases += _read_test_case(test)
    name_uniquely(found.cases)
    return found


def _read_test_case(test: Element) -> list[Case]:
    """A test case that fails or is skipped takes its benchmarks along, or else stands for them."""
    name = test.attrib["name"]
    cases = list(_benchmarks_under(test, name))
    overall = test.find("OverallResult")
    if overall is not None and overall.get("success") == "false":
        cases = cases or [Case(name)]
        for case in cases:
            case.status = "failed"
            case.message = case.message or f"Its test case failed: {_reason(test, *_FAILURE_TAGS)}"
    elif test.find(".//Skip") is not None and not cases:
        cases = [Case(name, status="skipped", message=_reason(test, "Skip"))]
    for case in cases:
        case.details[TEST_CASE] = name
    return cases


def _benchmarks_under(parent: Element, prefix: str) -> Iterator[Case]:
    for child in parent:
        name = f"{prefix}/{child.get('name')}"
        if child.tag == "Section":
            yield from _benchmarks_under(child, name)
        elif child.tag == "BenchmarkResults":
            yield _read_benchmark(child, name)


def _read_benchmark(element: Element, name: str) -> Case:
    case = Case(name)
    mean = element.find("mean")
    if mean is None:
        case.status = "failed"
        failed = element.find("failed")
        case.message = "It failed." if failed is None else failed.get("message")
    else:
        add_sample(case, TIME, amount(float(mean.attrib["value"])) / 1e9, "s")
    return case


def _reason(test: Element, *tags: str) -> str:
    """The last text, since `--success` also reports the assertions that passed before it."""
    texts = [(element.text or "").strip() for element in test.iter() if element.tag in tags]
    return next(filter(None, reversed(texts)), "No reason was given.")
