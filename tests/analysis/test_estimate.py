import random

import pytest
from scipy import stats

from benchlab.analysis.estimate import paired, unpaired


@pytest.mark.parametrize(("count", "tail"), [(6, 0.025), (10, 0.025), (20, 0.001), (50, 0.0001)])
def test_the_paired_interval_ends_where_scipys_exact_test_turns(count, tail):
    dice = random.Random(count)
    shifts = [dice.gauss(0.1, 1) for _ in range(count)]
    estimate = paired(shifts, tail)

    def chance(null, alternative):
        return stats.wilcoxon(
            [shift - null for shift in shifts], alternative=alternative, method="exact"
        ).pvalue

    assert chance(estimate.low - 1e-9, "greater") <= tail < chance(estimate.low + 1e-9, "greater")
    assert chance(estimate.high + 1e-9, "less") <= tail < chance(estimate.high - 1e-9, "less")
    assert estimate.confidence == pytest.approx(1 - 2 * chance(estimate.low - 1e-9, "greater"))


def test_too_few_pairs_give_their_range_and_say_how_little_it_is_worth():
    estimate = paired([3, 1, 2], 0.025)
    assert (estimate.shift, estimate.low, estimate.high, estimate.confidence) == (2, 1, 3, 0.75)
    assert paired([1], 0.025).confidence == 0


def test_a_long_run_is_taken_in_blocks():
    dice = random.Random(1)
    estimate = paired([dice.gauss(0.5, 1) for _ in range(100_000)], 0.025)
    assert 0.48 < estimate.low < 0.5 < estimate.high < 0.52


def test_the_unpaired_interval_is_scipys_trimmed_one():
    dice = random.Random(2)
    base, changed = [dice.gauss(0, 1) for _ in range(11)], [dice.gauss(1, 3) for _ in range(17)]
    estimate = unpaired([([1], [2, 2]), (base, changed)])[1].estimate(0.005)
    expected = stats.ttest_ind(changed, base, equal_var=False, trim=0.2).confidence_interval(0.99)
    assert (estimate.low, estimate.high) == pytest.approx(expected)
