import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab import schema
from benchlab.analysis.rule import Rule
from benchlab.analysis.two_runs import compare_runs
from benchlab.errors import BadInput
from benchlab.results.comparison import to_json
from benchlab.results.record import Case, MemberRecord, Metric, Run
from tests.analysis.runs import drifting, histories, noisy, stored


def verdict(level, past=(), **fields):
    history = [stored({"case": each}, name=f"past-{at}", **fields) for at, each in enumerate(past)]
    base, changed = (
        stored({"case": 1}, name="a", **fields),
        stored({"case": level}, name="b", **fields),
    )
    return compare_runs(base, changed, [*history, base, changed], Rule()).cases[0].verdict


@pytest.mark.parametrize(
    ("level", "expected"),
    [(1, "unchanged"), (1.08, "inconclusive"), (1.3, "regressed"), (0.7, "improved")],
)
def test_without_history_only_a_gross_change_is_called(level, expected):
    assert verdict(level) == expected


def test_history_narrows_or_widens_the_allowance():
    assert verdict(1.08, [1.002, 0.998, 1.001, 1, 0.997, 1.003, 1, 0.999]) == "regressed"
    assert verdict(1.3, [1.2, 0.85, 1.1, 0.9, 1.25, 1, 0.8, 1.15]) == "inconclusive"


def test_a_real_change_in_the_past_is_no_drift_but_a_bad_day_is():
    assert verdict(1.1, [2, 2, 2, 2, 2, 1, 1, 1, 1, 1]) == "regressed"
    assert verdict(1.1, [1, 1, 1, 1.15, 1, 1, 1, 1, 1, 1]) == "inconclusive"


def test_later_runs_do_not_make_the_change_itself_look_like_drift():
    levels = [1, 1.02, 0.99, 1.01, 0.98, 1, 1.12, 1.11, 1.13]
    runs = [stored({"case": level}, name=str(at), noise=0.002) for at, level in enumerate(levels)]
    assert compare_runs(runs[5], runs[6], runs, Rule()) == compare_runs(
        runs[5], runs[6], runs[:7], Rule()
    )


def test_a_short_history_still_shows_a_gross_change():
    assert verdict(1.3, [1.01, 0.99]) == "regressed"


def test_another_machines_history_does_not_count():
    history = [stored({"case": 1}, name=f"past-{at}", machine="lab2") for at in range(10)]
    comparison = compare_runs(
        stored({"case": 1}), stored({"case": 1.08}, name="b"), history, Rule()
    )
    assert comparison.cases[0].verdict == "inconclusive"
    assert "no history" in comparison.summary


def test_single_samples_need_a_history():
    assert verdict(2, count=1) == "inconclusive"
    assert verdict(2, [1] * 8, count=1) == "regressed"


def test_sizes_do_not_drift_but_equal_times_do():
    assert verdict(1.03, noise=0, unit="B") == "regressed"
    assert verdict(1.03, noise=0) == "inconclusive"


@pytest.mark.parametrize("history", [0, 3, 6, 20])
def test_drift_raises_few_alarms(history):
    def alarms(seed):
        level = noisy(1, 0.03, seed)
        levels = [{f"case-{at}": level() for at in range(10)} for _ in range(history + 2)]
        runs = [stored(each, name=f"{seed}/{at}", noise=0.02) for at, each in enumerate(levels)]
        return bool(compare_runs(*runs[-2:], runs, Rule()).failures)

    assert sum(map(alarms, range(100))) <= 2


def test_differences_name_what_matters():
    base = stored({"case": 1}, options={"cpus": [0, 1], "seed": 1}, details={"compiler": "gcc 12"})
    changed = replace(base, options={"cpus": [2], "seed": 2}, details={"compiler": "gcc 13"})
    changed.members = [MemberRecord("local", {"machine": "lab2", "load": 3.0})]
    assert compare_runs(base, changed, [], Rule()).differences == [
        "The machines differ: machine lab1 -> lab2.",
        "The toolchains or inputs differ: compiler gcc 12 -> gcc 13.",
        "The options differ: --cpus 0,1 -> 2.",
    ]


def test_different_units_are_never_divided():
    (finding,) = compare_runs(
        stored({"case": 1}), stored({"case": 1000}, unit="ms"), [], Rule()
    ).cases
    assert (finding.verdict, finding.ratio, finding.note) == (
        "inconclusive",
        None,
        "the unit changed from 's' to 'ms'",
    )


