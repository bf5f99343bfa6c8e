import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab import schema
from benchlab.analysis.history import histories
from benchlab.analysis.rule import Rule
from benchlab.analysis.stored import compare_runs
from benchlab.results.comparison import to_json
from benchlab.results.record import Case, Member, Metric, Run
from tests.analysis.runs import noisy, stored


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
    changed.members = [Member("local", {"machine": "lab2", "load": 3.0})]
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
