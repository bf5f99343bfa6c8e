"""The product's stopping rule on samples that a benchmark supplies, in this release or release 2.

`take(names, phase, rounds)` adds samples to the run, and `seconds()` is the time that they took.
"""

import math
from importlib.util import find_spec

from benchlab.analysis import allocation, interleaved

IS_RELEASE_2 = bool(find_spec("benchlab.analysis.screening"))


def measure(run, rule, take, seconds, budget=None):
    """Take rounds as the engine would, and return the comparison."""
    names = list(dict.fromkeys(case.name for case in run.cases))
    (_as_release_2 if IS_RELEASE_2 else _sequentially)(run, rule, names, take, seconds, budget)
    return interleaved.compare_sides(run, rule)


def _sequentially(run, rule, names, take, seconds, budget):
    from benchlab.engine.budget import DEFAULT_ROUNDS, DEFAULT_SECONDS
    from benchlab.engine.request import VERSUS_REPEATS

    take(names, "measure", VERSUS_REPEATS)
    end = budget or DEFAULT_SECONDS + seconds() * (1 + DEFAULT_ROUNDS / VERSUS_REPEATS)
    judge, narrow_to = interleaved.Judge(rule), math.inf if budget else 0
    while seconds() < end and (chosen := allocation.next_rounds(judge.open_cases(run), narrow_to)):
        take([each.case.name for each in chosen.cases], "confirm", chosen.rounds)


def _as_release_2(run, rule, names, take, seconds, budget):
    from benchlab.analysis.screening import screen

    run.budget = budget
    take(names, "measure", 10)
    if not budget:
        suspects, rounds = screen(run, rule)
        take(list(dict.fromkeys(case.name for case in suspects)), "confirm", rounds)
        return
    while seconds() < budget and (
        chosen := allocation.next_rounds(interleaved.open_cases(run, rule))
    ):
        take([each.case.name for each in chosen.cases], "confirm", chosen.rounds)
