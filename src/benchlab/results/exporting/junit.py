"""JUnit XML by Ant's schema. It holds a failure or an error whenever the run's gate failed."""

import statistics
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from benchlab.results.exporting.source import Export, ExportedCase, verdict_text
from benchlab.results.wording import excuse
from benchlab.text import printable

_TAGS = {
    "failed": "failure",
    "timeout": "failure",
    "error": "error",
    "skipped": "skipped",
    "expected_failure": "skipped",
}


@dataclass(frozen=True)
class _Problem:
    tag: str
    type: str
    message: str
    details: tuple[str, ...] = ()


def junit(export: Export) -> str:
    root = Element("testsuites")
    suite = _add(root, "testsuite", name=export.run.suite, package="benchlab", id="0")
    properties = _add(suite, "properties")
    for name, value in _properties(export):
        _add(properties, "property", name=name, value=value)
    for entry in export.entries:
        _add_test(suite, entry.title, _seconds(entry), _case_problem(export, entry))
    problem = _run_problem(export, suite)
    if problem:
        _add_test(suite, "(the run)", 0, problem)
    suite.attrib |= _suite_attributes(export, suite)
    _add(suite, "system-out", "\n".join(_figures(export)))
    _add(suite, "system-err", "\n".join(export.run.warnings))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, "unicode")}\n'


def _add(parent: Element, tag: str, text: str = "", /, **attributes: str) -> Element:
    cleaned = {name: printable(value) for name, value in attributes.items()}
    element = ElementTree.SubElement(parent, tag, cleaned)
    element.text = printable(text)
    return element


def _add_test(suite: Element, name: str, seconds: float, problem: _Problem | None) -> None:
    classname = suite.attrib["name"]
    element = _add(suite, "testcase", name=name, classname=classname, time=f"{seconds:.9f}")
    if problem is None:
        return
    # GitLab shows the body and not the `message` attribute, so the body starts with the message.
    body = "\n".join((problem.message, *problem.details))
    if problem.tag == "skipped":
        _add(element, problem.tag, body, message=problem.message)
    else:
        _add(element, problem.tag, body, message=problem.message, type=problem.type)


def _seconds(entry: ExportedCase) -> float:
    if not entry.time:
        return 0.0
    return statistics.median(entry.metrics[entry.time].samples)


def _case_problem(export: Export, entry: ExportedCase) -> _Problem | None:
    case = entry.case
    fail_on = export.run.options.get("fail_on") or ()
    kind = entry.unmatched.kind if entry.unmatched else None
    if entry.unmatched and entry.unmatched.set_aside:
        return _Problem("skipped", case.status, f"{kind}; {excuse(entry.unmatched)}")
    if case.status != "passed":
        tag = _TAGS[case.status]
        if case.status == "skipped" and (kind == "newly_skipped" or "skipped" in fail_on):
            tag = "failure"
        details = []
        if case.tail:
            details.append(case.tail)
        if case.reproduce:
            details.append(f"How to reproduce: {case.reproduce}")
        return _Problem(tag, case.status, case.message or case.status, tuple(details))
    if kind == "removed" and "removed" in fail_on:
        return _Problem("failure", "removed", "The changed side lacks this case.")
    if entry.unmatched and kind == "newly_failing" and case.side == "changed":
        return _Problem("failure", "failed", entry.unmatched.message or "")  # By --same-output.
    return _verdict_problem(entry, fail_on)


def _verdict_problem(entry: ExportedCase, fail_on: Collection[str]) -> _Problem | None:
    failing = ["regressed"]
    if "inconclusive" in fail_on:
        failing.append("inconclusive")
    for verdict in failing:
        gating = (each for each in entry.findings.values() if each.gates and not each.accepted)
        found = [each for each in gating if each.verdict == verdict]
        if found:
            return _Problem("failure", verdict, "; ".join(map(verdict_text, found)))
    undecided = [each for each in entry.findings.values() if each.undecided]
    if undecided:  # Like a lab fault, this says nothing about the change.
        return _Problem("error", "undecided", "; ".join(map(verdict_text, undecided)))
    return None


def _run_problem(export: Export, suite: Element) -> _Problem | None:
    """A fault of the run that no case shows."""
    run = export.run
    if run.status == "unfinished":
        return _Problem("error", "unfinished", run.message or "The run has not finished.")
    is_shown = suite.findall("testcase/failure") or suite.findall("testcase/error")
    if run.status == "failed" and not is_shown:
        return _Problem("failure", "failed", run.message or "The run failed.")
    return None


def _suite_attributes(export: Export, suite: Element) -> dict[str, str]:
    counts = Counter(element.tag for element in suite.iter())
    seconds = sum(map(_seconds, export.entries))
    if export.started and export.finished and export.started <= export.finished:
        seconds = (export.finished - export.started).total_seconds()
    attributes = {}
    if export.started:
        attributes["timestamp"] = f"{export.started:%Y-%m-%dT%H:%M:%S}"
    return attributes | {
        "hostname": printable(export.machine),
        "tests": str(counts["testcase"]),
        "failures": str(counts["failure"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skipped"]),
        "time": f"{seconds:.3f}",
    }


def _properties(export: Export) -> Iterator[tuple[str, str]]:
    run = export.run
    if run.id:
        yield "run", run.id
    if run.revision:
        yield "revision", run.revision
    for name, value in run.labels.items():
        yield f"label.{name}", value
    for name, value in run.versus.items():
        yield f"versus.{name}", value


def _figures(export: Export) -> Iterator[str]:
    """Ant's schema has no place for a test's numbers, so they go into the suite's output."""
    if export.answer:
        yield from export.answer.sentences
    for entry in export.measured:
        for name, metric in entry.metrics.items():
            median = statistics.median(metric.samples)
            yield f"{entry.title}: median {name} {median:.6g} {metric.unit}".rstrip()
        for finding in entry.findings.values():
            yield f"{entry.title}: {verdict_text(finding)}"
