"""Finds the cases that have no value at the newest commit: those that fail, or have vanished."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from benchlab.analysis.commit_order import revisions_in_order
from benchlab.results.alerts import Span
from benchlab.results.cases import grouped
from benchlab.results.history import Failure, MeasuredRevision, SeriesKey

RETIRED_AFTER_COMMITS = 10
RETIRED_AFTER = timedelta(days=30)
"""A case or a machine that has not been measured for so long is taken to be gone on purpose."""


@dataclass(frozen=True)
class Absence:
    span: Span
    commits: int
    """The number of measured commits at which the case has no value."""
    failure: Failure | None = None
    is_retired: bool = False


class Absences:
    def __init__(self, sources: Sequence[MeasuredRevision], failures: Sequence[Failure]) -> None:
        """The sources are in the order in which they started."""
        self.places = revisions_in_order(sources)
        self._newest_start = max((each.started or "" for each in sources), default="")
        self._scopes = grouped(sources, lambda source: source.scope)
        self._failures = grouped(failures, lambda failure: failure.key[:4])
        self._names: dict[str, list[str]] = {}

    def of(
        self, key: SeriesKey, last: MeasuredRevision, last_anywhere: MeasuredRevision
    ) -> Absence | None:
        """The absence of a case whose newest value on its machine is from `last`.

        The members of a pool share the cases, so a value from any machine shows that it is there.
        """
        failures = [
            it for it in self._failures.get(key[:4], ()) if self.age(it.source) > self.age(last)
        ]
        later = self._names_after(last_anywhere if last_anywhere.scope == last.scope else last)
        if failures and self._is_current(newest := max(failures, key=self._failure_age)):
            names = self._ordered({each.source.name for each in failures})
            return Absence(Span(last.name, names[0]), len(names), newest)
        if self._is_old(last) and not later:
            return Absence(Span(None, last.name), 0, is_retired=True)
        if not later:
            return None
        is_retired = len(later) > RETIRED_AFTER_COMMITS or self._is_old(last)
        return Absence(Span(last.name, later[0]), len(later), is_retired=is_retired)

    def never_measured(self, measured: Collection[tuple[str, ...]]) -> Iterator[Absence]:
        """The failures of cases without a series, such as a harness that dies before its first."""
        newest_place = max(self.places.values(), default=0)
        for case, failures in self._failures.items():
            newest = max(failures, key=self._failure_age)
            names = self._ordered({each.source.name for each in failures})
            is_one_off = len(names) == 1 and self.places[names[0]] < newest_place
            if case in measured or is_one_off or not self._is_current(newest):
                continue
            scope = self._names_of(newest.source.scope)
            earlier = [name for name in scope if self.places[name] < self.places[names[0]]]
            yield Absence(Span(earlier[-1] if earlier else None, names[0]), len(names), newest)

    def age(self, source: MeasuredRevision) -> tuple[int, str]:
        """The order of commits, and within one commit that of its runs."""
        return self.places[source.name], source.started or ""

    def _failure_age(self, failure: Failure) -> tuple[int, str]:
        return self.age(failure.source)

    def _is_current(self, failure: Failure) -> bool:
        """Whether the same task has not run since, at that commit or a later one."""
        source = failure.source
        is_run_again = any(self.age(each) > self.age(source) for each in self._scopes[source.scope])
        return not (source.scope and is_run_again) and not self._is_old(source)

    def _is_old(self, source: MeasuredRevision) -> bool:
        """Whether the run is old beside the newest, and does not have the newest commit."""
        try:
            newest, own = map(datetime.fromisoformat, (self._newest_start, source.started or ""))
            is_old = newest - own > RETIRED_AFTER
        except (TypeError, ValueError):  # A record by hand may have any time.
            return False
        return is_old and self.places[source.name] < len(self.places) - 1

    def _names_after(self, source: MeasuredRevision) -> list[str]:
        names = self._names_of(source.scope) if source.scope else [source.name]
        return [] if names[-1] == source.name else names[names.index(source.name) + 1 :]

    def _names_of(self, scope: str) -> list[str]:
        if scope not in self._names:
            self._names[scope] = self._ordered({source.name for source in self._scopes[scope]})
        return self._names[scope]

    def _ordered(self, names: set[str]) -> list[str]:
        return sorted(names, key=self.places.__getitem__)
