"""The stopping rule: which cases get more rounds, and what a pass has shown."""

import math
from dataclasses import replace
from itertools import accumulate, cycle

import pytest

from benchlab.analysis import notes
from benchlab.analysis.allocation import Need, OpenCase, next_rounds
from benchlab.analysis.interleaved import Judge, compare_sides
from benchlab.analysis.rule import Rule
from benchlab.analysis.sequential import MIXTURE, is_majority, median_shift
from benchlab.results.comparison import Reason
from benchlab.results.record import COUNTED_DETAIL, SAME_CODE_DETAIL, Case, Metric, Run
from tests.analysis.runs import noisy, steady, take_rounds, versus


@pytest.mark.parametrize("alpha", [0.05, 0.007, 0.00007])
def test_a_fair_coin_hardly_ever_looks_biased_however_often_one_looks(alpha):
    """The exact chance of crossing the boundary, at any of a thousand tosses."""
    assert sum(MIXTURE.values()) == pytest.approx(1)
    by_heads, crossed = [1.0], 0
    for tosses in range(1, 1001):
        by_heads = [
            (one + other) / 2 for one, other in zip([0, *by_heads], [*by_heads, 0], strict=True)
        ]
        while is_majority(len(by_heads) - 1, tosses, alpha):
            crossed += by_heads.pop()
    assert alpha / 4 < crossed <= alpha


def test_the_interval_leaves_out_more_rounds_as_they_come():
    assert median_shift(range(4), 0.05) is None
    found = [median_shift(range(rounds), 0.05) for rounds in (5, 12, 100)]
    assert [(each.low, each.shift, each.high) for each in found] == [
        (0, 2, 4),
        (1, 5.5, 10),
        (33, 49.5, 66),
    ]


def rounds_of(run):
    return [len(next(iter(case.metrics.values())).samples) for case in run.cases[::2]]


@pytest.mark.parametrize(
    ("level", "repeats", "rounds", "outcome"),
    [(1.3, 1, 8, "failed"), (1.3, 20, 20, "failed"), (1, 1, 5, "passed"), (0.5, 3, 8, "passed")],
)
def test_repeats_is_the_least_number_of_rounds(level, repeats, rounds, outcome):
    comparison, run = versus({"a": (noisy(1, 0.002), noisy(level, 0.002, 1))}, repeats=repeats)
    assert (rounds_of(run), comparison.outcome) == ([rounds], outcome)


@pytest.mark.parametrize(
    ("rounds", "level", "flags", "outcome"),
    [
        (1, 1, {}, "undecided"),
        (7, 2, {}, "undecided"),
        (7, 0.5, {"better": "higher"}, "undecided"),
        (7, 0.5, {}, "passed"),
        (7, 1.1, {}, "passed"),
        (7, 1.1, {"tolerance": 5}, "undecided"),
        (7, 2, {"tolerance": None}, "passed"),
        (7, 2, {"fail_on": ["inconclusive"]}, "failed"),
    ],
)
def test_a_run_whose_time_is_up_passes_only_on_evidence(rounds, level, flags, outcome):
    sources = {"a": (noisy(1, 0.002), noisy(level, 0.002, 1))}
    comparison, _ = versus(sources, repeats=rounds, most=rounds, **flags)
    assert comparison.outcome == outcome
    assert comparison.cases[0].undecided == (outcome != "passed")


def test_a_large_regression_in_heavy_noise_fails_and_equal_sides_pass():
    def outcomes(level):
        pairs = [(noisy(1, 0.3, f"a{seed}"), noisy(level, 0.3, f"b{seed}")) for seed in range(40)]
        return {versus({"a": pair}, seed=seed)[0].outcome for seed, pair in enumerate(pairs)}

    assert outcomes(1.35) == {"failed"}
    assert outcomes(1) == {"passed"}


def test_a_long_run_raises_no_alarm_at_the_threshold():
    pairs = [(noisy(1, 0.05, f"a{seed}"), noisy(1.0199, 0.05, f"b{seed}")) for seed in range(100)]
    assert sum(bool(versus({"a": pair}, narrow_to=150)[0].failures) for pair in pairs) <= 1


def test_a_budget_finds_what_a_default_run_leaves_open():
    def found(**flags):
        pairs = [(noisy(1, 0.1, f"a{seed}"), noisy(1.05, 0.1, f"b{seed}")) for seed in range(6)]
        return [versus({"a": pair}, **flags)[0].cases[0].verdict for pair in pairs]

    assert "inconclusive" in found()
    assert set(found(narrow_to=2000, most=2000)) == {"regressed"}


def test_the_greater_need_goes_first_but_cannot_take_all_the_time():
    wide, suspect = OpenCase(Case("w"), 10, Need.WIDE), OpenCase(Case("s"), 16, Need.SUSPECT)
    assert next_rounds([wide]) is None
    chosen = next_rounds([wide, suspect], math.inf)
    assert (chosen.cases, chosen.rounds) == ([suspect], 2)
    far_ahead = replace(suspect, rounds=200)
    assert next_rounds([wide, far_ahead], math.inf).cases == [wide]
    assert next_rounds([far_ahead]) is None
    undecided = replace(far_ahead, need=Need.UNDECIDED)
    assert next_rounds([undecided]).cases == [undecided]


