"""Records with known contents."""

import math
import random
from itertools import accumulate, product

from benchlab.analysis import history
from benchlab.analysis.allocation import next_rounds
from benchlab.analysis.interleaved import Judge, compare_sides
from benchlab.analysis.readings import readings_of
from benchlab.analysis.rule import Rule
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


def take_rounds(run, rule, take, *, repeats=10, narrow_to=0, most=500):
    """Follow the stopping rule, with `take(names, phase, numbers)` as the engine. Time is up at `most`."""
    take(dict.fromkeys(case.name for case in run.cases), "measure", range(repeats))
    judge, taken = Judge(rule), repeats
    while chosen := next_rounds(
        [it for it in judge.open_cases(run) if it.rounds < most], narrow_to
    ):
        take(
            [each.case.name for each in chosen.cases],
            "confirm",
            range(taken, taken + chosen.rounds),
        )
        taken += chosen.rounds
    return compare_sides(run, rule)


def versus(
    sources,
    *,
    unit="s",
    better="lower",
    resolution=None,
    seed=0,
    repeats=10,
    narrow_to=0,
    most=500,
    **rule,
):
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

    return take_rounds(
        run, Rule(**rule), measure, repeats=repeats, narrow_to=narrow_to, most=most
    ), run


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
