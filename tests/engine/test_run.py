import os
import pty
import subprocess
import sys

import pytest

from benchlab.engine.ledger import RECORD_BATCH
from benchlab.results.journal import read_events
from benchlab.results.record import to_json
from benchlab.results.replay import replay
from tests.support import is_alive, need, samples, suite_file
from tests.targets.places import reach


@pytest.mark.quick
def test_rounds_are_shuffled_by_the_recorded_seed(user):
    file = suite_file(user, **{name: f"echo {name} >> {user.folder}/ran" for name in "abcdef"})
    user("bench.run", file, "--repeats=3", "--warmup=2", "--out=first")
    record = user.record("first")
    order = [turn["launches"] for turn in record["order"]]
    assert (user.folder / "ran").read_text().split() == [name for turn in order for name in turn]
    assert all(sorted(turn) == list("abcdef") for turn in order)
    assert len(set(map(tuple, order))) > 1
    metric = record["cases"][0]["metrics"]["wall_time"]
    assert (len(metric["warmup"]), metric["rounds"]) == (2, [0, 1, 2])
    user("bench.run", file, "--repeats=3", "--warmup=2", "--out=again", "--seed", record["seed"])
    assert user.record("again")["order"] == record["order"]


def test_failures_stop_no_other_case_and_store_no_number(user):
    file = suite_file(
        user,
        top="files = ['suite.toml']",
        good="true",
        crash="kill -SEGV $$",
        missing="no-such-program",
        third="echo >> n; test $(wc -l < n) -lt 3",
        loud="test -f suite.toml && echo the cause >&2 && exit 7",
    )
    done = user("bench.run", file, "--repeats=4", "--warmup=0", status=1)
    cases = user.cases()
    assert [len(samples(case)) for case in cases.values()] == [4, 0, 0, 2, 0]
    assert [case["status"] for case in cases.values()] == ["passed", *["failed"] * 4]
    assert "SIGSEGV" in cases["crash"]["message"]
    assert "not found" in cases["missing"]["message"]
    assert (
        "loud failed at stage run: sh ended with exit status 7.\n  | the cause\n  How to reproduce: "
        in done.out
    )
    assert (
        subprocess.run(cases["loud"]["reproduce"], shell=True, capture_output=True).returncode == 7
    )


def test_a_failed_setup_runs_once_and_fails_its_cases(user):
    file = suite_file(
        user, top=f"setup = 'echo >> {user.folder}/n; echo broken; false'", a="true", b="true"
    )
    user("bench.run", file, status=1)
    assert {(case["stage"], case["tail"]) for case in user.cases().values()} == {
        ("setup", "broken")
    }
    assert (user.folder / "n").read_text() == "\n"


def test_a_deadline_kills_everything_that_the_command_started(user):
    escape = f"{sys.executable} -c 'import os, time; os.setsid(); time.sleep(300)'"
    line = f"trap '' TERM; sleep 300 & echo $!; {escape} & echo $!; wait"
    user(
        "bench.run",
        suite_file(user, stuck=line, fine="true"),
        "--timeout=2",
        "--repeats=1",
        status=1,
    )
    stuck, fine = user.cases().values()
    assert (stuck["status"], stuck["metrics"], fine["status"]) == ("timeout", {}, "passed")
    assert [is_alive(pid) for pid in stuck["tail"].split()] == [False, False]


def test_filter_env_cpus_and_labels(user):
    need(sys.platform == "linux", "pinning needs Linux")
    cpu = max(os.sched_getaffinity(0))
    line = f"""test "$X" = 'a, b=c' && grep -x 'Cpus_allowed_list:.{cpu}' /proc/self/status"""
    flags = [
        "--filter",
        "k*",
        "--env",
        "X=a, b=c",
        "--cpus",
        cpu,
        "--label",
        "who=me",
        "--revision",
        "abc",
    ]
    record = user(
        "bench.run", suite_file(user, kept=line, left="false"), *flags, "--format=json"
    ).json()
    assert [case["name"] for case in record["cases"]] == ["kept"]
    assert (record["labels"], record["revision"]) == ({"who": "me"}, "abc")
    assert record == user.record()


@pytest.mark.parametrize(
    ("flags", "hint"),
    [
        (["--filter", "alhpa"], "matches no case. Did you mean 'alpha'?"),
        (["--cpus", "4000"], "--cpus"),
        (["--on", "shh:lab"], "Did you mean 'ssh'?"),
        (["--versus", "nothing=1"], "no option or var 'nothing'"),
        (["--set", "x=1"], "'x' is not in the vars"),
        (["--repeats", "0"], "1 or more"),
    ],
)
def test_bad_input_leaves_no_run(user, flags, hint):
    assert (
        hint in user("bench.run", suite_file(user, alpha="true"), "--out=run", *flags, status=2).err
    )
    assert not (user.folder / "run").exists()


def test_an_existing_run_is_never_overwritten(user):
    user("bench.run", suite_file(user, a="true"), "--out=run")
    before = user.record("run")
    assert "never overwrites" in user("bench.run", "suite.toml", "--out=run", status=2).err
    assert user.record("run") == before


def test_a_dry_run_prints_what_a_real_one_runs_and_touches_nothing(user):
    file = suite_file(user, top="setup = 'touch made'", a="test -f made && echo 'a b'")
    printed = user("bench.run", file, "--dry-run", "--env=K=v", "--out=run").out.splitlines()
    assert [path.name for path in user.folder.iterdir()] == ["suite.toml"]
    user("bench.run", file, "--env=K=v", "--out=run")
    assert [line for line in printed if not line.startswith("#")] == user.cases("run")["a"][
        "commands"
    ]


def test_a_terminal_gets_a_bar_and_a_pipe_gets_plain_lines(user):
    user.write("suite.toml", '[[cases]]\nname = "[red]\\u001b]0;x\\u0007"\ncommand = "sleep 0.1"')
    piped = user("bench.run", "suite.toml", "--repeats=2")
    assert "[1/3] warmup" in piped.err
    assert "\x1b" not in piped.out + piped.err
    reader, terminal = pty.openpty()
    process = user.start(
        "bench.run", "suite.toml", stdout=terminal, stderr=terminal, env={"TERM": "xterm"}
    )
    os.close(terminal)
    screen = subprocess.run(["cat"], stdin=reader, capture_output=True, errors="replace").stdout
    os.close(reader)
    assert process.wait() == 0
    assert "11/11" in screen
    assert "left  measure [red]" in screen
    assert "\x1b]0;" not in screen


@pytest.mark.parametrize("place", ["local", "ssh"])
def test_a_workdir_that_cannot_be_made_is_bad_input(user, request, place):
    file = suite_file(user, a="true")
    assert (
        "--workdir"
        in user("bench.run", file, "--on", reach(request, place), "--workdir", file, status=2).err
    )


def test_a_case_may_be_named_like_the_engines_own_files(user):
    user("bench.run", suite_file(user, **{"running.out": "echo hi"}), "--repeats=1")
    assert (user.latest() / user.cases()["running.out"]["logs"][0]).read_text() == "hi\n"


def test_a_long_runs_record_is_the_replay_of_its_journal(user):
    user("bench.run", suite_file(user, a="true", b="true"), f"--repeats={RECORD_BATCH + 1}")
    record = user.record()
    assert [len(samples(case)) for case in record["cases"]] == [RECORD_BATCH + 1] * 2
    assert record == to_json(replay(read_events(user.latest())))
