"""Compares the profiles of two sides, function by function."""

from collections import defaultdict

from benchlab.results.explanation import FunctionChange, Stack, Stacks

MAX_FUNCTIONS = 50
MIN_GROWTH = 1.2
"""A harness's long launch must cost this many times its brief one for the difference to count."""


def total(stacks: Stacks) -> float:
    return sum(stacks.values())


def scaled(stacks: Stacks, wanted_total: float) -> Stacks:
    factor = wanted_total / (total(stacks) or 1)
    return {stack: cost * factor for stack, cost in stacks.items()}


def without_start_up(long: Stacks, brief: Stacks) -> Stacks:
    """Return what a harness's long launch has more than its brief one, which is the benchmark.

    The callers of the benchmark grow at least as much as the whole launch. A stack with a caller
    that grew much less belongs to the start-up, even if chance gave it more samples.
    """
    growth = total(long) / (total(brief) or 1)
    if not brief or growth < MIN_GROWTH:
        return long
    in_long, in_brief = _by_caller(long), _by_caller(brief)
    limit = (1 + growth) / 2
    return {
        stack: cost - brief.get(stack, 0)
        for stack, cost in long.items()
        if cost > brief.get(stack, 0)
        and all(in_long[path] >= limit * in_brief[path] for path in _paths(stack))
    }


def function_changes(base: Stacks, changed: Stacks) -> list[FunctionChange]:
    """Return the functions that moved most, with the largest growth first."""
    before, after = _by_function(base), _by_function(changed)
    growth = {name: after[name] - before[name] for name in sorted({*before, *after})}
    whole = sum(growth.values())
    largest = sorted(growth, key=lambda name: -abs(growth[name]))[:MAX_FUNCTIONS]
    changes = [
        FunctionChange(name, before[name], after[name], growth[name] / whole if whole else 0.0)
        for name in largest
    ]
    return sorted(changes, key=lambda change: -change.share)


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
