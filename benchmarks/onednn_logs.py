"""Time how benchlab, oneDNN's verbose_converter and a bare Python loop read a long oneDNN log.

    .venv/bin/python benchmarks/onednn_logs.py [--against CHECKOUT]

Needs Docker. verbose_converter reads only its own version's logs, so the log repeats the calls that
the real benchdnn makes for the default dataset, each with a new time. The converter is copied out
of the onednn image into a temporary folder. Each figure is the median of `--rounds` interleaved
runs of the whole process, with its start-up.
"""

import argparse
import io
import itertools
import random
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import dataclass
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

# A child inherits its parent's peak memory, so each command starts from this small process.
LAUNCHER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(f"{usage.ru_utime + usage.ru_stime} {usage.ru_maxrss * 1024}")
sys.exit(status != 0)
"""


@dataclass
class Usage:
    wall_s: float
    cpu_s: float
    peak_bytes: float

    def ratio_to(self, other):
        wall = self.wall_s / other.wall_s
        cpu = self.cpu_s / other.cpu_s
        return f"{wall:.2f} x ({cpu:.2f} x by CPU time)"


def real_lines(folder):
    """The library's header lines, and the distinct exec lines without their times."""
    argv = [*BENCHLAB, "bench.onednn", "--out", folder / "run", "--env", "OMP_NUM_THREADS=1"]
    subprocess.run(argv, check=True, stdout=subprocess.DEVNULL)
    lines = []
    for log in sorted(folder.glob("run/**/*.reference.log")):
        lines += log.read_text().splitlines()
    header = [line for line in lines if ",info," in line]
    calls = [line.rpartition(",")[0] for line in lines if ",exec," in line]
    return list(dict.fromkeys(header)), list(dict.fromkeys(calls))


def copy_peer(folder):
    container = docker.from_env().containers.create("benchlab-onednn", "true")
    try:
        chunks, _ = container.get_archive("/opt/onednn/verbose_converter")
        with tarfile.open(fileobj=io.BytesIO(b"".join(chunks))) as archive:
            archive.extractall(folder, filter="data")
    finally:
        container.remove()
    return [sys.executable, folder / "verbose_converter/verbose_converter.py"]


def write_log(path, header, calls, length):
    generator = random.Random(0)
    with path.open("w") as file:
        for line in header:
            file.write(f"{line}\n")
        for call in itertools.islice(itertools.cycle(calls), length):
            file.write(f"{call},{generator.lognormvariate(-2, 1):g}\n")


def measure(argv, folder):
    start = time.perf_counter()
    launcher = [sys.executable, "-S", "-c", LAUNCHER, folder / "usage"]
    subprocess.run([*launcher, *argv], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    wall_s = time.perf_counter() - start
    cpu_s, peak_bytes = map(float, (folder / "usage").read_text().split())
    return Usage(wall_s, cpu_s, peak_bytes)


def measure_all(commands, folder, rounds):
    """Print and return each command's median usage."""
    samples = {name: [] for name in commands}
    for _ in range(rounds):
        for name, argv in commands.items():
            samples[name].append(measure(argv, folder))
    medians = {}
    for name, usages in samples.items():
        usage = medians[name] = Usage(
            statistics.median(each.wall_s for each in usages),
            statistics.median(each.cpu_s for each in usages),
            statistics.median(each.peak_bytes for each in usages),
        )
        figures = f"{usage.wall_s:7.2f} s{usage.cpu_s:7.2f} s CPU{usage.peak_bytes / 1e6:6.0f} MB"
        print(f"  {name:18}{figures}   to the bare loop: {usage.ratio_to(medians['bare loop'])}")
    return medians


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--lines", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--against", type=Path, help="Also time another checkout of benchlab.")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        log = folder / "app.log"
        ours = {
            "bare loop": [sys.executable, "-c", BARE_LOOP, log],
            "onednn.convert": [*BENCHLAB, "onednn.convert", log],
            "onednn.breakdown": [*BENCHLAB, "onednn.breakdown", log],
        }
        header, calls = real_lines(folder)
        peer = [*copy_peer(folder), "-i", log, "-o", "peer.out"]
        others = {"peer, convert": peer, "peer, breakdown": [*peer, "-g", "breakdown"]}
        if options.against:
            other = ["env", f"PYTHONPATH={options.against.resolve() / 'src'}", *BENCHLAB]
            others["other, convert"] = [*other, "onednn.convert", log]
            others["other, breakdown"] = [*other, "onednn.breakdown", log]

        write_log(log, header, calls, options.lines)
        megabytes = log.stat().st_size / 1e6
        print(f"{options.lines:,} lines, {megabytes:.0f} MB, {len(calls)} distinct calls")
        medians = measure_all(ours | others, folder, options.rounds)
        for other in others:
            task = "onednn." + other.partition(", ")[2]
            print(f"  {other} to {task}: {medians[other].ratio_to(medians[task])}")

        write_log(log, header, calls, 10 * options.lines)
        print(f"{10 * options.lines:,} lines, one round")
        measure_all(ours, folder, 1)


if __name__ == "__main__":
    main()
