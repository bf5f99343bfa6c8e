import os
import subprocess

import pytest

from benchlab.lab import noise
from tests.support import suite_file
from tests.targets.places import Bench, reach


@pytest.fixture
def busy_cpu():
    cpu = max(os.sched_getaffinity(0))
    with subprocess.Popen(["taskset", "-c", str(cpu), "sh", "-c", "while :; do :; done"]) as loop:
        yield cpu
        loop.kill()


@pytest.mark.parametrize("kind", ["local", "adb"])
def test_other_work_on_the_runs_cpus_is_found(request, tmp_path, busy_cpu, kind):
    with Bench(reach(request, kind), tmp_path, cpus=[busy_cpu]) as bench:
        assert noise.busy_share(bench.target) > 0.9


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
    assert bool(noise.busy_share(target)) == warns


def test_a_run_records_that_its_machine_was_busy(user, busy_cpu):
    user("bench.run", suite_file(user, a="true"), "--repeats=1", f"--cpus={busy_cpu}")
    record = user.record()
    assert record["members"][0]["facts"]["busy"] > 0.9
    assert "local is busy: other work took" in record["warnings"][-1]
