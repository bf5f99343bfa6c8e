"""The rounds that `--budget` and `bench.extend` add, and the advice on what stays inconclusive."""

import math
import random
from dataclasses import replace

import pytest

from benchlab.analysis import notes
from benchlab.analysis.allocation import next_rounds
from benchlab.analysis.interleaved import OpenCase, compare_sides, open_cases
from benchlab.analysis.rule import CHECKPOINTS, Rule
from benchlab.analysis.screening import screen
from benchlab.report.findings import explain_ratio
from benchlab.results.comparison import Finding, Reason, SampleSummary
from benchlab.results.record import Case, Metric, Run


def add_rounds(run, generator, numbers, phase, ratio=1.0, **noises):
    for name, noise in noises.items():
        for case in run.cases:
            metric = case.metrics.setdefault(name, Metric("s", "lower"))
            level = ratio if case.side == "changed" else 1
            for number in numbers:
                metric.add(level * math.exp(generator.gauss(0, noise)), phase, number)


def one_case(**fields):
    return Run("suite", cases=[Case("a", side=side) for side in ("base", "changed")], **fields)


def spend(seed, ratio, limit):
    """The verdict of a run with a budget, which looks at every checkpoint up to the limit."""
    run, generator, taken = one_case(budget=1), random.Random(seed), 10
    add_rounds(run, generator, range(taken), "measure", ratio, time=0.05)
    while chosen := next_rounds(open_cases(run, Rule()), limit):
        add_rounds(run, generator, range(taken, taken + chosen.rounds), "confirm", ratio, time=0.05)
        taken += chosen.rounds
    return compare_sides(run, Rule()).gating[0].verdict


def test_looking_at_every_checkpoint_raises_no_alarm_at_the_threshold():
    assert [spend(seed, 1.0199, 70) for seed in range(150)].count("regressed") <= 1


def test_a_change_that_ten_rounds_cannot_show_is_found_with_more():
    assert {spend(seed, 1.06, 200) for seed in range(10)} == {"regressed"}


def test_only_the_rounds_up_to_a_checkpoint_can_show_a_change():
    run, generator = one_case(budget=1), random.Random(1)
    add_rounds(run, generator, range(15), "measure", 2, time=0.01)
    assert compare_sides(run, Rule()).gating[0].reason == "not_confirmed"
    add_rounds(run, generator, [15], "confirm", 2, time=0.01)
    assert compare_sides(run, Rule()).gating[0].verdict == "regressed"


def test_added_rounds_do_not_join_the_confirming_ones():
    """Otherwise each extension would repeat the confirming test at its full error rate."""
    run, generator = one_case(added_from=5), random.Random(1)
    add_rounds(run, generator, range(5), "measure", 2, time=0.01)
    add_rounds(run, generator, range(5, 14), "confirm", 2, time=0.01)
    assert compare_sides(run, Rule()).gating[0].verdict == "inconclusive"
    run.added_from = None
    assert compare_sides(run, Rule()).gating[0].verdict == "regressed"


def test_a_case_that_looks_changed_goes_first_but_cannot_take_all_the_time():
    other = OpenCase(Case("other"), 10, looks_changed=False)
    suspect = OpenCase(Case("suspect"), 16, looks_changed=True)
    chosen = next_rounds([other, suspect])
    assert (chosen.cases, chosen.rounds) == ([suspect], 6)
    far_ahead = OpenCase(Case("suspect"), CHECKPOINTS[9], looks_changed=True)
    chosen = next_rounds([other, far_ahead])
    assert (chosen.cases, chosen.rounds) == ([other], 2)


@pytest.mark.parametrize(
    ("wall_noise", "cpu_noise", "flag"),
    [
        (0.02, 0.02, "--repeats"),
        (0.2, 0.01, "--metric cpu_time"),
        (0.085, 0.085, "--duet"),
        (0.5, 0.5, "--count instructions"),
    ],
)
def test_an_inconclusive_summary_names_one_flag(wall_noise, cpu_noise, flag):
    run, generator = one_case(), random.Random(3)
    noises = {"wall_time": wall_noise, "cpu_time": cpu_noise}
    add_rounds(run, generator, range(10), "measure", **noises)
    add_rounds(run, generator, range(10, 10 + screen(run, Rule())[1]), "confirm", **noises)
    summary = compare_sides(run, Rule()).summary
    assert flag in summary
    assert summary.count("--") == 1


@pytest.mark.parametrize(
    ("rounds", "ratio", "noise", "reason"),
    [(3, 1, 0.01, "few_samples"), (15, 2, 0.01, "not_confirmed"), (10, 1, 3, "noise")],
)
def test_rewording_the_notes_changes_no_decision(monkeypatch, rounds, ratio, noise, reason):
    run = one_case(budget=1)
    add_rounds(run, random.Random(3), range(rounds), "measure", ratio, time=noise)
    open_before, before = open_cases(run, Rule()), compare_sides(run, Rule())
    assert open_before
    assert before.cases[0].reason == reason
    monkeypatch.setattr(notes, "NOTES", dict.fromkeys(Reason, "anders gesagt"))
    assert open_cases(run, Rule()) == open_before
    reworded = [replace(finding, note="anders gesagt") for finding in before.cases]
    assert compare_sides(run, Rule()) == replace(before, cases=reworded)


def test_every_reason_has_a_note():
    assert notes.NOTES.keys() == set(Reason)


def test_a_ratio_of_means_is_known_by_its_reason_and_not_by_its_note():
    sides = {"base": SampleSummary(1.0, 10), "changed": SampleSummary(1.0, 10)}
    finding = Finding("a", {}, metric="time", verdict="regressed", ratio=2.0, **sides)
    assert explain_ratio(replace(finding, reason=Reason.TAIL, note="anders gesagt")) is None
    assert explain_ratio(replace(finding, reason=Reason.NOISE, note="of the means"))
