"""One sample at a time, from real programs of each harness that Debian or PyPI has."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from benchlab.errors import BadInput
from benchlab.suites.base import Failure
from benchlab.suites.harnesses.sampling import recognise
from tests.suites.harnesses.builds import CARGO_ENV, built, command

pytestmark = pytest.mark.slow

# Two benchmarks that sleep 2 and 3 ms, and one that sleeps 4 ms and can be made to fail.
NAMES = {
    "google": ["encode/2000/real_time", "encode/3000/real_time", "parse<char(*)[2]>/real_time"],
    "pytest": [
        "bench_codec.py::test_encode[small one]",
        "bench_codec.py::test_encode[large/one]",
        "bench_codec.py::test_parse",
    ],
    "go": [
        "BenchmarkEncode/size_(x)/of-2000",
        "BenchmarkEncode/size_(x)/of-3000",
        "BenchmarkParse",
    ],
    "criterion": ["encode (all)/buffer/2000", "encode (all)/buffer/3000", "parse/text"],
    "catch2": ["encode, [all]/buffer/of 2000", "encode, [all]/buffer/of 3000", "parse/text"],
}
ONLY_ENCODE = {
    "google": ["--benchmark_filter=encode"],
    "pytest": ["-k", "encode"],
    "go": ["-test.bench", "Encode"],
    "criterion": ["--sample-size", "11", "enc.de"],
    "catch2": ["[codec]"],
}
OTHER_METRICS = {
    "google": {"cpu_time": "lower", "bytes_per_second": "higher", "allocations": "lower"},
    "pytest": {"allocations": "lower"},
    "go": {
        "throughput": "higher",
        "misses/op": "lower",
        "allocated_bytes": "lower",
        "allocations": "lower",
    },
    "criterion": {"throughput": "higher"},
    "catch2": {},
}

each_harness = pytest.mark.parametrize("harness", NAMES)


def statuses(results):
    return {name: result.status for name, result in results.items()}


@each_harness
def test_each_benchmark_is_a_result_and_later_samples_run_only_the_wanted(sample, harness):
    small, large, parse = NAMES[harness]
    results = sample(harness, command(harness))
    assert statuses(results) == dict.fromkeys(NAMES[harness], "passed")
    for name, slept in ((small, 0.002), (large, 0.003), (parse, 0.004)):
        primary, time = next(iter(results[name].metrics.items()))
        assert (primary, time.unit, time.better) == ("time", "s", "lower")
        assert slept <= time.value < slept * 100
    directions = {name: metric.better for name, metric in results[small].metrics.items()}
    assert directions == {"time": "lower", **OTHER_METRICS[harness]}
    assert recognise(sample.last.outcome) == harness or harness == "catch2"

    assert list(sample(harness, command(harness), parse.__eq__)) == [parse]
    assert sample(harness, command(harness), lambda name: False) == {}
    assert os.listdir(sample.cwd) == []


@each_harness
def test_our_filter_adds_to_the_users(sample, harness):
    small, large, parse = NAMES[harness]
    argv = command(harness) + ONLY_ENCODE[harness]
    assert list(sample(harness, argv)) == [small, large]
    assert list(sample(harness, argv, lambda name: name in (large, parse))) == [large]


@each_harness
def test_matching_nothing_fails(sample, harness):
    argv = command(harness) + ONLY_ENCODE[harness]
    argv[-1] = argv[-1].replace("de", "nothing")
    with pytest.raises(Failure, match=r"no benchmark|exit status"):
        sample(harness, argv)


@pytest.mark.parametrize(
    ("harness", "fault", "status", "message"),
    [
        ("google", "error", "failed", "bad input"),
        ("pytest", "error", "failed", "bad input"),
        ("pytest", "late", "failed", "bad input"),
        ("pytest", "skip", "skipped", "no input"),
        ("go", "error", "failed", "bad input"),
        ("go", "late", "failed", "bad input"),
        ("go", "skip", "skipped", "no input"),
        ("go", "print", "passed", ""),
        ("catch2", "error", "failed", "bad input"),
        ("catch2", "late", "failed", 'fault != "late"'),
    ],
)
def test_a_benchmark_fails_or_is_skipped_alone(sample, harness, fault, status, message):
    small, large, parse = NAMES[harness]
    results = sample(harness, command(harness), FAULT=fault)
    assert statuses(results) == {small: "passed", large: "passed", parse: status}
    assert message in (results[parse].message or "")


@each_harness
@pytest.mark.parametrize("fault", ["crash", "exit"])
def test_a_program_that_ends_midway_fails_and_no_earlier_report_is_read(sample, harness, fault):
    if harness == "criterion" and fault == "exit":
        fault = "error"  # A panic ends the program.
    if fault == "crash":
        sample(harness, command(harness))
    with pytest.raises(Failure):
        sample(harness, command(harness), FAULT=fault)


def test_a_failed_catch2_test_without_a_benchmark_is_named(sample):
    assert sample("catch2", command("catch2"), FAULT="test")["no benchmark"].status == "failed"


def test_the_users_flags_win_and_their_report_is_written_and_read(sample):
    argv = [*command("google"), "--benchmark_min_time=0.001", "--benchmark_out=mine.json"]
    assert len(sample("google", [*argv, "--benchmark_repetitions=3"])) == 3
    assert sum("min_time" in word for word in sample.last.command.argv) == 1
    assert "encode/2000" in Path(sample.cwd, "mine.json").read_text()
    with pytest.raises(Failure, match="no benchmark"):
        sample("google", [*argv, "--benchmark_filter=nothing"])
    with pytest.raises(BadInput, match="Leave out --benchmark_out_format"):
        sample("google", [*argv, "--benchmark_out_format=csv"])
    sample("google", command("google"), BENCHMARK_MIN_TIME="0.001")
    assert not any("min_time" in word for word in sample.last.command.argv)


def test_flags_reach_the_last_command_of_a_shell_line(sample):
    line = f'cd {shlex.quote(str(built("google")))} && N=1 ./bench "$FILTER" 2>&1 # | comment'
    results = sample("google", ["sh", "-c", line], FILTER="--benchmark_filter=parse")
    assert list(results) == NAMES["google"][2:]


def test_go_names_do_not_depend_on_the_number_of_cores(sample):
    for procs in ("1", "2", "3"):
        assert list(sample("go", command("go"), GOMAXPROCS=procs)) == NAMES["go"]
    sample.site.name = "another-case"
    sample("go", [*command("go"), "-test.cpu=1,2", "-test.bench=Parse"])
    assert [(each.name, each.params) for each in sample.results] == [
        ("BenchmarkParse", {"procs": 1}),
        ("BenchmarkParse", {"procs": 2}),
    ]


def test_go_test_keeps_packages_apart(sample):
    folder = Path(sample.cwd)
    shutil.copy(built("go") / "go.mod", folder)
    for package in ("json", "xml"):
        (folder / package).mkdir()
        shutil.copy(built("go") / "codec_test.go", folder / package)
    sample("go", ["go", "test", "-vet=off", "-bench=Parse", "./..."], CGO_ENABLED="0")
    assert [(each.name, each.params) for each in sample.results] == [
        ("BenchmarkParse", {"pkg": "example.org/codec/json"}),
        ("BenchmarkParse", {"pkg": "example.org/codec/xml"}),
    ]


def test_plain_cargo_bench_with_a_filter_runs_criterion(sample):
    sample.cwd = str(built("criterion"))
    small, large, _ = NAMES["criterion"]
    argv = ["cargo", "bench", "--offline", "encode"]
    assert list(sample("criterion", argv, **CARGO_ENV)) == [small, large]
    assert list(sample("criterion", argv, large.__eq__, **CARGO_ENV)) == [large]
    assert not Path(sample.cwd, "target", "criterion").exists()


def test_libtest(sample):
    sample.cwd = str(built("libtest"))
    results = sample("libtest", ["cargo", "bench", "--offline"], FAULT="error", **CARGO_ENV)
    assert statuses(results) == {"encode": "passed", "encode_large": "skipped", "parse": "failed"}
    time, throughput = results["encode"].metrics.values()
    assert time.value >= 100e-6
    assert time.resolution <= 1e-9
    assert throughput.better == "higher"
    assert recognise(sample.last.outcome) == "libtest"
    with pytest.raises(Failure, match="before its last benchmark"):
        sample("libtest", command("libtest"), "parse".__eq__, FAULT="exit")
    assert "encode" not in sample.last.outcome.stdout.read_text()


def test_pytest_names_do_not_hold_the_folder_of_a_checkout(sample, tmp_path):
    checkout = tmp_path / "base" / "bench"
    checkout.mkdir(parents=True)
    argv = command("pytest")
    argv[-1] = shutil.copy(argv[-1], checkout)
    parse = NAMES["pytest"][2]
    assert list(sample("pytest", argv, parse.__eq__)) == [parse]
