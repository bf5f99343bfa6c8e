"""`bench.explain`, with the real perf, valgrind and py-spy."""

import shutil
import subprocess
import sys

import pytest

from tests.programs import FOLDER, build, path_without
from tests.support import ONE_ROUND, gating, need, need_programs
from tests.targets.places import reach
from tests.workflows.test_diff import Project

SIDES = ("--set", "n=5000", "--versus", "n=25000")
# A sampled profile is scaled to the measured times, so only an exact one can do with one round.
QUICK = (*SIDES, *ONE_ROUND)
HOT = "color(srgb 0.92549 0.466667 0.407843)"
EVERY_CASE = ("--filter", "*")


def need_perf():
    need_programs("perf")
    trial = subprocess.run(["perf", "record", "-o", "-", "true"], capture_output=True)
    need(trial.returncode == 0, "perf cannot record here")


def explained(user, *words, **options):
    [case] = user("bench.explain", *words, "--format", "json", **options).json()["cases"]
    return case


@pytest.mark.parametrize(
    ("place", "source", "function"),
    [("ssh", "work.c", "parse"), ("local", "work.cc", "codec::Reader<33>::next")],
)
def test_the_planted_function_comes_first(request, user, place, source, function):
    need_perf()
    need_programs("valgrind")
    build(user, source)
    user("bench.cmd", "./work {n}", *SIDES, "--on", reach(request, place), status=1)
    before = user.record()
    for profiler, unit in (("perf", "s"), ("valgrind", "instructions")):
        case = explained(user, *EVERY_CASE, "--profiler", profiler)
        first = case["functions"][0]
        assert (first["name"].partition("(")[0], case["unit"]) == (function, unit)
        assert first["changed"] > 2 * first["base"]
    assert first["changed"] == pytest.approx(5 * first["base"], rel=0.001)
    assert user.record() == before


@pytest.mark.parametrize("place", ["local", "ssh"])
def test_a_python_program_gets_its_own_functions(request, user, place):
    need_programs("py-spy")
    shutil.copy(FOLDER / "work.py", user.folder)
    on = reach(request, place)
    if place == "ssh":
        init = f"PATH={sys.prefix}/bin:$PATH"
        (user.folder / "lab.toml").write_text(f'[targets.far]\non = "{on}"\ninit = "{init}"\n')
        on = "far"
    env = {"BENCHLAB_LAB": user.folder / "lab.toml"} if place == "ssh" else {}
    user("bench.cmd", "python3 work.py {n}", *SIDES, "--on", on, env=env, status=1)
    case = explained(user, *EVERY_CASE, env=env)
    assert (case["profiler"], case["functions"][0]["name"]) == ("py-spy", "parse (work.py)")


def test_one_benchmark_of_a_harness_is_explained_for_one_iteration(user):
    need_perf()
    build(user, "work_test.go")
    sides = ("--env", "STEPS=500", "--versus", "env.STEPS=4000", "--budget", "6")
    user("bench.cmd", "./work", "--harness", "go", *sides, status=None)
    case = explained(user, "--filter", "*Parse")
    assert case["functions"][0]["name"].endswith(".parse")
    assert sum(each["base"] for each in case["functions"]) < 1e-4
    stacks = (user.latest() / case["base_stacks"]).read_text()
    assert "command-line-arguments.mix" in stacks
    assert "command-line-arguments.encode" not in stacks


def test_explain_at_the_end_of_a_run_reaches_the_summary_and_the_report(user, browse):
    need_programs("valgrind")
    build(user, "work.c", encode_steps=1_000_000)
    sides = ("--set", "n=1000", "--versus", "n=1100", "--count", "instructions")
    done = user("bench.cmd", "./work {n}", *sides, "--explain", status=1)
    assert "parse" in done.out.partition("The gate fails.")[2]
    assert "- `parse`: 100% of it" in user("results.export", "latest", "--format", "markdown").out
    [folded] = user.latest().glob("profiles/*.changed.folded")
    stacks = dict(line.rsplit(" ", 1) for line in folded.read_text().splitlines())
    assert sum(map(int, stacks.values())) == pytest.approx(gating(user)[0]["ratio"] * 1e6, rel=0.01)
    assert any(stack.endswith(";main;parse") for stack in stacks)

    user("results.report")
    for width in (1280, 360):
        report = browse(user.latest() / "report.html", width)
        assert report.rows("causes")[0]["Function"] == "parse"
        assert report.fits()
    boxes = {
        name: report.page.locator(f".flames svg:has(text:text-is('{name}')) > rect")
        for name in ("main", "encode", "parse")
    }
    places = {name: box.bounding_box() for name, box in boxes.items()}
    assert places["parse"]["width"] == pytest.approx(1.1 * places["encode"]["width"], rel=0.03)
    assert places["parse"]["y"] == places["encode"]["y"] > places["main"]["y"]
    colours = {name: box.evaluate("e => getComputedStyle(e).fill") for name, box in boxes.items()}
    assert colours["encode"] == colours["main"] != colours["parse"] == HOT


