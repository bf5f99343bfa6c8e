import itertools
import resource
import signal
import sys
import time

import pytest

from benchlab.errors import LabFault
from benchlab.lab.lease import Lease
from benchlab.targets import messages
from benchlab.targets.base import Command, Settings
from benchlab.targets.local import LocalTarget
from tests.support import is_alive, wait_until

MB = 2**20


@pytest.fixture
def run(tmp_path):
    target = LocalTarget("local", Settings(f"test-{tmp_path.name}", tmp_path / "work"))
    target.open()
    yield lambda *argv: target.run(Command(argv, 120), tmp_path / "out", tmp_path / "err")
    target.close()


def test_peak_memory_follows_a_known_allocation(run):
    small, large = (
        run(sys.executable, "-c", f"b'x' * {size * MB}").peak_memory for size in (20, 220)
    )
    assert large - small == pytest.approx(200 * MB, abs=3 * MB)
    assert 20 * MB < small < 45 * MB


def test_a_small_program_never_gets_the_harness_size(run):
    assert (run("true").peak_memory or 0) < 4 * MB


def test_cpu_time_is_work_and_wall_time_is_waiting_too(run):
    busy = run(sys.executable, "-c", "import time\nwhile time.process_time() < 0.3: pass")
    idle = run("sleep", "0.3")
    assert busy.cpu_time >= 0.29
    assert idle.cpu_time < 0.15 < 0.3 <= idle.wall_time


def test_output_goes_to_the_log_and_not_into_memory(run):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    outcome = run("head", "-c", str(300 * MB), "/dev/zero")
    assert outcome.stdout.stat().st_size == 300 * MB
    assert len(outcome.tail) <= 4000
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < before * 1.2
    outcome.stdout.unlink()


def test_a_background_child_does_not_outlive_its_command(run):
    pid = run("sh", "-c", "sleep 300 & echo $!").tail
    assert wait_until(lambda: not is_alive(pid), "the child to end")


def test_commands_start_as_they_would_from_a_shell(run, tmp_path):
    assert run("sh", "-c", "kill -PIPE $$").status == 141
    assert run("cat").status == 0
    (tmp_path / "script").write_text("exit 5")
    assert run(str(tmp_path / "script")).status == 126
    (tmp_path / "script").chmod(0o755)
    assert run(str(tmp_path / "script")).status == 5


def test_signals_that_the_caller_ignores_or_blocks_change_nothing(tmp_path):
    target = LocalTarget("local", Settings(f"test-{tmp_path.name}", tmp_path / "work"))
    numbers = (signal.SIGCHLD, signal.SIGUSR1)
    before = [signal.signal(number, signal.SIG_IGN) for number in numbers]
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
    try:
        target.open()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
    logs = tmp_path / "out", tmp_path / "err"
    ended = target.run(Command(["sh", "-c", "kill -USR1 $$"], 120), *logs)
    late = [target.run(Command(["sleep", "100"], limit), *logs) for limit in (1e-6, 0.001, 0.15)]
    after = target.run(Command(["true"], 120), *logs)
    target.close()
    assert ended.status == 128 + signal.SIGUSR1
    assert [outcome.timed_out for outcome in late] == [True] * 3
    assert (after.status, after.timed_out) == (0, False)


@pytest.mark.parametrize("failing_script", [1, 2])
def test_a_lease_is_freed_whichever_script_meets_a_full_disk(tmp_path, monkeypatch, failing_script):
    monkeypatch.setenv("BENCHLAB_LEASES", str(tmp_path / "leases"))
    target = LocalTarget("local", Settings("run-0", tmp_path / "work"))
    lease = Lease(target, target)
    lease.acquire(0, time.sleep)
    shell, numbers = target.shell, itertools.count(1)

    def full_once(script, **options):
        if next(numbers) == failing_script:
            raise messages.disk_full("local", tmp_path)
        return shell(script, **options)

    monkeypatch.setattr(target, "shell", full_once)
    lease.release()
    assert not lease.lost
    assert not list((tmp_path / "leases").iterdir())


def test_a_lease_is_freed_on_a_disk_that_stays_full(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHLAB_LEASES", str(tmp_path / "leases"))
    target = LocalTarget("local", Settings("run-0", tmp_path / "work"))
    lease = Lease(target, target)
    lease.acquire(0, time.sleep)
    shell = target.shell

    def lose_output(script, **options):
        shell(script, **options)
        raise messages.disk_full("local", tmp_path)

    monkeypatch.setattr(target, "shell", lose_output)
    with pytest.raises(LabFault, match="No space left"):
        lease.release()
    assert not list((tmp_path / "leases").iterdir())
