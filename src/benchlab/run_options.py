"""The options that every suite has. A suite's own options are a subclass."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from benchlab.options import (
    FormatOptions,
    Options,
    Role,
    StoreOptions,
    Values,
    VerdictOptions,
    amount,
    count,
    cpu_list,
    option,
    part,
    path,
    positive,
    seconds,
    shell_line,
    switch,
)
from benchlab.worktree import Worktree

MEASURES = ("instructions", "allocations")
"""The choices of `--count`. Each is the name of a module in `engine/measures`."""


@dataclass(frozen=True, kw_only=True)
class OnOptions(Options):
    on: str | None = option(
        "The target, such as ssh:lab1+adb:SERIAL. Commas make a pool. Default: local.",
        metavar="TARGET",
        role=Role.CONDITIONS,
    )


@dataclass(frozen=True, kw_only=True)
class SlurmOptions(Options):
    account: str | None = option("Slurm's account.", metavar="NAME", role=Role.CONDITIONS)
    qos: str | None = option("Slurm's quality of service.", metavar="NAME", role=Role.CONDITIONS)
    mem: str | None = option(
        "Slurm's memory for each node, such as 16G.", metavar="SIZE", role=Role.CONDITIONS
    )
    gres: str | None = option(
        "Slurm's generic resources, such as gpu:1.", metavar="LIST", role=Role.CONDITIONS
    )
    time: str | None = option(
        "Slurm's time limit for each allocation.", metavar="LIMIT", role=Role.CONDITIONS
    )
    constraint: str | None = option(
        "Slurm's node features.", metavar="FEATURES", role=Role.CONDITIONS
    )
    shared: bool = option("Let other Slurm jobs use the nodes too.", switch, role=Role.CONDITIONS)


@dataclass(frozen=True, kw_only=True)
class MethodOptions(Options):
    """A suite may have a flag of its own with one of these names, so read `Request.method`."""

    count: str | None = option(
        "Also count this, and gate on the count with its own default threshold.",
        choices=MEASURES,
        role=Role.CONDITIONS,
        for_all_suites=False,
    )
    duet: bool = option(
        "Run both sides at once on one core, and gate on CPU time.",
        switch,
        role=Role.CONDITIONS,
        for_all_suites=False,
    )
    budget: float | None = option(
        "The most time for the run, which an A/B run spends on narrowing its open cases.",
        seconds,
        metavar="SECONDS",
        role=Role.EFFORT,
        for_all_suites=False,
    )
    layouts: int | None = option(
        "Measure revisions in so many code layouts. Default: only to check a change.",
        positive,
        metavar="N",
        role=Role.CONDITIONS,
        for_all_suites=False,
    )
    measure_all: bool = option(
        "Also measure the cases that run the same code in both revisions.",
        switch,
        role=Role.EFFORT,
        for_all_suites=False,
    )
    explain: bool = option(
        "After an A/B run, profile the cases that regressed.",
        switch,
        role=Role.HANDLING,
        for_all_suites=False,
    )


@dataclass(frozen=True, kw_only=True)
class RunOptions(
    OnOptions, StoreOptions, VerdictOptions, MethodOptions, FormatOptions, SlurmOptions
):
    """`repeats`, `warmup` and `seed` are None until the engine has filled them in for `plan`."""

    out: str | None = option(
        "The run's folder. Default: a new one in the store.",
        path,
        metavar="DIR",
        role=Role.HANDLING,
    )
    repeats: int | None = option(
        "Samples of each case. An A/B run takes more where it needs them.",
        positive,
        metavar="N",
        role=Role.EFFORT,
    )
    warmup: int | None = option(
        "Launches of each case before its samples.", count, metavar="N", role=Role.EFFORT
    )
    timeout: float | None = option("The deadline of each command.", seconds, metavar="SECONDS")
    filter: list[str] = option(
        "Run only the cases whose name, or name[params], matches. A leading ! excludes them.",
        many="repeated",
        metavar="GLOB",
        role=Role.CASES,
        for_all_suites=False,
    )
    shard: str | None = option(
        "Run only this part of the cases. results.merge joins the parts.",
        part,
        metavar="K/N",
        role=Role.CASES,
        for_all_suites=False,
    )
    cpus: list[int] | None = option(
        "Pin commands to these CPUs, such as 0-3,6.", cpu_list, metavar="LIST"
    )
    env: dict[str, str] = option(
        "Set a variable for every command.", many="pairs", local_paths=False
    )
    label: dict[str, str] = option(
        "Store a label with the run.", many="pairs", role=Role.HANDLING, local_paths=False
    )
    revision: str | None = option(
        "The revision of the measured project. Default: the checkout's commit.",
        metavar="REV",
        role=Role.SIDES,
    )
    machine: str | None = option(
        "File the run's history under this name, such as that of a class of runners.",
        metavar="NAME",
        role=Role.CONDITIONS,
    )
    seed: int | None = option(
        "Fixes the order of rounds and generated inputs. Default: a new one.",
        count,
        metavar="N",
        role=Role.HANDLING,
    )
    versus: dict[str, str] = option(
        "Also measure with this changed, and compare.",
        many="pairs",
        metavar="OPTION=VALUE",
        repeated_key_advice=(
            "A run has one changed side, so compare each value in a run of its own. To change "
            "several things on that side, join a list with commas, and write env.NAME=VALUE or "
            "requirements.NAME=LINE for each."
        ),
        role=Role.SIDES,
        for_all_suites=False,
    )
    scan: dict[str, str] = option(
        "Measure with each value of an option or var, and rank them: a list such as 1,2,4, or a "
        "range such as 1..9:2.",
        many="pairs",
        metavar="NAME=VALUES",
        repeated_key_advice="Join its values with commas.",
        role=Role.CASES,
        for_all_suites=False,
    )
    detach: bool = option(
        "Print the run's id and return. The run goes on, on the first hop if that is SSH.",
        switch,
        role=Role.HANDLING,
        for_all_suites=False,
    )
    dry_run: bool = option("Print the commands and run nothing.", switch, role=Role.HANDLING)
    log_level: str = option(
        "With debug, print every sample.",
        default="info",
        choices=("silence", "info", "debug"),
        role=Role.HANDLING,
    )
    python: str | None = option(
        "The interpreter on the target for Python workloads.", metavar="PROGRAM", local_paths=False
    )
    workdir: str | None = option(
        "Where on the target the run makes its private folder.",
        metavar="DIR",
        role=Role.CONDITIONS,
        local_paths=False,
    )
    each: bool = option("Run every case on every member of the pool.", switch, role=Role.CONDITIONS)
    reconnect: float = option(
        "How long to keep trying after a lost link.",
        amount,
        120.0,
        metavar="SECONDS",
        role=Role.HANDLING,
    )
    wait: float = option(
        "How long to wait for a target that is held or too hot.",
        amount,
        600.0,
        metavar="SECONDS",
        role=Role.HANDLING,
    )
    cool_to: float | None = option(
        "Before each sample, wait until the target is this cool.",
        amount,
        metavar="CELSIUS",
        role=Role.CONDITIONS,
    )
    governor: str | None = option(
        "Set this CPU governor for the run.", metavar="NAME", role=Role.CONDITIONS
    )
    jobs: int = option(
        "The number of Slurm allocations.", positive, 1, metavar="N", role=Role.CONDITIONS
    )
    scan_variants: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each combination of `--scan`: its `params`, `requirements` and the `options` it sets."""
    further_tasks: list[dict[str, Any]] = field(default_factory=list)
    """The `task`, `line` and portable `options` of each task that follows in the project file."""
    rules: list[Values] = field(default_factory=list)
    """The project file's `[[rules]]`, without what a flag has overruled."""
    rules_change: dict[str, Any] = field(default_factory=dict)
    """What the changed side does to the project file. `analysis.rule.Rule` describes it."""
    checkout: dict[str, Any] | None = None
    """The stored form of `worktree`."""

    @cached_property
    def worktree(self) -> Worktree | None:
        """The root and the build of a side that is a git revision."""
        return Worktree.from_json(self.checkout) if self.checkout else None

    @classmethod
    def placed(cls, values: Values, tree: Worktree) -> Values:
        """Values that have `{worktree}`, as those of a side in this tree."""
        lines = [flag.key for flag in cls.flags() if flag.kind is shell_line]
        return {**tree.expand(values, but=[*lines, "further_tasks"]), "checkout": tree.to_json()}

    def in_worktree(self, tree: Worktree) -> Self:
        """The same side in another root."""
        return self.from_values(self.placed(self.portable_values(), tree))

    def portable_values(self) -> dict[str, Any]:
        """The values as a run stores them, with `{worktree}` in place of the root."""
        values = self.to_values()
        if not self.worktree:
            return values
        return {**self.worktree.portable(values), "checkout": self.checkout}
