import pytest

from tests import campaign
from tests.rigs.sshd import running
from tests.support import sampled, samples, suite_file, wait_until, warnings_of


@pytest.mark.parametrize("rig", ["sshd", "adbd"])
def test_a_short_campaign_of_faults_loses_nothing(user, request, rig):
    with campaign.against(user, request, rig, seed=1) as faults:
        tally = faults.survive(len(campaign.FAULTS))
    assert {tally[fault] for fault in campaign.FAULTS} == {1}


def start(user, on, *flags, **commands):
    process = user.start(
        "bench.run", suite_file(user, **commands), "--on", on, "--out=run", "--warmup=0", *flags
    )
    wait_until(lambda: sampled(user.folder / "run"), "a sample")
    return process


def test_a_device_that_reboots_is_prepared_again(user, adbd):
    process = start(
        user, adbd.on, "--repeats=8", top="setup = 'touch made'", a="sleep 0.3; test -f made"
    )
    adbd.power_off()
    adbd.boot()
    assert process.wait() == 0
    assert len(samples(user.cases("run")["a"])) == 8
    assert user.record("run")["retries"][0]["member"] == adbd.on


def test_past_the_limit_the_run_exits_3_and_can_be_resumed(user, sshd):
    process = start(user, sshd.on, "--reconnect=1", "--repeats=4", a="sleep 0.3", b="sleep 0.3")
    sshd.kill()
    assert "did not come back within 1 s" in process.communicate()[1]
    assert process.returncode == 3
    sshd.restart()
    user("bench.resume", "run")
    assert [(case["status"], len(samples(case))) for case in user.record("run")["cases"]] == [
        ("passed", 4)
    ] * 2


def test_a_failed_benchmark_is_not_retried_after_a_fault(user, sshd):
    flaky = f"test -f {sshd.tmp}/tried || ! touch {sshd.tmp}/tried"
    process = start(user, sshd.on, "--repeats=8", flaky=flaky, steady="sleep 0.3")
    wait_until(lambda: len(sampled(user.folder / "run")) >= 2, "the first round")
    sshd.link.cut()
    assert process.wait() == 1
    assert [(case["status"], len(samples(case))) for case in user.record("run")["cases"]] == [
        ("failed", 0),
        ("passed", 8),
    ]


def test_a_launch_that_always_takes_the_link_down_stops_no_other(user, sshd):
    wanted = sshd.tmp / "cut-me"
    file = suite_file(user, fatal=f"touch {wanted}; sleep 60", fine="true")
    process = user.start("bench.run", file, "--on", sshd.on, "--repeats=1", "--warmup=0")
    while (
        wait_until(lambda: wanted.exists() or process.poll() is not None, "an attempt")
        and wanted.exists()
    ):
        wanted.unlink()
        sshd.link.cut()
    assert process.returncode == 3
    assert [case["status"] for case in user.record()["cases"]] == ["error", "passed"]


def test_a_pool_finishes_when_a_member_is_killed(user, sshd, rig_folder):
    with running(rig_folder, "spare") as spare:
        cases = dict.fromkeys("abcd", "sleep 0.3")
        process = start(user, f"{sshd.on},{spare.on}", "--repeats=5", **cases)
        wait_until(
            lambda: any(event["member"] == spare.on for event in sampled(user.folder / "run")),
            "the spare",
        )
        spare.power_off()
        assert process.wait() == 0
    assert [len(samples(case)) for case in user.record("run")["cases"]] == [5] * 4
    assert f"{spare.on} was lost" in warnings_of(user.record("run"))[0]


@pytest.mark.parametrize("resumed", [False, True], ids=["new", "resumed"])
def test_an_input_that_changes_while_the_run_waits_for_its_target_is_refused(user, resumed):
    user.write("data", "old")
    file = user.write("own.toml", "files = ['data']\n[[cases]]\nname = 'a'\ncommand = 'sleep 0.1'")
    words = ["bench.run", file, "--out=own", "--repeats=50"]
    if resumed:
        process = user.start(*words)
        wait_until(lambda: sampled(user.folder / "own"), "a sample")
        process.terminate()
        process.wait()
        words = ["bench.resume", "own"]
    holder = start(user, "local", "--repeats=5000", a="sleep 0.1")
    process = user.start(*words)
    assert any("Waiting up to" in line for line in process.stderr)
    user.write("data", "new")
    holder.terminate()
    assert "data has changed" in process.stderr.read()
    assert process.wait() == 2


def test_a_lease_holds_between_ways_to_one_machine(user, sshd):
    first = start(user, sshd.on, "--repeats=1000", a="sleep 0.2")
    assert f"process {first.pid}" in user("bench.run", "suite.toml", "--wait=0", status=3).err
    assert "Freed" in user("lab.release", "--on", sshd.on).out
    assert "was freed" in first.communicate()[1]
    assert first.returncode == 3


def test_a_changed_input_is_not_sent_after_a_reconnect(user, sshd):
    user.write("input", "1")
    top = "files = ['input']\nmetrics.n.pattern = '\\d'"
    process = start(user, sshd.on, "--repeats=12", top=top, a="sleep 0.3; cat input")
    user.write("input", "2")
    sshd.link.cut()
    assert "input has changed" in process.communicate()[1]
    assert process.returncode == 2
    user.write("input", "1")
    user("bench.resume", "run")
    assert samples(user.cases("run")["a"], "n") == [1] * 12
