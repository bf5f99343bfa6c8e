"""Runs on a real cluster of two nodes."""

import re
import signal
import subprocess
from contextlib import nullcontext

import pytest

from benchlab.errors import BadInput
from benchlab.targets.hops import slurm as slurm_hop
from tests.rigs.machine import install
from tests.rigs.slurm import NODES
from tests.support import sampled, samples, suite_file, wait_until, warnings_of
from tests.targets.places import Bench


def nodes_of(record):
    return {member["name"]: member["facts"]["slurm_node"] for member in record["members"]}


def test_cases_are_shared_among_exclusive_allocations(user, slurm):
    user.write("data", "sent")
    file = suite_file(
        user, top="files = ['data']", **dict.fromkeys("abcdef", "grep sent data; sleep 0.5")
    )
    user("bench.run", file, "--on=slurm:main", "--jobs=2", "--repeats=4", "--warmup=0")
    record = user.record()
    assert sorted(nodes_of(record).values()) == list(NODES)
    assert {case["member"] for case in record["cases"]} == set(nodes_of(record))
    assert [len(samples(case)) for case in record["cases"]] == [4] * 6
    assert not slurm.queue()


def test_behind_a_login_host_with_a_constraint(user, slurm, sshd):
    file = suite_file(user, a='test "$(uname -n)" = n2')
    user(
        "bench.run",
        file,
        "--on",
        f"{sshd.on}+slurm",
        "--constraint=fast",
        "--time=5",
        "--repeats=1",
    )
    assert list(nodes_of(user.record()).values()) == ["n2"]


def test_the_wait_in_the_queue_is_shown_and_not_charged_to_the_deadline(user, slurm):
    hold = [slurm.bin / "salloc", "--nodes=2", "--exclusive", "cat"]
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL):
        wait_until(lambda: slurm.queue() == ["RUNNING"], "the other job")
        process = user.start(
            "bench.run", suite_file(user, a="true"), "--on=slurm", "--timeout=2", "--repeats=1"
        )
        waits = (line for line in process.stderr if "in the queue" in line)
        next(waits), next(waits)  # After 1 s and after 3 s.
    assert process.wait() == 0
    assert user.record()["members"][0]["facts"]["slurm_queue_time"] > 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_an_interruption_empties_the_queue_and_the_run_can_be_resumed(user, slurm, stop):
    file = suite_file(
        user, **dict.fromkeys("abc", f"test -f {slurm.folder}/hurry-{stop} || sleep 1")
    )
    process = user.start("bench.run", file, "--on=slurm", "--jobs=3", "--repeats=30", "--out=run")
    wait_until(
        lambda: slurm.queue() == ["PENDING", "RUNNING", "RUNNING"] and sampled(user.folder / "run"),
        "three jobs",
    )
    process.send_signal(stop)
    assert process.wait() == (130 if stop == signal.SIGINT else -stop)
    wait_until(lambda: not slurm.queue(), "an empty queue", 30 if stop == signal.SIGKILL else 0)
    (slurm.folder / f"hurry-{stop}").touch()
    user("bench.resume", "run")
    assert [len(samples(case)) for case in user.record("run")["cases"]] == [30] * 3


def test_qos_memory_and_generic_resources_are_asked_for(user, slurm, rig_folder):
    install(
        rig_folder / "bin/salloc", f'echo "$@" >{user.folder}/asked; exec {slurm.bin}/salloc "$@"'
    )
    file = suite_file(user, a='test "$(uname -n)" = n2')
    flags = ["--qos=normal", "--mem=300M", "--gres=card:1"]
    user("bench.run", file, "--on=slurm", "--repeats=1", *flags)
    assert {*flags, "--wait-all-nodes=1"} <= set((user.folder / "asked").read_text().split())


def test_variables_meant_for_other_jobs_do_no_harm(user, slurm):
    env = {
        "SLURM_LABELIO": "1",
        "SLURM_STDOUTMODE": "/dev/null",
        "SRUN_CPUS_PER_TASK": "16",
        "SLURM_MEM_PER_CPU": "9000",
        "SLURM_MEM_PER_NODE": "9000",
        "SLURM_GRES": "gpu:8",
        "SLURM_HOSTFILE": "/no/such/file",
        "SBATCH_PARTITION": "nowhere",
        "SQUEUE_PARTITION": "nowhere",
        "SALLOC_IMMEDIATE": "0",
        "SALLOC_CONSTRAINT": "fast",
    }
    line = 'echo "$(uname -n) $SLURM_JOB_PARTITION$SLURM_GRES"'
    assert user("lab.run", "--on=slurm", line, env=env).out == "n2 main\n"
    assert not slurm.queue()


