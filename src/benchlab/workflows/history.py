"""A store's history along one branch: its series, and the status that they add up to."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from benchlab.analysis import alerts, history, readings
from benchlab.analysis.absences import Absence, Absences
from benchlab.analysis.rule import Rule, check_metrics, names_of
from benchlab.analysis.trends import DRIFT_WINDOW
from benchlab.errors import BadInput
from benchlab.lab.file import find_project, without_overruled
from benchlab.results.alerts import KINDS, Alert, Entry, Span, Status
from benchlab.results.cases import grouped
from benchlab.results.history import (
    Cause,
    MeasuredRevision,
    Series,
    SeriesKey,
    SeriesValue,
    SeriesValues,
)
from benchlab.results.index import StoreIndex
from benchlab.results.record import Provenance
from benchlab.text import matches_filter, require_known, suggestion
from benchlab.workflows.catalog import Catalog, warn_of_unreadable
from benchlab.workflows.commit_log import MAX_COMMITS, CommitLog
from benchlab.workflows.following import follow_branch
from benchlab.workflows.git import Checkout
from benchlab.workflows.stored_run import StoredRun

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class HistoryQuery:
    """Some of a store's series, and how to judge them."""

    suite: str | None = None
    machine: str | None = None
    branch: str | None = None
    globs: Sequence[str] = ()
    metrics: Sequence[str] = ()
    """The metrics to show. Without any, each case's primary one is shown."""
    threshold: float | None = None
    window: int = DRIFT_WINDOW
    folder: Path = field(default_factory=Path.cwd)
    """A folder of the checkout that knows the commits and has the project file."""

    @property
    def takes_all(self) -> bool:
        return not (self.suite or self.machine or self.branch or self.globs or self.metrics)

    def check(self, keys: Sequence[SeriesKey]) -> None:
        """Refuse a name that matches nothing."""
        for flag, wanted in (("suite", self.suite), ("machine", self.machine)):
            known = {getattr(key, flag) for key in keys}
            if wanted:
                require_known(wanted, known, f"--{flag}: no stored run is of '{wanted}'.")
            keys = [key for key in keys if wanted in (None, getattr(key, flag))]
        chosen = list(filter(self.chooses, keys))
        if self.globs and not chosen:
            hint = suggestion(self.globs[0], {key.name for key in keys})
            raise BadInput(f"--filter {' '.join(self.globs)} matches no case. {hint}")
        check_metrics(self.metrics, {key.metric for key in chosen if key.metric})

    def chooses(self, key: SeriesKey) -> bool:
        """Whether the key's case is wanted, whatever its metric."""
        if self.suite not in (None, key.suite) or self.machine not in (None, key.machine):
            return False
        return not self.globs or matches_filter(names_of(alerts.case_of(key)), self.globs)


@dataclass(frozen=True)
class CaseHistory:
    """One case on all its machines, with a series for each metric."""

    series: list[Series]
    alerts: list[Alert]


def ask(catalog: Catalog, query: HistoryQuery, question: Callable[["History"], T]) -> T:
    return catalog.ask(lambda stored: question(History(stored, query, catalog.say)))


def of_run(catalog: Catalog, stored: StoredRun) -> tuple[list[Series], Status]:
    """The series that have this run, which need not be in the store, nor on the branch."""
    run, rule = stored.run, stored.rule
    query = HistoryQuery(suite=run.suite, metrics=rule.metrics, threshold=rule.threshold)
    own: dict[SeriesKey, list[SeriesValue]] = {}
    for key, reading in readings.readings_of(run):
        if key.metric in rule.metrics or (reading.is_primary and not rule.metrics):
            own.setdefault(key, []).append(reading)

    def find(index: StoreIndex) -> tuple[list[Series], Status]:
        whole = History(index, query, catalog.say, own)
        wanted = {key[:5] for key in own}  # A note names the metric's other units.
        cases = list(whole.cases(key for key in {**index.series, **own} if key[:5] in wanted))
        series = [each for case in cases for each in case.series]
        status = whole.status([alert for case in cases for alert in case.alerts])
        return [it for it in series if any(run.id in point.runs for point in it.points)], status

    return catalog.ask(find)


