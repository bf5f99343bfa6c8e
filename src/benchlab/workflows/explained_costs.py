"""Brings the profiles of two sides to one scale: one launch, one iteration, or one load."""

from collections.abc import Mapping
from functools import cached_property

from benchlab.analysis import profiles
from benchlab.analysis.rule import MEMORY_METRICS
from benchlab.engine.methods.profiling import SideProfile
from benchlab.results.comparison import Finding
from benchlab.results.explanation import FunctionChange, Stacks
from benchlab.results.record import Case

LEAST_SHARE = 1 / 3
"""A cost that grew by less than this share of the change is not its cause."""
STRAY_ALLOCATIONS = 5
"""Two launches of a harness differ by so many of its runtime's own, whatever their iterations."""


class ExplainedCosts:
    """An exact profile keeps its own counts. A sampled one shows only how a side's cost is divided.

    Its totals come from the run, whose many interleaved samples give better ones.
    """

    def __init__(
        self,
        finding: Finding,
        others: Mapping[str, Finding],
        case: Case,
        base: SideProfile,
        changed: SideProfile,
        *,
        only_computes: bool,
    ) -> None:
        """A case that `only_computes` on both sides waits for nothing but a core."""
        self._finding, self._others = finding, others
        measured = None if base.is_exact or base.profiler.sees_waits else self._measured(case, base)
        self.unit = measured.unit or base.profiler.unit if measured else base.profiler.unit
        whole = measured.base.median if measured else None
        ratio, self._range = 1.0, None
        if measured and measured.ratio:
            ratio = measured.ratio
            low, high = measured.interval or (ratio, ratio)
            self._range = low / ratio, high / ratio
            work = self._work() if base.is_service and measured.metric == "cpu_time" else None
            if work and work.ratio:  # A slower server gets through less of a load of fixed time.
                ratio /= work.ratio
                least, most = work.interval or (work.ratio, work.ratio)
                self._range = low / most / ratio, high / least / ratio
        before, after = _timed_stacks(base, changed)
        self.base = _costs(base, before, whole)
        self.changed = _costs(changed, after, whole and whole * ratio)
        self._has_no_waits = base.is_service or only_computes
        has_strays = base.iterations and self.unit == "allocations"
        self._strays = STRAY_ALLOCATIONS / base.iterations if has_strays else 0

    @cached_property
    def functions(self) -> list[FunctionChange]:
        changes = profiles.function_changes(self.base, self.changed, self._range)
        return [each for each in changes if abs(each.changed - each.base) > self._strays]

    @property
    def growth(self) -> float:
        return profiles.total(self.changed.stacks) / (profiles.total(self.base.stacks) or 1) - 1

    @property
    def holds_the_change(self) -> bool:
        """Whether the profiled cost moved enough, and the right way, to be the change's cause."""
        finding = self._finding
        sign = -1 if finding.verdict == "improved" else 1
        if finding.metric in MEMORY_METRICS and finding.base.median is not None:
            grown = profiles.total(self.changed.stacks) - profiles.total(self.base.stacks)
            return sign * grown >= LEAST_SHARE * abs(
                (finding.changed.median or 0) - finding.base.median
            )
        return sign * self.growth >= LEAST_SHARE * abs((finding.ratio or 1) - 1)

    @property
    def waiting(self) -> float:
        """The seconds that a regression of wall time added, if CPU time holds few of them."""
        wall, cpu = self._finding, self._others.get("cpu_time")
        if (
            (wall.metric, wall.verdict) != ("wall_time", "regressed")
            or not cpu
            or self._has_no_waits
        ):
            return 0
        added, computed = ((it.base.median or 0) * ((it.ratio or 1) - 1) for it in (wall, cpu))
        # On a busy machine, more CPU time also means more waiting for a core.
        grew_alike = cpu.verdict == "regressed" and (cpu.ratio or 1) - 1 >= LEAST_SHARE * (
            (wall.ratio or 1) - 1
        )
        return added - computed if computed < LEAST_SHARE * added and not grew_alike else 0

    def _measured(self, case: Case, base: SideProfile) -> Finding | None:
        if self._finding.metric in MEMORY_METRICS:
            # The heap is only a part of a process's peak.
            found = None if self._finding.metric == "peak_memory" else self._finding
        elif base.fills_time and not base.is_service:
            is_counted = self._finding.metric == case.counted_metric
            found = self._finding if is_counted else self._others.get("time")
        else:
            found = self._others.get("cpu_time")
            found = found if found and found.confidence else None
        return found if found and found.base.median and found.ratio else None

    def _work(self) -> Finding | None:
        """The finding that tells how much work a service got through."""
        if self._finding.better == "higher":
            return self._finding
        return self._others.get("throughput")


def _timed_stacks(*sides: SideProfile) -> list[Stacks]:
    """Each side's stacks without those of a harness's start-up."""
    long, brief = [it.profile.stacks for it in sides], [it.start_up.stacks for it in sides]
    if sides[0].frame:
        return [profiles.under(sides[0].frame, stacks) for stacks in long]
    if not sides[0].iterations:
        return profiles.without_start_up(long, brief)
    return [
        {
            stack: cost - few.get(stack, 0)
            for stack, cost in many.items()
            if cost > few.get(stack, 0)
        }
        for many, few in zip(long, brief, strict=True)
    ]


def _costs(side: SideProfile, stacks: Stacks, whole: float | None) -> profiles.Costs:
    if side.iterations:
        whole = profiles.total(stacks) / side.iterations
    whole = side.profile.total / side.launches if whole is None else whole
    return profiles.Costs(profiles.scaled(stacks, whole), side.rounds)
