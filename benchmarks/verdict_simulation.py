"""False alarms and detection of benchlab's A/B rule on simulated suites, beside benchstat's and asv's rules.

    .venv/bin/python benchmarks/verdict_simulation.py [--suites 1000] [--seed 1]

The samples go into real records, in the engine's order, and the product's own `screen` and `compare_sides` judge
them. The peers' rules are rebuilt from their defaults and see the same first rounds; the tools are not run.
"""

import argparse
import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy
from scipy.stats import mannwhitneyu

from benchlab.analysis.interleaved import compare_sides, screen
from benchlab.analysis.rule import Rule
from benchlab.results.record import Case, Metric, Phase, Run

CASES, REPEATS, NOISE, REGRESSION = 100, 10, 0.02, 1.05
PLANTED = "case-0"
PEERS = {"benchstat": (0.05, 1.0), "asv": (0.002, 1.1)}
"""Each one's two-sided U test level, and the ratio of medians that it also asks for."""


@dataclass(frozen=True)
class Lab:
    name: str
    detection: float
    """The share of planted regressions that must be found."""
    spikes: float = 0.0
    """The share of samples that are slowed, by 30% on average."""
    ramp: float = 0.0
    """How much the machine slows over the first rounds. It goes on slowing at that rate."""


LABS = (Lab("quiet", 0.95), Lab("spikes", 0.90, spikes=0.05), Lab("ramp", 0.90, ramp=0.10))


class Machine:
    """Takes samples one after another."""

    def __init__(self, lab: Lab, slowdown: float, dice: random.Random) -> None:
        self.lab, self.slowdown, self.dice, self.taken = lab, slowdown, dice, 0

    def measure(self, pairs: Sequence[Sequence[Case]], phase: Phase, rounds: range) -> None:
        for number in rounds:
            for pair in self.dice.sample(pairs, len(pairs)):
                for case in pair if self.dice.random() < 0.5 else reversed(pair):
                    case.metrics["time"].add(self.sample(case), phase, number)

    def sample(self, case: Case) -> float:
        self.taken += 1
        value = math.exp(self.dice.gauss(0, NOISE)) * (
            1 + self.lab.ramp * self.taken / (2 * CASES * REPEATS)
        )
        if self.dice.random() < self.lab.spikes:
            value *= 1 + self.dice.expovariate(1 / 0.3)
        return value * self.slowdown if (case.name, case.side) == (PLANTED, "changed") else value


def simulate(machine: Machine) -> dict[str, set[str]]:
    """The cases that each rule calls slower in one suite."""
    pairs = [
        [
            Case(f"case-{number}", metrics={"time": Metric("s", "lower")}, side=side)
            for side in ("base", "changed")
        ]
        for number in range(CASES)
    ]
    run = Run("simulated", cases=[case for pair in pairs for case in pair])
    machine.measure(pairs, "measure", range(REPEATS))
    alarms = dict(judge_as_peers(pairs))
    suspects, rounds = screen(run, Rule())
    names = {case.name for case in suspects}
    machine.measure(
        [pair for pair in pairs if pair[0].name in names],
        "confirm",
        range(REPEATS, REPEATS + rounds),
    )
    return {
        "benchlab": {
            each.name for each in compare_sides(run, Rule()).cases if each.verdict == "regressed"
        }
    } | alarms


def judge_as_peers(pairs: Sequence[Sequence[Case]]) -> Iterator[tuple[str, set[str]]]:
    base, changed = (
        numpy.array([pair[side].metrics["time"].samples for pair in pairs]) for side in (0, 1)
    )
    chances = mannwhitneyu(base, changed, axis=1, method="exact").pvalue
    ratios = numpy.median(changed, axis=1) / numpy.median(base, axis=1)
    for peer, (level, factor) in PEERS.items():
        yield (
            peer,
            {pairs[at][0].name for at in numpy.flatnonzero((chances < level) & (ratios > factor))},
        )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--suites", type=int, default=1000, help="for each lab, unchanged and with a regression"
    )
    parser.add_argument("--seed", type=int, default=1)
    flags, met = parser.parse_args(), True
    print(f"{'lab':8}{'rule':11}{'false alarms':>13}{'finds +5%':>11}{'extra samples':>15}")
    for lab in LABS:
        dice, alarms, found, taken = (
            random.Random(f"{flags.seed}/{lab.name}"),
            Counter(),
            Counter(),
            0,
        )
        for _ in range(flags.suites):
            unchanged = Machine(lab, 1, dice)
            alarms.update(rule for rule, cases in simulate(unchanged).items() if cases)
            found.update(
                rule
                for rule, cases in simulate(Machine(lab, REGRESSION, dice)).items()
                if PLANTED in cases
            )
            taken += unchanged.taken
        for rule in ("benchlab", *PEERS):
            extra = (
                f"{taken / (flags.suites * 2 * CASES * REPEATS) - 1:15.0%}"
                if rule == "benchlab"
                else ""
            )
            print(
                f"{lab.name:8}{rule:11}{alarms[rule] / flags.suites:13.1%}{found[rule] / flags.suites:11.1%}{extra}"
            )
        met &= (
            alarms["benchlab"] <= 0.01 * flags.suites
            and found["benchlab"] >= lab.detection * flags.suites
        )
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
