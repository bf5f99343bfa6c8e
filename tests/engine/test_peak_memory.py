"""Peak memory where the target tells none: below the local floor, and on other machines."""

import subprocess

import pytest

from tests.programs import path_without
from tests.support import gating, need_programs, samples, suite_file
from tests.targets.places import reach

MB = 2**20
HOLD = """
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
char *volatile kept;
int main(int count, char **words) {
    usleep(atoi(words[2]) * 1000);
    size_t size = atoi(words[1]) << 20;
    memset(kept = malloc(size), 1, size);
    usleep(atoi(words[3]) * 1000);
}
"""
SIDES = "--set=mb=1", "--versus=mb=6", "--metric=peak_memory"


@pytest.fixture
def hold(user):
    need_programs("cc", "time", "toybox")
    subprocess.run(["cc", "-o", "hold", user.write("hold.c", HOLD)], cwd=user.folder, check=True)


def growth(user):
    base, changed = (samples(case, "peak_memory") for case in user.record()["cases"])
    return min(changed) - min(base)


@pytest.mark.parametrize("place", ["local", "ssh", "adb"])
def test_a_small_peak_gates_on_any_target(request, user, hold, place):
    user("bench.cmd", "./hold {mb} 0 0", *SIDES, "--on", reach(request, place), status=1)
    assert [(it["metric"], it["verdict"]) for it in gating(user)] == [("peak_memory", "regressed")]
    assert growth(user) == pytest.approx(5 * MB, rel=0.2)
    assert user.record()["cases"][0]["commands"][-1].endswith("./hold 1 0 0")


@pytest.mark.parametrize("absent", [["time"], ["time", "toybox"]])
def test_toybox_or_proc_stands_in_for_gnu_time(user, hold, absent):
    flags = *SIDES, "--repeats=1", "--warmup=0", "--budget=0.1"
    user("bench.cmd", "./hold {mb} 0 2000", *flags, env=path_without(user, *absent), status=None)
    assert growth(user) == pytest.approx(5 * MB, rel=0.2)


def test_a_peak_that_proc_missed_is_not_given_as_a_smaller_one(user, hold):
    env = path_without(user, "time", "toybox")
    user("bench.cmd", "./hold 4 200 0", "--metric=peak_memory", "--repeats=5", env=env, status=None)
    peaks = samples(user.record()["cases"][0], "peak_memory")
    assert all(peak > 4 * MB for peak in peaks)
    assert len(peaks) == 5 or "Install GNU time" in " ".join(user.record()["warnings"])


def test_only_a_run_that_gates_on_memory_pays_a_launch_for_it(user):
    log, flags = user.folder / "log", ("--repeats=2", "--warmup=0")
    user("bench.run", suite_file(user, small=f"echo >>{log}"), *flags)
    assert log.read_text() == "\n" * 2
    top = "primary = 'peak_memory'"
    user("bench.run", suite_file(user, top=top, small=f"echo >>{log}"), *flags)
    assert log.read_text() == "\n" * 6
    assert len(samples(user.cases()["small"], "peak_memory")) == 2
