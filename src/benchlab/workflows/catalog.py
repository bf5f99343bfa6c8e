"""Questions about a whole store, answered from its index."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.results import index, store
from benchlab.results.comparison import VERDICTS, Comparison
from benchlab.results.history import Cause, RunSummary
from benchlab.results.index import Entry, StoreIndex
from benchlab.results.record import Run
from benchlab.workflows.stored_run import StoredRun

with lazy_imports():
    from benchlab.analysis import drift, readings, two_runs
    from benchlab.results import answer as answers
    from benchlab.results import explanation

T = TypeVar("T")

CAUSE_LABEL = "cause-of"
"""The label of a run that `bench.blame` kept. Its value is the range, as `GOOD..BAD`."""
MAX_LISTED_CHANGES = 5
MAX_DRIFT_RUNS = 40
MAX_DRIFT_BYTES = 20_000_000
"""Drift is measured on so many earlier runs, as far as their records fit this size."""


@dataclass(frozen=True)
class Catalog:
    folder: Path
    say: Callable[[str], None]

    def ask(self, question: Callable[[StoreIndex], T]) -> T:
        return index.query(self.folder, _entry, question, self.say)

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
    commits = list(filter(None, (run.provenance, run.changed_provenance)))
    if CAUSE_LABEL in run.labels:  # It was measured to find a commit, and is no part of a series.
        return Entry(summary, commits=commits, cause=_cause(stored))
    found = list(readings.readings_of(run))
    return Entry(summary, found, list(readings.failures_of(stored.run)), commits)


def _cause(stored: StoredRun) -> Cause:
    run = stored.run
    good, _, bad = run.labels[CAUSE_LABEL].partition("..")
    gating = stored.comparison.gating if stored.comparison else []
    regressed = next((each for each in gating if each.verdict == "regressed"), None)
    case = next((each.label for each in (regressed, *gating) if each), run.suite)
    commit = run.changed_provenance.commit if regressed and run.changed_provenance else None
    functions = []
    with suppress(BadInput):
        explained = (each for each in explanation.load(stored.folder) if each.label == case)
        functions = [it.name for each in explained for it in each.functions if it.share > 0]
    return Cause(good, bad, run.id, case, commit, functions)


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
