"""The search: confirm that the ends differ, then judge each commit that `git bisect` offers against both."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from benchlab.analysis.placement import clearest_change, place
from benchlab.errors import BadInput, CheckFailed
from benchlab.options import Values
from benchlab.paths import shown
from benchlab.results.comparison import Comparison, Finding, format_ratio
from benchlab.results.record import FAILURES, Run
from benchlab.results.store import new_id
from benchlab.targets.local import remove_tree
from benchlab.tasks.bisection.git import Checkout, Commit, Mark
from benchlab.tasks.bisection.trial import Built, Trial, build
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.status import FAILED, OK, say

EFFORTS = (1, 2, 4)
"""A commit that cannot be placed is measured afresh with this many times the repeats, and then skipped."""


@dataclass(frozen=True)
class Step:
    commit: Commit
    mark: Mark
    reason: str


@dataclass
class _Search:
    values: Values
    trial: Trial
    folder: Path
    good: Built
    bad: Built
    numbers: Iterator[int] = field(default_factory=count)
    focus: Values = field(default_factory=dict)

    def build(self, tree: Built) -> None:
        if self.values["build"]:
            build(tree, self.values["build"], self.values["build_timeout"], self.folder / "builds")

    def confirm_ends(self) -> Finding:
        """The change to follow. From here on only its launch is measured, and only its metric judged."""
        for end, tree in (("good", self.good), ("bad", self.bad)):
            say(f"Building the {end} end, {tree.commit}.")
            try:
                self.build(tree)
            except CheckFailed as error:
                raise BadInput(
                    f"--{end} {tree.commit.short}: {error}. Mend --build, or name another end."
                ) from error
        run, comparison, folder = self._measure(self.good, self.bad)
        if not (change := clearest_change(comparison)):
            for case in (case for case in run.cases if case.status in FAILURES):
                end = "--good" if case.side == "base" else "--bad"
                raise BadInput(
                    f"{case.name} fails at {end}, so the ends cannot be compared. {case.message} "
                    f"The run is in {shown(folder)}"
                )
            raise CheckFailed(
                f"The ends do not measurably differ, so there is nothing to bisect. {comparison.summary} "
                f"The run is in {shown(folder)}"
            )
        self.focus = {"filter": [_launch_of(change, run)], "metric": [change.metric]}
        say(f"Following {_described(change)}.")
        return change

    def judge(self, tree: Built, change: Finding) -> Step:
        try:
            self.build(tree)
            for effort in EFFORTS:
                to_good, to_bad = (
                    self._against(end, tree, change, effort) for end in (self.good, self.bad)
                )
                ratios = f"ratio {format_ratio(to_good.ratio) or 'none'} to good, "
                ratios += f"{format_ratio(to_bad.ratio) or 'none'} to bad"
                if mark := place(change, to_good, to_bad):
                    between = {to_good.verdict, to_bad.verdict} == {"regressed", "improved"}
                    return Step(
                        tree.commit,
                        mark,
                        ratios + ("; it has a part of the change" if between else ""),
                    )
            return Step(tree.commit, "skip", f"inconclusive: {ratios}")
        except (
            CheckFailed,
            BadInput,
        ) as error:  # The flags served for the ends, so the commit is at fault.
            return Step(tree.commit, "skip", str(error).rstrip("."))

    def _against(self, end: Built, tree: Built, change: Finding, effort: int) -> Finding:
        _, comparison, folder = self._measure(end, tree, effort)
        for finding in comparison.gating:
            if finding.label == change.label:
                return finding
        raise CheckFailed(f"{change.label} cannot be measured, see {shown(folder)}")

    def _measure(
        self, base: Built, changed: Built, effort: int = 1
    ) -> tuple[Run, Comparison, Path]:
        folder = (
            self.folder
            / f"{next(self.numbers):02}-{changed.commit.short}-versus-{base.commit.short}"
        )
        return *self.trial.run(base, changed, folder, self.focus, effort), folder


def bisect(values: Values) -> int:
    for flag in ("good", "task"):
        if not (values[flag] or "").strip():
            raise BadInput(
                f"bench.bisect needs --{flag}. `bench.bisect --help` lists what it takes."
            )
    trial, repo = Trial.parse(values["task"]), Checkout.open(Path(values["repo"]))
    good, bad = repo.commit(values["good"]), repo.commit(values["bad"])
    if not repo.between([good], bad):
        raise BadInput(
            f"--bad {bad.short} is not later than --good {good.short}. Are they the wrong way round?"
        )
    folder = _make_folder(values)
    with _worktrees(repo, good, bad) as (old, new, probe):
        search = _Search(values, trial, folder, Built(good, old.folder), Built(bad, new.folder))
        change = search.confirm_ends()
        steps = [Step(good, "good", "the good end"), Step(bad, "bad", "the bad end")]
        probe.start_bisect(good, bad)
        # Git has nothing more to ask once it names a commit that it has asked about.
        while (commit := probe.commit("BISECT_HEAD")) not in [step.commit for step in steps]:
            probe.switch(commit, clean=not values["incremental"])
            steps.append(step := search.judge(Built(commit, probe.folder), change))
            say(f"{commit}: {step.mark}, {step.reason}.")
            probe.mark(commit, step.mark)
    return _conclude(values, _suspects(repo, steps), change, steps, folder)


def _make_folder(values: Values) -> Path:
    """Its runs lie one level too deep to count as the store's history."""
    folder = Path(values["out"] or Path(values["store"], new_id("bisect")))
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} is in use, and benchlab never overwrites. Name another --out.")
    (folder / "builds").mkdir(parents=True)
    (folder / ".gitignore").write_text("*\n")  # The store may lie in the user's checkout.
    return folder


