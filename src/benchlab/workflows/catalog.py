"""Questions about a whole store, answered from its index."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from benchlab.analysis.rule import Rule, check_metrics
from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.results import index, store
from benchlab.results.comparison import VERDICTS, Comparison
from benchlab.results.history import RunSummary, Series, SeriesKey, SeriesValue
from benchlab.results.index import Entry, StoreIndex
from benchlab.results.record import Run, label
from benchlab.text import matches_filter, require_known, suggestion
from benchlab.workflows.stored_run import StoredRun

with lazy_imports():
    from benchlab.analysis import drift, history, readings, two_runs
    from benchlab.results import answer as answers
    from benchlab.workflows import git

T = TypeVar("T")

_BEFORE_UNIT = SeriesKey._fields.index("unit")

MAX_LISTED_CHANGES = 5
MAX_DRIFT_RUNS = 40
MAX_DRIFT_BYTES = 20_000_000
"""Drift is measured on so many earlier runs, as far as their records fit this size."""


@dataclass(frozen=True, kw_only=True)
class SeriesFilter:
    """Some of a store's series."""

    suite: str | None = None
    machine: str | None = None
    globs: Sequence[str] = ()
    metrics: Sequence[str] = ()
    """The metrics to show. Without any, each case's primary one is shown."""
    commits: Collection[str] | None = None
    """The commits whose runs count, or None for all."""

    @property
    def takes_all(self) -> bool:
        return self.commits is None and not (
            self.suite or self.machine or self.globs or self.metrics
        )

    def keys(self, stored: StoreIndex) -> list[SeriesKey]:
        """The series that pass the filter. A name that matches nothing is refused."""
        keys = list(stored.series)
        for flag, wanted in (("suite", self.suite), ("machine", self.machine)):
            known = {getattr(key, flag) for key in keys}
            if wanted:
                require_known(wanted, known, f"--{flag}: no stored run is of '{wanted}'.")
            keys = [key for key in keys if wanted in (None, getattr(key, flag))]
        names = {key.name for key in keys}
        keys = list(filter(self._matches, keys))
        if self.globs and not keys:
            hint = suggestion(self.globs[0], names)
            raise BadInput(f"--filter {' '.join(self.globs)} matches no case. {hint}")
        check_metrics(self.metrics, {key.metric for key in keys})
        return [key for key in keys if not self.metrics or key.metric in self.metrics]

    def read(
        self, stored: StoreIndex, keys: Sequence[SeriesKey]
    ) -> dict[SeriesKey, list[SeriesValue]]:
        found = {key: stored.readings(key, only_primary=not self.metrics) for key in keys}
        if self.commits is not None:
            found = {key: list(filter(self._has_commit, each)) for key, each in found.items()}
        return {key: each for key, each in found.items() if each}

    def _matches(self, key: SeriesKey) -> bool:
        if not self.globs:
            return True
        names = key.name, label(key.name, json.loads(key.params))
        return matches_filter(names, self.globs)

    def _has_commit(self, reading: SeriesValue) -> bool:
        provenance = reading.source.provenance
        return (provenance.commit if provenance else reading.source.revision) in (
            self.commits or ()
        )


