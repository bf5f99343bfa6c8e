import os
import subprocess

import pytest

from benchlab.lab import noise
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
