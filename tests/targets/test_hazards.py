"""Too much output, full disks, deleted folders, stepped clocks and servers, on each link."""

import os
import random
import resource
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchlab.errors import LabFault, LinkLost
from benchlab.lab.lease import Lease
from benchlab.targets.remote.runner import RunnerReport
from tests.rigs.disk import fill, mounted
from tests.rigs.machine import install
from tests.support import (
    ENTRY_POINTS,
    is_alive,
    need_programs,
    need_root,
    samples,
    suite_file,
    wait_until,
)
from tests.targets.places import Bench, reach

pytestmark = pytest.mark.slow

KINDS = ["local", "ssh", "adb", "hdc"]


@pytest.mark.parametrize("kind", KINDS)
def test_output_past_the_limit_fails_the_command_and_is_not_kept(request, tmp_path, kind):
    with Bench(reach(request, kind), tmp_path, max_output=0.2, silence=5) as bench:
        endless = "while :; do head -c 50000 /dev/zero; sleep 0.01; done"
        for flood in (endless, "head -c 300000 /dev/zero >&2"):
            outcome = bench.sh(flood)
            assert "limit of 0.2 MB" in outcome.failure
            assert not outcome.timed_out
            assert len(bench.out + bench.err) == 65536
        assert not bench.sh("head -c 200000 /dev/zero").failure


def test_a_flood_fails_only_its_own_case(user):
    lab = user.write("lab.toml", "[targets.here]\non = 'local'\nmax_output = 1")
    file = suite_file(user, flood="yes", fine="true")
    user("bench.run", file, "--on=here", "--repeats=2", env={"BENCHLAB_LAB": lab}, status=1)
    assert "limit of 1 MB" in user.cases()["flood"]["message"]
    assert user.cases()["fine"]["status"] == "passed"


FILL_THEN_PRINT = "head -c 9000000 /dev/zero >filler; head -c 9000 /dev/zero; echo 123456; true"


@pytest.mark.parametrize("where", ["store", "workdir", "ssh"])
def test_output_on_a_full_disk_is_never_a_sample(user, small_disk, request, where):
    flags = {
        "store": lambda: [f"--out={small_disk}/run"],
        "workdir": lambda: ["--out=run", f"--workdir={small_disk}"],
        "ssh": lambda: ["--out=run", f"--workdir={small_disk}", "--on", reach(request, "ssh")],
    }[where]()
    once = f"[ -e tried ] || {{ touch tried; {FILL_THEN_PRINT}; }}"
    done = user("bench.run", suite_file(user, a=once), "--warmup=0", *flags, status=3)
    assert "No space left on device" in done.err
    run = small_disk / "run" if where == "store" else user.folder / "run"
    assert '"sample"' not in (run / "journal.jsonl").read_text()
    assert not list(small_disk.glob("benchlab-*"))
    assert not list(Path(os.environ["BENCHLAB_LEASES"]).iterdir())


@pytest.mark.parametrize("size", [1_500_000, 9_000_000], ids=["fits once", "does not fit"])
def test_a_file_too_large_for_the_target_is_refused_and_leaves_nothing(
    small_disk, sshd, tmp_path, size
):
    with Bench(sshd.on, tmp_path, workdir=str(small_disk), cache=str(small_disk)) as bench:
        large = bench.write("large", random.Random(1).randbytes(size))
        with pytest.raises(LabFault, match="No space left on device") as caught:
            bench.target.put({f"{bench.target.workdir}/large": large})
        assert not isinstance(caught.value, LinkLost)
    assert [path for path in small_disk.rglob("*") if path.is_file()] == []


def test_a_target_that_is_full_from_the_start_says_so(user, small_disk, sshd):
    fill(small_disk)
    file = suite_file(user, a="true")
    done = user("bench.run", file, "--on", sshd.on, f"--workdir={small_disk}", status=3)
    assert "No space left on device" in done.err
    assert os.listdir(small_disk) == ["filler"]


