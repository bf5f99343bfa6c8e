"""`bench.bisect`: confirms that the ends differ, then measures commits against the good end."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchlab.analysis import layouts, placement
from benchlab.analysis.placement import Mark
from benchlab.errors import BadInput, CheckFailed
from benchlab.options import Values
from benchlab.paths import shown
from benchlab.results import store
from benchlab.results.comparison import Finding, Reason
from benchlab.results.masking import mask_options
from benchlab.results.record import FAILURES, Case, Run
from benchlab.units import format_ratio
from benchlab.workflows.bisect_state import BisectState, JudgedCommit
from benchlab.workflows.building import BuildFailed, make_log_folder
from benchlab.workflows.builds import BuildCache
from benchlab.workflows.git import Commit
from benchlab.workflows.revision_options import BisectOptions
from benchlab.workflows.revisions import TaskTemplate
from benchlab.workflows.stored_run import StoredRun
from benchlab.worktree import Worktree

STEP_REPEATS = 5
"""The fewest rounds that can show a commit to be good. The stopping rule adds any others."""
STEP_LAYOUTS = 8

_IMPROVEMENT_MARKS = {"good": "not yet improved", "bad": "improved", "skip": "skip"}


@dataclass(frozen=True)
class Timeout:
    """A case that misses its deadline at one end of the range, and passes at the other."""

    case: Case
    """The case at the end where it misses the deadline."""


@dataclass(frozen=True)
class Bisection:
    change: Finding | Timeout
    steps: list[JudgedCommit]
    suspects: list[Commit]
    """The first commit with the change, and any skipped ones next to it."""


class EndsAlike(CheckFailed):
    def __init__(self, message: str, ends: StoredRun) -> None:
        super().__init__(message)
        self.ends = ends


def begin(options: BisectOptions, task: TaskTemplate, folder: Path, flags: Values) -> None:
    """Make a bisection's folder. Its runs are one level too deep to count as a store's history."""
    repo = task.repo
    good, bad = repo.commit(options.good or ""), repo.commit(options.bad)
    if not repo.between([good], bad):
        raise BadInput(
            f"--bad {bad.short} is not later than --good {good.short}. "
            "Are they the wrong way round?"
        )
    repo.require_whole_range(good, bad)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} is in use, and benchlab never overwrites. Name another --out.")
    store.make_ignored_folder(folder)
    ends = [JudgedCommit(good, "good", "the good end"), JudgedCommit(bad, "bad", "the bad end")]
    state = BisectState(id=folder.name, folder=os.getcwd(), flags=mask_options(flags), steps=ends)
    state.save(folder)


def search(
    options: BisectOptions, task: TaskTemplate, folder: Path, say: Callable[[str], None]
) -> Bisection:
    """Go on with the bisection in a folder, from its last judged commit."""
    state = BisectState.load(folder)
    good, bad = (step.commit for step in state.steps[:2])
    cache = BuildCache(make_log_folder(folder), say, options.build_timeout, options.keep)
    series = state.id if options.incremental else ""
    judge = _CommitJudge(task, cache, folder, good, bad, series)
    try:
        name = state.steps[1].run
        ends = StoredRun.load(folder / name) if name else judge.compare_ends()
        change = _change_between(ends)
        state.steps[1] = replace(state.steps[1], run=ends.folder.name)
        state.save(folder)
        judge = replace(judge, only_the_change=_flags_for(change, ends.run))
        say(f"Following {describe(change)}.")
        while commit := state.next_commit(task.repo):
            step = judge.judge(commit, change)
            mark = _IMPROVEMENT_MARKS[step.mark] if is_improvement(change) else step.mark
            say(f"{commit}: {mark}, {step.reason}.")
            state.steps.append(step)
            state.save(folder)
        suspects = list(map(task.repo.commit, state.suspects(task.repo)))
        if len(suspects) == 1 and not os.path.lexists(folder / store.FIRST_BAD):
            (first,) = (step for step in state.steps if step.commit == suspects[0])
            (folder / store.FIRST_BAD).symlink_to(judge.forward_run(first, change))
    finally:
        cache.trim()
    return Bisection(change, state.steps, suspects)


def describe(change: Finding | Timeout) -> str:
    if isinstance(change, Timeout):
        return f"{change.case.label}, which misses its deadline at {_end_of(change.case)}"
    text = f"{change.label}, whose {change.metric} {change.verdict}"
    if change.ratio is None:
        return text
    return f"{text} by a ratio of {format_ratio(change.ratio)}"


def is_improvement(change: Finding | Timeout) -> bool:
    if isinstance(change, Timeout):
        return change.case.side == "base"
    return change.verdict == "improved"


@dataclass(frozen=True)
class _CommitJudge:
    """Builds commits, and measures them against an end."""

    task: TaskTemplate
    cache: BuildCache
    folder: Path
    good: Commit
    bad: Commit
    series: str
    """Under `--incremental`, the name of the builds of the commits between the ends."""
    only_the_change: Values = field(default_factory=dict)
    """The flags that measure only the launch that changed, and judge only its metric."""

    def compare_ends(self) -> StoredRun:
        return self._compare(self.good, self.bad, {})

    def judge(self, commit: Commit, change: Finding | Timeout) -> JudgedCommit:
        try:
            if isinstance(change, Timeout):
                return self._judge_by_deadline(commit, change)
            return self._judge_by_ratio(commit, change)
        except _EndDoesNotBuild:
            raise
        except (CheckFailed, BadInput) as error:
            # The same flags worked at both ends, so the commit is at fault.
            return JudgedCommit(commit, "skip", str(error).rstrip("."))

    def forward_run(self, first: JudgedCommit, change: Finding | Timeout) -> str:
        """The name of a run that has the good end as its base, and this commit as its change."""
        if isinstance(change, Timeout) or not is_improvement(change) or first.commit == self.bad:
            return first.run
        return self._compare(self.good, first.commit, self.only_the_change).folder.name

    def _judge_by_ratio(self, commit: Commit, change: Finding) -> JudgedCommit:
        """The rule bounds only regressions, so an improvement is measured backwards."""
        backwards = is_improvement(change)
        flags = {**self.only_the_change, **placement.halfway_rule(change), "fail_on": []}
        flags["repeats"] = self.task.given_here.get("repeats", STEP_REPEATS)
        base, changed = (commit, self.good) if backwards else (self.good, commit)
        compared = self._compare(base, changed, flags)
        assert compared.comparison
        finding = next((it for it in compared.comparison.gating if it.label == change.label), None)
        if not finding:
            raise CheckFailed(f"{change.label} cannot be measured, see {shown(compared.folder)}")
        ratio = 1 / finding.ratio if backwards and finding.ratio else finding.ratio
        reason = f"ratio {format_ratio(ratio)} to the good end" if ratio else finding.verdict
        if finding.reason is Reason.SAME_CODE:
            reason = "it runs the same code as the good end"
        if placement.has_part_of(change, finding):
            reason += "; it has a part of the change"
        mark = placement.place(finding)
        reason = f"inconclusive: {reason}" if mark == "skip" else reason
        return JudgedCommit(commit, mark, reason, compared.folder.name)

    def _judge_by_deadline(self, commit: Commit, change: Timeout) -> JudgedCommit:
        """The end that passes runs too, so that a stalled machine is not blamed on the commit."""
        passing_end = self.bad if is_improvement(change) else self.good
        compared = self._compare(passing_end, commit, self.only_the_change)
        statuses: dict[str | None, set[str]] = {"base": set(), "changed": set()}
        for case in compared.run.cases:
            statuses[case.side].add(case.status)
        times_out = "timeout" in statuses["changed"]
        if statuses["base"] != {"passed"} or not (times_out or statuses["changed"] == {"passed"}):
            raise CheckFailed(
                f"{change.case.label} cannot be measured, see {shown(compared.folder)}"
            )
        mark: Mark = "good" if times_out == is_improvement(change) else "bad"
        reason = "it misses the deadline" if times_out else "it meets the deadline"
        return JudgedCommit(commit, mark, reason, compared.folder.name)

    def _compare(self, base: Commit, changed: Commit, flags: Values) -> StoredRun:
        """An end is taken from the cache each time, which undoes what the last run left in it."""
        number = len(list(self.folder.glob("*-versus-*")))
        out = self.folder / f"{number:02}-{changed.short}-versus-{base.short}"
        with ExitStack() as stack:
            old, new = (self._enter_build(stack, commit) for commit in (base, changed))
            self.cache.trim()
            return self.task.compare(old, new, {**flags, "out": str(out)})

    def _enter_build(self, stack: ExitStack, commit: Commit) -> Worktree:
        end = {self.good: "--good", self.bad: "--bad"}.get(commit)
        built = self.cache.built(self.task.worktree(commit.hash), series="" if end else self.series)
        try:
            return stack.enter_context(built)
        except BuildFailed as error:
            if not end:
                raise
            message = f"{end} {commit.short}: {error}. Mend --build, or name another end."
            raise _EndDoesNotBuild(message) from error


class _EndDoesNotBuild(BadInput):
    """No commit can be judged, so none must be skipped for it."""


def _change_between(ends: StoredRun) -> Finding | Timeout:
    """The change to follow."""
    assert ends.comparison
    change = _one_sided_timeout(ends.run) or placement.clearest_change(ends.comparison)
    if change:
        return change
    where = f"The run is in {shown(ends.folder)}"
    for case in ends.run.cases:
        if case.status in FAILURES:
            raise BadInput(
                f"{case.name} fails at {_end_of(case)}, so the ends cannot be compared. "
                f"{case.message} {where}"
            )
    raise EndsAlike(
        "The ends do not measurably differ, so there is nothing to bisect. "
        f"{ends.comparison.summary} {where}",
        ends,
    )


def _flags_for(change: Finding | Timeout, ends: Run) -> Values:
    if isinstance(change, Timeout):
        return {"filter": [change.case.launch]}
    case = change.case_in(ends)
    flags: dict[str, object] = {"filter": [case.filter], "metric": [change.metric]}
    if layouts.is_sensitive(case, change):  # A lucky layout would make a bad commit look good.
        flags["layouts"] = STEP_LAYOUTS
    return flags


def _one_sided_timeout(run: Run) -> Timeout | None:
    timeouts = [case for case in run.cases if case.status == "timeout"]
    for case in timeouts:
        other_side = [it for it in run.cases if it.launch == case.launch and it.side != case.side]
        if other_side and all(it.status == "passed" for it in other_side):
            return Timeout(case)
    return None


def _end_of(case: Case) -> str:
    return "--good" if case.side == "base" else "--bad"
