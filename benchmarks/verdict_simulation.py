"""False alarms and detection of the A/B rule on simulated suites, beside benchstat's and asv's.

    .venv/bin/python benchmarks/verdict_simulation.py [--suites 1000] [--seed 1] [--lab NAME]

The samples go into real records, in the engine's order, and the product's own rule chooses
the rounds and judges them. The peers' rules are rebuilt from their defaults and see ten rounds of
their own. The tools themselves are not run.
"""

import argparse
import math
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy
from scipy.stats import mannwhitneyu
from stopping import measure

from benchlab.analysis.rule import Rule
from benchlab.results.record import Case, Metric, Phase, Run

CASES = 100
REPEATS = 10
NOISE = 0.02
PLANTED = "case-0"
CARRY_OVER_CASES = 10
PEERS = {"benchstat": (0.05, 1.0), "asv": (0.002, 1.1)}
"""The level of each peer's two-sided U test, and the ratio of medians that it also needs."""


@dataclass(frozen=True)
class Lab:
    name: str
    min_detection: float
    """The share of planted regressions that must be found."""
    spikes: float = 0.0
    """The share of samples that are slowed, by 30% on average."""
    ramp: float = 0.0
    """How much the machine slows over the first rounds. It goes on slowing at that rate."""
    tick: float = 0.0
    """The clock's step. Cases then take 3 to 100 steps, and the planted one 100."""
    carry_over: float = 0.0
    """How much slower some cases' changed side is straight after their base."""
    lasting: bool = False
    """Whether the carry-over also reaches the next round."""
    slowdown: float = 1.05
    slowed_share: float = 1.0
    """The share of the planted case's samples that the slowdown affects."""


LABS = (
    Lab("quiet", 0.95),
    Lab("spikes", 0.90, spikes=0.05),
    Lab("ramp", 0.90, ramp=0.10),
    Lab("coarse-clock", 0.90, tick=0.01),
    Lab("carry-over", 0.90, carry_over=0.2),
    Lab("lasting-carry-over", 0.90, carry_over=0.2, lasting=True),
    Lab("tail", 0.50, slowdown=2, slowed_share=0.2),
)


class Machine:
    """Takes the samples of one run, one after another."""

    def __init__(self, lab: Lab, generator: random.Random, *, regressed: bool) -> None:
        self.lab = lab
        self.generator = generator
        self.regressed = regressed
        self.taken = 0
        self.run = Run("simulated")
        self.pairs: list[list[Case]] = []
        self.levels: dict[str, float] = {}
        self.last_side: dict[str, str | None] = {}
        for number in range(CASES):
            name = f"case-{number}"
            self.levels[name] = generator.uniform(0.03, 1) if number else 1
            pair = [Case(name, side=side, launch=name) for side in ("base", "changed")]
            for case in pair:
                case.metrics["time"] = Metric("s", "lower", resolution=lab.tick or None)
            self.pairs.append(pair)
            self.run.cases += pair
        self.carrying = {pair[0].name for pair in self.pairs[-CARRY_OVER_CASES:]}

    def take(self, names: Sequence[str], phase: Phase, rounds: int) -> None:
        pairs = [pair for pair in self.pairs if pair[0].name in names]
        for number in range(len(self.run.order), len(self.run.order) + rounds):
            launches: list[str] = []
            self.run.order.append({"phase": phase, "round": number, "launches": launches})
            if not self.lab.lasting:
                self.last_side.clear()
            for pair in self.generator.sample(pairs, len(pairs)):
                for case in pair if self.generator.random() < 0.5 else reversed(pair):
                    case.metrics["time"].add(self.sample(case), phase, number)
                    launches.append(f"{case.name} ({case.side})")
                    self.last_side[case.name] = case.side

    def sample(self, case: Case) -> float:
        lab, generator = self.lab, self.generator
        self.taken += 1
        value = self.levels[case.name] * math.exp(generator.gauss(0, NOISE))
        value *= 1 + lab.ramp * self.taken / (2 * CASES * REPEATS)
        if generator.random() < lab.spikes:
            value *= 1 + generator.expovariate(1 / 0.3)
        if case.side == "changed":
            if case.name in self.carrying and self.last_side.get(case.name) == "base":
                value *= 1 + lab.carry_over
            if self.regressed and case.name == PLANTED and generator.random() < lab.slowed_share:
                value *= lab.slowdown
        if lab.tick:
            return round(value / lab.tick) * lab.tick
        return value


def simulate(machine: Machine) -> dict[str, set[str]]:
    """Return the cases that each rule calls slower in one suite."""
    for_peers = Machine(machine.lab, machine.generator, regressed=machine.regressed)
    for_peers.take(list(machine.levels), "measure", REPEATS)
    findings = measure(machine.run, Rule(), machine.take, lambda: machine.taken).cases
    slower = {each.name for each in findings if each.verdict == "regressed"}
    return {"benchlab": slower, **judge_as_peers(for_peers.pairs)}


def judge_as_peers(pairs: Sequence[Sequence[Case]]) -> dict[str, set[str]]:
    base = numpy.array([pair[0].metrics["time"].samples for pair in pairs])
    changed = numpy.array([pair[1].metrics["time"].samples for pair in pairs])
    p_values = mannwhitneyu(base, changed, axis=1, method="exact").pvalue
    ratios = numpy.median(changed, axis=1) / numpy.median(base, axis=1)
    slower = {}
    for peer, (level, factor) in PEERS.items():
        indexes = numpy.flatnonzero((p_values < level) & (ratios > factor))
        slower[peer] = {pairs[index][0].name for index in indexes}
    return slower


def evaluate(lab: Lab, suites: int, seed: int) -> bool:
    """Print a lab's rates, and return whether benchlab's meet their targets."""
    generator = random.Random(f"{seed}/{lab.name}")
    alarms, found, taken = Counter[str](), Counter[str](), 0
    for _ in range(suites):
        unchanged = Machine(lab, generator, regressed=False)
        alarms.update(rule for rule, cases in simulate(unchanged).items() if cases)
        taken += unchanged.taken
        slower = simulate(Machine(lab, generator, regressed=True))
        found.update(rule for rule, cases in slower.items() if PLANTED in cases)
    for rule in ("benchlab", *PEERS):
        line = f"{lab.name:20}{rule:11}{alarms[rule] / suites:13.1%}{found[rule] / suites:9.1%}"
        if rule == "benchlab":
            line += f"{taken / (suites * 2 * CASES):15.1f}"
        print(line, flush=True)
    return alarms["benchlab"] <= 0.01 * suites and found["benchlab"] >= lab.min_detection * suites


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--suites", type=int, default=1000, help="for each lab, unchanged and with a regression"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--lab", action="append", choices=[lab.name for lab in LABS])
    flags = parser.parse_args()
    print(f"{'lab':20}{'rule':11}{'false alarms':>13}{'found':>9}{'rounds a case':>15}")
    labs = [lab for lab in LABS if not flags.lab or lab.name in flags.lab]
    met = [evaluate(lab, flags.suites, flags.seed) for lab in labs]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