@dataclass(frozen=True)
class Catalog:
    folder: Path
    say: Callable[[str], None]

    def ask(self, question: Callable[[StoreIndex], T]) -> T:
        return index.query(self.folder, _entry, question, self.say)

    def ask_about_series(self, question: Callable[[StoreIndex], T]) -> T:
        """A run that has only a revision, as from release 1, gets its commit from the checkout."""

        def with_commits(stored: StoreIndex) -> T:
            bare = {at: each for at, each in stored.sources.items() if not each.provenance}
            revisions = {each.revision for each in bare.values() if each.revision}
            repo = git.Checkout.around(Path.cwd()) if revisions else None
            commits = repo.commits_among(revisions) if repo else {}
            for at, source in bare.items():
                if source.revision in commits:
                    stored.sources[at] = replace(source, provenance=commits[source.revision])
            return question(stored)

        return self.ask(with_commits)

    def runs(self) -> list[RunSummary]:
        """All runs, oldest first. One that cannot be read is listed with a warning."""
        return self._listing(lambda stored: stored.runs)

    def cells(self) -> list[str]:
        """The `cells` of all `runs`, in one list."""
        return self._listing(StoreIndex.cells)

    def _listing(self, question: Callable[[StoreIndex], T]) -> T:
        def with_warnings(stored: StoreIndex) -> T:
            warn_of_unreadable(stored, self.say)
            return question(stored)

        return self.ask(with_warnings)

    def compare(self, base: Run, changed: StoredRun, ignored_params: Collection[str]) -> Comparison:
        """The verdicts on two runs, by the changed run's rule and the store's drift."""
        run = changed.run
        changed.rule.check(base.cases + run.cases)
        past, unread = self._drift_runs(base, run)
        found = two_runs.compare_runs(base, run, past, changed.rule, ignored_params, unread)
        if base.suite != run.suite and not found.cases:
            raise BadInput(
                f"A run of {base.suite} shares no measured case with one of {run.suite}."
            )
        return found

    def _drift_runs(self, base: Run, changed: Run) -> tuple[list[Run], int]:
        """The runs nearest before `changed`, oldest first, and how many more lie after `base`."""
        machines = {drift.machine_of(base, case) for case in base.cases}
        related = [
            run
            for run in self.runs()
            if run.suite == base.suite and (machines & set(run.machines) or run.id == changed.id)
        ]
        ids = [run.id for run in related]
        end = ids.index(changed.id) + 1 if changed.id in ids else len(ids)
        if end <= drift.MIN_RUNS:  # Later runs then count too.
            end = min(len(ids), MAX_DRIFT_RUNS)
        nearest = list(self._newest(related[max(0, end - MAX_DRIFT_RUNS) : end]))[::-1]
        start = end - len(nearest)
        own = {run.id: run for run in (base, changed)}
        loaded = [own.get(run.id, run) for run in nearest]
        if base.id not in ids or start <= ids.index(base.id) < end:
            return loaded, 0
        position = ids.index(base.id)
        return loaded, start - position if position < start else position - end

    def history_of(self, stored: StoredRun) -> list[Series]:
        """The series that have this run, which need not be in the store."""
        return self.ask_about_series(partial(_history_of, stored.run, stored.rule))

    def _newest(self, runs: Sequence[RunSummary]) -> Iterator[Run]:
        size = 0
        for number, summary in enumerate(reversed(runs)):
            place = self.folder / summary.folder
            with suppress(BadInput, OSError):  # The run has changed since the index was asked.
                size += (place / store.RECORD).stat().st_size
                if size > MAX_DRIFT_BYTES and number > drift.MIN_RUNS:
                    return
                yield store.load(place)


def warn_of_unreadable(stored: StoreIndex, say: Callable[[str], None]) -> None:
    for summary in stored.unreadable_runs():
        say(f"warning: {summary.message}")


def _history_of(run: Run, rule: Rule, stored: StoreIndex) -> list[Series]:
    series_filter = SeriesFilter(metrics=rule.metrics)
    own: dict[SeriesKey, list[SeriesValue]] = {}
    sources = {each.revision: each for each in stored.sources.values() if each.run == run.id}
    for key, reading in readings.readings_of(run):
        source = sources.get(reading.source.revision, reading.source)
        if key.metric in series_filter.metrics or (
            reading.is_primary and not series_filter.metrics
        ):
            own.setdefault(key, []).append(reading._replace(source=source))
    wanted = {key[:_BEFORE_UNIT] for key in own}  # A note names the metric's other units.
    found = []
    for keys in history.by_case(
        key for key in {**stored.series, **own} if key[:_BEFORE_UNIT] in wanted
    ):
        series = series_filter.read(stored, [key for key in keys if key in stored.series])
        for key in own.keys() & keys:
            others = [each for each in series.get(key, []) if each.source.run != run.id]
            series[key] = sorted([*others, *own[key]], key=lambda each: each.source.started or "")
        found += history.histories(series, rule.threshold)
    return [each for each in found if any(run.id in point.runs for point in each.points)]


def _entry(folder: Path) -> Entry:
    try:
        stored = StoredRun.load(folder)
        run, compared = stored.judged, stored.comparison
    except BadInput as error:
        return Entry(RunSummary(folder.name, folder.name, "unreadable", message=str(error)))
    summary = RunSummary(
        id=run.id,
        folder=folder.name,
        status=stored.outcome,
        suite=run.suite,
        verdict=_verdict(compared) if compared else None,
        message=_message(run, compared),
        revision=run.revision,
        started=run.started,
        finished=run.finished,
        labels=run.labels,
        cases=len(run.cases),
        on=",".join(member.name for member in run.members),
        machines=sorted({drift.machine_of(run, case) for case in run.cases}),
    )
    if run.provenance and not run.provenance.dirty and not run.versus:
        summary = summary._replace(commit=run.provenance.commit, task=run.provenance.task)
    return Entry(summary, list(readings.readings_of(run)))


def _message(run: Run, compared: Comparison | None) -> str | None:
    """Why the run failed, and the confirmed changes that this does not name."""
    lines = answers.Answer(compared, run.cases).lines if compared else []
    changes = [f"{line}." for line in lines if line.has_change and line.kind != "regressed"]
    if len(changes) > MAX_LISTED_CHANGES:
        changes[MAX_LISTED_CHANGES:] = [f"And {len(changes) - MAX_LISTED_CHANGES:,} more."]
    return " ".join(filter(None, [run.message, *changes])) or None


def _verdict(compared: Comparison) -> str:
    verdicts = {finding.verdict for finding in compared.gating}
    return next((each for each in VERDICTS if each in verdicts), "inconclusive")
