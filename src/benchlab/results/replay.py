"""Builds the record from a journal's events, for finished, interrupted and resumed runs alike."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from benchlab.results import events
from benchlab.results.clusters import cluster_warnings
from benchlab.results.record import (
    FAILURES,
    SAME_CODE_DETAIL,
    VARIES,
    Case,
    MemberRecord,
    Metric,
    Phase,
    Run,
    from_json,
    identity,
)
from benchlab.results.sample import Measurement, Result
from benchlab.text import plural

RECENT_LOGS = 8
"""A log that is among this many of a case's latest is not listed again."""


def replay(journal: Iterable[events.Event]) -> Run:
    """The run that these events describe. `ValueError` says that they describe none."""
    remaining = iter(journal)
    start = next(remaining, None)
    if not isinstance(start, events.RunStarted):
        raise ValueError("it does not begin with the start of a run")
    builder = RecordBuilder(start)
    for event in remaining:
        builder.apply(event)
    return builder.finish()


class RecordBuilder:
    """Builder of a record from a run's events, which takes no more after `finish`."""

    def __init__(self, start: events.RunStarted) -> None:
        self._run = from_json(start.run)
        self._pooled = start.pooled
        self._positions = {launch: index for index, launch in enumerate(start.launches)}
        self._cases: dict[tuple[str | None, ...], Case] = {}
        self._current_rounds: dict[str, dict[str, Any]] = {}
        self._end: events.RunEnded | None = None

    def apply(self, event: events.Event) -> None:
        run = self._run
        match event:
            case events.SampleTaken():
                self._add_sample(event)
            case events.MemberConnected(name, facts, inputs):
                others = [member for member in run.members if member.name != name]
                run.members = [*others, MemberRecord(name, facts, inputs)]
            case events.DetailsFound(details):
                run.details.update(details)
            case events.WarningGiven(text) if text not in run.warnings:
                run.warnings.append(text)
            case events.LinkRetried():
                run.retries.append(asdict(event))
            case events.LaunchesAbandoned():
                self._supersede(event)
            case events.RoundsAdded() if run.added_from is None:
                run.added_from = event.first
            case events.RunResumed() | events.RunEnded():
                self._end = event if isinstance(event, events.RunEnded) else None

    def so_far(self) -> Run:
        """The run with the samples that it has. Further events change it."""
        self._run.cases = list(self._cases.values())
        return self._run

    def finish(self) -> Run:
        run = self.so_far()
        end = self._end or events.RunEnded(time="", complete=False)
        for case in run.cases:
            measured = any("measure" in metric.phases for metric in case.metrics.values())
            if case.status == "passed" and not measured and SAME_CODE_DETAIL not in case.details:
                case.status = "error" if end.fault else "skipped"
                case.message = "Not measured yet."
        for unreached in end.unreached:
            run.cases.append(Case(**asdict(unreached), status="error", message=end.fault))
        run.cases.sort(key=self._position)
        if end.complete:
            run.finished = end.time
            run.message = why_failed(run.cases)
            run.status = "failed" if run.message else "passed"
            run.warnings += cluster_warnings(run.cases)
        else:
            run.message = end.fault or "The run has not finished."
        return run

    def _position(self, case: Case) -> tuple[int, str, str]:
        return self._positions.get(case.launch or "", 0), case.member or "", case.side or ""

    def _supersede(self, event: events.LaunchesAbandoned) -> None:
        member = event.member if self._pooled else None
        for key, case in list(self._cases.items()):
            if case.launch in event.launches and case.member == member:
                self._run.superseded.append(self._cases.pop(key))

    def _add_sample(self, sample: events.SampleTaken) -> None:
        """A sample that checks a change in another layout cannot fail its case."""
        is_check = sample.phase == "layout"
        if not is_check:
            self._note_order(sample)
        for result in sample.results:
            if result.status == "passed" or not is_check:
                self._add_result(result, sample)

    def _add_result(self, result: Result, sample: events.SampleTaken) -> None:
        case = self._case_of(result, sample)
        case.commands = case.commands or sample.commands
        case.logs += [log for log in sample.logs if log not in case.logs[-RECENT_LOGS:]]
        case.details.update(result.details)
        case.primary = case.primary or next(iter(result.metrics), None)
        if result.status != "passed" and case.status not in FAILURES:
            case.status = result.status
            case.message = result.message
            case.stage = result.stage
            case.tail = result.tail
            case.reproduce = result.reproduce
        if sample.phase != "warmup":  # A first launch may also say that it fills a cache.
            for stream, digest in result.output.items():
                if case.output.setdefault(stream, digest) != digest:
                    case.output[stream] = VARIES
        add_measurements(case, result.metrics, sample.phase, sample.round)
        add_measurements(case, result.prepared, "prepare", 0)

    def _case_of(self, result: Result, sample: events.SampleTaken) -> Case:
        member = sample.member if self._pooled else None
        key = (*identity(result.name, result.params), sample.side, member)
        if key not in self._cases:
            self._cases[key] = Case(
                result.name, result.params, side=sample.side, member=member, launch=sample.launch
            )
        return self._cases[key]

    def _note_order(self, sample: events.SampleTaken) -> None:
        current = self._current_rounds.get(sample.member)
        if not current or (current["phase"], current["round"]) != (sample.phase, sample.round):
            current = {"phase": sample.phase, "round": sample.round}
            if self._pooled:
                current["member"] = sample.member
            current["launches"] = []
            self._current_rounds[sample.member] = current
            self._run.order.append(current)
        side = f" ({sample.side})" if sample.side else ""
        current["launches"].append(sample.launch + side)


def add_measurements(
    case: Case, measurements: Mapping[str, Measurement], phase: Phase, number: int
) -> None:
    for name, measurement in measurements.items():
        if name not in case.metrics:
            case.metrics[name] = Metric(measurement.unit, measurement.better)
        metric = case.metrics[name]
        if measurement.unit != metric.unit:
            case.status = "failed"
            case.message = f"Its {name} was in '{metric.unit}', and then in '{measurement.unit}'."
            continue
        metric.add(measurement.value, phase, number)
        if measurement.resolution and phase != "warmup":
            metric.resolution = max(measurement.resolution, metric.resolution or 0)


def why_failed(cases: list[Case]) -> str | None:
    failed = sum(case.status in FAILURES for case in cases)
    if failed:
        return f"{failed:,} of {plural(len(cases), 'case')} failed."
    if not any(case.status == "passed" for case in cases):
        return "Nothing was measured."
    return None
