"""A remote sample's cost and bias, and a pool's speed-up. It needs the tests' rigs and hyperfine.

    ./run test -- -s benchmarks/remote.py -p tests.conftest

Each figure is the median of interleaved rounds. A sample's cost is the time of a run with many
samples, less that of a run with one, divided by the difference in samples. All rigs are on this
machine, so hyperfine's time here is the reference for them too.
"""

import json
import subprocess
import time
from contextlib import ExitStack, contextmanager
from statistics import median

import pytest

from tests.rigs.dockerd import BASE_IMAGE
from tests.rigs.sshd import running
from tests.support import samples, suite_file, wait_until
from tests.targets.places import reach

ROUNDS, SAMPLES, CALLS = 5, 500, 40
SLEEP = "/usr/bin/sleep 0.01"


def seconds(work, *words):
    began = time.perf_counter()
    work(*words)
    return time.perf_counter() - began


@contextmanager
def bare_call(request, place):
    """The words of the tool's own cheapest way to run `true` there."""
    if place == "adb":
        yield ["adb", "-s", request.getfixturevalue("adbd").serial, "shell", "true"]
    elif place == "ssh":
        server = request.getfixturevalue("sshd")
        control = server.folder / "control"
        ssh = ["ssh", "-F", server.config, "-S", control]
        with subprocess.Popen([*ssh, "-M", "-N", server.name]) as master:
            wait_until(control.exists, "the shared connection")
            yield [*ssh, server.name, "true"]
            master.terminate()
    else:
        engine = request.getfixturevalue("dockerd")
        container = engine.containers.run(BASE_IMAGE, "sleep 600", detach=True, network_mode="none")
        yield ["docker", "exec", container.id, "true"]
        container.remove(force=True)


@pytest.mark.parametrize("place", ["ssh", "adb", "docker"])
def test_cost_of_a_sample(user, request, place):
    run = "bench.run", suite_file(user, a="true"), "--on", reach(request, place), "--warmup=0"
    ours, theirs = [], []
    with bare_call(request, place) as argv:
        for _ in range(ROUNDS):
            one, many = (seconds(user, *run, f"--repeats={count}") for count in (1, 1 + SAMPLES))
            ours.append((many - one) / SAMPLES)
            theirs.append(median(seconds(subprocess.check_call, argv) for _ in range(CALLS)))
    ours, theirs = median(ours), median(theirs)
    print(
        f"\n{place}: a sample {ours * 1e3:.1f} ms, a bare call {theirs * 1e3:.1f} ms, "
        f"ratio {ours / theirs:.2f}"
    )
    assert ours <= theirs


@pytest.mark.parametrize("place", ["ssh", "adb", "docker", "slurm"])
def test_bias(user, request, place):
    on, ours, theirs = reach(request, place), [], []
    for _ in range(ROUNDS):
        user("bench.run", suite_file(user, a=SLEEP), "--on", on, "--repeats=60")
        ours += samples(user.cases()["a"])
        hyperfine = [
            "hyperfine",
            "-N",
            "--style=none",
            "--runs=60",
            "--export-json=times.json",
            SLEEP,
        ]
        subprocess.run(hyperfine, cwd=user.folder, check=True, capture_output=True)
        theirs += json.loads((user.folder / "times.json").read_text())["results"][0]["times"]
    ours = median(ours)
    bias = ours - median(theirs)
    clock = user.record()["members"][0]["facts"]["clock"]
    print(f"\n{place}, by {clock}: {ours * 1e3:.2f} ms, {bias * 1e3:+.2f} ms from hyperfine's")
    assert ours >= 0.01


def test_pool(user, sshd, rig_folder):
    run = (
        "bench.run",
        suite_file(user, **{f"case{n}": "sleep 0.5" for n in range(24)}),
        "--repeats=5",
        "--warmup=0",
    )
    with ExitStack() as servers:
        members = [sshd, *(servers.enter_context(running(rig_folder, f"lab{n}")) for n in range(3))]
        one, four = (
            seconds(user, *run, "--on", ",".join(each.on for each in members[:n])) for n in (1, 4)
        )
        process = user.start(*run, "--out=degraded", "--on", ",".join(each.on for each in members))
        time.sleep(four / 2)
        members[-1].power_off()
        degraded = four / 2 + seconds(process.communicate)
    print(
        f"\none member {one:.1f} s, four {four:.1f} s, speed-up {one / four:.2f}; "
        f"with one killed halfway {degraded:.1f} s"
    )
    assert process.returncode == 0
    assert {len(samples(case)) for case in user.record("degraded")["cases"]} == {5}
    assert one / four >= 3.5
