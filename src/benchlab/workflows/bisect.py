"""`bench.bisect`: confirms that the ends differ, then judges each commit that git offers."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path

from benchlab.analysis.placement import clearest_change, place
from benchlab.errors import BadInput, CheckFailed
from benchlab.options import Values
from benchlab.paths import shown
from benchlab.results import store
from benchlab.results.comparison import Finding
from benchlab.results.record import FAILURES, Case, Run
from benchlab.targets.local import remove_tree
from benchlab.units import format_ratio
from benchlab.workflows.git import Checkout, Commit, Mark
from benchlab.workflows.revision_options import BisectOptions
from benchlab.workflows.revisions import TaskTemplate, Worktree, build, make_log_folder
from benchlab.workflows.stored_run import StoredRun

EFFORTS = (1, 2, 4)
"""A commit that cannot be placed is measured again with this many times the repeats."""


@dataclass(frozen=True)
class Timeout:
    """A case that misses its deadline at one end of the range, and passes at the other."""

    case: Case
    """The case at the end where it misses the deadline."""


@dataclass(frozen=True)
class JudgedCommit:
    commit: Commit
    mark: Mark
    reason: str


@dataclass(frozen=True)
class Bisection:
    change: Finding | Timeout
    steps: list[JudgedCommit]
    suspects: list[Commit]
    """The first bad commit, and any skipped ones next to it."""


def bisect(
    options: BisectOptions, task: TaskTemplate, folder: Path, say: Callable[[str], None]
) -> Bisection:
    """The runs go into `folder`, one level too deep to count as the store's history."""
    repo = Checkout.open(Path(options.repo))
    good, bad = repo.commit(options.good or ""), repo.commit(options.bad)
    if not repo.between([good], bad):
        raise BadInput(
            f"--bad {bad.short} is not later than --good {good.short}. "
            "Are they the wrong way round?"
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} is in use, and benchlab never overwrites. Name another --out.")
    store.make_ignored_folder(folder)
    builder = partial(build, timeout=options.build_timeout, logs=make_log_folder(folder))
    with _worktrees(repo, good, bad) as (old, new, probe):
        tree = partial(Worktree, repo=repo.top_level().folder, build_line=options.build)
        judge = _CommitJudge(task, folder, builder, tree(good, old.folder), tree(bad, new.folder))
        judge.build_ends(say)
        change = judge.find_change()
        say(f"Following {describe(change)}.")
        steps = [
            JudgedCommit(good, "good", "the good end"),
            JudgedCommit(bad, "bad", "the bad end"),
        ]
        probe.start_bisect(good, bad)
        while True:
            commit = probe.commit("BISECT_HEAD")
            if commit in [step.commit for step in steps]:  # Git has no further commit to offer.
                break
            probe.switch(commit, clean=not options.incremental)
            step = judge.judge(tree(commit, probe.folder), change)
            say(f"{commit}: {step.mark}, {step.reason}.")
            steps.append(step)
            probe.mark(commit, step.mark)
    suspects = _suspects(repo, steps)
    runs = sorted(folder.glob(f"*-{suspects[0].short}-versus-{good.short}"))
    if runs and len(suspects) == 1:
        (folder / store.FIRST_BAD).symlink_to(runs[-1].name)
    return Bisection(change, steps, suspects)


def describe(change: Finding | Timeout) -> str:
    if isinstance(change, Timeout):
        return f"{change.case.label}, which misses its deadline at {_end_of(change.case)}"
    text = f"{change.label}, whose {change.metric} {change.verdict}"
    if change.ratio is None:
        return text
    return f"{text} by a ratio of {format_ratio(change.ratio)}"


