import pytest

from benchlab.analysis.history import histories
from tests.analysis.runs import noisy, stored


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
    levels, exact = [100] * 6 + [101] * 6, {"drift": 0, "noise": 0}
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
