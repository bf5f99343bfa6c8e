import os
import signal
import subprocess
from collections import Counter

import pytest

from tests.support import ROOT, is_alive, need, need_root, sampled, samples, suite_file, wait_until


def start_stuck(user, *flags, via="benchlab"):
    """Start a run that hangs in its fourth launch until the file `go` exists. Returns it and the stuck child."""
    here = user.folder
    line = f"echo >> {here}/n; [ $(wc -l < {here}/n) -lt 4 ] || [ -f {here}/go ] || "
    line += f"{{ sleep 300 & echo $! > {here}/pid; wait; }}"
    file = suite_file(user, top="files = ['input']", a=line, b=line)
    user.write("input", "1")
    process = user.start(
        "bench.run", file, "--out=run", "--repeats=4", "--warmup=0", *flags, via=via
    )
    return process, wait_until(
        lambda: (here / "pid").exists() and (here / "pid").read_text().strip(), "the hang"
    )


@pytest.mark.parametrize("via", ["benchlab", "invoke", "nox"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_signal_leaves_a_readable_run_and_no_child(user, stop, via):
    process, child = start_stuck(user, via=via)
    process.send_signal(stop)
    assert "bench.resume run" in process.communicate()[1]
    assert process.returncode == 130
    assert not is_alive(child)
    assert user.record("run")["status"] == "unfinished"
    assert sum(len(samples(case)) for case in user.cases("run").values()) == 3


def test_resume_after_kill_9_keeps_every_sample_and_takes_none_twice(user):
    process, child = start_stuck(user)
    assert "still running" in user("bench.resume", "run", status=2).err
    launcher = subprocess.check_output(["pgrep", "-P", str(process.pid), "-f", "_launcher"])
    os.kill(int(launcher), signal.SIGSTOP)
    process.kill()
    os.kill(int(launcher), signal.SIGKILL)
    process.wait()
    with (user.folder / "run/journal.jsonl").open("a") as torn:
        torn.write('{"event":"sample","laun')
    before = user("results.show", "run", "--format=json").json()["cases"]
    assert sum(len(samples(case)) for case in before) == 3
    assert is_alive(child)

    user.write("go", "")
    user("bench.resume", "run")
    assert not is_alive(child)
    for old, new in zip(before, user.record("run")["cases"], strict=True):
        assert samples(new)[: len(samples(old))] == samples(old)
        assert new["metrics"]["wall_time"]["rounds"] == [0, 1, 2, 3]
    assert len((user.folder / "n").read_text()) == 8 + 1
    assert "has finished" in user("bench.resume", "run", status=2).err


def test_the_command_dies_with_a_killed_harness_and_changed_inputs_refuse_a_resume(user):
    process, child = start_stuck(user)
    process.kill()
    wait_until(lambda: not is_alive(child), "the child to end")
    user.write("input", "2")
    assert "input has changed" in user("bench.resume", "run", status=2).err
    user.write("input", "1")
    record = user.folder / "run/run.json"
    record.write_text(record.read_text().replace('"repeats": 4', '"repeats": 5'))
    assert "options" in user("bench.resume", "run", status=2).err
    assert len(sampled(user.folder / "run")) == 3


def test_a_changed_program_refuses_a_resume(user):
    program = user.write("program", "#!/bin/sh\nsleep 0.1", executable=True)
    process = user.start(
        "bench.run", suite_file(user, a=str(program)), "--out=run", "--repeats=1000"
    )
    wait_until(lambda: sampled(user.folder / "run"), "a sample")
    process.terminate()
    process.wait()
    program.write_text("#!/bin/sh\nsleep 0.2")
    assert f"{program} has changed" in user("bench.resume", "run", status=2).err


@pytest.fixture
def small_disk(user):
    need_root("mounting a small disk")
    disk = user.folder / "disk"
    disk.mkdir()
    need(
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=600k", "none", disk]).returncode == 0,
        "cannot mount",
    )
    yield disk
    subprocess.run(["umount", disk], check=True)


@pytest.mark.parametrize(("line", "repeats"), [("head -c 50000 /dev/zero", 20), ("true", 2500)])
def test_a_full_disk_is_a_lab_fault_and_the_run_can_be_finished(user, small_disk, line, repeats):
    done = user(
        "bench.run", suite_file(user, a=line), "--out=disk/run", "--repeats", repeats, status=3
    )
    assert "No space left on device" in done.err
    (case,) = user("results.show", "disk/run", "--format=json").json()["cases"]
    assert case["status"] == "passed"
    assert 0 < len(samples(case)) < repeats
    subprocess.run(["mount", "-o", "remount,size=20m", small_disk], check=True)
    user("bench.resume", "disk/run")
    assert Counter(user.cases("disk/run")["a"]["metrics"]["wall_time"]["rounds"]) == Counter(
        range(repeats)
    )


def test_a_resume_warms_up_again(user):
    top = "metrics.cold.pattern = '\\d'"
    file = suite_file(user, top=top, a="sleep 0.1; test -f cache; echo $?; touch cache")
    process = user.start("bench.run", file, "--out=run", "--repeats=20")
    wait_until(lambda: len(sampled(user.folder / "run")) > 1, "a measured sample")
    process.terminate()
    process.wait()
    user("bench.resume", "run")
    assert samples(user.cases("run")["a"], "cold") == [0] * 20


def test_a_program_that_is_rebuilt_during_a_run_gets_a_warning(user):
    program = user.write("program", '#!/bin/sh\necho "# more" >>"$0"\n', executable=True)
    user("bench.run", suite_file(user, a=str(program)), "--repeats=2")
    assert any("program changed during the run" in text for text in user.record()["warnings"])


def test_a_read_only_store_is_bad_input(user, small_disk):
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    done = user("bench.run", suite_file(user, a="true"), "--store=disk", status=2)
    assert "Read-only file system. Name another --store" in done.err


def test_an_unfinished_run_of_release_1_is_finished(user):
    """Release 1 wrote the files, and was killed. Its paths and machine are filled in here."""
    stored = ROOT / "tests/results/format-1/unfinished"
    user.write("suite.toml", (stored / "suite.toml").read_text())
    user("bench.run", "suite.toml", "--repeats=1")
    (member,) = user.record()["members"]
    for name in ("run.json", "journal.jsonl"):
        text = (stored / name).read_text().replace("/project", str(user.folder))
        text = text.replace("MACHINE", member["facts"]["machine"])
        user.write(f"run/{name}", text.replace("DIGEST", member["inputs"]["target:sleep"]))
    before = sampled(user.folder / "run")
    user("bench.resume", "run")
    assert sampled(user.folder / "run")[: len(before)] == before
    base, changed = (samples(case, "n") for case in user.record("run")["cases"])
    assert (set(base), set(changed)) == ({1}, {2})
    assert len(base) == len(changed) >= 4
    assert "superseded" not in user.record("run")
    user("results.validate", "run")
