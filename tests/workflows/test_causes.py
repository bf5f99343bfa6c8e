"""`bench.explain` in each language, for time, for memory and for a service."""

import json
import shlex
import subprocess

import pytest

from benchlab.analysis import profiles
from benchlab.engine.layouts.machine_code import source_line
from benchlab.engine.methods.profilers import TIMED_STACKS, java
from benchlab.workflows.function_places import function_text
from tests.programs import build, causes, path_without
from tests.suites.harnesses import counted
from tests.support import ONE_ROUND, need_programs, samples, wait_until
from tests.workflows.test_diff import Project
from tests.workflows.test_explain import EVERY_CASE, explained, need_perf


def run(user, language, kind, factor, *flags, **options):
    program = causes.PROGRAMS[language]
    need_programs(program.build.split()[0], "valgrind")
    causes.build(program, user.folder)
    user(*program.task, *causes.sides(program, kind, factor), *flags, status=None, **options)


@pytest.mark.parametrize(
    ("language", "profiler", "function", "file"),
    [
        ("c++", "DHAT", "codec::minor(long, long)", "work.cc"),
        ("go", "pprof", "work.minor", "work_test.go"),
        ("python", "memray", "minor (work.py)", "work.py"),
        ("javascript", "V8", "minor", None),
    ],
)
def test_memory_gets_a_heap_profile_that_names_the_users_function(
    user, language, profiler, function, file
):
    run(user, language, "memory", 5, *ONE_ROUND)
    case = explained(user, *EVERY_CASE)
    first = case["functions"][0]
    assert case["profiler"] == profiler
    assert first["name"].startswith(function)
    assert first["file"] == file or not file
    assert first["changed"] == pytest.approx(5 * first["base"], rel=0.25)


def test_java_gets_its_own_methods(user):
    need_programs("jfr")
    run(user, "java", "time", 15, "--warmup=0")
    case = explained(user, *EVERY_CASE)
    first = case["functions"][0]
    assert (case["profiler"], first["name"], first["file"]) == ("JFR", "Work.minor", "Work.java")


def test_what_the_jvm_allocated_before_its_recording_is_blamed_on_no_method():
    def event(weight, thread):
        return ["{", f"  weight = {weight}", f'  eventThread = "{thread}" (javaThreadId = 1)', "}"]

    jvm = ["recording", *event("16.3 MB", "main"), *event("2 kB", "main"), *event("1 MB", "other")]
    assert [cost for cost, _ in java._events(iter(jvm * 2))] == [0, 2048, 0] * 2


def test_a_node_worker_that_cannot_call_exit_still_leaves_its_profile(user):
    """vitest replaces process.exit in its workers, and ends them with SIGTERM."""
    need_programs("node")
    worker = """function minor(n) { let s = 0; while (n--) s = (s * 33 + n) | 0; return s; }
        process.exit = () => { throw new Error("no exit"); };
        process.send(minor(Number(process.env.WORK)));
        setInterval(() => {}, 1000);"""
    user.write("worker.js", worker)
    start = (
        "const it = require('child_process').fork('worker.js'); it.on('message', () => it.kill());"
    )
    user.write("main.js", start)
    user("bench.cmd", "node main.js", "--env=WORK=5e7", "--versus=env.WORK=6e7", *ONE_ROUND)
    case = explained(user, *EVERY_CASE)
    assert "minor (worker.js)" in (user.latest() / case["changed_stacks"]).read_text()


@pytest.mark.parametrize(
    ("profiler", "harness", "stack", "is_timed"),
    [
        ("V8", "vitest", "run (tinybench/index.js);(anonymous) (a.bench.js);f (lib.js)", True),
        ("V8", "vitest", "processTicksAndRejections (task_queues);f (lib.ts)", True),
        ("V8", "vitest", "runModule (vite-node/client.mjs);(anonymous) (a.bench.js)", False),
        ("V8", "vitest", "compileSourceTextModule (utils)", False),
        ("JFR", "jmh", "a.jmh_generated.B_c_jmhTest.c_avgt_jmhStub;a.B.c", True),
        ("JFR", "jmh", "a.jmh_generated.B_c_jmhTest.c_AverageTime;a.B.setUp", False),
    ],
)
def test_a_harnesss_start_up_is_told_from_what_it_times(profiler, harness, stack, is_timed):
    stacks = {tuple(stack.split(";")): 1}
    assert bool(profiles.under(TIMED_STACKS[profiler, harness], stacks)) == is_timed


