import json
from itertools import chain, cycle, repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab import schema
from benchlab.analysis.interleaved import compare_sides
from benchlab.analysis.rule import Rule
from benchlab.results.comparison import from_json, to_json
from benchlab.results.record import Member, Metric
from tests.analysis.runs import noisy, steady, versus


def only(base, changed, **flags):
    (finding,) = versus({"case": (base, changed)}, **flags)[0].cases
    return finding


@pytest.mark.parametrize(
    ("level", "flags", "verdict"),
    [
        (1.1, {}, "regressed"),
        (0.9, {}, "improved"),
        (1.1, {"better": "higher"}, "improved"),
        (0.9, {"better": "higher"}, "regressed"),
        (1.01, {}, "unchanged"),
        (1.01, {"threshold": 0}, "regressed"),
        (1.1, {"threshold": 20}, "unchanged"),
        (0.6, {"threshold": 50, "better": "higher"}, "unchanged"),
        (1.3, {"repeats": 5}, "regressed"),
    ],
)
def test_verdicts_respect_direction_and_threshold(level, flags, verdict):
    finding = only(noisy(1, 0.003), noisy(level, 0.003), **flags)
    assert finding.verdict == verdict
    assert finding.interval[0] < finding.ratio < finding.interval[1]
    assert finding.ratio == pytest.approx(level, rel=0.005)


@pytest.mark.parametrize(
    ("base", "changed", "verdict", "ratio"),
    [
        (1000, 1000, "unchanged", 1),
        (1000, 1019, "unchanged", 1.019),
        (1000, 1020, "regressed", 1.02),
        (0, 0, "unchanged", 1),
        (0, 3, "regressed", None),
        (0, -3, "improved", None),
        (3, 0, "improved", 0),
        (-10, -5, "regressed", 0.5),
        (-10, 5, "regressed", -0.5),
        (10, -5, "improved", -0.5),
    ],
)
def test_sizes_and_counts_without_spread(base, changed, verdict, ratio):
    finding = only(steady(base), steady(changed), unit="B")
    assert (finding.verdict, finding.ratio) == (verdict, ratio)


@pytest.mark.parametrize("first", [1.5, 0.5])
def test_a_change_that_fresh_rounds_do_not_show_is_not_called(first):
    assert only(steady(1), chain([first] * 10, repeat(1)).__next__, unit="").verdict == "unchanged"


def test_only_suspects_are_measured_again():
    _, run = versus(
        {"same": (noisy(1, 0.001), noisy(1, 0.001, seed=1)), "slower": (noisy(1), noisy(2))}
    )
    assert [len(case.metrics["m"].by_round("confirm")) for case in run.cases] == [0, 0, 15, 15]


def test_a_thousand_regressions_get_rounds_enough_to_confirm_each():
    comparison, _ = versus(
        {f"case-{at}": (noisy(1, seed=at), noisy(2, seed=at)) for at in range(1000)}, repeats=5
    )
    assert {finding.verdict for finding in comparison.cases} == {"regressed"}
    assert comparison.failures[0].endswith("and 995 more.")


def test_the_error_rate_holds_over_a_suite_even_without_a_threshold():
    def suite(seed):
        return {
            f"case-{at}": (noisy(1, 0.1, f"a{seed}/{at}"), noisy(1, 0.1, f"b{seed}/{at}"))
            for at in range(20)
        }

    assert sum(bool(versus(suite(seed), threshold=0)[0].failures) for seed in range(100)) <= 3


def test_too_few_samples_are_inconclusive_however_large_the_change():
    comparison, _ = versus({"case": (noisy(1), noisy(3))}, repeats=3)
    assert (comparison.cases[0].verdict, comparison.cases[0].more_samples) == ("inconclusive", 2)
    assert "no change of any size could have been seen" in comparison.summary
    assert not comparison.failures


def test_the_advice_on_noise_is_good():
    def sources(seed):
        return noisy(1, 0.08, f"a{seed}"), noisy(1, 0.08, f"b{seed}")

    first = [only(*sources(seed)) for seed in range(20)]
    assert {finding.verdict for finding in first} == {"inconclusive"}
    again = [
        only(*sources(-seed), repeats=10 + finding.more_samples)
        for seed, finding in enumerate(first)
    ]
    assert sum(finding.verdict == "unchanged" for finding in again) >= 12


def test_what_could_have_been_seen_is_mostly_seen():
    sizes = [only(noisy(1, 0.1, seed), noisy(1, 0.1, -seed)).detectable for seed in range(1, 41)]
    found = [
        only(noisy(1, 0.1, seed), noisy(1 + size / 100, 0.1, seed)).verdict
        for seed, size in enumerate(sizes)
    ]
    assert found.count("regressed") >= 32
    assert max(sizes) < 30


def test_fail_on_names_inconclusive():
    comparison, _ = versus(
        {"case": (noisy(1), noisy(1, seed=1))}, repeats=2, fail_on=["inconclusive"]
    )
    assert comparison.failures == ["Inconclusive, which --fail-on names: case."]


def test_an_outlier_is_flagged_and_kept():
    finding = only(noisy(1, 0.002), chain([9.0], iter(noisy(1, 0.002, seed=1), None)).__next__)
    assert (finding.changed.outliers, finding.changed.samples, finding.verdict) == (
        [9.0],
        10,
        "unchanged",
    )


def test_a_coarse_clock_proves_no_sameness_but_can_show_a_large_change():
    def ticks(*values):
        return cycle(values).__next__

    assert "clock" in only(ticks(0.01, 0.01, 0.02), ticks(0.01, 0.01, 0.02)).note
    assert only(ticks(0.01, 0.01, 0.02), ticks(0.05, 0.06)).verdict == "regressed"
    assert only(ticks(10.01, 10.02), ticks(10.01, 10.02)).verdict == "unchanged"


def test_a_recorded_resolution_counts_for_wall_time():
    _, run = versus({"case": (steady(0.01), steady(0.01))})
    run.members = [Member("adb", {"clock_resolution": 0.01})]
    for case in run.cases:
        case.metrics["wall_time"] = case.metrics["m"]
    assert [finding.verdict for finding in compare_sides(run, Rule()).cases] == [
        "unchanged",
        "inconclusive",
    ]


def test_a_metric_from_preparing_has_a_ratio_but_no_verdict():
    _, run = versus({"case": (steady(1), steady(1))})
    for case, seconds in zip(run.cases, (2, 6), strict=True):
        case.metrics["compile"] = Metric("s", "lower", [seconds], [0], ["prepare"])
    finding = compare_sides(run, Rule()).cases[1]
    assert (finding.verdict, finding.ratio, finding.confidence, finding.gates) == (
        "inconclusive",
        3,
        0,
        False,
    )


_VALUES = st.lists(
    st.floats(-1e300, 1e300) | st.sampled_from([0, 1, 2, 5e-324]), min_size=1, max_size=6
)


@given(_VALUES, _VALUES, st.integers(1, 7), st.sampled_from([0, 2, 150]))
def test_any_samples_give_a_valid_comparison(base, changed, repeats, threshold):
    comparison, _ = versus(
        {"c": (cycle(base).__next__, cycle(changed).__next__)}, repeats=repeats, threshold=threshold
    )
    document = json.loads(json.dumps(to_json(comparison), allow_nan=False))
    schema.check(document, "comparison", "test")
    assert from_json(document) == comparison