def test_room_that_a_lease_renewal_frees_does_not_hide_a_full_disk(small_disk, sshd, tmp_path):
    script = f"head -c 9000000 /dev/zero >filler; echo cut; touch {tmp_path}/full; "
    script += f"until [ -e {tmp_path}/go ]; do sleep 0.02; done"
    with Bench(sshd.on, tmp_path, workdir=str(small_disk)) as bench, ThreadPoolExecutor() as pool:
        command = pool.submit(bench.sh, script)
        wait_until((tmp_path / "full").exists, "the disk to fill")
        with pytest.raises(LabFault, match="No space"):
            bench.target.shell("true")
        (tmp_path / "go").touch()
        with pytest.raises(LabFault, match="No space"):
            command.result()


def test_a_lease_is_released_when_the_disk_fills_after_the_last_sample(small_disk, sshd, tmp_path):
    with Bench(sshd.on, tmp_path, workdir=str(small_disk)) as bench:
        lease = Lease(bench.target, bench.target)
        lease.acquire(0, time.sleep)
        fill(small_disk)
        lease.release()
    assert not os.listdir(os.environ["BENCHLAB_LEASES"])


def test_output_cut_off_by_ulimit_is_never_a_sample(user):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    file = suite_file(user, a="head -c 2000000 /dev/zero; true")
    process = user.start("bench.run", file, preexec_fn=limit)
    assert "ulimit -f" in process.communicate()[1]
    assert process.returncode == 3


