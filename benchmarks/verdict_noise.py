"""False alarms and detection on the real noise in noise/, which record_noise.py wrote.

    .venv/bin/python benchmarks/verdict_noise.py [--suites 200] [--lab quiet]

Each suite replays the ten commands from a random round on, with the sides of each round swapped at
random. For detection, one command's changed side is made 5% slower. The product's own code chooses
the rounds and judges them. A budget is charged the recorded wall times and benchlab's own costs.
"""

import argparse
import csv
import random
from collections import defaultdict
from functools import cache
from pathlib import Path

from benchlab.analysis.allocation import next_rounds
from benchlab.analysis.interleaved import compare_sides, open_cases
from benchlab.analysis.rule import Rule
from benchlab.analysis.screening import screen
from benchlab.results.record import QUEUED_DETAIL, Case, Metric, Run

NOISE = Path(__file__).with_name("noise")
LABS = ("calm", "quiet", "loaded")
"""`calm` is `quiet` at an hour when the shared machine was steadier. It has no `queued`."""
REPEATS = 10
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
    def __init__(self, lab, generator, planted, budget=None):
        self.noise = noise = read_noise(lab)
        self.generator, self.planted = generator, planted
        self.start = generator.randrange(len(next(iter(noise.values()))))
        self.run = Run("replayed", budget=budget)
        self.seconds_left = budget * (1 - OWN_SHARE) if budget else float("inf")
        self.next_round = 0
        self.cases = {}
        for name in noise:
            self.cases[name] = [Case(name, side=side, launch=name) for side in SIDES]
            for case in self.cases[name]:
                case.metrics = {metric: Metric("s", "lower") for metric in METRICS}
            self.run.cases += self.cases[name]

    def take(self, names, phase, rounds):
        for number in range(self.next_round, self.next_round + rounds):
            for name in names:
                if self.seconds_left > 0:
                    self.take_pair(name, phase, number)
        self.next_round += rounds

    def take_pair(self, name, phase, number):
        taken = len(self.cases[name][0].metrics["wall_time"].samples)
        recorded = self.noise[name][(self.start + taken) % len(self.noise[name])]
        for case, times in zip(self.cases[name], self.generator.sample(recorded, 2), strict=True):
            factor = SLOWDOWN if (name, case.side) == (self.planted, "changed") else 1
            for metric in METRICS:
                case.metrics[metric].add(times[metric] / 1e6 * factor, phase, number)
            if times["queued"] and (phase == "measure" or self.run.budget):
                case.details[QUEUED_DETAIL] = True
            self.seconds_left -= times["wall_time"] / 1e6 * factor

    def regressed(self, rule):
        self.take(self.noise, "measure", REPEATS)
        if self.run.budget:
            while self.seconds_left > 0 and (chosen := next_rounds(open_cases(self.run, rule))):
                self.take([each.case.name for each in chosen.cases], "confirm", chosen.rounds)
        else:
            suspects, rounds = screen(self.run, rule)
            self.take(dict.fromkeys(case.name for case in suspects), "confirm", rounds)
        findings = compare_sides(self.run, rule).gating
        return {finding.name for finding in findings if finding.verdict == "regressed"}


def evaluate(lab, suites, budget, metric):
    noise, rule = read_noise(lab), Rule(metrics=[metric] if metric else [])
    generator = random.Random(1)
    alarms = found = 0
    for number in range(suites):
        planted = list(noise)[number % len(noise)]
        alarms += bool(Replay(lab, generator, None, budget).regressed(rule))
        found += planted in Replay(lab, generator, planted, budget).regressed(rule)
    given = {"--metric": metric, "--budget": budget}
    flags = " ".join(f"{flag} {value}" for flag, value in given.items() if value)
    print(f"{lab:8}{flags:32}{alarms / suites:13.1%}{found / suites:8.1%}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suites", type=int, default=200)
    parser.add_argument("--lab", action="append", choices=LABS)
    flags = parser.parse_args()
    print(f"{'lab':8}{'flags':32}{'false alarms':>13}{'found':>8}")
    for lab in flags.lab or LABS:
        for budget in (None, BUDGET):
            for metric in (None, "cpu_time"):
                evaluate(lab, flags.suites, budget, metric)


if __name__ == "__main__":
    main()