@contextmanager
def _worktrees(repo: Checkout, good: Commit, bad: Commit) -> Iterator[list[Checkout]]:
    """One for each end and one for the search. Their names have one length, which can move a program's stack."""
    with ExitStack() as stack:
        home = Path(tempfile.mkdtemp(prefix="benchlab-bisect-")).resolve()
        stack.callback(remove_tree, home)
        commits = {"old": good, "new": bad, "try": bad}
        yield [
            stack.enter_context(repo.worktree(home / name, commit))
            for name, commit in commits.items()
        ]


def _suspects(repo: Checkout, steps: list[Step]) -> list[Commit]:
    """The commits that may be the first bad one: one, unless skipped commits lie next to it."""
    goods, bads = ([step.commit for step in steps if step.mark == mark] for mark in ("good", "bad"))
    if not (hashes := repo.between(goods, bads[-1])):
        raise CheckFailed(
            f"The ends' merge base, {bads[-1]}, is already bad. Name an earlier commit as --good."
        )
    return list(map(repo.commit, hashes))


def _conclude(
    values: Values, suspects: list[Commit], change: Finding, steps: list[Step], folder: Path
) -> int:
    found = suspects[0] if len(suspects) == 1 else None
    if values["format"] == "json":
        print_json(_document(found, suspects, change, steps) | {"folder": str(folder)})
    else:
        heading = (
            "The first bad commit is:"
            if found
            else "Skipped commits hide the first bad one. It is among:"
        )
        lines = [f"  {commit.hash} {commit.subject}" for commit in suspects]
        print_lines(
            [
                f"Followed {_described(change)}.",
                heading,
                *lines,
                f"The builds and runs are in {shown(folder)}",
            ]
        )
    return OK if found else FAILED


def _document(
    found: Commit | None, suspects: list[Commit], change: Finding, steps: list[Step]
) -> dict[str, Any]:
    followed = {
        key: getattr(change, key)
        for key in ("name", "params", "metric", "ratio", "interval", "verdict")
    }
    return {
        "commit": found and found.hash,
        "suspects": list(map(asdict, suspects)),
        "change": followed,
        "steps": [
            asdict(step.commit) | {"mark": step.mark, "reason": step.reason} for step in steps
        ],
    }


def _launch_of(change: Finding, run: Run) -> str | None:
    """A finding lacks the params that restate the side, such as a path in the worktree."""
    fitting = [
        case
        for case in run.cases
        if case.name == change.name and change.params.items() <= case.params.items()
    ]
    return min(fitting, key=lambda case: len(case.params)).launch


def _described(change: Finding) -> str:
    size = f" by a ratio of {format_ratio(change.ratio)}" if change.ratio is not None else ""
    return f"{change.label}, whose {change.metric} {change.verdict}{size}"
