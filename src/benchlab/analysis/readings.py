"""What a run adds to the history, and under which revision."""

import hashlib
import json
import statistics
from collections.abc import Iterator, Mapping, Sequence

from benchlab.analysis.differences import settings_of
from benchlab.analysis.drift import cpu_of, machine_of
from benchlab.analysis.pairing import base_cases
from benchlab.analysis.resolution import rounding_between_runs
from benchlab.results.cases import quartiles
from benchlab.results.history import Failure, MeasuredRevision, SeriesKey, SeriesValue
from benchlab.results.origins import origin_of
from benchlab.results.record import FAILURES, Case, Run, identity
from benchlab.text import clipped

MAX_MESSAGE_CHARACTERS = 200


def readings_of(run: Run) -> Iterator[tuple[SeriesKey, SeriesValue]]:
    for source, cases in _sources(run):
        for case in cases:
            if case.status == "passed":
                yield from _of_case(run, source, case)


def failures_of(run: Run) -> Iterator[Failure]:
    """The failures of a run's own record. A failed gate is none."""
    for source, cases in _sources(run):
        for case in cases:
            if case.status in FAILURES:
                yield Failure(source, _key(run, case), case.status, _first_line(case.message))
        is_empty_shard = bool(run.options.get("shard"))
        if run.status == "failed" and not run.cases and not is_empty_shard:
            key = _key(run, Case(run.suite))
            yield Failure(source, key, "failed", _first_line(run.message))


def _first_line(message: str | None) -> str:
    return clipped((message or "").strip().partition("\n")[0], MAX_MESSAGE_CHARACTERS)


def _sources(run: Run) -> list[tuple[MeasuredRevision, Sequence[Case]]]:
    settings = settings_of(run)
    scope = _scope(run, settings["options"])
    own = MeasuredRevision(run.id, run.started, run.revision, run.provenance, settings, scope)
    changed = [case for case in run.cases if case.side == "changed"]
    if changed and "checkout" in run.options and "revision" in run.versus:  # From bench.diff.
        other = own._replace(revision=run.versus["revision"], provenance=run.changed_provenance)
        return [(own, base_cases(run)), (other, changed)]
    if changed and run.options.get("revision"):
        # The user has named what is under test. The base is then some other, unknown revision.
        return [(own, changed)]
    return [(own, base_cases(run))]


def _scope(run: Run, options: Mapping[str, object]) -> str:
    if run.status == "unfinished" or not (run.options or run.revision):
        return ""
    machines = run.machine or sorted(str(it.facts.get("machine") or it.name) for it in run.members)
    chosen = [run.options.get(key) or None for key in ("filter", "shard")]
    text = json.dumps([run.suite, machines, options, chosen], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def _key(run: Run, case: Case) -> SeriesKey:
    name, params = identity(case.name, case.params)
    origin = json.dumps(origin_of(case), sort_keys=True)
    benchmark = str(case.details.get("benchmark") or "")
    case_fields = run.suite, name, params or json.dumps({}), machine_of(run, case)
    return SeriesKey(*case_fields, "", "", "lower", case.filter, origin, benchmark)


def _of_case(
    run: Run, source: MeasuredRevision, case: Case
) -> Iterator[tuple[SeriesKey, SeriesValue]]:
    case_key, cpu = _key(run, case), cpu_of(run, case)
    for metric_name, metric in case.metrics.items():
        samples = metric.samples
        if not samples:
            continue
        low, _, high = quartiles(samples)
        median = statistics.median(samples)
        key = case_key._replace(metric=metric_name, unit=metric.unit, better=metric.better)
        rounding, is_primary = rounding_between_runs([metric]), metric_name == case.main_metric
        yield key, SeriesValue(source, cpu, median, low, high, len(samples), rounding, is_primary)