def test_the_variables_of_a_step_of_another_job_do_no_harm(user, slurm):
    outer = [slurm.bin / "salloc", "--nodelist=n2", "-c2", "--mem=400", "--gres=card:1"]
    outer += [slurm.bin / "srun", "--cpus-per-task=2", "--gres=card:1", "--chdir=/", "env"]
    env = dict(re.findall(r"(?m)^(S\w+)=(.*)", subprocess.check_output(outer, text=True)))
    assert env["SLURM_MEM_PER_NODE"] == "400"
    assert user("lab.run", "--on=slurm", "uname -n", env=env).out in ("n1\n", "n2\n")


@pytest.mark.parametrize("lasts", [False, True])
def test_an_invalid_account_ends_the_wait_only_if_it_lasts(
    slurm, rig_folder, tmp_path, monkeypatch, lasts
):
    """Slurm 22.05 never gives this reason by mistake, so its answer is replaced."""
    answer = f"touch {tmp_path}/asked; echo N/A InvalidAccount"
    squeue = f'case $* in *%r*) {answer} ;; *) exec {slurm.bin}/squeue "$@" ;; esac'
    install(rig_folder / "bin/squeue", squeue)
    hold = [slurm.bin / "salloc", "--nodes=2", "--exclusive", "sh", "-c"]
    if lasts:
        monkeypatch.setattr(slurm_hop, "INVALID_ACCOUNT_SECONDS", 1)
        hold.append("cat")
    else:
        hold.append(f"timeout 120 sh -c 'until [ -e {tmp_path}/asked ]; do sleep 0.1; done'")
    with subprocess.Popen(hold, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL):
        wait_until(lambda: slurm.queue() == ["RUNNING"], "the other job")
        expected = pytest.raises(BadInput, match="InvalidAccount") if lasts else nullcontext()
        with expected, Bench("slurm", tmp_path) as bench:
            assert bench.sh("exit 7").status == 7
    assert (tmp_path / "asked").exists()


def test_behind_a_login_host_whose_shell_is_tcsh(user, slurm, sshd):
    (sshd.home / ".tcshrc").write_text(f"setenv PATH {slurm.bin}:/usr/bin:/bin\n")
    sshd.use_login_shell("tcsh")
    assert user("lab.run", "--on", f"{sshd.on}+slurm", "echo 'hi!'").out == "hi!\n"


@pytest.mark.parametrize(
    "flags",
    [
        ["--on=slurm:nowhere"],
        ["--on=slurm", "--time=99:00:00"],
        ["--on=slurm", "--mem=1T"],
        ["--on=slurm", "--gres=card:2"],
        ["--on=slurm:members", "--account=guest"],
    ],
)
def test_a_job_that_could_never_start_is_bad_input(user, slurm, flags):
    assert "sinfo" in user("bench.run", suite_file(user, a="true"), *flags, status=2).err
    assert not slurm.queue()


@pytest.mark.parametrize("flag", ["--each", "--versus=env.A=1"])
def test_more_jobs_than_nodes_neither_wait_on_each_other_nor_raise_a_warning(user, slurm, flag):
    file = suite_file(user, a='sleep "0.$((A + 0))1"', b="true")
    user("bench.run", file, "--on=slurm", "--jobs=3", flag, status=0 if flag == "--each" else 1)
    assert not warnings_of(user.record())
    assert len(user.record()["cases"]) == (6 if flag == "--each" else 4)


def test_an_idle_member_gives_up_the_node_on_which_another_must_resume(user, slurm, rig_folder):
    def delay(member):
        install(
            rig_folder / "bin/salloc",
            f'case $1 in *-{member}) sleep 3 ;; esac; exec {slurm.bin}/salloc "$@"',
        )

    file = suite_file(user, a=f"test -f {slurm.folder}/hurry || sleep 1")
    delay(1)
    process = user.start(
        "bench.run",
        file,
        "--on=slurm",
        "--constraint=fast",
        "--jobs=2",
        "--repeats=30",
        "--out=run",
    )
    wait_until(lambda: sampled(user.folder / "run"), "a sample")
    process.terminate()
    process.wait()
    (slurm.folder / "hurry").touch()
    delay(0)
    user("bench.resume", "run")
    assert (len(samples(user.cases("run")["a"])), user.record("run").get("superseded", [])) == (
        30,
        [],
    )
