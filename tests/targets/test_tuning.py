"""Test machines have no sensors or governors, so a mount namespace supplies their files."""

import subprocess

import pytest

from tests import support
from tests.support import need, need_programs, need_root, sampled, suite_file, wait_until

GOVERNOR = "/sys/devices/system/cpu/cpufreq/policy{}/scaling_governor"


@pytest.fixture
def sysfs(user, monkeypatch):
    need_root("a mount namespace")
    need_programs("unshare")
    need(subprocess.run(["unshare", "-m", "true"]).returncode == 0, "cannot make a mount namespace")
    (user.folder / "sys").mkdir()
    enter = ["unshare", "-m", "sh", "-c", 'mount --bind sys /sys && exec "$@"', "sh"]
    plain = support.ENTRY_POINTS["benchlab"]
    monkeypatch.setitem(support.ENTRY_POINTS, "benchlab", lambda task: [*enter, *plain(task)])


@pytest.fixture
def governors(user, sysfs):
    paths = [
        user.write(GOVERNOR.format(n)[1:], f"{name}\n")
        for n, name in enumerate(["schedutil", "ondemand"])
    ]
    paths[0].with_name("scaling_available_governors").write_text("performance schedutil ondemand\n")
    return lambda: [path.read_text().strip() for path in paths]


def test_the_governor_is_set_and_put_back_as_it_was_found(user, governors):
    file = suite_file(user, a=f"grep performance {GOVERNOR.format(1)}")
    user("bench.run", file, "--governor=performance")
    assert user.record()["members"][0]["facts"]["governor"] == "performance"
    assert governors() == ["schedutil", "ondemand"]
    assert (
        "Did you mean 'performance'?"
        in user("bench.run", file, "--governor=perfomance", status=2).err
    )


def test_the_next_run_puts_the_governor_back_after_a_crash(user, governors):
    process = user.start("bench.run", suite_file(user, a="sleep 300"), "--governor=performance")
    wait_until(lambda: governors() == ["performance"] * 2, "the governor")
    process.kill()
    process.wait()
    user("bench.run", suite_file(user, a=f"grep ondemand {GOVERNOR.format(1)}"))
    assert governors() == ["schedutil", "ondemand"]


def test_each_sample_waits_until_the_target_is_cool(user, sysfs):
    user.write(
        "sys/class/thermal/thermal_zone1/temp", "3900000\n"
    )  # A voltage, as phones list them.
    user.write("sys/class/thermal/thermal_zone2/type", "lmh-dcvs-00\n")
    user.write("sys/class/thermal/thermal_zone2/temp", "75000\n")
    zone = user.write("sys/class/thermal/thermal_zone0/temp", "30000\n")
    file = suite_file(user, a=f"echo 71500 > {zone}")
    flags = ["--cool-to=40", "--warmup=0", "--repeats=2"]
    process = user.start("bench.run", file, *flags, "--out=run")
    assert any("to cool from 71.5 °C to 40 °C" in line for line in process.stderr)
    assert len(sampled(user.folder / "run")) == 1
    zone.write_text("39000\n")
    assert process.wait() == 0
    assert "still at 71.5 °C" in user("bench.run", file, *flags, "--wait=0", status=3).err


@pytest.mark.parametrize("flag", ["--cool-to", "--governor"])
def test_what_the_machine_lacks_is_refused(user, sysfs, flag):
    assert (
        f"Leave out {flag}"
        in user("bench.run", suite_file(user, a="true"), flag, "40", status=2).err
    )