def test_py_spy_is_installed_and_sees_only_what_pytest_times(user):
    env = path_without(user, "py-spy")
    sides = "--env=SET_UP=500000", "--env=STEPS=5000", "--versus=env.STEPS=50000"
    user(*counted.task("pytest", user.folder), *sides, *ONE_ROUND, env=env)
    case = explained(user, *EVERY_CASE, env=env)
    assert (case["profiler"], case["functions"][0]["name"]) == ("py-spy", "spin (counted.py)")
    stacks = (user.latest() / case["base_stacks"]).read_text().splitlines()
    assert all("runner (fixture.py)" in stack for stack in stacks)


def test_a_service_is_what_is_measured_and_profiled(user):
    need_perf()
    run(user, "service", "time", 30, "--tolerance=none")
    for case in user.record()["cases"]:
        assert max(samples(case, "cpu_time")) > 0.02  # The client takes far less.
        assert 100e3 < samples(case, "peak_memory")[0] < 5e6
    case = explained(user, *EVERY_CASE)
    assert (case["functions"][0]["name"], case["functions"][0]["file"]) == ("minor", "server.c")


def test_a_function_has_its_line_and_says_whether_the_diff_touched_it(user):
    need_programs("gcc", "valgrind")
    source = """volatile long sink;
__attribute__((noinline)) void callee(long steps) {
  while (steps--) sink += steps;
}
__attribute__((noinline)) void caller(void) {
  callee(%d);
  for (long step = 0; step < %d; step++) sink ^= step;
}
int main(void) { caller(); }
"""
    project = Project(user)
    for number, text in enumerate([source % (10**5, 10**5), "\n" + source % (10**6, 2 * 10**5)]):
        user.write("repo/work.c", text)
        project.commit(number)
    task = "--repo=repo", "--build=gcc -O1 -g work.c -o work", "--task=bench.cmd ./work"
    user(
        "bench.diff",
        "HEAD~",
        "HEAD",
        *task,
        "--count=instructions",
        "--explain",
        env=project.env,
        status=1,
    )
    (case,) = json.loads((user.latest() / "explanation.json").read_text())["cases"]
    assert [(it["name"], it["file"], it["line"], it["touched"]) for it in case["functions"]] == [
        ("callee", "work.c", 4, False),
        ("caller", "work.c", 7, True),
    ]


def test_a_function_with_a_cold_part_has_its_line(user):
    need_programs("g++", "addr2line")
    source = user.write("work.cc", "\nint check(int n) { if (n < 0) throw n; return n; }")
    subprocess.run(["g++", "-O2", "-g", "-shared", "-fPIC", source], cwd=user.folder, check=True)
    assert source_line(user.folder / "a.out", lambda it: it.startswith("check")) == (str(source), 2)


def test_explain_keeps_the_lease_of_its_run(user, tmp_path):
    """A run that waits for the machine finds the profiles there when its turn comes."""
    need_programs("valgrind")
    leases = tmp_path / "leases"
    build(user, "work.c", encode_steps=1000)
    env = {"BENCHLAB_LEASES": leases}
    sides = "--set=n=100", "--versus=n=200", "--count=instructions"
    first = user.start("bench.cmd", "./work {n}", *sides, "--explain", env=env)
    wait_until(lambda: list(leases.glob("*.lease")), "the first lease")
    rival = ["sh", "-c", f"ls {user.folder}/results/*/profiles"]
    second = user(
        "bench.cmd", f"{shlex.join(rival)} >seen 2>&1; true", "--store=other", *ONE_ROUND, env=env
    )
    assert first.wait() == 1
    assert ".folded" in (user.folder / "seen").read_text(), second.err
    assert not list(leases.glob("*.lease"))


@pytest.mark.parametrize(
    ("source", "line", "expected"),
    [
        ("int f(void)\n{\n  return 1;\n}\nint g;", 2, ["int f(void)", "{", "return 1;"]),
        ("class A:\n  def f(\n    a,\n  ):\n    b\n\n  def g(): 1", 5, ["def f(", "a,", "):", "b"]),
        ("def f(): 1\n@cache\ndef f():\n  2", 2, ["def f():", "2"]),
        ("", 7, []),
    ],
)
def test_the_text_of_a_function(source, line, expected):
    assert function_text(source.splitlines(), line, "f(") == expected
