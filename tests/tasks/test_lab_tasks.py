import subprocess

import pytest

from benchlab.lab import noise
from benchlab.lab.discovery import hosts_in
from benchlab.lab.file import read_lab
from benchlab.targets.address import parse_on
from tests.support import ROOT, sampled, suite_file, wait_until


def lab(user, text):
    return {"BENCHLAB_LAB": user.write("lab.toml", text)}


def test_the_example_lab_file_is_valid_and_each_of_its_hosts_is_asked_once():
    example = read_lab(ROOT / "remote" / "lab.example.toml")
    assert [str(hop) for hop in parse_on("phones", example)[1].hops] == [
        "ssh:lab1",
        "adb:R58M12FGHIJ",
    ]
    assert [host.name for host in hosts_in(example)] == [
        "local",
        "rack",
        "card0",
        "ssh:gpu1",
        "ssh:login",
    ]


def test_list_finds_devices_here_and_behind_the_lab_files_hosts(user, adbd, hdc, sshd):
    env = lab(
        user,
        f"[targets.rack]\non = '{sshd.on}'\n[targets.phone]\non = 'rack+adb'\n[pools]\nall = ['phone']",
    )
    listing = user("lab.list", "--format=json", env=env).json()
    assert [device["on"] for device in listing["devices"]] == [
        adbd.on,
        hdc.on,
        f"rack+{adbd.on}",
        f"rack+{hdc.on}",
    ]
    assert {device["state"] for device in listing["devices"]} == {"ready"}
    assert listing["pools"] == [{"name": "all", "on": "phone"}]
    assert f"rack+{hdc.on}" in user("lab.list", "--on=phone", env=env).out
    assert (
        user("lab.run", "--on", listing["devices"][2]["on"], "echo $PATH", env=env).out
        == "/system/bin\n"
    )


def test_list_finds_a_client_through_an_init_line(user, hdc, sshd):
    (sdk := user.folder / "sdk").mkdir()
    hdc.program.rename(sdk / "hdc")
    env = lab(user, f"[targets.rack]\non = '{sshd.on}'\ninit = 'PATH={sdk}:$PATH'")
    assert [
        device["on"] for device in user("lab.list", "--format=json", env=env).json()["devices"]
    ] == [f"rack+{hdc.on}"]


def test_a_host_that_is_down_hides_no_other_device(user, hdc, sshd):
    sshd.kill()
    env = lab(user, f"[targets.rack]\non = '{sshd.on}'")
    done = user("lab.list", env=env)
    assert hdc.on in done.out
    assert "warning: Cannot reach lab" in done.err
    assert "error: Cannot reach lab" in user("lab.list", "--on=rack", env=env, status=3).err


def steps(done):
    return [(step["name"], step["status"]) for step in done.json()[0]["steps"]]


def test_check_passes_each_hop_and_then_what_a_run_needs(user, adbd, sshd):
    done = user("lab.check", "--on", f"{sshd.on}+{adbd.on}", "--format=json")
    names = [sshd.on, adbd.on, "work folder", "commands", "files", "machine"]
    assert steps(done) == [(name, "passed") for name in names]
    assert done.json()[0]["facts"]["serial"] == adbd.serial
    assert not list(adbd.path("/data/local/tmp").glob("benchlab-visit*"))


def test_check_names_the_hop_at_fault_and_goes_on_to_the_next_member(user, hdc, sshd):
    hdc.set_state("Unauthorized")
    done = user("lab.check", "--on", f"{sshd.on}+{hdc.on},local", "--format=json", status=3)
    assert steps(done)[:3] == [
        (sshd.on, "passed"),
        (hdc.on, "failed"),
        ("work folder", "not tried"),
    ]
    assert [report["status"] for report in done.json()] == ["failed", "passed"]
    assert "allow debugging" in done.err


def test_check_and_run_say_who_holds_the_target(user):
    run = user.start("bench.run", suite_file(user, a="sleep 0.1"), "--repeats=5000", "--out=run")
    wait_until(lambda: sampled(user.folder / "run"), "a sample")
    assert f"process {run.pid}" in user("lab.check").out
    assert f"process {run.pid}" in user("lab.run", "true").err


@pytest.mark.parametrize(
    ("facts", "advice"),
    [
        ({"load": 1.5}, "load is 1.5"),
        ({"governor": "performance,schedutil"}, "--governor performance"),
        ({"temperature": 71.0}, "--cool-to"),
        ({"clock_resolution": 0.01}, "at least 1 s"),
    ],
)
def test_each_noisy_fact_gets_its_advice(facts, advice):
    quiet = {"load": 0.1, "governor": "performance", "temperature": 35.0, "clock_resolution": 1e-6}
    assert not list(noise.in_facts(quiet))
    (warning,) = noise.in_facts(quiet | facts)
    assert advice in warning


def test_unsteady_timings_are_told_from_one_spike():
    assert not list(noise.in_timings([1, 1, 1.01, 0.99, 1, 1, 3]))
    assert "±10.0%" in next(noise.in_timings([0.8, 0.9, 1, 1.1, 1.2]))


def test_noisy_hardware_is_read_from_sysfs(user):
    def found():
        words = subprocess.check_output(
            ["sh", ROOT / "remote/noise.sh", user.folder], text=True
        ).split()
        return set(words) - {"virtual", "unpinned"}

    cpus = "devices/system/cpu"
    files = {
        f"{cpus}/smt/active": "01",
        f"{cpus}/intel_pstate/no_turbo": "10",
        f"{cpus}/cpu1/cpu_capacity": "98",
    }
    files["class/power_supply/BAT0/status"] = ("Full", "Discharging")
    user.write(f"{cpus}/cpu0/cpu_capacity", "9\n")
    for noisy, expected in enumerate([set(), {"smt", "boost", "mixed", "battery"}]):
        for name, values in files.items():
            user.write(name, f"{values[noisy]}\n")
        assert found() == expected <= set(noise.FEATURES)


def test_run_passes_on_words_files_variables_and_both_streams(user, sshd):
    user.write("show it.sh", '#!/bin/sh\necho "$1" "$WORD"; echo oops >&2; exit 7', executable=True)
    flags = ["--on", sshd.on, "--file=show it.sh", "--env=WORD=a b"]
    done = user("lab.run", *flags, "--", "./show it.sh", "$HOME; *", status=1)
    assert done.out == "$HOME; * a b\n"
    assert done.err == f"oops\nerror: The command on {sshd.on} ended with exit status 7.\n"


def test_run_reaches_every_member_and_a_lab_fault_outranks_a_failure(user, hdc):
    hdc.set_state("Offline")
    done = user("lab.run", "--on", f"{hdc.on},local", "echo here; false", status=3)
    assert done.out == "here\n"
    assert "is offline" in done.err


@pytest.mark.parametrize(
    ("words", "status", "hint"),
    [
        ([], 2, "needs a command"),
        (["true", "--file=nothing"], 2, "does not exist"),
        (["true", "--cpus=4000"], 2, "--cpus"),
        (["sleep 60", "--timeout=0.2"], 1, "killed after 0.2 s"),
    ],
)
def test_run_names_what_went_wrong(user, words, status, hint):
    assert hint in user("lab.run", *words, status=status).err
