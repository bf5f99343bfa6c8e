"""CPU time as the gate of a busy machine."""

import random

import pytest

from benchlab.analysis.interleaved import Judge
from benchlab.analysis.rule import Rule
from benchlab.results.record import QUEUED_DETAIL, Case, Metric, Run
from tests.analysis.runs import take_rounds

USUAL = (1.0, 0.0, 1)
"""A side's CPU time, the time that it sleeps, and the cores that it uses."""


class Lab:
    """One case, whose work takes 1.5 to 4 times as long as it would with free cores."""

    def __init__(self, changed, base=USUAL, *, seed=0, waits=(1.5, 4), narrow_to=0):
        self.sides = {"base": base, "changed": changed}
        self.generator, self.waits, self.taken = random.Random(seed), waits, 0
        cases = [Case("a", side=side) for side in self.sides]
        for case in cases:
            case.metrics = {name: Metric("s", "lower") for name in ("wall_time", "cpu_time")}
            _, sleep, cores = self.sides[case.side]
            case.details = {QUEUED_DETAIL: True} if not sleep and cores == 1 else {}
        self.run, self.narrow_to = Run("suite", cases=cases), narrow_to

    def take(self, names, phase, numbers):
        for number in numbers:
            for case in self.run.cases:
                work, sleep, cores = self.sides[case.side]
                work *= self.generator.gauss(1, 0.005)
                wall = work / cores * self.generator.uniform(*self.waits) + sleep
                case.metrics["wall_time"].add(wall, phase, number)
                case.metrics["cpu_time"].add(work, phase, number)
        self.taken += len(numbers)

    def gating(self, **flags):
        self.comparison = take_rounds(self.run, Rule(**flags), self.take, narrow_to=self.narrow_to)
        (finding,) = self.comparison.gating
        return finding


@pytest.mark.parametrize(
    ("work", "verdict"), [(1.05, "regressed"), (1, "unchanged"), (0.95, "improved")]
)
def test_cpu_time_gives_the_verdict_of_a_command_that_only_computes(work, verdict):
    lab = Lab((work, 0, 1), narrow_to=70)
    finding = lab.gating()
    assert (finding.metric, finding.verdict, finding.reason) == (
        "cpu_time",
        verdict,
        "waited_for_core",
    )
    assert finding.ratio == pytest.approx(work, abs=0.01)
    assert lab.comparison.outcome == ("failed" if work > 1 else "passed")
    assert not Judge(Rule()).open_cases(lab.run)
    assert lab.taken < 20


def test_no_alarm_just_under_the_threshold():
    labs = [Lab((1.0199, 0, 1), seed=seed, narrow_to=70) for seed in range(100)]
    assert [lab.gating().verdict for lab in labs].count("regressed") <= 1


def test_wall_time_overrules_a_side_that_was_once_seen_to_only_compute():
    lab = Lab((1, 3, 1))
    lab.run.cases[1].details[QUEUED_DETAIL] = True
    finding = lab.gating()
    assert (finding.metric, finding.verdict) == ("wall_time", "regressed")


@pytest.mark.parametrize(
    ("lab", "verdict"),
    [
        pytest.param(Lab((1.05, 0, 1), (1, 0.2, 1)), "inconclusive", id="a sleep removed"),
        pytest.param(Lab((1, 0.05, 1)), "inconclusive", id="a sleep added"),
        pytest.param(Lab((1.1, 0, 1.1)), "inconclusive", id="a second thread"),
        pytest.param(Lab((1.05, 0, 8), (1, 0, 8)), "inconclusive", id="several cores"),
        pytest.param(Lab((1.05, 50, 1), (1, 50, 1), narrow_to=70), "unchanged", id="mostly asleep"),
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