class History:
    """It reads one case at a time, so that a large store fits into memory."""

    def __init__(
        self,
        stored: StoreIndex,
        query: HistoryQuery,
        say: Callable[[str], None],
        own: SeriesValues | None = None,
    ) -> None:
        """`own` has the readings of one run, in place of those that the store may have of it."""
        self.stored, self.query, self._say = stored, query, say
        self._repo = Checkout.around(query.folder)
        project = find_project(query.folder)
        given = [] if query.threshold is None else ["threshold"]
        threshold = Rule.threshold if query.threshold is None else query.threshold
        self._rule = Rule.of(
            {"threshold": threshold, "rules": without_overruled(project.rules, given)}
        )
        self.log = CommitLog(stored, self._repo, project, say)
        self._own = own or {}
        self._own_sources = list({it.source.name: it.source for it in _all(self._own)}.values())
        self._find_commits()
        own_runs = {source.run for source in self._own_sources}
        self._branch = follow_branch(stored.sources, query.branch, query.folder, own_runs)
        self._failures = stored.failures()

    def chosen_cases(self) -> Iterator[CaseHistory]:
        """The cases that the query chooses. Those that never had a value come last."""
        warn_of_unreadable(self.stored, self._say)
        query, keys = self.query, list(self.stored.series)
        query.check([*keys, *(failure.key for failure in self._failures)])
        keys = [it for it in keys if query.chooses(it)]
        measured = set()
        for case in self.cases(
            it for it in keys if not query.metrics or it.metric in query.metrics
        ):
            measured |= {(it.suite, it.name, it.machine) for it in case.series}
            yield case
        known = {key[:4] for key in keys if (key.suite, key.name, key.machine) in measured}
        failing = [
            alerts.failure_alert(absence, self._rule)
            for absence in self._absences.never_measured(known)
            if absence.failure and query.chooses(absence.failure.key)
        ]
        if failing:
            yield CaseHistory([], failing)

    def cases(self, keys: Iterable[SeriesKey]) -> Iterator[CaseHistory]:
        """Namesakes of different origins are several cases."""
        for namesakes in history.by_case(keys):
            parted = history.with_origins(self._read(namesakes))
            for own in history.by_case(parted):
                yield self._case({key: parted[key] for key in own}, namesakes[0].params)

    def status(self, found: Iterable[Alert]) -> Status:
        """Join the alerts of each span into an entry."""
        by_span = grouped(sorted(found, key=lambda alert: alert.rank), lambda alert: alert.span)
        places = self._absences.places
        newest = max(places, key=places.__getitem__, default="")
        causes = self.stored.causes()
        names = [newest, *(span.bad for span in by_span if span), *(it.commit for it in causes)]
        commits = self.log.describe(set(filter(None, names)))
        entries = [self._entry(span, alike, commits, causes) for span, alike in by_span.items()]

        def rank(entry: Entry) -> tuple[int, float]:
            if KINDS.index(entry.kind) < KINDS.index("improved") or not entry.span:
                return entry.alerts[0].rank
            return KINDS.index("improved"), -places.get(entry.span.bad, 0)

        entries.sort(key=rank)
        return Status(entries, self._branch.name, commits.get(newest), self._branch.remarks)

    def _case(self, values: SeriesValues, stored_params: str) -> CaseHistory:
        first = next(iter(values))
        rule = self._rule.for_case(alerts.case_of(first))
        all_series = [
            alerts.with_acceptances(each, self._rule, self.log.accepted_in)
            for each in history.histories(values, rule.threshold, self.query.window)
        ]
        sources = self._absences
        last = {
            key: max((each.source for each in own), key=sources.age) for key, own in values.items()
        }
        found: list[Alert] = []
        for machine, own in grouped(all_series, lambda series: series.machine).items():
            key = first._replace(machine=machine, params=stored_params)
            last_here = max((last[it] for it in last if it.machine == machine), key=sources.age)
            absence = sources.of(key, last_here, max(last.values(), key=sources.age))
            for series in own:
                ended = self._ended(series, last_here)
                found += alerts.alerts_of(series, ended or absence, rule)
        return CaseHistory(
            all_series, list({(it.kind, it.where, it.text): it for it in found}.values())
        )

    def _ended(self, series: Series, last_of_case: MeasuredRevision) -> Absence | None:
        """A series ends when its metric gets another unit."""
        name = alerts.name_of(series.points[-1])
        has_ended = series.note and name != last_of_case.name
        return Absence(Span(None, name), 0, is_retired=True) if has_ended else None

    def _read(self, keys: Sequence[SeriesKey]) -> SeriesValues:
        found = {}
        for key in keys:
            values = self.stored.readings(key, only_primary=not self.query.metrics)
            if own := self._own.get(key):
                others = [each for each in values if each.source.run != own[0].source.run]
                sources = {source.revision: source for source in self._own_sources}
                own = [each._replace(source=sources[each.source.revision]) for each in own]
                values = sorted([*others, *own], key=lambda each: each.source.started or "")
            if values:
                found[key] = values
        return found

    def _entry(
        self,
        span: Span | None,
        alike: Sequence[Alert],
        described: dict[str, Provenance],
        causes: Sequence[Cause],
    ) -> Entry:
        if not span:
            return Entry(span, alike)
        last = described.get(span.bad)
        entry = Entry(span, alike, [last] if last else [])
        names = [span.bad]
        if last and span.good in last.parents[:1]:
            entry = replace(entry, count=1)
        elif entry.is_open and (line := self.log.commits_in(span, "--first-parent")):
            names, inner = line, self.log.describe(line[:MAX_COMMITS])
            entry = replace(
                entry, commits=[inner[it] for it in line if it in inner], count=len(line)
            )
        cause = next((it for it in causes[::-1] if (it.good, it.bad) == span), None)
        cause = cause or next((it for it in causes[::-1] if it.commit in names), None)
        culprit = described.get(cause.commit) if cause and cause.commit else None
        return replace(entry, cause=cause, commits=[culprit] if culprit else entry.commits)

    @cached_property
    def _absences(self) -> Absences:
        sources = [*self.stored.sources.values(), *self._own_sources]
        committed = {it.name for it in sources if it.provenance and not it.provenance.dirty}
        failures = [
            each
            for each in self._failures
            if not (_is_dirty(each.source) and each.source.name in committed)
        ]
        return Absences(sources, failures)

    def _find_commits(self) -> None:
        """A run that has only a revision, as from release 1, gets its commit from the checkout."""
        sources = self.stored.sources
        bare = {at: each for at, each in sources.items() if each.revision and not each.provenance}
        revisions = {
            str(it.revision) for it in (*bare.values(), *self._own_sources) if not it.provenance
        }
        commits = self._repo.commits_among(revisions) if self._repo and revisions else {}

        def with_commit(source: MeasuredRevision) -> MeasuredRevision:
            return source._replace(
                provenance=source.provenance or commits.get(str(source.revision))
            )

        sources.update({at: with_commit(source) for at, source in bare.items()})
        self._own_sources = list(map(with_commit, self._own_sources))


def _all(values: SeriesValues) -> Iterator[SeriesValue]:
    return (each for own in values.values() for each in own)


def _is_dirty(source: MeasuredRevision) -> bool:
    return bool(source.provenance and source.provenance.dirty)
