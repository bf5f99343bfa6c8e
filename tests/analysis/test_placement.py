import pytest

from benchlab.analysis.placement import place
from benchlab.results.comparison import Finding


def finding(verdict, ratio):
    return Finding("case", {}, metric="time", verdict=verdict, ratio=ratio)


@pytest.mark.parametrize(
    ("to_good", "to_bad", "mark"),
    [
        (("unchanged", 1), ("improved", 0.5), "good"),
        (("inconclusive", 1.05), ("improved", 0.52), "good"),
        (("regressed", 2), ("inconclusive", 0.97), "bad"),
        (("inconclusive", 1), ("inconclusive", 0.5), None),
        (("unchanged", 1), ("inconclusive", 0.5), None),
        (("inconclusive", 1.8), ("improved", 0.9), None),
        (("regressed", 1.1), ("inconclusive", 0.55), None),
        (("regressed", 1.1), ("improved", 0.55), "good"),
        (("regressed", 1.8), ("improved", 0.9), "bad"),
        (("regressed", 8), ("regressed", 4), "bad"),
        (("improved", 0.2), ("improved", 0.1), "good"),
        (("regressed", None), ("unchanged", 1), "bad"),
        (("unchanged", 1), ("improved", 0), "good"),
    ],
)
def test_a_commit_needs_a_confirmed_difference_from_the_farther_end(to_good, to_bad, mark):
    assert place(finding("regressed", 2), finding(*to_good), finding(*to_bad)) == mark
