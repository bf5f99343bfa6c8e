import pytest

from tests.analysis.runs import drifting, histories, noisy, stored


def changes(levels, drift=0.01, seed=0, threshold=2, **fields):
    wobble = noisy(1, drift, seed)
    runs = [
        stored({"case": level * wobble()}, name=f"{seed}/{at}", **fields)
        for at, level in enumerate(levels)
    ]
    (series,) = histories(runs, threshold=threshold)
    return [(change.index, change.verdict) for change in series.change_points]


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([1] * 12 + [1.08] * 12, [(12, "regressed")]),
        ([1] * 4 + [1.5] * 4, [(4, "regressed")]),
        ([1] * 20 + [1.2] * 2, [(20, "regressed")]),
        ([1] * 10 + [2] * 10 + [1.7] * 10, [(10, "regressed"), (20, "improved")]),
        ([1] * 40 + [1.2] * 3 + [1] * 40, [(40, "regressed"), (43, "improved")]),
        ([1] * 10 + [3] + [1] * 10, []),
        ([1] * 20 + [3], []),
        ([1, 2, 2], []),
    ],
)
def test_lasting_changes_are_found_and_bad_days_are_not(levels, expected):
    assert changes(levels) == expected


def test_a_change_must_reach_the_threshold_and_has_a_direction():
    levels, exact = [100] * 6 + [101] * 6, {"drift": 0, "noise": 0, "unit": "B"}
    assert changes(levels, **exact) == []
    assert changes(levels, threshold=0.5, better="higher", **exact) == [(6, "improved")]
    assert changes([0] * 4 + [2] * 4, **exact) == [(4, "regressed")]


@pytest.mark.parametrize("length", [4, 8, 40])
def test_drift_alone_makes_few_change_points(length):
    assert sum(bool(changes([1] * length, 0.05, seed, count=1)) for seed in range(200)) <= 4


def test_each_machine_has_its_own_series():
    runs = [stored({"case": 1 + at % 2}, name=str(at), machine=f"lab{at % 2}") for at in range(10)]
    found = [
        (series.machine, len(series.points), series.change_points) for series in histories(runs)
    ]
    assert found == [("lab0", 5, []), ("lab1", 5, [])]


@pytest.mark.parametrize(("walk", "trend"), [(0.01, 0), (0, 0.004)])
def test_slow_drift_makes_few_change_points_and_hides_no_step(walk, trend):
    stores = [drifting(40, seed, walk=walk, trend=trend) for seed in range(60)]
    assert sum(bool(changes(each, seed=at, count=1)) for at, each in enumerate(stores)) <= 1
    stepped = stores[0][:25] + [level * 1.2 for level in stores[0][25:]]
    assert changes(stepped, count=1) == [(25, "regressed")]


def test_a_step_of_one_in_a_rounded_metric_is_no_change_point():
    rounded = {"drift": 0, "noise": 0, "unit": "fps", "better": "higher"}
    assert changes([30] * 8 + [29] * 8, **rounded) == []
    assert changes([30] * 8 + [22] * 8, **rounded) == [(8, "regressed")]


def test_a_time_that_falls_to_0_is_no_improvement():
    assert changes([1.5] * 6 + [0] * 6) == []


def test_a_changed_unit_starts_a_new_series():
    runs = [
        stored({"case": 1000 if at < 5 else 1}, unit="ms" if at < 5 else "s") for at in range(9)
    ]
    found = [(series.unit, len(series.points), series.change_points) for series in histories(runs)]
    assert found == [("ms", 5, []), ("s", 4, [])]