@pytest.mark.parametrize("deleted", ["work", "private"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_deleted_work_folder_is_named_and_made_again(request, tmp_path, kind, deleted):
    with Bench(reach(request, kind), tmp_path) as bench:
        folder = bench.target.workdir
        if deleted == "private" and kind != "local":
            folder = os.path.dirname(folder)
        with pytest.raises(LinkLost, match="was deleted while in use"):
            bench.run("rm", "-rf", folder)
        bench.target.close()
        bench.target.open()
        assert bench.run("true").status == 0


def test_a_run_prepares_a_deleted_work_folder_again(user):
    wipe = f"[ -e {user.folder}/wiped ] || {{ touch {user.folder}/wiped; rm -r $PWD; }}"
    file = suite_file(user, top="setup = 'touch made'", wipe=wipe, reader="cat made")
    user("bench.run", file, "--repeats=3")
    assert [len(samples(case)) for case in user.cases().values()] == [3, 3]
    assert "was deleted" in user.record()["retries"][0]["cause"]


@pytest.mark.parametrize("kind", ["local", "ssh"])
def test_a_noexec_work_folder_is_named(user, request, rig_folder, kind):
    user.write("tool", "#!/bin/sh\n", executable=True)
    file = suite_file(user, top="files = ['tool']", a="./tool")
    with mounted(rig_folder / "noexec", "noexec") as folder:
        done = user("bench.run", file, "--on", reach(request, kind), "--workdir", folder, status=2)
    assert "mounted noexec" in done.err


@pytest.mark.parametrize("step", ["+0.3", "-0.1"])
def test_a_stepped_clock_gives_no_time(adbd, tmp_path, step):
    """Namespaces cannot set the time of day, so the device's `date` adds an offset from a file."""
    adbd.use_busybox(shell="dash")
    (adbd.folder / "bin" / "date").unlink()
    offset = "$(cat /data/offset 2>/dev/null)"
    now = f"$({shutil.which('date', path='/usr/bin')} +%s.%N)"
    stepped = f'exec awk "BEGIN {{ printf \\"%.9f\\", {now} {offset} }}"'
    install(adbd.folder / "bin" / "date", f'[ "$1" = +%s.%N ] && {stepped}\n/usr/bin/date "$@"')
    with Bench(adbd.on, tmp_path) as bench:
        assert bench.run("sleep", "0.3").wall_time >= 0.3
        with pytest.raises(LinkLost, match=r"clock .* jumped"):
            bench.sh(f"sleep 0.3; echo {step} >/data/offset")


def test_a_pause_of_the_timing_shell_is_no_clock_step():
    clock = "status=0 before=100,0 start=100,5 end=101,5 after=102,25"
    report = RunnerReport.parse(f"{clock} uptime_start=7.00 uptime_end=9.00".split())
    assert (report.wall_time, report.clock_error) == (1.0, 0.0)


def server(user, name):
    """A setup line that starts a daemon, and a function that gives the daemon's id."""
    file = user.folder / f"{name}.pid"
    line = f"setsid sh -c 'echo $$ >{file}; exec sleep 7020' &"
    return line, lambda: file.exists() and file.read_text().strip()


def test_a_setups_server_serves_the_samples_and_ends_with_its_case_or_run(user):
    shared, shared_pid = server(user, "shared")
    own, own_pid = server(user, "own")
    user.write(
        "suite.toml",
        f'''
        setup = """{shared}"""
        [[cases]]
        name = "fails"
        setup = """{own}"""
        command = "kill -0 $(cat {user.folder}/own.pid) && exit 7"
        [[cases]]
        name = "client"
        command = """kill -0 $(cat {user.folder}/shared.pid) || exit
        if kill -0 $(cat {user.folder}/own.pid); then echo 1; else echo 0; fi"""
        metrics.other_server.pattern = '\\d'
        ''',
    )
    user("bench.run", "suite.toml", "--repeats=3", status=1)
    assert "exit status 7" in user.cases()["fails"]["message"]
    assert samples(user.cases()["client"], "other_server") == [0, 0, 0]
    assert not is_alive(shared_pid())
    assert not is_alive(own_pid())


@pytest.mark.parametrize(
    "template",
    ["setsid {sleep} & echo $! >{pid}; sleep 0.5", "echo $$ >{pid}; exec {sleep}"],
    ids=["daemon", "command"],
)
def test_a_process_that_cannot_be_killed_gets_a_warning_and_no_hang(user, template):
    """Without CAP_KILL, root cannot kill another user's process, as a user cannot after sudo."""
    need_root("Changing the user")
    need_programs("setpriv")
    line = template.format(sleep="setpriv --reuid=65534 sleep 7022", pid=user.folder / "pid")
    argv = ["setpriv", "--bounding-set=-kill", *ENTRY_POINTS["benchlab"]("lab.run")]
    try:
        done = subprocess.run([*argv, "--timeout=2", line], capture_output=True, timeout=60)
    finally:
        os.kill(int((user.folder / "pid").read_text()), signal.SIGKILL)
    assert b"benchlab could not kill" in done.stderr


def test_an_ab_run_warns_that_both_sides_servers_run(user):
    file = suite_file(user, top="vars = { v = 1 }\nsetup = 'setsid sleep 7021 &'", a="true {v}")
    user("bench.run", file, "--versus=v=2", "--repeats=2", status=None)
    assert any("its own port" in warning for warning in user.record()["warnings"])


@pytest.mark.parametrize("kind", ["local", "ssh", "adb", "old-adb", "hdc", "ssh+hdc"])
def test_nothing_outlives_a_killed_benchlab(user, request, kind):
    def daemons():
        found = subprocess.run(["pgrep", "-fx", f"/usr/bin/sleep {seconds}"], capture_output=True)
        return found.stdout.split()

    seconds = 1_000_000 + os.getpid()
    daemon = f'env -i "PATH=$PATH" setsid /usr/bin/sleep {seconds} &'
    file = suite_file(user, top=f"setup = '{daemon}'", a=f"{daemon} /usr/bin/sleep {seconds}")
    process = user.start("bench.run", file, "--on", reach(request, kind))
    wait_until(lambda: len(daemons()) == 3, "the daemons")
    process.kill()
    wait_until(lambda: not daemons(), "the daemons to end")
