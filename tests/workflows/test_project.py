"""`bench.init`, and `bench.diff` with a project file."""

import json
import subprocess
import tomllib

import pytest

from tests.support import need_programs, samples

SUITE = """
files = ["built"]
metrics.cost = { pattern = '(\\d+)', primary = true }
[[cases]]
name = "parse"
command = "cat built/parse"
[[cases]]
name = "socket"
command = "cat built/socket"
"""
PROJECT = """
[project]
build = "cp -r costs built"
task = "bench.run suite.toml"
base = "main"
"""
QUIET_SOCKET = '[[rules]]\ncases = "sock*"\ngate = false\nreason = "Depends on the network"\n'


def git(user, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *words], cwd=user.folder, check=True, capture_output=True)


def commit(user, files, message="Change"):
    for name, text in files.items():
        user.write(name, text)
    git(user, "add", ".")
    git(user, "commit", "--allow-empty", "-m", message)


def findings(user):
    cases = json.loads((user.latest() / "comparison.json").read_text())["cases"]
    return {each["name"]: each for each in cases if each["metric"] == "cost"}


@pytest.fixture
def repository(user):
    need_programs("git")
    git(user, "init", "--initial-branch=main")


@pytest.fixture
def topic(user, repository):
    """A branch, whose base has since become slower."""
    costs = {"costs/parse": "1000", "costs/socket": "1000", ".gitignore": "results\n"}
    commit(user, {"benchlab.toml": PROJECT, "suite.toml": SUITE, **costs})
    git(user, "branch", "topic")
    commit(user, {"costs/parse": "5000"})
    git(user, "checkout", "topic")


def test_the_line_that_a_failing_gate_prints_accepts_that_slowdown_and_no_more(user, topic):
    user.write("costs/parse", "1300")
    trailer = next(
        line.strip()
        for line in user("bench.diff", status=1).out.splitlines()
        if "Benchlab-Accept:" in line
    )
    assert findings(user)["parse"]["ratio"] == pytest.approx(1.3)
    commit(user, {}, f"Check bounds\n\n{trailer.partition('%')[0]}% It is safer")
    commit(user, {"README": "Later"})
    assert "It is safer" in user("bench.diff").out
    assert findings(user)["parse"]["accepted"]
    assert "It is safer" in user("results.export", "latest", "--format=markdown").out
    user.write("costs/parse", "1600")
    user("bench.diff", status=1)
    user("bench.diff", "--accept=parse +70%")


def test_a_change_that_loosens_the_rules_passes_and_says_so(user, topic):
    unused = '[[rules]]\ncases = "gone"\nthreshold = 5\n'
    commit(user, {"benchlab.toml": PROJECT + QUIET_SOCKET + unused, "costs/socket": "2000"})
    done = user("bench.diff")
    assert "Depends on the network" in done.out
    assert "loosens" in done.out
    assert "gone" in done.out + done.err


def test_each_side_is_built_by_its_own_line_and_a_filter_can_exclude(user, topic):
    git(user, "mv", "costs", "prices")
    commit(user, {"benchlab.toml": PROJECT.replace("costs", "prices"), "prices/parse": "500"})
    user("bench.diff", "--filter=!socket")
    assert [set(samples(case, "cost")) for case in user.record()["cases"]] == [{1000}, {500}]


def test_a_list_of_tasks_makes_one_run_from_any_folder(user, topic):
    tasks = '["bench.run suite.toml", "bench.run other.toml"]'
    other = SUITE.replace('name = "', 'name = "other ')
    commit(user, {"benchlab.toml": PROJECT.replace('"bench.run suite.toml"', tasks)})
    commit(user, {"other.toml": other})
    user.write("costs/parse", "1500")
    top, user.folder = user.folder, user.folder / "costs"
    user("bench.diff", "HEAD", status=1)
    user.folder = top
    regressed = [name for name, each in findings(user).items() if each["verdict"] == "regressed"]
    assert sorted(regressed) == ["other parse", "parse"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("bild = 'make'", "build"),
        ("[suites.diff]\nbuild = 'make'", "[project]"),
        ("[[rules]]\ncases = 'a'\ntreshold = 5", "threshold"),
    ],
)
def test_a_mistake_in_the_file_gets_a_suggestion(user, topic, text, cause):
    user.write("benchlab.toml", PROJECT + text)
    assert cause in user("bench.diff", status=2).err


@pytest.mark.parametrize(
    ("files", "build", "task"),
    [
        (
            {"go.mod": "module m", "a/x_test.go": "func BenchmarkX(b *testing.B) {}"},
            "go test -run '^$' ./a",
            "bench.cmd 'go test ./a' --harness go",
        ),
        (
            {"Cargo.toml": "", "benches/x.rs": "criterion_main!(x);"},
            "cargo bench --no-run",
            "bench.cmd 'cargo bench' --harness criterion",
        ),
        (
            {"my tests/speed.py": "def test_x(benchmark): pass", "vendor/asv.conf.json": "{}"},
            None,
            """bench.cmd 'python3 -m pytest '"'"'my tests/speed.py'"'"'' --harness pytest""",
        ),
        ({"asv.conf.json": "{}"}, None, "bench.cmd 'asv run' --harness asv"),
        (
            {"package.json": '{"vitest": "3"}', "package-lock.json": "", "x.bench.ts": "bench()"},
            "npm ci",
            "bench.cmd 'npx vitest bench' --harness vitest",
        ),
        (
            {"pom.xml": "<finalName>all</finalName>", "X.java": "org.openjdk.jmh @Benchmark"},
            "mvn -B -q -f pom.xml -DskipTests package",
            "bench.cmd 'java -jar target/all.jar' --harness jmh",
        ),
        ({"README": "No benchmarks"}, None, None),
    ],
    ids=["go", "criterion", "pytest", "asv", "vitest", "jmh", "none"],
)
def test_init_recognises_a_harness(user, repository, files, build, task):
    commit(user, files)
    user("bench.init")
    project = tomllib.loads((user.folder / "benchlab.toml").read_text())["project"]
    assert (project.get("build"), project.get("task"), project["base"]) == (build, task, "main")


def test_init_overwrites_nothing(user, topic):
    assert "never overwrites" in user("bench.init", status=2).err
    assert "Left benchlab.toml" in user("bench.init", "--ci=gitlab").out
    assert (user.folder / "benchlab.toml").read_text() == PROJECT
