"""CPU time as the gate of a busy machine."""

import random

import pytest

from benchlab.analysis.allocation import next_rounds
from benchlab.analysis.interleaved import compare_sides, open_cases
from benchlab.analysis.rule import Rule
from benchlab.analysis.screening import screen
from benchlab.results.record import QUEUED_DETAIL, Case, Metric, Run

USUAL = (1.0, 0.0, 1)
"""A side's CPU time, the time that it sleeps, and the cores that it uses."""


class Lab:
    """One case, whose work takes 1.5 to 4 times as long as it would with free cores."""

    def __init__(self, changed, base=USUAL, *, seed=0, waits=(1.5, 4), budget=None):
        self.sides = {"base": base, "changed": changed}
        self.generator, self.waits, self.taken = random.Random(seed), waits, 0
        cases = [Case("a", side=side) for side in self.sides]
        for case in cases:
            case.metrics = {name: Metric("s", "lower") for name in ("wall_time", "cpu_time")}
            _, sleep, cores = self.sides[case.side]
            case.details = {QUEUED_DETAIL: True} if not sleep and cores == 1 else {}
        self.run = Run("suite", cases=cases, budget=budget)

    def take(self, phase, rounds):
        for number in range(self.taken, self.taken + rounds):
            for case in self.run.cases:
                work, sleep, cores = self.sides[case.side]
                work *= self.generator.gauss(1, 0.005)
                wall = work / cores * self.generator.uniform(*self.waits) + sleep
                case.metrics["wall_time"].add(wall, phase, number)
                case.metrics["cpu_time"].add(work, phase, number)
        self.taken += rounds

    def gating(self, **flags):
        rule = Rule(**flags)
        self.take("measure", 10)
        if self.run.budget:
            while chosen := next_rounds(open_cases(self.run, rule), 70):
                self.take("confirm", chosen.rounds)
        else:
            self.take("confirm", screen(self.run, rule)[1])
        self.comparison = compare_sides(self.run, rule)
        (finding,) = self.comparison.gating
        return finding


@pytest.mark.parametrize("budget", [None, 30])
def test_more_work_fails_the_gate_by_its_cpu_time(budget):
    lab = Lab((1.05, 0, 1), budget=budget)
    finding = lab.gating()
    assert (finding.metric, finding.verdict) == ("cpu_time", "regressed")
    assert finding.ratio == pytest.approx(1.05, abs=0.01)
    assert finding.reason == "waited_for_core"
    assert lab.comparison.failures == ["Regressed: a."]
    assert not open_cases(lab.run, Rule())
    assert not budget or lab.taken < 40


@pytest.mark.parametrize("budget", [None, 30])
def test_no_alarm_just_under_the_threshold(budget):
    labs = [Lab((1.0199, 0, 1), seed=seed, budget=budget) for seed in range(100)]
    assert [lab.gating().verdict for lab in labs].count("regressed") <= 1


@pytest.mark.parametrize("changed", [USUAL, (1, 0.05, 1), (0.95, 0, 1)])
def test_cpu_time_never_vouches_for_wall_time(changed):
    finding = Lab(changed).gating()
    assert (finding.metric, finding.verdict) == ("wall_time", "inconclusive")


@pytest.mark.parametrize(
    ("lab", "verdict"),
    [
        pytest.param(Lab((1.05, 0, 1), (1, 0.2, 1)), "inconclusive", id="a sleep removed"),
        pytest.param(Lab((1.1, 0, 1.1)), "inconclusive", id="a second thread"),
        pytest.param(Lab((1.05, 0, 8), (1, 0, 8)), "inconclusive", id="several cores"),
        pytest.param(Lab((1.05, 50, 1), (1, 50, 1)), "unchanged", id="mostly asleep"),
        pytest.param(Lab((1.1, 0, 2)), "improved", id="more work in less time"),
        pytest.param(Lab((1.05, 0, 1), waits=(2, 2.01)), "regressed", id="steady wall time"),
    ],
)
def test_wall_time_keeps_the_gate(lab, verdict):
    finding = lab.gating()
    assert (finding.metric, finding.verdict) == ("wall_time", verdict)


def test_a_named_metric_alone_gates():
    finding = Lab((1.05, 0, 1)).gating(metrics=["wall_time"])
    assert (finding.metric, finding.verdict) == ("wall_time", "inconclusive")
