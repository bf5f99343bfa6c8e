import math
import random

import pytest

from benchlab.results.clusters import cluster_warnings
from benchlab.results.record import Case, Metric


def case(samples, resolution=None):
    return Case("c", metrics={"time": Metric("s", "lower", samples, resolution=resolution)})


@pytest.mark.parametrize(
    ("samples", "groups"),
    [
        ([0.008, 0.3, 0.0081, 0.31, 0.0082, 0.29], "3 near 8.1 ms and 3 near 300 ms"),
        ([0, 0.001, 0, 0.5, 0.001, 0.002, 0.51], "5 near 1 ms and 2 near 505 ms"),
        ([0.1, 0.2] * 3, "3 near 100 ms and 3 near 200 ms"),
        ([1, 1.01, 1.02, 1.03, 2.1, 2.11], "4 near 1.015 s and 2 near 2.105 s"),
    ],
)
def test_two_far_apart_groups_are_named(samples, groups):
    (warning,) = cluster_warnings([case(samples)])
    assert groups in warning


@pytest.mark.parametrize(
    "samples",
    [[1] * 9 + [50], [0.01, 0.02] * 5, [0, 0.001] * 5, [0] * 10, [1, 2, 4, 8, 16, 32], [1, 9], []],
)
def test_an_outlier_a_coarse_clock_and_a_wide_spread_are_not_two_groups(samples):
    assert cluster_warnings([case(samples)]) == []


def test_heavy_noise_is_not_two_groups():
    generator = random.Random(1)
    cases = [case([math.exp(generator.gauss(0, 0.25)) for _ in range(10)]) for _ in range(500)]
    assert cluster_warnings(cases) == []


def test_many_cases_share_one_warning():
    warnings = cluster_warnings([case([1, 1, 1, 9, 9])] * 100)
    assert warnings[5:] == ["The samples of 95 more cases fall into two groups."]


def test_any_suite_stores_and_prints_the_warning(user):
    marker = user.folder / "slow"
    command = f"if rm {marker} 2>/dev/null; then echo 300; else touch {marker}; echo 8; fi"
    metric = "metrics.time = { pattern = '(\\d+)', unit = 'ms', primary = true }"
    suite = user.write("suite.toml", f"[[cases]]\nname = 'c'\ncommand = '{command}'\n{metric}")
    assert "two groups, 5 near 8 ms and 5 near 300 ms" in user("bench.run", suite).out
    assert any("two groups" in warning for warning in user.record()["warnings"])