@dataclass
class _CommitJudge:
    """Measures commits against the two ends."""

    _task: TaskTemplate
    _folder: Path
    _build: Callable[[Worktree], None]
    _good: Worktree
    _bad: Worktree
    _run_numbers: Iterator[int] = field(default_factory=count)
    _flags: Values = field(default_factory=dict)

    def build_ends(self, say: Callable[[str], None]) -> None:
        for end, tree in (("good", self._good), ("bad", self._bad)):
            say(f"Building the {end} end, {tree.commit}.")
            try:
                self._build(tree)
            except CheckFailed as error:
                message = (
                    f"--{end} {tree.commit.short}: {error}. Mend --build, or name another end."
                )
                raise BadInput(message) from error

    def find_change(self) -> Finding | Timeout:
        """The change to follow. Later runs measure only its launch, and judge only its metric."""
        ends = self._compare(self._good, self._bad)
        timeout = _one_sided_timeout(ends.run)
        if timeout:
            self._flags = {"filter": [timeout.case.launch]}
            return timeout
        assert ends.comparison
        change = clearest_change(ends.comparison)
        if change:
            self._flags = {"filter": [change.case_in(ends.run).filter], "metric": [change.metric]}
            return change
        where = f"The run is in {shown(ends.folder)}"
        for case in ends.run.cases:
            if case.status in FAILURES:
                raise BadInput(
                    f"{case.name} fails at {_end_of(case)}, so the ends cannot be compared. "
                    f"{case.message} {where}"
                )
        raise CheckFailed(
            "The ends do not measurably differ, so there is nothing to bisect. "
            f"{ends.comparison.summary} {where}"
        )

    def judge(self, tree: Worktree, change: Finding | Timeout) -> JudgedCommit:
        try:
            self._build(tree)
            if isinstance(change, Timeout):
                return self._judge_by_deadline(tree, change)
            return self._judge_by_ratio(tree, change)
        except (CheckFailed, BadInput) as error:
            # The same flags worked at both ends, so the commit is at fault.
            return JudgedCommit(tree.commit, "skip", str(error).rstrip("."))

    def _judge_by_ratio(self, tree: Worktree, change: Finding) -> JudgedCommit:
        for effort in EFFORTS:
            to_good = self._finding(self._good, tree, change, effort)
            to_bad = self._finding(self._bad, tree, change, effort)
            reason = (
                f"ratio {format_ratio(to_good.ratio) or 'none'} to good, "
                f"{format_ratio(to_bad.ratio) or 'none'} to bad"
            )
            mark = place(change, to_good, to_bad)
            if mark:
                if {to_good.verdict, to_bad.verdict} == {"regressed", "improved"}:
                    reason += "; it has a part of the change"
                return JudgedCommit(tree.commit, mark, reason)
        return JudgedCommit(tree.commit, "skip", f"inconclusive: {reason}")

    def _judge_by_deadline(self, tree: Worktree, change: Timeout) -> JudgedCommit:
        """The end that passes runs too, so that a stalled machine is not blamed on the commit."""
        bad_end_times_out = change.case.side == "changed"
        compared = self._compare(self._good if bad_end_times_out else self._bad, tree)
        statuses: dict[str | None, set[str]] = {"base": set(), "changed": set()}
        for case in compared.run.cases:
            statuses[case.side].add(case.status)
        times_out = "timeout" in statuses["changed"]
        if statuses["base"] != {"passed"} or not (times_out or statuses["changed"] == {"passed"}):
            raise CheckFailed(
                f"{change.case.label} cannot be measured, see {shown(compared.folder)}"
            )
        mark: Mark = "bad" if times_out == bad_end_times_out else "good"
        reason = "it misses the deadline" if times_out else "it meets the deadline"
        return JudgedCommit(tree.commit, mark, reason)

    def _finding(self, end: Worktree, tree: Worktree, change: Finding, effort: int) -> Finding:
        compared = self._compare(end, tree, effort)
        assert compared.comparison
        for finding in compared.comparison.gating:
            if finding.label == change.label:
                return finding
        raise CheckFailed(f"{change.label} cannot be measured, see {shown(compared.folder)}")

    def _compare(self, base: Worktree, changed: Worktree, effort: int = 1) -> StoredRun:
        name = f"{next(self._run_numbers):02}-{changed.commit.short}-versus-{base.commit.short}"
        return self._task.compare(base, changed, self._folder / name, self._flags, effort)


@contextmanager
def _worktrees(repo: Checkout, good: Commit, bad: Commit) -> Iterator[list[Checkout]]:
    """A worktree for each end, and one for the search.

    All names are the same length, because a path's length moves a program's stack.
    """
    with ExitStack() as stack:
        home = Path(tempfile.mkdtemp(prefix="benchlab-bisect-")).resolve()
        stack.callback(remove_tree, home)
        commits = {"old": good, "new": bad, "try": bad}
        yield [stack.enter_context(repo.worktree(home / name, commits[name])) for name in commits]


def _suspects(repo: Checkout, steps: list[JudgedCommit]) -> list[Commit]:
    good = [step.commit for step in steps if step.mark == "good"]
    bad = [step.commit for step in steps if step.mark == "bad"]
    hashes = repo.between(good, bad[-1])
    if not hashes:
        raise CheckFailed(
            f"The ends' merge base, {bad[-1]}, is already bad. Name an earlier commit as --good."
        )
    return list(map(repo.commit, hashes))


def _one_sided_timeout(run: Run) -> Timeout | None:
    timeouts = [case for case in run.cases if case.status == "timeout"]
    for case in timeouts:
        other_side = [it for it in run.cases if it.launch == case.launch and it.side != case.side]
        if other_side and all(it.status == "passed" for it in other_side):
            return Timeout(case)
    return None


def _end_of(case: Case) -> str:
    return "--good" if case.side == "base" else "--bad"
