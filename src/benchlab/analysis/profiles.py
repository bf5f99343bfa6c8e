"""Compares the profiles of two sides, function by function."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.analysis.estimate import t_quantile
from benchlab.results.explanation import FunctionChange, Stack, Stacks

MAX_FUNCTIONS = 50
MIN_GROWTH = 1.2
"""A harness's long launch must cost this many times its brief one for the difference to count."""
ALPHA = 0.02
"""The chance that one look at two sampled profiles lists any function that has not changed."""
MIN_SAMPLED_SHARE = 0.005
"""A function with less of a sampled profile has too few samples to be judged."""
MIN_CHANGE = 0.001
"""A smaller part of the case's cost comes and goes with paths and addresses, even in a count."""


@dataclass(frozen=True)
class Costs:
    """One side's stacks, for one launch or iteration."""

    stacks: Stacks
    rounds: Sequence[Stacks]
    """The profiles that they are made of. An exact profiler takes only one."""

    def shares_by_round(self, *, has_measured_total: bool) -> list[defaultdict[str, float]]:
        """Without a measured total, the rounds' own totals count towards the noise."""
        kept = [{it: each[it] for it in each if it in self.stacks} for each in self.rounds]
        mean = statistics.fmean(map(total, kept)) or 1
        wholes = (1 if has_measured_total else total(stacks) / mean for stacks in kept)
        return list(map(_by_function, map(scaled, kept, wholes)))


def total(stacks: Stacks) -> float:
    return sum(stacks.values())


def scaled(stacks: Stacks, wanted_total: float) -> Stacks:
    factor = wanted_total / (total(stacks) or 1)
    return {stack: cost * factor for stack, cost in stacks.items()}


def under(pattern: str, stacks: Stacks) -> Stacks:
    """Return the stacks in whose folded text the pattern is found."""
    return {it: cost for it, cost in stacks.items() if re.search(pattern, ";".join(it))}


def without_start_up(long: Sequence[Stacks], brief: Sequence[Stacks]) -> list[Stacks]:
    """Return what each side's long launches have more than its brief ones: the benchmark.

    The callers of the benchmark grow at least as much as the whole launch. A stack with a caller
    that grew much less belongs to the start-up, even if chance gave it more samples. That is
    decided for both sides together, or a stack that one side alone kept would look like a change.
    """
    all_long, all_brief = _joined(long), _joined(brief)
    growth = total(all_long) / (total(all_brief) or 1)
    if not all_brief or growth < MIN_GROWTH:
        return list(long)
    in_long, in_brief = _by_caller(all_long), _by_caller(all_brief)
    limit = (1 + growth) / 2
    return [
        {
            stack: cost - start_up.get(stack, 0)
            for stack, cost in side.items()
            if cost > start_up.get(stack, 0)
            and all(in_long[path] >= limit * in_brief[path] for path in _paths(stack))
        }
        for side, start_up in zip(long, brief, strict=True)
    ]


def _joined(sides: Sequence[Stacks]) -> Stacks:
    return {stack: sum(side.get(stack, 0) for side in sides) for each in sides for stack in each}


def function_changes(
    base: Costs, changed: Costs, total_range: tuple[float, float] | None
) -> list[FunctionChange]:
    """Return the functions whose change is beyond the noise, with the largest part first.

    `total_range` is the interval of the changed side's whole cost, as factors of its estimate.
    It is None if the totals are the profiles' own.
    """
    before, after = _by_function(base.stacks), _by_function(changed.stacks)
    totals = total(base.stacks), total(changed.stacks)
    rounds = min(len(base.rounds), len(changed.rounds))
    least = MIN_SAMPLED_SHARE * totals[0] if rounds > 1 else 0
    names = [name for name in sorted({*before, *after}) if max(before[name], after[name]) > least]
    shares = [
        side.shares_by_round(has_measured_total=bool(total_range)) for side in (base, changed)
    ]
    least_total, most_total = total_range or (1, 1)
    whole = totals[1] - totals[0]
    changes = []
    for name in names:
        margin = MIN_CHANGE * totals[0]
        if rounds > 1:
            variance = sum(
                cost**2 * statistics.variance(each[name] for each in side) / len(side)
                for cost, side in zip(totals, shares, strict=True)
            )
            margin = max(margin, t_quantile(rounds - 1, ALPHA / len(names)) * math.sqrt(variance))
        low = after[name] * least_total - before[name] - margin
        high = after[name] * most_total - before[name] + margin
        if low > 0 or high < 0:
            share = (after[name] - before[name]) / whole if whole else 0.0
            changes.append(FunctionChange(name, before[name], after[name], share, [low, high]))
    changes.sort(key=lambda change: -abs(change.changed - change.base))
    return sorted(changes[:MAX_FUNCTIONS], key=lambda change: -change.share)


def _by_function(stacks: Stacks) -> defaultdict[str, float]:
    costs = defaultdict[str, float](float)
    for stack, cost in stacks.items():
        costs[stack[-1]] += cost
    return costs


def _by_caller(stacks: Stacks) -> defaultdict[Stack, float]:
    """Return the cost of each path of calls, with all that it calls."""
    costs = defaultdict[Stack, float](float)
    for stack, cost in stacks.items():
        for path in _paths(stack):
            costs[path] += cost
    return costs


def _paths(stack: Stack) -> list[Stack]:
    return [stack[:depth] for depth in range(1, len(stack) + 1)]