def one_case(metrics, /, *, details=None, repeats=8, most=500, **flags):
    """Measure `{metric: (base source, changed source)}`, and return the comparison and the run."""
    cases = [Case("a", side=side, details=dict(details or {})) for side in ("base", "changed")]
    run = Run("suite", id="ID", cases=cases)

    def take(_, phase, numbers):
        for name, sources in metrics.items():
            for case, source in zip(cases, sources, strict=True):
                metric = case.metrics.setdefault(
                    name, Metric("s" if "time" in name else "B", "lower")
                )
                for number in numbers:
                    metric.add(source(), phase, number)

    return take_rounds(run, Rule(**flags), take, repeats=repeats, most=most), run


SAME_TIME = {"wall_time": (steady(1.5), steady(1.5))}


@pytest.mark.parametrize("metric", ["peak_memory", "allocations", "allocated_bytes"])
@pytest.mark.parametrize(
    ("base", "changed", "flags", "outcome"),
    [
        (1000, 2900, {}, "failed"),
        (0, 1, {}, "failed"),
        (1000, 1100, {}, "passed"),
        (1000, 1100, {"tolerance": 5}, "failed"),
        (1000, 2900, {"metrics": ["wall_time"]}, "passed"),
        (1000, 2900, {"tolerance": None}, "passed"),
        (1000, 2900, {"most": 8}, "undecided"),
    ],
)
def test_memory_fails_the_gate_beyond_the_tolerance(metric, base, changed, flags, outcome):
    comparison, _ = one_case(SAME_TIME | {metric: (steady(base), steady(changed))}, **flags)
    (finding,) = (each for each in comparison.cases if each.metric == metric)
    assert (finding.verdict, finding.gates) == ("regressed", outcome == "failed")
    assert comparison.outcome == outcome


@pytest.mark.parametrize(
    ("counts", "seconds", "rounds", "outcome"),
    [
        ([1000], 1, 3, "passed"),
        ([1015], 1, 4, "failed"),
        ([1400, 1800], 1, 8, "failed"),  # A count that is not steady is judged like a time.
        ([1000], 1.1, 3, "passed"),
        ([1000], 2, 12, "failed"),
    ],
)
def test_a_steady_count_needs_few_rounds_and_does_not_hide_waiting(
    counts, seconds, rounds, outcome
):
    metrics = {
        "instructions": (steady(1000), cycle(counts).__next__),
        "wall_time": (noisy(1, 0.001), noisy(seconds, 0.001, 1)),
    }
    details = {COUNTED_DETAIL: "instructions"}
    comparison, run = one_case(metrics, details=details, repeats=3, threshold=0.5)
    assert (rounds_of(run), comparison.outcome) == ([rounds], outcome)


@pytest.mark.parametrize(
    ("value", "unit", "outcome"), [(3, "ms", "undecided"), (30, "ms", "passed"), (3, "", "passed")]
)
def test_a_clock_whose_step_hides_the_tolerance_cannot_pass(value, unit, outcome):
    comparison, run = versus({"a": (steady(value), steady(value))}, unit=unit, resolution=1)
    assert (comparison.outcome, rounds_of(run)) == (outcome, [10])
    assert "bench.extend" not in (comparison.advice or "")


def test_equal_sides_pass_although_the_second_to_run_is_always_far_faster():
    launches, noise = accumulate(cycle([1])), noisy(1, 0.01)

    def source():
        return noise() * (1.5 if next(launches) % 2 else 1)

    for repeats in (8, 1500):
        comparison, _ = versus({"a": (source, source)}, repeats=repeats)
        assert (comparison.outcome, comparison.cases[0].reason) == ("passed", "order")


def test_a_case_with_the_same_code_passes_without_a_sample():
    cases = [Case("a", side=side, details={SAME_CODE_DETAIL: True}) for side in ("base", "changed")]
    run = Run("suite", cases=cases)
    comparison = compare_sides(run, Rule())
    assert [(each.verdict, each.reason) for each in comparison.gating] == [
        ("unchanged", "same_code")
    ]
    assert (comparison.outcome, Judge(Rule()).open_cases(run)) == ("passed", [])


@pytest.mark.parametrize(("cpu_noise", "names_cpu_time"), [(0.5, False), (0.01, True)])
def test_the_advice_is_one_that_any_run_can_take(cpu_noise, names_cpu_time):
    metrics = {
        "wall_time": (noisy(1, 0.5), noisy(1, 0.5, 1)),
        "cpu_time": (noisy(0.5, cpu_noise), noisy(0.5, cpu_noise, 1)),
    }
    summary = one_case(metrics, most=8)[0].advice
    assert "bench.extend ID" in summary
    assert summary.count("--") == summary.count("--metric cpu_time") == names_cpu_time


@pytest.mark.parametrize(
    ("rounds", "ratio", "noise", "reason"),
    [(3, 1, 0.01, "few_samples"), (7, 2, 0.01, "not_confirmed"), (10, 1, 3, "noise")],
)
def test_rewording_the_notes_changes_no_decision(monkeypatch, rounds, ratio, noise, reason):
    sources = {"a": (noisy(1, noise), noisy(ratio, noise, 1))}
    before, run = versus(sources, repeats=rounds, most=rounds)
    open_before = Judge(Rule()).open_cases(run)
    assert open_before
    assert before.cases[0].reason == reason
    monkeypatch.setattr(notes, "NOTES", dict.fromkeys(Reason, "anders gesagt"))
    assert Judge(Rule()).open_cases(run) == open_before
    after = compare_sides(run, Rule())
    assert after.cases == [replace(finding, note="anders gesagt") for finding in before.cases]
    assert after.failures == before.failures


def test_every_reason_has_a_note():
    assert notes.NOTES.keys() == set(Reason)
