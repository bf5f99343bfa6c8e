"""What benchlab adds to a benchmark, beside a bare loop, hyperfine, ReBench and ReFrame.

    .venv/bin/python benchmarks/overhead.py [--against CHECKOUT]

Needs hyperfine on PATH. ReBench and ReFrame are installed into a temporary folder. Each figure is
the median of `--rounds` interleaved rounds. "Each further case" is the time for many cases less
that for one, divided by their number. `--against` compares with another checkout, whose `./run`
has been used once, in place of the peers.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
TRUE = "/bin/true"

REBENCH = """
default_experiment: all
benchmark_suites:
  suite: {{gauge_adapter: Time, command: "%(benchmark)s", invocations: 1, benchmarks: {names}}}
executors:
  executor: {{path: /bin, executable: "true"}}
experiments:
  all: {{suites: [suite], executions: [executor]}}
"""

REFRAME = """
import reframe
@reframe.simple_test
class Trivial(reframe.RunOnlyRegressionTest):
    n = parameter(range({count}))
    valid_systems = valid_prog_environs = ["*"]
    executable = "{program}"
    @sanity_function
    def check(self):
        return True
"""


def bare(folder, count):
    return [
        sys.executable,
        "-c",
        f"import subprocess\nfor _ in range({count}): subprocess.run([{TRUE!r}])",
    ]


def hyperfine(folder, count, command=TRUE):
    return [
        "hyperfine",
        "-N",
        "--style=none",
        f"--runs={count}",
        "--export-json=times.json",
        command,
    ]


def bench_cmd(folder, count, command):
    return [BIN / "benchlab", "bench.cmd", command, f"--repeats={count}", "--out=run"]


def benchlab(folder, count, root=ROOT):
    matrix = list(range(count))
    (folder / "s.toml").write_text(
        f'[[cases]]\nname = "c{{n}}"\ncommand = "{TRUE}"\nmatrix.n = {matrix}'
    )
    return [
        BIN / "invoke" if root == ROOT else root / ".venv/bin/invoke",
        "-r",
        root,
        "bench.run",
        "s.toml",
        "--repeats=1",
        "--warmup=0",
        "--out=run",
    ]


def rebench(folder, count):
    (folder / "r.conf").write_text(REBENCH.format(names=[f"c{n}" for n in range(count)]))
    return [folder.parent / "peers/bin/rebench", "--no-denoise", "r.conf"]


def reframe(folder, count):
    (folder / "t.py").write_text(REFRAME.format(count=count, program=TRUE))
    return [
        folder.parent / "peers/bin/reframe",
        "-c",
        "t.py",
        "-r",
        "--exec-policy=serial",
        "--report-file=r.json",
    ]


MANY = {bare: 1000, hyperfine: 1000, benchlab: 1000, rebench: 1000, reframe: 30}


def timed(argv, folder):
    """Seconds from start to exit, and peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(
        argv, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{argv} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def launch(home, tool, *arguments):
    folder = Path(tempfile.mkdtemp(dir=home))
    return (*timed(tool(folder, *arguments), folder), folder)


def costs(home, rounds):
    jobs = [(tool, count) for tool, many in MANY.items() for count in (1, many)] + [
        (benchlab, 10_000)
    ]
    seconds, memory = defaultdict(list), {}
    for _ in range(rounds):
        for job in jobs:
            elapsed, memory[job], _ = launch(home, *job)
            seconds[job].append(elapsed)

    def further(tool, count):
        return (statistics.median(seconds[tool, count]) - statistics.median(seconds[tool, 1])) / (
            count - 1
        )

    print(f"{'':24}{'one case':>10}{'each further':>15}{'x bare':>9}")
    for tool, count in [*MANY.items(), (benchlab, 10_000)]:
        one, each = statistics.median(seconds[tool, 1]), further(tool, count)
        print(
            f"{f'{tool.__name__}, {count:,}':24}{one:8.2f} s"
            f"{each * 1e3:12.2f} ms{each / further(bare, 1000):9.2f}"
        )
    print(f"benchlab over ReBench: {further(benchlab, 1000) / further(rebench, 1000):.2f}")
    print(f"benchlab's peak memory at 10,000 cases: {memory[benchlab, 10_000]:.0f} MB")


def accuracy(home, rounds):
    ours, theirs = [], []
    for _ in range(rounds):
        record = json.loads(
            (launch(home, bench_cmd, 100, "sleep 0.01")[2] / "run/run.json").read_text()
        )
        ours += record["cases"][0]["metrics"]["wall_time"]["samples"]
        export = json.loads(
            (launch(home, hyperfine, 100, "sleep 0.01")[2] / "times.json").read_text()
        )
        theirs += export["results"][0]["times"]
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    print(
        f"sleep 0.01: bench.cmd {ours * 1e3:.2f} ms, hyperfine -N {theirs * 1e3:.2f} ms, "
        f"ratio {ours / theirs:.3f}"
    )


def listing(rounds):
    pairs = [
        [timed([BIN / "invoke", flag], ROOT)[0] for flag in ("--list", "--version")]
        for _ in range(3 * rounds)
    ]
    listed, version = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"invoke --list {listed:.3f} s, invoke --version {version:.3f} s, "
        f"ratio {listed / version:.2f}"
    )


def against(home, other, rounds):
    """The machine's speed drifts, so each ratio is taken within a round."""
    figures = defaultdict(list)
    for number in range(rounds):
        each_bare = launch(home, bare, 1000)[0] - launch(home, bare, 1)[0]
        version = timed([BIN / "invoke", "--version"], ROOT)[0]
        for root in (ROOT, other)[:: (-1) ** number]:
            one, many = (launch(home, benchlab, count, root)[0] for count in (1, 1000))
            listed = timed([root / ".venv/bin/invoke", "--list"], root)[0]
            figures["one case, in seconds", root].append(one)
            figures["a further case, to the bare loop", root].append((many - one) / each_bare)
            figures["--list, to --version", root].append(listed / version)
    print(f"{'':36}{'this':>8}{'other':>8}{'ratio':>8}")
    for name in dict.fromkeys(name for name, _ in figures):
        ours, theirs = figures[name, ROOT], figures[name, other]
        ratios = [one / another for one, another in zip(ours, theirs, strict=True)]
        medians = map(statistics.median, (ours, theirs, ratios))
        print(f"{name:36}" + "".join(f"{median:8.2f}" for median in medians))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--against", type=Path)
    flags = parser.parse_args()
    rounds = flags.rounds
    if flags.against:
        with tempfile.TemporaryDirectory() as home:
            against(home, flags.against.resolve(), rounds)
        return
    if not shutil.which("hyperfine"):
        raise SystemExit("hyperfine is not on PATH.")
    with tempfile.TemporaryDirectory() as home:
        uv, peers = find_uv_bin(), f"{home}/peers"
        subprocess.run([uv, "venv", "-q", "-p", sys.executable, peers], check=True)
        subprocess.run(
            [uv, "pip", "install", "-q", "--compile", "-p", peers, "rebench", "reframe-hpc"],
            check=True,
        )
        frozen = subprocess.check_output(
            [uv, "pip", "freeze", "-q", "-p", peers], text=True
        ).split()
        print(*(line for line in frozen if line.lower().startswith(("rebench", "reframe"))))
        launch(home, benchlab, 1)
        costs(home, rounds)
        accuracy(home, rounds)
        listing(rounds)


if __name__ == "__main__":
    main()
