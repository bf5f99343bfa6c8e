"""False alarms and detection of `--versus` on this machine's real noise, beside benchstat's rule.

    .venv/bin/python benchmarks/verdict_real.py [--runs 20] [--planted 5]

A suite of 30 gzip commands runs against itself, and then with 30% more input for one command.
benchstat's rule, a U test at p < 0.05, is rebuilt from its defaults and sees the same first rounds.
The tool itself is not run.
"""

import argparse
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from scipy.stats import mannwhitneyu

from benchlab.results import comparison, store

WORDS = 30_000
SUITE = """
name = "noise"
files = ["usual.txt", "larger.txt"]
vars = { input = "usual.txt" }

[[cases]]
name = "planted"
command = "gzip -6 -kf {input}"

[[cases]]
name = "steady-{copy}-{level}"
command = "gzip -{level} -kf usual.txt"
matrix = { copy = [1, 2, 3, 4], level = [1, 2, 3, 4, 5, 6, 7] }

[[cases]]
name = "fastest-of-larger"
command = "gzip -1 -kf larger.txt"
"""


def write_suite(folder: Path) -> None:
    generator = random.Random(1)
    vocabulary = [generator.randbytes(generator.randint(1, 4)).hex() for _ in range(2000)]
    words = generator.choices(vocabulary, k=WORDS * 13 // 10)
    (folder / "usual.txt").write_text(" ".join(words[:WORDS]))
    (folder / "larger.txt").write_text(" ".join(words))
    (folder / "suite.toml").write_text(SUITE)


@dataclass(frozen=True)
class Outcome:
    """One run's exit status, and the cases that each rule calls slower."""

    status: int
    benchlab: set[str]
    benchstat: set[str]


def measure(folder: Path, changed_input: str) -> Outcome:
    command = [sys.executable, "-m", "benchlab", "bench.run", "suite.toml"]
    flags = ["--versus", f"input={changed_input}", "--log-level", "silence"]
    status = subprocess.run([*command, *flags], cwd=folder).returncode
    place = store.find("latest", folder / "results")
    run = store.load(place)
    if status > 1 or run.status != "passed":
        raise SystemExit(f"The suite itself failed, with exit status {status}: {run.message}")
    times = {
        (case.name, case.side): list(case.metrics["wall_time"].by_round("measure").values())
        for case in run.cases
    }
    findings = comparison.load(place).gating
    ours = {finding.name for finding in findings if finding.verdict == "regressed"}
    theirs = {name for name, _ in times if is_slower(times[name, "base"], times[name, "changed"])}
    return Outcome(status, ours, theirs)


def is_slower(base: list[float], changed: list[float]) -> bool:
    return mannwhitneyu(base, changed).pvalue < 0.05 and median(changed) > median(base)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=20, help="of the suite against itself")
    parser.add_argument(
        "--planted", type=int, default=5, help="runs with 30%% more work for one command"
    )
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_suite(folder)
        same = [measure(folder, "usual.txt") for _ in range(flags.runs)]
        print(comparison.load(store.find("latest", folder / "results")).summary)
        more = [measure(folder, "larger.txt") for _ in range(flags.planted)]
    alarms = sum(outcome.status for outcome in same)
    caught = sum(outcome.status == 1 and "planted" in outcome.benchlab for outcome in more)
    their_alarms = sum(bool(outcome.benchstat) for outcome in same)
    their_caught = sum("planted" in outcome.benchstat for outcome in more)
    print(f"{'rule':11}{f'alarms in {len(same)} runs':>20}{f'caught in {len(more)} runs':>20}")
    print(f"{'benchlab':11}{alarms:20}{caught:20}")
    print(f"{'benchstat':11}{their_alarms:20}{their_caught:20}")
    return 0 if alarms <= len(same) / 20 and caught == len(more) else 1


if __name__ == "__main__":
    raise SystemExit(main())
