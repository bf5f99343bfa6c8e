"""Reading a long oneDNN log: benchlab beside oneDNN's verbose_converter and a bare Python loop, all in one run.

    .venv/bin/python benchmarks/onednn_logs.py

Needs Docker. The log repeats the calls that the real benchdnn makes for the default dataset, each with a new
time, because the peer reads only its own version. The peer is copied out of the onednn image into a temporary
folder. Each time is the median of `--rounds` interleaved rounds of the whole process, start-up included.
"""

import argparse
import io
import os
import random
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import docker

BENCHLAB = [sys.executable, "-m", "benchlab"]

BARE_LOOP = """
import sys
counts = {}
for line in open(sys.argv[1]):
    key = line.split(",")[3]
    counts[key] = counts.get(key, 0) + 1
"""

# A child starts with its parent's peak memory, so commands start from a process smaller than any of them.
USAGE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(f"{usage.ru_utime + usage.ru_stime} {usage.ru_maxrss * 1024}")
sys.exit(status != 0)
"""


def real_lines(folder):
    """The library's header, and the distinct exec lines without their times."""
    argv = [*BENCHLAB, "bench.onednn", "--out", folder / "run", "--env", "OMP_NUM_THREADS=1"]
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)
    lines = [
        line
        for log in sorted(folder.glob("run/**/*.reference.log"))
        for line in log.read_text().splitlines()
    ]
    header = dict.fromkeys(line for line in lines if ",info," in line)
    return list(header), list(
        dict.fromkeys(line.rpartition(",")[0] for line in lines if ",exec," in line)
    )


def copy_peer(folder):
    container = docker.from_env().containers.create("benchlab-onednn", "true")
    try:
        chunks, _ = container.get_archive("/opt/onednn/verbose_converter")
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
            archive.extractall(folder, filter="data")
    finally:
        container.remove()
    return [sys.executable, str(folder / "verbose_converter/verbose_converter.py")]


def write_log(path, header, calls, lines):
    dice = random.Random(0)
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in header)
        file.writelines(
            f"{calls[n % len(calls)]},{dice.lognormvariate(-2, 1):g}\n" for n in range(lines)
        )
    return str(path)


def measure(argv, folder):
    """Wall seconds, CPU seconds and peak bytes."""
    start = time.perf_counter()
    wrapped = [sys.executable, "-S", "-c", USAGE, folder / "usage", *argv]
    subprocess.run(wrapped, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, *map(float, (folder / "usage").read_text().split())


def commands(log, peer=None):
    yield "bare loop", [sys.executable, "-c", BARE_LOOP, log]
    yield "onednn.convert", [*BENCHLAB, "onednn.convert", log, "--out", "batches"]
    yield "onednn.breakdown", [*BENCHLAB, "onednn.breakdown", log]
    if peer:
        yield "peer, benchdnn", [*peer, "-i", log, "-o", "peer.out"]
        yield "peer, breakdown", [*peer, "-i", log, "-o", "peer.out", "-g", "breakdown"]


def report(contestants, folder, rounds):
    samples = defaultdict(list)
    for _ in range(rounds):
        for name, argv in contestants.items():
            samples[name].append(measure(argv, folder))
    medians = {
        name: [statistics.median(each) for each in zip(*taken, strict=True)]
        for name, taken in samples.items()
    }
    for name, (wall, cpu, peak) in medians.items():
        ratio = ratios(medians[name], medians["bare loop"])
        print(
            f"  {name:18}{wall:7.2f} s{cpu:7.2f} s CPU{peak / 1e6:6.0f} MB   to the bare loop: {ratio}"
        )
    return medians


def ratios(first, second):
    return f"{first[0] / second[0]:.1f} x ({first[1] / second[1]:.1f} x by CPU time)"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--lines", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        header, calls = real_lines(folder)
        peer = copy_peer(folder)
        log = write_log(folder / "app.log", header, calls, options.lines)
        print(
            f"{options.lines:,} lines, {os.path.getsize(log) / 1e6:.0f} MB, {len(calls)} distinct calls"
        )
        times = report(dict(commands(log, peer)), folder, options.rounds)
        for ours, theirs in (
            ("onednn.convert", "peer, benchdnn"),
            ("onednn.breakdown", "peer, breakdown"),
        ):
            print(f"  The peer to {ours}: {ratios(times[theirs], times[ours])}")
        print(f"{10 * options.lines:,} lines, one round")
        report(
            dict(commands(write_log(folder / "app.log", header, calls, 10 * options.lines))),
            folder,
            1,
        )


if __name__ == "__main__":
    main()
