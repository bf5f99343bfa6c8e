"""Real programs whose benchmarks share a name, print, or need more than a short sample."""

import json
import shlex
from pathlib import Path

import pytest

from tests.suites.harnesses.builds import CARGO_ENV, built, command
from tests.suites.harnesses.test_real_harnesses import NAMES, statuses

FIRST, SECOND, COLD = (
    "lookup/1/manual_time",
    "lookup/2/manual_time",
    "cold/iterations:1/manual_time",
)


def times(results):
    return {name: result.metrics["time"].value for name, result in results.items()}


def test_a_tenfold_regression_behind_a_lazy_table_or_a_namesake_is_found(user):
    line = f"env MICROS={{us}} {shlex.join(command('awkward'))}"
    flags = ("--harness", "google", "--set", "us=10", "--versus", "us=100")
    user("bench.cmd", line, *flags, status=1)
    findings = json.loads((user.latest() / "comparison.json").read_text())["cases"]
    prefix = findings[0]["name"].removesuffix(FIRST)
    ratios = {
        each["name"].removeprefix(prefix): each["ratio"] for each in findings if each["gates"]
    }
    assert ratios == pytest.approx(
        {FIRST: 10, SECOND: 10, COLD: 10, "scan/manual_time": 10, "scan/manual_time #2": 1}
    )


@pytest.mark.parametrize("building", ["0.03", "0.15", "0.4"])
def test_whichever_benchmark_builds_the_table_its_sample_is_without_it(sample, building):
    for wanted in ({FIRST, SECOND}, {FIRST, SECOND}, {SECOND}):
        results = sample("google", command("awkward"), wanted.__contains__, TABLE_SECONDS=building)
        assert times(results) == pytest.approx(dict.fromkeys(wanted, 10e-6))


@pytest.mark.parametrize("building", ["0.15", "2"])
def test_a_benchmark_does_not_inherit_the_table_of_one_that_is_launched_apart(sample, building):
    """The harness by itself builds the table in the first benchmark, whatever that costs."""
    for wanted in (bool, bool, COLD.__eq__, SECOND.__eq__):
        found = times(sample("google", command("awkward"), wanted, TABLE_SECONDS=building))
        later = [found[name] for name in (SECOND, COLD) if wanted(name)]
        assert later == pytest.approx([10e-6] * len(later))


def test_an_authors_own_iterations_win(sample):
    assert times(sample("google", command("awkward"), COLD.__eq__)) == pytest.approx(
        {COLD: 0.15001}
    )


def test_a_benchmark_that_agrees_is_checked_once_and_stays_short(sample):
    for _ in range(3):
        sample("google", command("awkward"), "scan/manual_time #2".__eq__)
    launches = [step for step in sample.site.steps if step.stage != "list"]
    assert [step.stage for step in launches] == ["run", "check", "run", "run"]
    assert "--benchmark_min_time=0.02" in launches[-1].command.argv


def test_a_program_that_fails_in_a_listing_is_measured(sample):
    argv = [*command("awkward"), "--benchmark_filter=scan"]
    assert list(times(sample("google", argv, MUST_RUN="1")).values()) == pytest.approx([1e-5, 1e-3])


def test_before_each_also_runs_before_a_listing_and_a_check(user):
    line = f"rm input && {shlex.join(command('awkward'))}"
    flags = ("--harness", "google", "--before-each", "touch input", "--repeats", "1")
    user("bench.cmd", line, *flags)
    assert {case["status"] for case in user.cases().values()} == {"passed"}


def test_go_gives_the_time_without_a_lazy_table(sample):
    [seconds] = times(sample("go", [*command("awkward-go"), "-test.bench=Lazy"])).values()
    assert seconds < 0.075


def test_go_keeps_benchmarks_that_print_or_share_a_name(sample):
    flags = ["-test.bench=Prints|Twice", "-test.count=2", "-test.benchtime=3x"]
    results = sample("go", command("awkward-go") + flags, GOMAXPROCS="2")
    assert [(each.name, each.params, next(iter(each.metrics))) for each in sample.results] == [
        (name, {}, "time")
        for name in ("BenchmarkPrints/part", "BenchmarkTwice", "BenchmarkTwice #2")
    ]
    assert list(times(results).values())[1:] == [1e-9, 2e-9]


def test_a_go_benchmark_without_a_time_says_that_its_direction_is_a_guess(sample):
    flags = ["-test.bench=Recall", "-test.benchtime=1x"]
    [result] = sample("go", command("awkward-go") + flags).values()
    assert next(iter(result.metrics)) == "recall"
    assert "Unit recall better=higher" in sample.warnings[0]
    line = f"echo Unit recall better=higher; {shlex.join(command('awkward-go') + flags)}"
    [result] = sample("go", ["sh", "-c", line]).values()
    assert (result.metrics["recall"].better, len(sample.warnings)) == ("higher", 1)


def test_a_criterion_program_that_exits_0_midway_fails_what_it_did_not_run(sample):
    small, large, parse = NAMES["criterion"]
    results = sample("criterion", command("criterion"), FAULT="exit")
    assert statuses(results) == {small: "passed", large: "passed", parse: "failed"}


def test_criterions_namesakes_are_told_apart_by_target_and_then_by_order(sample):
    """The package also has a library, and a target whose required feature is off."""
    sample.cwd = str(built("criterion"))
    sample("criterion", ["cargo", "bench", "--offline", "parse"], TWICE="1", **CARGO_ENV)
    assert [(each.name, each.params) for each in sample.results] == [
        ("parse/text", {"target": "codec"}),
        ("parse/text #2", {"target": "codec"}),
        ("parse/text", {"target": "formats"}),
    ]
    short, *long = [each.metrics["time"].value for each in sample.results]
    assert 0.004 <= short < 0.04 <= min(long)


def test_a_projects_own_cargo_runner_stays_in_use(sample, tmp_path):
    sample.cwd = str(built("criterion"))
    runner = f'--config=target."cfg(unix)".runner=["sh", "-c", "touch {tmp_path}/used; exec $0 $@"]'
    argv = ["cargo", "bench", "--offline", runner, "--bench", "codec", "parse"]
    assert list(sample("criterion", argv, **CARGO_ENV)) == ["parse/text"]
    assert Path(tmp_path, "used").exists()


def test_catch2_runs_a_hidden_test_only_if_the_user_names_it(sample):
    parse = NAMES["catch2"][2]
    argv = [*command("catch2"), "--benchmark-samples=2", "--benchmark-warmup-time=1"]
    sample("catch2", argv)
    assert list(sample("catch2", argv, parse.__eq__)) == [parse]
    sample.site.name = "another-case"
    for _ in range(2):
        results = sample("catch2", [*argv, "[text],[.]"], "manual only".__eq__)
        assert results["manual only"].status == "failed"


def test_libtest_keeps_a_benchmark_that_prints_on_one_cpu(sample):
    argv = [*command("libtest"), "--test-threads=1", "parse"]
    assert statuses(sample("libtest", argv, FAULT="print")) == {"parse": "passed"}
    assert "... INFO index opened\nbench:" in sample.last.outcome.stdout.read_text()
