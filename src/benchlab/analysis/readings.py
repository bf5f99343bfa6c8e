"""What a run adds to the history, and under which revision."""

import json
import statistics
from collections.abc import Iterator, Sequence

from benchlab.analysis.differences import settings_of
from benchlab.analysis.drift import cpu_of, machine_of
from benchlab.analysis.pairing import base_cases
from benchlab.analysis.resolution import rounding_between_runs
from benchlab.results.cases import quartiles
from benchlab.results.history import MeasuredRevision, SeriesKey, SeriesValue
from benchlab.results.origins import origin_of
from benchlab.results.record import Case, Run, identity


def readings_of(run: Run) -> Iterator[tuple[SeriesKey, SeriesValue]]:
    for source, cases in _sources(run):
        for case in cases:
            if case.status == "passed":
                yield from _of_case(run, source, case)


def _sources(run: Run) -> list[tuple[MeasuredRevision, Sequence[Case]]]:
    settings = settings_of(run)
    own = MeasuredRevision(run.id, run.started, run.revision, run.provenance, settings)
    changed = [case for case in run.cases if case.side == "changed"]
    if changed and "checkout" in run.options and "revision" in run.versus:  # From bench.diff.
        revision = run.versus["revision"]
        other = MeasuredRevision(run.id, run.started, revision, run.changed_provenance, settings)
        return [(own, base_cases(run)), (other, changed)]
    if changed and run.options.get("revision"):
        # The user has named what is under test. The base is then some other, unknown revision.
        return [(own, changed)]
    return [(own, base_cases(run))]


def _of_case(
    run: Run, source: MeasuredRevision, case: Case
) -> Iterator[tuple[SeriesKey, SeriesValue]]:
    name, params = identity(case.name, case.params)
    machine, cpu = machine_of(run, case), cpu_of(run, case)
    origin = json.dumps(origin_of(case), sort_keys=True)
    for metric_name, metric in case.metrics.items():
        samples = metric.samples
        if not samples:
            continue
        low, _, high = quartiles(samples)
        median = statistics.median(samples)
        kind = metric_name, metric.unit, metric.better
        key = SeriesKey(
            run.suite, name, params or json.dumps({}), machine, *kind, case.filter, origin
        )
        rounding, is_primary = rounding_between_runs([metric]), metric_name == case.main_metric
        yield key, SeriesValue(source, cpu, median, low, high, len(samples), rounding, is_primary)
