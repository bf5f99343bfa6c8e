"""JUnit XML, in the strict form of Ant's schema. It holds a failure or an error whenever the run's gate failed."""

import statistics
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from benchlab.results.exporting.source import Entry, Export, verdict_text
from benchlab.text import printable

_TAGS = {
    "failed": "failure",
    "timeout": "failure",
    "error": "error",
    "skipped": "skipped",
    "expected_failure": "skipped",
}


class _Problem(NamedTuple):
    tag: str
    type: str
    message: str
    text: str = ""


class _Test(NamedTuple):
    name: str
    seconds: float
    problem: _Problem | None


def junit(export: Export) -> str:
    tests = [
        _Test(entry.title, _seconds(entry), _problem(export, entry)) for entry in export.entries
    ]
    tests += _whole_run(export, tests)
    root = Element("testsuites")
    suite = _add(root, "testsuite", **_attributes(export, tests))
    properties = _add(suite, "properties")
    for name, value in _properties(export):
        _add(properties, "property", name=name, value=value)
    for name, seconds, problem in tests:
        test = _add(suite, "testcase", name=name, classname=export.run.suite, time=f"{seconds:.9f}")
        if problem:
            kind = {} if problem.tag == "skipped" else {"type": problem.type}
            _add(test, problem.tag, problem.text, message=problem.message, **kind)
    _add(suite, "system-out", "\n".join(_figures(export)))
    _add(suite, "system-err", "\n".join(export.run.warnings))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add(parent: Element, tag: str, text: str = "", /, **attributes: str) -> Element:
    element = ElementTree.SubElement(
        parent, tag, {name: printable(value) for name, value in attributes.items()}
    )
    element.text = printable(text)
    return element


def _seconds(entry: Entry) -> float:
    return statistics.median(entry.metrics[entry.time].samples) if entry.time else 0.0


def _problem(export: Export, entry: Entry) -> _Problem | None:
    case, fail_on = entry.case, export.run.options.get("fail_on") or ()
    kind = entry.unmatched.kind if entry.unmatched else None
    if case.status != "passed":
        gated = case.status == "skipped" and (kind == "newly_skipped" or "skipped" in fail_on)
        text = "\n".join(
            filter(None, (case.tail, case.reproduce and f"How to reproduce: {case.reproduce}"))
        )
        return _Problem(
            "failure" if gated else _TAGS[case.status],
            case.status,
            case.message or case.status,
            text,
        )
    if kind == "removed" and "removed" in fail_on:
        return _Problem("failure", "removed", "The changed side lacks this case.")
    for verdict in ("regressed", *({"inconclusive"} & set(fail_on))):
        if found := [
            each for each in entry.findings.values() if each.gates and each.verdict == verdict
        ]:
            return _Problem("failure", verdict, "; ".join(map(verdict_text, found)))
    return None


def _whole_run(export: Export, tests: list[_Test]) -> list[_Test]:
    """One more test, for a fault that no case shows."""
    run = export.run
    if run.status == "unfinished":
        return [
            _Test(
                "(the run)",
                0,
                _Problem("error", "unfinished", run.message or "The run has not finished."),
            )
        ]
    if run.versus and not export.comparison:
        return [
            _Test("(the run)", 0, _Problem("error", "unjudged", "Its comparison.json is missing."))
        ]
    reasons = [run.message or "The run failed."] if run.status == "failed" else []
    reasons += export.comparison.failures if export.comparison else []
    if reasons and not any(test.problem and test.problem.tag != "skipped" for test in tests):
        return [_Test("(the run)", 0, _Problem("failure", "failed", " ".join(reasons)))]
    return []


def _attributes(export: Export, tests: list[_Test]) -> dict[str, str]:
    counts = Counter(test.problem.tag for test in tests if test.problem)
    started, finished = export.started, export.finished
    seconds = (
        (finished - started).total_seconds()
        if started and finished
        else sum(test.seconds for test in tests)
    )
    return {
        "name": export.run.suite,
        "package": "benchlab",
        "id": "0",
        **({"timestamp": f"{started:%Y-%m-%dT%H:%M:%S}"} if started else {}),
        "hostname": export.machine,
        "tests": str(len(tests)),
        "failures": str(counts["failure"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skipped"]),
        "time": f"{seconds:.3f}",
    }


def _properties(export: Export) -> Iterator[tuple[str, str]]:
    run = export.run
    yield from (
        (name, value) for name, value in (("run", run.id), ("revision", run.revision)) if value
    )
    yield from ((f"label.{name}", value) for name, value in run.labels.items())
    yield from ((f"versus.{name}", value) for name, value in run.versus.items())


def _figures(export: Export) -> Iterator[str]:
    """Ant's schema gives a test no room for numbers, so they are the suite's output."""
    if export.comparison:
        yield export.comparison.summary
    for entry in export.measured:
        for name, metric in entry.metrics.items():
            yield f"{entry.title}: median {name} {statistics.median(metric.samples):.6g} {metric.unit}".rstrip()
        yield from (
            f"{entry.title}: {verdict_text(finding)}" for finding in entry.findings.values()
        )
