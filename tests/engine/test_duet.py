"""`--duet`, with real processes."""

import shlex
import signal
import sys

import pytest

from tests.programs import build
from tests.support import ONE_ROUND, gating, is_alive, sampled, suite_file, wait_until
from tests.targets.places import reach

SAME = ("--versus", "env.SIDE=2", "--duet")


def spin(seconds):
    return f"sh -c 'timeout --foreground {seconds} yes >/dev/null; true'"


@pytest.mark.parametrize("place", ["local", "ssh"])
def test_more_work_is_found_in_cpu_time(request, user, place):
    build(user, "work.c", encode_steps=1000)
    sides = ("--set", "n=30000", "--versus", "n=45000", "--on", reach(request, place))
    user("bench.cmd", "./work {n}", *sides, "--duet", status=1)
    [finding] = gating(user)
    assert (finding["metric"], finding["verdict"]) == ("cpu_time", "regressed")
    assert all("wall_time" not in case["metrics"] for case in user.record()["cases"])
    assert not [warning for warning in user.record().get("warnings", []) if "--duet" in warning]


def test_the_sides_run_at_once_on_one_core_in_folders_of_one_length(user):
    log = user.folder / "log"
    cpus = "$(sed -n 's/^Cpus_allowed_list:.//p' /proc/self/status)"
    line = f"echo start {cpus} $(pwd | wc -c) >>{log}; {spin(0.4)}; echo end >>{log}"
    user("bench.run", suite_file(user, nap=line), *SAME, *ONE_ROUND, "--repeats=2", "--budget=4")
    rounds = gating(user)[0]["base"]["samples"]
    together = [line.split() for line in log.read_text().splitlines()[4:]]
    assert [words[0] for words in together] == ["start", "start", "end", "end"] * rounds
    [(cpu, _)] = {tuple(words[1:]) for words in together if words[0] == "start"}
    assert cpu.isdecimal()


def test_a_command_that_mostly_waits_is_refused(user):
    done = user("bench.run", suite_file(user, nap="sleep 1"), *SAME, status=2)
    assert "mostly waits" in done.err


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("timeout 1 yes >/dev/null & timeout 1 yes >/dev/null; wait", "several threads"),
        (f"{spin(0.5)} 3>>{{folder}}/shared", "both sides write {folder}/shared"),
    ],
)
def test_what_a_duet_cannot_measure_gets_a_warning(user, line, warning):
    suite = suite_file(user, case=line.format(folder=user.folder))
    user("bench.run", suite, *SAME, *ONE_ROUND)
    assert warning.format(folder=user.folder) in " ".join(user.record()["warnings"])


def test_a_shared_socket_is_named_as_the_likely_cause(user):
    address = f"\\0{user.folder.name}"
    code = f"import socket, time; s = socket.socket(socket.AF_UNIX); s.bind('{address}'); "
    line = shlex.join(
        [sys.executable, "-c", code + "\nend = time.time() + 1\nwhile time.time() < end: 0"]
    )
    user("bench.run", suite_file(user, serve=line), *SAME, *ONE_ROUND, status=1)
    messages = [case.get("message", "") for case in user.record()["cases"]]
    assert any("share a port or a file" in message for message in messages)


def test_a_case_that_fails_alone_is_not_blamed_on_the_duet(user):
    user("bench.run", suite_file(user, broken="false"), *SAME, status=1)
    assert [case["message"] for case in user.record()["cases"]] == [
        "false ended with exit status 1."
    ] * 2


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--duet"], "needs two sides"),
        ([*SAME, "--harness", "google"], "wall clock"),
        ([*SAME, "--count", "instructions"], "adds nothing"),
        ([*SAME, "--metric", "wall_time"], "only cpu_time"),
        (["--duet", "--versus", "cpus=0"], "one core"),
    ],
)
def test_an_invalid_duet_is_refused(user, words, reason):
    assert reason in user("bench.cmd", "true", *words, status=2).err
    assert not list(user.folder.glob("results/*"))


def test_ctrl_c_ends_both_sides_and_the_run_resumes(user):
    out, pids, hold = (user.folder / name for name in ("run", "pids", "hold"))
    line = f"if [ -e {hold} ]; then echo $$ >>{pids}; sleep 100; fi; {spin(0.2)}"
    process = user.start(
        "bench.run",
        suite_file(user, nap=line),
        *SAME,
        "--repeats=4",
        "--tolerance=none",
        "--threshold=300",
        "--out",
        out,
    )
    wait_until(lambda: sampled(out), "a sample")
    hold.touch()
    wait_until(pids.exists, "a side to wait")
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    assert not any(map(is_alive, pids.read_text().split()))
    hold.unlink()
    user("bench.resume", out)
    for case in user.record(out)["cases"]:
        assert case["metrics"]["cpu_time"]["phases"].count("measure") == 4
