import os
import subprocess
import sys

import pytest

from benchlab.lab import noise
from benchlab.results.record import QUEUED_DETAIL
from tests.support import need, suite_file
from tests.targets.places import Bench, reach

pytestmark = pytest.mark.slow


@pytest.fixture
def busy_cpu():
    cpu = max(os.sched_getaffinity(0))
    with subprocess.Popen(["taskset", "-c", str(cpu), "sh", "-c", "while :; do :; done"]) as loop:
        yield cpu
        loop.kill()


@pytest.mark.parametrize("kind", ["local", "adb"])
def test_other_work_on_the_runs_cpus_is_found(request, tmp_path, busy_cpu, kind):
    with Bench(reach(request, kind), tmp_path, cpus=[busy_cpu]) as bench:
        assert "is busy: other work took" in noise.busy_warning(bench.target)


@pytest.mark.parametrize(
    ("pinned", "busy_cpus", "warns"),
    [((), 0, False), ((), 1, False), ((), 2, True), ((0,), 1, True), ((7,), 2, False)],
)
def test_busy_means_a_quarter_of_the_cpus_in_use(tmp_path, pinned, busy_cpus, warns):
    def reading(ticks):
        rows = [(ticks, 0) if cpu < busy_cpus else (0, ticks) for cpu in range(8)]
        return "".join(
            f"cpu{cpu} {user} 0 0 {idle} 0 0 0 0 {user} 0\n"
            for cpu, (user, idle) in enumerate(rows)
        )

    target = Bench("local", tmp_path, cpus=pinned).target
    target.shell = lambda script: f"{reading(100)}later\n{reading(130)}"
    assert bool(noise.busy_warning(target)) == warns


def test_a_wait_for_a_core_is_told_from_sleeping_and_from_other_threads(user, busy_cpu):
    need(os.path.exists("/proc/self/schedstat"), "this kernel has no schedstat")
    programs = {
        "computes": "work()",
        "sleeps": "work(); time.sleep(0.005)",
        "threads": "threading.Thread(target=work).start(); work()",
    }
    start = "import threading, time; work = lambda: sum(range(10**6))"
    lines = {name: f"{sys.executable} -IS -c '{start}; {code}'" for name, code in programs.items()}
    flags = "--versus=env.SIDE=2", "--repeats=20", "--threshold=1000", f"--cpus={busy_cpu}"
    user("bench.run", suite_file(user, **lines), *flags)
    queued = [
        case["name"] for case in user.record()["cases"] if QUEUED_DETAIL in case.get("details", ())
    ]
    assert queued == ["computes", "computes"]


def test_a_remote_pipeline_is_watched_to_see_whether_it_only_computes(user, sshd, busy_cpu):
    work = "awk 'BEGIN { for (i = 0; i < 4000000; i++) sum += i; print sum }'"
    lines = {"computes": f"{work} | cat", "sleeps": f"{work} | cat; sleep 0.5"}
    lines = {name: line.replace("{", "{{").replace("}", "}}") for name, line in lines.items()}
    flags = "--versus=env.SIDE=2", "--repeats=1", "--threshold=1000", f"--cpus={busy_cpu}"
    user("bench.run", suite_file(user, **lines), *flags, "--warmup=0", "--on", sshd.on)
    cases = user.record()["cases"]
    queued = [case["name"] for case in cases if QUEUED_DETAIL in case.get("details", ())]
    assert queued == ["computes", "computes"]
