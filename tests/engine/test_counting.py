"""`--count instructions`, with the real valgrind and perf."""

import shlex
import signal
import subprocess
from dataclasses import replace

import pytest

from benchlab.engine.measures import instructions
from benchlab.tasks.collection import all_tasks
from tests.programs import build, causes, path_without
from tests.suites.harnesses import counted
from tests.suites.harnesses.builds import command
from tests.support import gating, need_programs, plug_in, samples, suite_file
from tests.targets.places import reach

COUNT = ("--count", "instructions")
HEAP = """#include <stdlib.h>
void grow(int count) { while (count--) free(malloc(100)); }
int main(int count, char **words) { for (int i = 0; i < 1000; i++) malloc(8); grow(atoi(words[1])); }
"""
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
    ("harness", "each_step"),
    [("go", 4), ("google", 9), ("criterion", 90), ("pytest", 400), ("pyperf", 400), ("asv", 400)],
)
def test_a_harness_is_counted_without_what_it_keeps_out_of_its_timer(user, harness, each_step):
    need_programs("valgrind", *(["go"] if harness == "go" else []))
    sizes = "--env=STEPS=10000", "--env=SET_UP=100000"
    user(*counted.task(harness, user.folder), *sizes, *COUNT, *ONCE)
    [case] = user.record()["cases"]
    assert each_step / 3 < samples(case, "instructions")[0] / 10000 < each_step * 3


def test_a_go_benchmark_whose_timer_cannot_be_followed_is_refused(user):
    """Its own reading of the memory statistics looks like a second reset, after the loop."""
    need_programs("valgrind", "go")
    task = counted.task("go", user.folder)
    loop = '{ spin("STEPS") }'
    source = counted.GO.replace(loop, f"{loop}; runtime.ReadMemStats(new(runtime.MemStats))")
    user.write("work_test.go", source.replace('"os";', '"os"; "runtime";'))
    done = user(*task, "--env=STEPS=10000", *COUNT, *ONCE, status=2)
    assert "cannot tell what follows b.ResetTimer" in done.err


def test_a_harness_whose_iterations_cannot_be_fixed_is_refused(user):
    need_programs("valgrind")
    line = shlex.join(command("catch2"))
    assert "cannot be fixed" in user("bench.cmd", line, "--harness=catch2", *COUNT, status=2).err
    assert not list(user.folder.glob("results/*/run.json"))


def test_work_before_an_exec_counts(user):
    need_programs("valgrind")
    user.write(
        "spin",
        "#!/bin/sh\ni=0; while [ $i -lt $1 ]; do i=$((i + 1)); done\nexec true\n",
        executable=True,
    )
    assert count_of(user, "./spin 3000") > 5 * count_of(user, "./spin 300")


def test_one_percent_more_allocations_fail_the_gate_and_are_explained(user):
    need_programs("valgrind", "gcc")
    user.write("heap.c", HEAP)
    subprocess.run(["gcc", "-g", "heap.c", "-o", "heap"], cwd=user.folder, check=True)
    sides = "--set=n=10", "--versus=n=20", "--count=allocations", "--explain"
    out = user("bench.cmd", "./heap {n}", *sides, status=1).out
    base, changed = user.record()["cases"]
    assert [set(samples(case, "allocations")) for case in (base, changed)] == [{1010}, {1020}]
    assert set(samples(changed, "allocated_bytes")) == {1000 * 8 + 20 * 100}
    assert gating(user)[0]["metric"] == "allocations"
    assert out.splitlines()[-3].split() == ["100%", "10", "20", "grow", "heap.c:2"]


def test_go_counts_its_own_allocations_and_a_plain_go_program_is_refused(user):
    need_programs("valgrind", "go")
    causes.build(causes.PROGRAMS["go"], user.folder)
    flags = "--env=HEAP=3", "--count=allocations", *ONCE
    subprocess.run(["go", "test", "-c", "-o", "work"], cwd=user.folder, check=True)
    user("bench.cmd", "./work", "--harness=go", *flags)
    assert samples(user.record()["cases"][0], "allocations") == [23]
    assert "Go has a heap of its own" in user("bench.cmd", "./work", *flags, status=2).err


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
