"""Records with known contents."""

import math
import random
from itertools import accumulate, product

from benchlab.analysis import history
from benchlab.analysis.interleaved import compare_sides
from benchlab.analysis.readings import readings_of
from benchlab.analysis.rule import Rule
from benchlab.analysis.screening import screen
from benchlab.results.record import Case, MemberRecord, Metric, Run


def noisy(level, noise=0.02, seed=0):
    """A source of samples around a level."""
    dice = random.Random(f"{level}/{seed}")
    return lambda: level * math.exp(dice.gauss(0, noise))


def drifting(runs, seed, *, walk=0, trend=0):
    """The level of each run on a machine whose every move lasts."""
    generator = random.Random(seed)
    return [
        math.exp(total) for total in accumulate(generator.gauss(trend, walk) for _ in range(runs))
    ]


def steady(value):
    return lambda: value


def versus(sources, *, repeats=10, unit="s", better="lower", resolution=None, seed=0, **rule):
    """Measure `{case: (base source, changed source)}` as the engine does.

    Return the comparison and the run.
    """
    sides = {
        name: [
            (Case(name, side=side, launch=name), source)
            for side, source in zip(("base", "changed"), pair, strict=True)
        ]
        for name, pair in sources.items()
    }
    run = Run("suite", cases=[case for pair in sides.values() for case, _ in pair])
    for case in run.cases:
        case.metrics["m"] = Metric(unit, better, resolution=resolution)
    generator = random.Random(seed)

    def measure(names, phase, rounds):
        for number, name in product(rounds, names):
            pair = generator.sample(sides[name], 2)
            launches = [f"{name} ({case.side})" for case, _ in pair]
            run.order.append({"phase": phase, "round": number, "launches": launches})
            for case, source in pair:
                case.metrics["m"].add(source(), phase, number)

    measure(sources, "measure", range(repeats))
    suspects, rounds = screen(run, Rule(**rule))
    measure([case.name for case in suspects], "confirm", range(repeats, repeats + rounds))
    return compare_sides(run, Rule(**rule)), run


def histories(runs, threshold=2):
    """The series of runs that are given oldest first."""
    readings = {}
    for run in runs:
        for key, reading in readings_of(run):
            readings.setdefault(key, []).append(reading)
    return history.histories(readings, threshold)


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
        members=[MemberRecord("local", {"machine": machine})],
        **fields,
    )
