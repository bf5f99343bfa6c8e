import random
from itertools import chain, cycle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.analysis.interleaved import compare_sides
from benchlab.analysis.rule import Rule
from benchlab.results.comparison import load, to_text
from benchlab.results.record import MemberRecord, Metric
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
        (0.6, {"threshold": 50, "tolerance": 100, "better": "higher"}, "unchanged"),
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


def test_only_suspects_are_measured_again():
    _, run = versus(
        {"same": (noisy(1, 0.001), noisy(1, 0.001, seed=1)), "slower": (noisy(1), noisy(2))},
        repeats=5,
    )
    assert [len(case.metrics["m"].by_round("confirm")) for case in run.cases] == [0, 0, 5, 5]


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


def test_what_could_have_been_seen_is_mostly_seen():
    sizes = [only(noisy(1, 0.1, seed), noisy(1, 0.1, -seed)).detectable for seed in range(1, 41)]
    found = [
        only(noisy(1, 0.1, seed), noisy(1 + size / 100, 0.1, seed)).verdict
        for seed, size in enumerate(sizes)
    ]
    assert found.count("regressed") >= 32
    assert max(sizes) < 30


def test_an_outlier_is_flagged_and_kept():
    finding = only(noisy(1, 0.002), chain([9.0], iter(noisy(1, 0.002, seed=1), None)).__next__)
    assert (finding.changed.outliers, finding.changed.samples, finding.verdict) == (
        [9.0],
        24,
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
    run.members = [MemberRecord("adb", {"clock_resolution": 0.01})]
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
def test_any_samples_give_a_valid_comparison(tmp_path, base, changed, repeats, threshold):
    comparison, _ = versus(
        {"c": (cycle(base).__next__, cycle(changed).__next__)}, repeats=repeats, threshold=threshold
    )
    (tmp_path / "comparison.json").write_text(to_text(comparison))  # It checks the schema.
    assert load(tmp_path) == comparison


def carry_over(seed, *, gain=0.8, slowdown=1, lasting=False):
    """Two sides, of which the changed one gains when it runs straight after the base."""
    noise, ran = noisy(1, 0.02, seed), []

    def base():
        ran.append("base")
        return noise()

    def changed():
        follows_base = ran[-1:] == ["base"] and (lasting or len(ran) % 2)
        ran.append("changed")
        return noise() * slowdown * (gain if follows_base else 1)

    return base, changed


@pytest.mark.parametrize("lasting", [False, True])
def test_a_cache_that_one_side_leaves_for_the_other_is_no_improvement(lasting):
    findings = [
        only(*carry_over(seed, lasting=lasting), seed=seed, narrow_to=20) for seed in range(40)
    ]
    assert {finding.verdict for finding in findings} == {"inconclusive"}
    assert sum("the order of the sides matters" in finding.note for finding in findings) >= 34


def test_a_regression_that_holds_in_both_orders_is_still_called():
    findings = [only(*carry_over(seed, gain=0.9, slowdown=1.5), seed=seed) for seed in range(10)]
    assert {finding.verdict for finding in findings} == {"regressed"}


def slow_tail(seed, factor=2):
    noise, generator = noisy(1, 0.005, seed), random.Random(seed)
    return lambda: noise() * (factor if generator.random() < 0.2 else 1)


def test_a_slow_tail_is_reported_although_the_median_stands_still():
    findings = [only(noisy(1, 0.005, -seed), slow_tail(seed)) for seed in range(1, 61)]
    regressed = [finding for finding in findings if finding.verdict == "regressed"]
    assert len(regressed) >= 40
    assert all(finding.interval[0] > 1.02 for finding in regressed)
    assert sum("the tail changed" in (finding.note or "") for finding in regressed) >= 35
    # One run in nine draws no slow sample in its ten rounds, and nothing can show the tail there.
    unchanged = [finding for finding in findings if finding.verdict == "unchanged"]
    assert sum(bool(finding.changed.outliers) for finding in unchanged) <= 1


def test_a_tail_has_a_direction_and_one_that_both_sides_have_is_no_change():
    def tail(factor):
        return cycle([1, 1.001, factor, 0.999, 1.002]).__next__

    assert only(steady(0.1), cycle([0.1, 0.1, 0.2, 0.1]).__next__).verdict == "regressed"
    assert only(tail(2), noisy(1, 0.001)).verdict == "improved"
    assert only(noisy(1, 0.001), tail(0.5), better="higher").verdict == "regressed"
    verdicts = {only(slow_tail(seed), slow_tail(seed + 100)).verdict for seed in range(30)}
    assert not verdicts & {"regressed", "improved"}


@pytest.mark.parametrize(
    ("base", "changed", "unit", "resolution", "verdict"),
    [
        (3, 3, "msec", 1, "inconclusive"),
        (3, 3, "msec", None, "inconclusive"),
        (3, 3, "fps", 1, "inconclusive"),
        (3, 3, "msec", 0.001, "unchanged"),
        (300, 300, "msec", 1, "unchanged"),
        (3, 3, "B", 1, "unchanged"),
        (3, 4, "msec", 1, "inconclusive"),
        (3, 5, "msec", 1, "regressed"),
        (0.3, 0.4, "J", 0.1, "inconclusive"),
        (3, 4, "allocations", 1, "regressed"),
    ],
)
def test_the_printed_digits_limit_the_verdict(base, changed, unit, resolution, verdict):
    finding = only(steady(base), steady(changed), unit=unit, resolution=resolution)
    assert finding.verdict == verdict
    assert ("too coarse" in (finding.note or "")) == (verdict == "inconclusive")


@pytest.mark.parametrize(
    ("changed", "note"), [(-1, "a time is negative"), (0, "a time of 0")], ids=["negative", "zero"]
)
def test_an_impossible_time_is_no_improvement(changed, note):
    finding = only(steady(41.7), steady(changed))
    assert (finding.verdict, finding.interval) == ("inconclusive", None)
    assert note in finding.note


@pytest.mark.parametrize("seed", range(5))
def test_a_clock_that_reads_0_gives_no_interval_and_asks_for_no_samples(seed):
    generator = random.Random(seed)

    def ticks():
        return generator.choice([0, 0.001, 0.001, 0.001, 0.05])

    comparison, _ = versus({"case": (ticks, ticks)})
    (finding,) = comparison.cases
    assert (finding.verdict, finding.interval, finding.more_samples) == ("inconclusive", None, None)
    assert "too coarse" in finding.note
    assert "bench.extend" not in comparison.summary


@pytest.mark.parametrize(
    ("side", "other", "verdict"),
    [(0, 80, "regressed"), (1, 80, "improved"), (0, 10.1, "inconclusive")],
)
def test_memory_under_the_floor_is_an_upper_bound(side, other, verdict):
    _, run = versus({"case": (noisy(1), noisy(2))})
    run.members = [MemberRecord("local", {"memory_floor": 10 << 20})]
    for case in run.cases:
        times = case.metrics["wall_time"] = case.metrics.pop("m")
        if case is not run.cases[side]:
            sizes = [int(other * 2**20)] * len(times.samples)
            case.metrics["peak_memory"] = Metric("B", "lower", sizes, times.rounds, times.phases)
    (finding,) = compare_sides(run, Rule(metrics=["peak_memory"])).gating
    assert (finding.verdict, finding.interval) == (verdict, None)
    assert "upper bound" in finding.note
