"""Detached runs, on this machine and on a real sshd that sets up its own copy of benchlab."""

import json
import os
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from benchlab.suites.ark.es2panda import standard_library
from tests.support import is_alive, sampled, samples, suite_file, wait_until

INSTALLER_SETTINGS = ("PIP_", "UV_", "SSL_CERT_")


@pytest.fixture
def host(sshd, tmp_path_factory):
    """Its copy of benchlab is shared among the tests, which saves making it again."""
    names = [name for name in os.environ if name.startswith(INSTALLER_SETTINGS)]
    uv_cache = os.environ.get("UV_CACHE_DIR") or Path.home() / ".cache" / "uv"
    sshd.export(**{name: os.environ[name] for name in names} | {"UV_CACHE_DIR": uv_cache})
    sshd.export(BENCHLAB_CACHE=tmp_path_factory.getbasetemp() / "host-cache")
    sshd.jobs = sshd.home / ".local/state/benchlab/jobs"
    return sshd


def detach(user, *words, **options):
    return user("bench.run", *words, "--detach", **options).out.strip()


def states(user, *flags):
    return {job["id"]: job["state"] for job in user("lab.jobs", "--format=json", *flags).json()}


def gated(folder):
    """A command that waits until `folder` has the file `go`."""
    return f"until [ -f {folder}/go ]; do sleep 0.05; done"


def test_a_run_on_a_host_needs_nothing_of_this_machine(user, host):
    user.write("data/input", "sent")
    line = f"{gated(host.tmp)}; grep sent data/input && test $API_TOKEN = $(echo hunter2)2"
    file = suite_file(user, top="files = ['data']", a=line)
    run = detach(user, file, "--on", host.on, "--env=API_TOKEN=hunter22")
    shutil.rmtree(user.folder / "data")
    host.link.cut()
    assert states(user) == {run: "running"}
    assert stat.S_IMODE(host.jobs.stat().st_mode) == 0o700
    kept = b"".join(path.read_bytes() for path in host.jobs.rglob("*") if path.is_file())
    assert b"hunter22" not in kept

    watcher = user.start("bench.attach", run)
    wait_until(lambda: host.link.connections > 3, "the watcher")
    watcher.send_signal(signal.SIGINT)
    assert watcher.wait() == 130
    (host.tmp / "go").touch()
    assert "suite passed" in user("bench.attach", run).out
    assert (user.record()["id"], len(samples(user.cases()["a"]))) == (run, 10)
    user("results.validate", run)
    assert not {"run", "files"} & {path.name for path in (host.jobs / run).iterdir()}
    assert user("bench.attach", run, "--format=json").json()["id"] == run
    elsewhere = ["--store=other", "--on", host.on]
    assert "has no run of" in user("bench.attach", run, *elsewhere, status=2).err


def test_values_for_the_target_are_not_taken_for_paths_of_this_machine(user, host):
    file = suite_file(user, a=f'test "$PLACE" = {user.folder}')
    user("bench.attach", detach(user, file, "--on", host.on, f"--env=PLACE={user.folder}"))


def test_an_ab_run_on_a_phone_behind_the_host_brings_its_status(user, adbd, host):
    user.write("tool", '#!/bin/sh\nsleep "$1"\n', executable=True)
    sides = ["--set=pause=0.01", "--versus=pause=0.05", f"--on={host.on}+{adbd.on}"]
    run = user("bench.cmd", "./tool {pause}", *sides, "--detach").out.strip()
    shutil.rmtree(user.folder / "results")  # As on another machine.
    assert "regressed" in user("bench.attach", run, "--on", host.on, status=1).out
    assert user.record()["members"][0]["facts"]["serial"] == adbd.serial
    assert "needs perf or valgrind" in user("bench.explain", run, status=2).err


