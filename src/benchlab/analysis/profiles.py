"""Compares the profiles of two sides, function by function."""

from collections import defaultdict

from benchlab.results.explanation import FunctionChange, Stacks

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

    Sampled stacks seldom repeat exactly, so the difference is taken for each running function.
    """
    if total(long) < MIN_GROWTH * total(brief):
        return long
    whole, start_up = _by_function(long), _by_function(brief)
    return {
        stack: cost * (1 - start_up[stack[-1]] / whole[stack[-1]])
        for stack, cost in long.items()
        if whole[stack[-1]] > start_up[stack[-1]]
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
