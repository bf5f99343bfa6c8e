import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchlab.engine import budget
from benchlab.errors import LabFault
from benchlab.lab import lease
from benchlab.targets.base import Settings
from benchlab.targets.local import LocalTarget
from tests.support import journal, need_root, sampled, suite_file, wait_until, warnings_of


def make(name, shell=None, **options):
    target = LocalTarget("local", Settings(f"{name}-0-0", Path("unused"), options))
    if shell:
        target.shell = shell
    return lease.Lease(target, target)


def take(name, **options):
    held = make(name, **options)
    held.acquire(0, time.sleep)
    return held


def files():
    return sorted(Path(os.environ["BENCHLAB_LEASES"]).iterdir())


def test_a_second_run_waits_and_says_for_whom(user):
    file = suite_file(user, a=f"until [ -f {user.folder}/go ]; do sleep 0.05; done")
    first = user.start("bench.run", file, "--out=first")
    wait_until(lambda: (user.folder / "first/logs").exists(), "the first run")
    assert f"process {first.pid}" in user("bench.run", file, "--wait=0", status=3).err
    second = user.start("bench.run", file, "--out=second")
    assert user.record("first")["id"] in second.stderr.readline()
    assert not sampled(user.folder / "second")
    user.write("go", "")
    assert (first.wait(), second.wait()) == (0, 0)
    assert files() == []


def test_a_wait_does_not_use_up_the_budget(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(budget.time, "monotonic", lambda: clock[0])
    alone, pooled = budget.Budget(10), budget.Budget(10)
    clock[0] = 99
    pooled.note("a", 1)
    clock[0] = 100
    for each in (alone, pooled):
        each.excuse(since=1)
    assert (alone.has_time_for("a"), pooled.has_time_for("a")) == (True, False)


def test_the_lease_of_a_killed_run_is_taken_at_once(user):
    first = user.start("bench.run", suite_file(user, a="sleep 300"), "--out=first")
    wait_until(lambda: (user.folder / "first/logs").exists(), "the first run")
    first.kill()
    first.wait()
    user("bench.run", suite_file(user, a="true"), "--wait=0")
    assert files() == []


def test_a_lease_is_renewed_while_it_lives_and_expires_after(monkeypatch):
    monkeypatch.setattr(lease, "LIFETIME", 3)
    monkeypatch.setattr(lease, "RENEWAL", 0.5)
    held = take("first")
    with pytest.raises(LabFault, match="run first"):
        make("second").acquire(4.5, time.sleep)
    held.abandon()
    second = make("second")
    second.acquire(60, time.sleep)
    assert [path.name for path in files()] == ["second-0-0.lease"]
    second.release()


def test_release_frees_a_lease_and_its_run_finds_out(user, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL", 0.5)
    held = take("first")
    assert "run first" in user("lab.release").out
    assert wait_until(lambda: held.lost, "the holder to notice")
    assert files() == []


def test_cards_are_leased_apart_and_the_machine_as_a_whole():
    cards = [take("a", lease="card0"), take("b", lease="card1")]
    for options in ({"lease": "card0"}, {}):
        with pytest.raises(LabFault, match="is held by"):
            take("c", **options)
    for card in cards:
        card.release()


def test_of_many_at_once_no_two_hold_it():
    inside, overlaps = [], []

    def contend(name):
        held = make(name)
        held.acquire(120, lambda seconds: time.sleep(seconds / 3))
        inside.append(name)
        time.sleep(0.05)
        overlaps.append(len(inside))
        inside.remove(name)
        held.release()

    with ThreadPoolExecutor(5) as threads:
        list(threads.map(contend, "abcde"))
    assert overlaps == [1] * 5


def test_a_lease_holds_between_accounts(monkeypatch):
    need_root("acting as another account")

    def as_nobody(script, timeout):
        return subprocess.check_output(["sh", "-c", script], user="nobody", cwd="/", text=True)

    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        os.chmod(folder, 0o755)
        monkeypatch.setenv("BENCHLAB_LEASES", f"{folder}/leases")
        take("root").abandon()
        with pytest.raises(LabFault, match="run root"):
            take("nobody", shell=as_nobody)
        files()[0].write_text("1\nlong expired\n")
        take("nobody", shell=as_nobody).release()
        assert files() == []


def test_a_run_that_lost_its_lease_says_so_however_soon_it_ends(user):
    file = suite_file(user, a=f"until [ -f {user.folder}/go ]; do sleep 0.05; done")
    process = user.start("bench.run", file, "--out=run", "--repeats=1")
    wait_until(
        lambda: "member" in [event["event"] for event in journal(user.folder / "run")], "the lease"
    )
    user("lab.release")
    user.write("go", "")
    process.wait()
    assert "may have disturbed the samples since" in warnings_of(user.record("run"))[0]


def test_a_resume_takes_a_new_wait(user):
    held = take("other")
    user("bench.run", suite_file(user, a="true"), "--out=run", "--wait=0", status=3)
    process = user.start("bench.resume", "run", "--wait=60")
    assert any("Waiting up to" in line for line in process.stderr)
    held.release()
    assert process.wait() == 0
