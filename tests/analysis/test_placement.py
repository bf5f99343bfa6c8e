import pytest

from benchlab.analysis.placement import halfway_rule, place
from benchlab.results.comparison import Finding


def finding(verdict, ratio, **more):
    return Finding("case", {}, metric="time", verdict=verdict, ratio=ratio, **more)


@pytest.mark.parametrize(
    ("verdict", "ratio", "threshold"),
    [("regressed", 4, 100), ("improved", 0.25, 100), ("regressed", 0.25, 50), ("improved", 4, 50)],
)
def test_a_step_is_judged_halfway_between_the_ends(verdict, ratio, threshold):
    rule = halfway_rule(finding(verdict, ratio))
    assert rule["threshold"] == pytest.approx(threshold)
    assert threshold < rule["tolerance"] < 1.5 * threshold


def test_a_change_from_zero_keeps_the_users_rule():
    assert halfway_rule(finding("regressed", None)) == {}


def test_an_undecided_commit_is_skipped_and_never_good():
    assert place(finding("inconclusive", 1, undecided=True)) == "skip"
    assert place(finding("inconclusive", 1.05)) == "good"
    assert place(finding("regressed", 2)) == "bad"
