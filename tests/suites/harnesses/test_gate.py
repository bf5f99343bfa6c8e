"""Whole runs of real harness programs, from the command line."""

import json
import shlex
import signal

import pytest

from tests.suites.harnesses.builds import built, command
from tests.support import sampled, samples, suite_file, wait_until
from tests.targets.places import reach

# `parse` sleeps 20 ms on the base and 26 ms when it is 30% slower.
SUITE = """
vars = {{ extra = 400 }}
env = {{ EXTRA_PERCENT = "{{extra}}" }}
harness = "{harness}"
{top}
[[cases]]
name = "codec"
command = {command}
"""
SLOWER = ("--versus", "extra=550")
SAME = ("--versus", "extra=0400")
FEWER_LAUNCHES = ("--repeats", "6", "--warmup", "0", "--threshold", "10")
"""For the harnesses that take a second to start."""
FEWER_ITERATIONS = {"catch2": ["--benchmark-samples", "3"]}


def write_suite(user, harness, argv=None, top=""):
    argv = argv or command(harness) + FEWER_ITERATIONS.get(harness, [])
    text = SUITE.format(harness=harness, top=top, command=json.dumps(shlex.join(argv)))
    return user.write("suite.toml", text)


def regressed(user):
    findings = json.loads((user.latest() / "comparison.json").read_text())["cases"]
    gating = [finding for finding in findings if finding["gates"]]
    assert [finding["metric"] for finding in gating] == ["time"] * 3
    return [finding["name"] for finding in gating if finding["verdict"] == "regressed"]


@pytest.mark.parametrize("harness", ["google", "pytest", "go", "catch2", "criterion"])
def test_a_regression_of_one_benchmark_is_named_and_the_same_code_passes(user, harness):
    suite = write_suite(user, harness)
    flags = FEWER_LAUNCHES if harness in ("catch2", "pytest") else ()
    flags = (*flags, "--tolerance=none")  # A busy machine takes minutes to bound the other cases.
    done = user("bench.run", suite, *SLOWER, *flags, status=1)
    [name] = regressed(user)
    assert "parse" in name.lower()
    assert f"Regressed: {name.partition('/')[2]}." in done.out
    user("bench.run", suite, *SAME, *flags)
    assert regressed(user) == []


@pytest.mark.parametrize("place", ["ssh", "adb"])
def test_a_regression_is_found_on_another_machine(request, user, place):
    top = f'files = ["{built("google") / "bench"}"]'
    suite = write_suite(user, "google", ["./bench"], top)
    user("bench.run", suite, "--on", reach(request, place), *SLOWER, status=1)
    assert regressed(user) == ["codec/parse<char(*)[2]>/real_time"]
    # A benchmark that noise leaves open gets further rounds too, perhaps without the planted one.
    assert any("parse" in log.read_text() for log in user.latest().rglob("confirm-*.run.out"))


def test_criterions_folder_comes_back_from_a_device(request, user):
    top = f'files = ["{built("criterion") / "bench"}"]'
    suite = write_suite(user, "criterion", ["./bench"], top)
    user("bench.run", suite, "--on", reach(request, "adb"), "--repeats", "1")
    assert [len(samples(case, "time")) for case in user.cases().values()] == [1, 1, 1]


def test_confirmation_reruns_only_the_suspect(user):
    user("bench.run", write_suite(user, "google"), *SLOWER, "--threshold", "15", status=1)
    logs = [log.read_text() for log in user.latest().rglob("confirm-*.run.out")]
    confirmed = {
        case["details"]["benchmark"]
        for case in user.record()["cases"]
        if "confirm" in case["metrics"]["time"]["phases"]
    }
    assert "parse<char(*)[2]>/real_time" in confirmed
    for name in ("encode/2000/real_time", "encode/3000/real_time"):
        assert any(name in log for log in logs) == (name in confirmed)


def test_filter_runs_only_what_it_names_and_matching_nothing_fails(user):
    line = shlex.join(command("google"))
    user("bench.cmd", line, "--harness", "google", "--repeats", "1", "--filter", "encode/3000/*")
    assert [case["details"]["benchmark"] for case in user.cases().values()] == [
        "encode/3000/real_time"
    ]
    assert "parse" not in next(user.latest().rglob("measure-0.run.out")).read_text()
    done = user("bench.cmd", line, "--harness", "google", "--filter", "nothing", status=None)
    assert done.status != 0


def test_an_errored_benchmark_fails_the_run(user):
    flags = ("--repeats", "2", "--env", "FAULT=error")
    user("bench.run", write_suite(user, "google"), *flags, status=1)
    assert [case["status"] for case in user.cases().values()] == ["passed", "passed", "failed"]


def test_an_interrupted_run_resumes(user):
    out = user.folder / "run"
    process = user.start("bench.run", write_suite(user, "go"), "--repeats", "8", "--out", out)
    wait_until(lambda: len(sampled(out)) >= 2, "two samples")
    process.send_signal(signal.SIGINT)
    process.communicate()
    user("bench.resume", out)
    assert [len(samples(case, "time")) for case in user.cases(out).values()] == [8, 8, 8]


def test_a_harness_that_gates_on_wall_time_gets_a_warning(user):
    line = shlex.join([*command("google"), "--benchmark_min_time=0.001"])
    user("bench.run", suite_file(user, codec=line), "--repeats", "1")
    assert any('harness = "google"' in warning for warning in user.record()["warnings"])


def test_a_dry_run_shows_the_flags_and_runs_nothing(user):
    flags = {
        "google": "--benchmark_min_time",
        "pytest": "--benchmark-json",
        "go": "-test.benchtime",
        "criterion": "CRITERION_HOME",
        "libtest": "--bench",
        "catch2": "--reporter=xml",
        "jmh": "-rf=json",
        "vitest": "--outputJson",
        "llama-bench": "--output json",
    }
    cases = [
        f'[[cases]]\nname = "{name}"\nharness = "{name}"\ncommand = "./absent"\n' for name in flags
    ]
    done = user("bench.run", user.write("suite.toml", "".join(cases)), "--dry-run")
    for flag in flags.values():
        assert flag in done.out
