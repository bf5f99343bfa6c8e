"""`--count instructions`, with the real valgrind and perf."""

import shlex
import signal
import subprocess
from dataclasses import replace

import pytest

from benchlab.engine.measures import instructions
from benchlab.tasks.collection import all_tasks
from tests.programs import build, path_without
from tests.suites.harnesses.builds import command
from tests.support import gating, need_programs, plug_in, samples, suite_file
from tests.targets.places import reach

COUNT = ("--count", "instructions")
ONCE = ("--repeats", "1", "--warmup", "0")


@pytest.fixture
def work(user):
    need_programs("valgrind")
    build(user, "work.c", encode_steps=1_000_000)


def count_of(user, line):
    user("bench.cmd", line, *COUNT, *ONCE)
    [case] = user.record()["cases"]
    return samples(case, "instructions")[0]


@pytest.mark.parametrize("place", ["local", "ssh"])
def test_one_percent_more_work_is_found_in_few_rounds(request, user, work, place):
    sides = ("--set", "n=1000", "--versus", "n=1020", "--on", reach(request, place))
    user("bench.cmd", "./work {n}", *sides, *COUNT, "--warmup", "0", status=1)
    [finding] = gating(user)
    assert (finding["metric"], finding["verdict"]) == ("instructions", "regressed")
    assert finding["ratio"] == pytest.approx(1.01, abs=0.001)
    assert finding["base"]["samples"] <= 15
    assert user.record()["options"]["threshold"] == 0.5
    assert "instructions higher by" in user("results.compare", "latest", status=1).out


def test_the_same_code_is_unchanged_and_its_times_are_not_the_counters(user, work):
    user("bench.cmd", "./work {n}", "--set", "n=1000", "--versus", "n=01000", *COUNT)
    assert gating(user)[0]["verdict"] == "unchanged"
    case = user.record()["cases"][0]
    assert case["details"]["instruction_counter"] in ("valgrind", "hardware")
    assert max(samples(case, "peak_memory"), default=0) < 20e6  # valgrind alone takes more.
    assert "valgrind" not in " ".join(case["commands"])


def test_children_count_once(user, work):
    alone = count_of(user, "./work 1000")
    assert count_of(user, "./work 1000 fork") == pytest.approx(alone, rel=0.01)
    assert count_of(user, "./work 1000; ./work 1000; true") == pytest.approx(2 * alone, rel=0.03)


def test_a_harness_gives_the_count_of_one_iteration(user):
    need_programs("valgrind")
    build(user, "work_test.go")
    user("bench.cmd", "./work", "--harness", "go", "--env", "STEPS=1000", *COUNT, *ONCE)
    encode, parse = (samples(case, "instructions")[0] for case in user.record()["cases"])
    assert 5 * 1000 < encode < 12 * 1000
    assert parse == pytest.approx(4 * encode, rel=0.1)


@pytest.mark.parametrize(
    ("harness", "reason"), [("pytest", "cannot be fixed"), ("google", "from release 1.8")]
)
def test_a_harness_whose_iterations_cannot_be_fixed_is_refused(user, harness, reason):
    need_programs("valgrind")
    line = shlex.join(command(harness))
    assert reason in user("bench.cmd", line, "--harness", harness, *COUNT, status=2).err
    assert not list(user.folder.glob("results/*/run.json"))


def test_without_a_counter_it_says_what_to_install(user):
    env = path_without(user, "valgrind", "perf")
    assert "apt install valgrind" in user("bench.cmd", "true", *COUNT, env=env, status=2).err


def test_a_failure_under_the_counter_fails_the_case(user):
    need_programs("valgrind")
    suite = suite_file(user, once="sh -c 'case $LD_PRELOAD in *vgpreload*) exit 1; esac'")
    user("bench.run", suite, *COUNT, *ONCE, status=1)
    assert user.cases()["once"]["message"].startswith("Counting with")


def test_a_valgrindrc_for_memcheck_is_ignored(user, work):
    user.write(".valgrindrc", "--leak-check=full\n")
    user("bench.cmd", "./work 1", *COUNT, *ONCE, env=path_without(user, "perf"))
    assert samples(user.record()["cases"][0], "instructions")[0] > 1_000_000


def test_a_crash_under_perf_is_not_a_pass(tmp_path):
    need_programs("perf")
    wrapper = instructions.PerfCounter("page-faults:u").wrapper("run", str(tmp_path))
    crash = subprocess.run([*wrapper.words, "sh", "-c", "kill -SEGV $$"], capture_output=True)
    assert crash.returncode == 128 + signal.SIGSEGV


def test_counts_of_perf_and_valgrind_are_never_compared(user, work, monkeypatch):
    """Most test machines have no hardware counters, so the real perf counts a software event."""
    need_programs("perf")
    user("bench.cmd", "./work 1000", *COUNT, "--out", "first", env=path_without(user, "perf"))
    measure = replace(instructions.MEASURE, counters=[instructions.PerfCounter("page-faults:u")])
    monkeypatch.setattr(instructions, "MEASURE", measure)
    monkeypatch.chdir(user.folder)
    [task] = [task for task in all_tasks() if task.name == "bench.cmd"]
    given = {"command": ["./work 1000"], "count": "instructions", "out": f"{user.folder}/second"}
    assert task.run(given) == 0
    [case] = user.record("second")["cases"]
    assert case["details"]["instruction_counter"] == "hardware"
    assert all(10 < faults < 1000 for faults in samples(case, "instructions"))
    done = user("results.compare", "first", "second", "--format", "json", status=None)
    finding = done.json()["cases"][0]
    assert (finding["verdict"], finding["ratio"]) == ("inconclusive", None)


def test_a_suite_may_give_the_name_of_a_method_to_a_flag_of_its_own(user):
    code = """
    from dataclasses import dataclass
    from benchlab.api import Launch, Measurement, Plan, Result, RunOptions, Suite, option

    @dataclass(frozen=True, kw_only=True)
    class OwnOptions(RunOptions):
        count: str = option("Its own.")
        budget: str = option("Its own.")
        duet: str = option("Its own.")
        explain: str = option("Its own.")

    class Echo(Launch):
        def measure(self, site, seed):
            yield Result({"size": Measurement(1, "B")})

    class Own(Suite):
        name, summary = "own", "Has flags that every suite now has."
        options = OwnOptions

        def plan(self, options):
            return Plan([Echo(name=options.count + options.budget + options.duet)])
    """
    flags = ("--count=instructions", "--budget=-and", "--duet=-more", "--explain=yes")
    user("bench.own", *flags, env=plug_in(user, code))
    assert list(user.cases()["instructions-and-more"]["metrics"]) == ["size"]
    assert user.record()["options"]["threshold"] == 2