def test_a_stripped_program_gets_a_hint(user):
    need_programs("valgrind")
    build(user, "work.c", "-s", encode_steps=1000)
    user("bench.cmd", "./work {n}", *QUICK)
    case = explained(user, *EVERY_CASE, "--profiler", "valgrind")
    assert "work has code without symbols" in " ".join(case["notes"])


def test_a_regression_that_only_waits_says_so(user):
    need_programs("valgrind")
    user("bench.cmd", "sleep 0.0{n}", "--set", "n=1", "--versus", "n=6", status=1)
    case = explained(user, "--profiler", "valgrind")
    assert case["functions"] == []
    assert case["notes"][0].startswith("It waits ")


@pytest.mark.parametrize(
    ("line", "function"),
    [("./wait {n}; true", "flush"), ("python3 wait.py {n}", "flush (wait.py)")],
)
def test_the_function_that_waits_longer_is_named(user, line, function):
    need_perf()
    source = """#include <stdlib.h>
        #include <unistd.h>
        void greet(void) { usleep(20000); }
        void flush(int ms) { usleep(1000 * ms); }
        int main(int count, char **words) { greet(); flush(atoi(words[1])); }"""
    subprocess.run(["cc", "-o", "wait", user.write("wait.c", source)], cwd=user.folder, check=True)
    code = "import sys, time\ndef flush(ms): time.sleep(ms / 1000)\nflush(int(sys.argv[1]))"
    user.write("wait.py", code)
    user("bench.cmd", line, "--set=n=20", "--versus=n=220", status=1)
    case = explained(user)
    assert case["functions"][0]["name"] == function
    assert case["notes"][0].startswith("It waits ")


def test_what_cannot_be_explained_is_refused_with_the_cause(user):
    build(user, "work.c", encode_steps=1000)
    user("bench.cmd", "./work {n}", *QUICK)
    assert "No case of" in user("bench.explain").err
    assert "matches no case" in user("bench.explain", "--filter", "other", status=2).err
    env = path_without(user, "perf", "valgrind")
    assert "apt install valgrind" in user("bench.explain", *EVERY_CASE, env=env, status=2).err
    build(user, "work.c", encode_steps=2000)
    assert "work has changed since" in user("bench.explain", *EVERY_CASE, status=2).err
    assert not list(user.latest().glob(".profiling*"))


@pytest.fixture
def project(user):
    need_programs("gcc", "valgrind")
    project = Project(user)
    for number, steps in enumerate([1000, 1000, 1000, 1500, 1500]):
        shutil.copy(FOLDER / "work.c", project.folder)
        user.write("repo/build", f"gcc -O1 -DENCODE_STEPS={steps}000 work.c -o work # {number}")
        project.commit(number)
    return project


def test_a_diff_is_explained_even_after_its_builds_are_gone(user, project):
    task = ("--repo=repo", "--build", "sh build", "--task", "bench.cmd './work 100'")
    flags = ("--count", "instructions", "--keep", "0")
    user("bench.diff", "HEAD~2", "HEAD", *task, *flags, env=project.env, status=1)
    assert explained(user, env=project.env)["functions"][0]["name"] == "encode"


def test_a_bisection_is_explained(user, project):
    task = "bench.cmd './work 100' --count instructions --warmup 0"
    flags = ("--repo=repo", "--good", "HEAD~2", "--build", "sh build", "--task", task)
    done = user("bench.bisect", *flags, "--out", "search")
    assert "bench.explain search" in done.out
    assert explained(user, "search", env=project.env)["functions"][0]["name"] == "encode"