_SAMPLES = st.lists(st.floats(-1e300, 1e300) | st.sampled_from([0, 1, 2, 5e-324]), max_size=6)


@given(st.lists(_SAMPLES, min_size=2, max_size=8))
def test_any_samples_give_a_valid_comparison_and_history(samples):
    runs = [
        Run("suite", id=str(at), cases=[Case("case", metrics={"m": Metric("s", "lower", each)})])
        for at, each in enumerate(samples)
    ]
    schema.check(to_json(compare_runs(*runs[-2:], runs, Rule())), "comparison", "test")
    for series in histories(runs):
        assert json.dumps([change.ratio for change in series.change_points], allow_nan=False)


@pytest.mark.parametrize("past", [[], [12] * 10, [12] * 5 + [13] * 4 + [12]])
@pytest.mark.parametrize(("level", "expected"), [(13, "inconclusive"), (20, "regressed")])
def test_equal_whole_numbers_may_be_rounded_ones(past, level, expected):
    runs = [
        stored({"case": each}, name=str(at), noise=0, unit="")
        for at, each in enumerate([*past, 12, level])
    ]
    assert compare_runs(*runs[-2:], runs, Rule()).cases[0].verdict == expected


def test_a_count_of_many_digits_does_not_drift():
    base, changed = (stored({"case": level}, noise=0, unit="") for level in (50_000, 52_000))
    assert compare_runs(base, changed, [], Rule()).cases[0].verdict == "regressed"


def test_runs_far_apart_are_allowed_the_drift_of_that_distance():
    def alarms(seed):
        levels = drifting(40, seed, walk=0.01, trend=0.002)
        runs = [stored({"case": level}, name=f"{seed}/{at}") for at, level in enumerate(levels)]
        return compare_runs(runs[0], runs[-1], runs, Rule()).outcome == "failed"

    assert sum(map(alarms, range(30))) == 0


def test_a_slow_tail_is_not_unchanged():
    base, changed = stored({"case": 1}, noise=0.002), stored({"case": 1}, name="b", noise=0.002)
    changed.cases[0].metrics["m"].samples[3:5] = [2.0, 2.1]
    (finding,) = compare_runs(base, changed, [], Rule()).cases
    assert finding.verdict == "inconclusive"
    assert "2 of 10 samples are far worse than usual, against 0 of 10" in finding.note


def test_a_param_is_ignored_only_if_it_tells_no_cases_of_one_run_apart():
    def run(kernel):
        cases = [Case("c", {"n": n, "kernel": kernel}, metrics=metrics) for n in (1, 2)]
        return Run("suite", cases=cases)

    metrics = stored({"case": 1}).cases[0].metrics
    runs = run("plain"), run("tuned")
    assert compare_runs(*runs, [], Rule()).summary.endswith("add --ignore-param kernel.")
    assert [each.label for each in compare_runs(*runs, [], Rule(), ["kernel"]).cases] == [
        "c[n=1]",
        "c[n=2]",
    ]
    with pytest.raises(BadInput, match="could not be told apart"):
        compare_runs(*runs, [], Rule(), ["n"])
    with pytest.raises(BadInput, match="Did you mean 'kernel'"):
        compare_runs(*runs, [], Rule(), ["kernl"])


@pytest.mark.parametrize(
    ("level", "noise", "outcome"),
    [(1.1, 0.2, "passed"), (1.4, 0.2, "undecided"), (1.4, 0.01, "failed")],
)
def test_a_ratio_beyond_the_tolerance_does_not_pass(level, noise, outcome):
    base, changed = (stored({"case": each}, noise=noise, count=30) for each in (1, level))
    assert compare_runs(base, changed, [], Rule()).outcome == outcome


@pytest.mark.parametrize(("size", "outcome"), [(110_000, "passed"), (290_000, "failed")])
def test_memory_beyond_the_tolerance_fails_the_gate(size, outcome):
    base, changed = stored({"case": 1}), stored({"case": 1}, name="later")
    for run, each in ((base, 100_000), (changed, size)):
        run.cases[0].metrics["peak_memory"] = Metric("B", "lower", [each] * 10)
    assert compare_runs(base, changed, [], Rule()).outcome == outcome