def test_jobs_take_a_device_in_order_and_a_cancelled_one_leaves_nothing(user, adbd, host):
    def submit(name):
        line = f"echo {name} >>/data/order; {gated('/data')}"
        flags = [f"--on={host.on}+{adbd.on}", "--repeats=1", "--warmup=0"]
        return detach(user, suite_file(user, a=line), *flags)

    runs = [submit(name) for name in ("first", "second", "third", "fourth")]
    assert list(states(user).values()) == ["running", "waiting", "waiting", "waiting"]
    assert f"@{os.uname().nodename}" in user("lab.jobs", "--on", host.on).out
    assert "bench.resume" in user("bench.cancel", runs[1]).err
    assert not [path for path in adbd.data.rglob("*") if runs[1] in path.name]
    assert not list(Path(os.environ["BENCHLAB_LEASES"]).glob(f"{runs[1]}*"))
    wait_until(lambda: subprocess.run(["pgrep", "-f", runs[1]]).returncode, "its process to end")
    adbd.path("/data/go").touch()
    user("bench.attach", runs[3])
    user("bench.resume", runs[1])
    assert adbd.path("/data/order").read_text().split() == ["first", "third", "fourth", "second"]


def test_after_a_reboot_attach_says_so_and_resume_finishes(user, host):
    line = f"echo >>{host.tmp}/count; [ $(wc -l <{host.tmp}/count) != 4 ] || sleep 300"
    run = detach(user, suite_file(user, a=line), "--on", host.on, "--env=API_TOKEN=hunter22")
    wait_until(lambda: len(sampled(host.jobs / run / "run")) == 3, "samples")
    host.power_off()
    # A pid namespace shares the kernel's boot id, and the lease would outlast a real reboot's wait.
    pid_file = host.jobs / run / "pid"
    pid_file.write_text(f"{pid_file.read_text().split()[0]} an-earlier-boot\n")
    shutil.rmtree(os.environ["BENCHLAB_LEASES"])
    host.boot()
    assert "ssh:lab was restarted" in user("bench.attach", run, status=3).err
    user("bench.resume", "latest", env={"API_TOKEN": "hunter22"})
    assert len(samples(user.cases()["a"])) == 10


def test_a_host_without_python_says_what_it_lacks(user, sshd):
    sshd.export(PYTHON="/bin/false")
    done = user("bench.run", suite_file(user, a="true"), "--on", sshd.on, "--detach", status=2)
    assert "needs Python 3.11" in done.err
    assert not list(user.folder.glob("results/*"))
    assert states(user, "--on", sshd.on) == {}


def test_an_input_that_would_be_another_file_on_the_host_is_refused(user, host):
    file = suite_file(user, top=f"files = ['{user.write('input', '')}']", a="true")
    assert "whole path" in user("bench.run", file, "--on", host.on, "--detach", status=2).err
    assert not list(user.folder.glob("results/*"))


def test_without_a_host_the_run_goes_on_in_the_background(user):
    run = detach(user, suite_file(user, a=gated(user.folder), b="false"))
    pid = int(
        Path(os.environ["XDG_STATE_HOME"], "benchlab/jobs", run, "pid").read_text().split()[0]
    )
    assert "still running" in user("bench.resume", run, status=2).err
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not is_alive(pid), "the job to end")
    assert "was killed" in user("bench.attach", status=3).err
    user.write("go", "")
    user("bench.resume", run, status=1)
    assert len(samples(user.cases()["a"])) == 10
    assert user("lab.jobs", "--format=json").json()[0]["status"] == 1


def test_bad_input_is_refused_at_once(user):
    file = suite_file(user, a="true")
    assert "no usable CPU" in user("bench.run", file, "--cpus=999", "--detach", status=2).err
    assert "lab.jobs" in user("bench.attach", "nothing", status=2).err


def test_es2panda_finds_its_library_in_the_copy_of_a_build(user):
    paths = {name: [f"/source/stdlib/{name}"] for name in ("std", "escompat")}
    user.write(
        "files/build/bin/arktsconfig.json", json.dumps({"compilerOptions": {"paths": paths}})
    )
    compiler = f"{user.folder}/files/build/bin/es2panda"
    assert standard_library(compiler)["std"] == Path("/source/stdlib/std")
    for name in paths:
        (user.folder / "files/source/stdlib" / name).mkdir(parents=True)
    assert standard_library(compiler)["std"] == user.folder / "files/source/stdlib/std"
