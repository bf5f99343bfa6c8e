"""Records with known contents."""

import math
import random
from itertools import product

from benchlab.analysis.interleaved import compare_sides, screen
from benchlab.analysis.rule import Rule
from benchlab.results.record import Case, Member, Metric, Run


def noisy(level, noise=0.02, seed=0):
    """A source of samples around a level."""
    dice = random.Random(f"{level}/{seed}")
    return lambda: level * math.exp(dice.gauss(0, noise))


def steady(value):
    return lambda: value


def versus(sources, *, repeats=10, unit="s", better="lower", **rule):
    """What the engine does with `{case: (base source, changed source)}`: the comparison, and the run."""
    sides = [
        (Case(name, metrics={"m": Metric(unit, better)}, side=side), source)
        for name, pair in sources.items()
        for side, source in zip(("base", "changed"), pair, strict=True)
    ]
    run = Run("suite", cases=[case for case, _ in sides])

    def measure(names, phase, rounds):
        for number, (case, source) in product(rounds, sides):
            if case.name in names:
                case.metrics["m"].add(source(), phase, number)

    measure(sources, "measure", range(repeats))
    suspects, rounds = screen(run, Rule(**rule))
    measure({case.name for case in suspects}, "confirm", range(repeats, repeats + rounds))
    return compare_sides(run, Rule(**rule)), run


def stored(
    levels, *, name="run", count=10, noise=0.01, machine="lab1", unit="s", better="lower", **fields
):
    """A finished run of `{case: level}`."""
    sources = {case: noisy(level, noise, seed=name + case) for case, level in levels.items()}
    cases = [
        Case(case, metrics={"m": Metric(unit, better, [source() for _ in range(count)])})
        for case, source in sources.items()
    ]
    return Run(
        "suite",
        "passed",
        name,
        cases=cases,
        members=[Member("local", {"machine": machine})],
        **fields,
    )
