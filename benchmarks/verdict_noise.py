"""False alarms, detection and time on the real noise in noise/, which record_noise.py wrote.

    .venv/bin/python benchmarks/verdict_noise.py [--suites 200] [--lab quiet] [--against CHECKOUT]

Each suite replays the ten commands from a random round on, with the sides of each round swapped at
random. For detection, one command's changed side is made 5% slower. The product's own code chooses
the rounds and judges them. The time is the sum of the recorded wall times. `--against` then does
the same with a checkout of release 2, whose `./run` has been used once.
"""

import argparse
import csv
import random
import statistics
import subprocess
from collections import defaultdict
from functools import cache
from pathlib import Path

from stopping import IS_RELEASE_2, measure

from benchlab.analysis.rule import Rule
from benchlab.results.record import QUEUED_DETAIL, Case, Metric, Run

NOISE = Path(__file__).with_name("noise")
LABS = sorted(file.stem for file in NOISE.glob("*.csv"))
SLOWDOWN = 1.05
BUDGET = 30
OWN_SHARE = 0.15
"""The part of a budget that goes to starting, journalling and judging."""
METRICS = ("wall_time", "cpu_time")
COLUMNS = (*METRICS, "queued")
SIDES = ("base", "changed")


@cache
def read_noise(lab):
    rounds = defaultdict(list)
    with (NOISE / f"{lab}.csv").open() as file:
        for row in csv.DictReader(file):
            sides = [
                {name: int(row.get(f"{side}_{name}", 0)) for name in COLUMNS} for side in SIDES
            ]
            rounds[row["case"]].append(sides)
    return rounds


class Replay:
    def __init__(self, lab, generator, planted, budget):
        self.noise = noise = read_noise(lab)
        self.generator, self.planted = generator, planted
        self.start = generator.randrange(len(next(iter(noise.values()))))
        self.budget = budget and budget * (1 - OWN_SHARE)
        self.run = Run("replayed")
        self.seconds = self.next_round = 0
        self.cases = {}
        for name in noise:
            self.cases[name] = [Case(name, side=side, launch=name) for side in SIDES]
            for case in self.cases[name]:
                case.metrics = {metric: Metric("s", "lower") for metric in METRICS}
            self.run.cases += self.cases[name]
        self.comparison = measure(self.run, Rule(), self.take, lambda: self.seconds, self.budget)
        self.regressed = {it.name for it in self.comparison.gating if it.verdict == "regressed"}

    def take(self, names, phase, rounds):
        for number in range(self.next_round, self.next_round + rounds):
            for name in names:
                if not self.budget or self.seconds < self.budget:
                    self.take_pair(name, phase, number)
        self.next_round += rounds

    def take_pair(self, name, phase, number):
        taken = len(self.cases[name][0].metrics["wall_time"].samples)
        recorded = self.noise[name][(self.start + taken) % len(self.noise[name])]
        for case, times in zip(self.cases[name], self.generator.sample(recorded, 2), strict=True):
            factor = SLOWDOWN if (name, case.side) == (self.planted, "changed") else 1
            for metric in METRICS:
                case.metrics[metric].add(times[metric] / 1e6 * factor, phase, number)
            if times["queued"] and (not IS_RELEASE_2 or phase == "measure" or self.budget):
                case.details[QUEUED_DETAIL] = True
            self.seconds += times["wall_time"] / 1e6 * factor


def evaluate(lab, suites, budget):
    names = list(read_noise(lab))
    generator = random.Random(1)
    alarms = found = 0
    same_seconds, slower_seconds = [], []
    for number in range(suites):
        planted = names[number % len(names)]
        same, slower = (Replay(lab, generator, each, budget) for each in (None, planted))
        alarms += bool(same.comparison.failures)
        found += planted in slower.regressed
        same_seconds.append(same.seconds)
        slower_seconds.append(slower.seconds)
    line = f"{'release 2' if IS_RELEASE_2 else 'this':11}{lab:14}{budget or '':6}"
    line += f"{alarms / suites:12.1%}{statistics.fmean(same_seconds):9.1f}"
    print(f"{line}{found / suites:8.1%}{statistics.fmean(slower_seconds):9.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=int, default=200)
    parser.add_argument("--lab", action="append", choices=LABS)
    parser.add_argument("--budget", type=int, action="append", help=f"default: 0 and {BUDGET}")
    parser.add_argument("--against", type=Path)
    flags = parser.parse_args()
    labs, budgets = flags.lab or LABS, flags.budget or (0, BUDGET)
    print(f"{'':11}{'lab':14}budget{'not passed':>12}{'seconds':>9}{'found':>8}{'seconds':>9}")
    for lab in labs:
        for budget in budgets:
            evaluate(lab, flags.suites, budget)
    if flags.against:
        words = [*(f"--lab={lab}" for lab in labs), *(f"--budget={each}" for each in budgets)]
        python = flags.against / ".venv/bin/python"
        subprocess.run([python, __file__, f"--suites={flags.suites}", *words], check=True)


if __name__ == "__main__":
    main()
