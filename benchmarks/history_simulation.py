"""False alarms and detection of `results.compare` and `results.history` on simulated stores.

    .venv/bin/python benchmarks/history_simulation.py [--stores 1000] [--seed 1]

A store has 40 runs of one case, each of 10 samples. Its last run is compared with the one before
and with the first. For detection, the last 10 runs are 20% slower, and the two runs around that
step are compared.
"""

import argparse
import math
import random
from collections import Counter
from dataclasses import dataclass

from benchlab.analysis import history
from benchlab.analysis.readings import readings_of
from benchlab.analysis.rule import Rule
from benchlab.analysis.two_runs import compare_runs
from benchlab.results.record import Case, MemberRecord, Metric, Run

RUNS = 40
SAMPLES = 10
STEP_AT = 30
STEP = 1.2
SAMPLE_NOISE = 0.005


@dataclass(frozen=True)
class Lab:
    name: str
    noise: float = 0.01
    """The deviation of each run's own level."""
    walk: float = 0.0
    """The deviation of a move that lasts into all later runs."""
    trend: float = 0.0
    """The slowdown with each run."""
    season: float = 0.0
    """The amplitude of a wave of 30 runs."""
    whole: bool = False
    """Whether values lie between 10 and 50, and are rounded to whole numbers."""


LABS = (
    Lab("steady"),
    Lab("random-walk", walk=0.01),
    Lab("trend", trend=0.003),
    Lab("season", season=0.04),
    Lab("whole-numbers", whole=True),
)


def change_points(runs):
    keys, readings = zip(*(pair for run in runs for pair in readings_of(run)), strict=True)
    return history.histories({keys[0]: list(readings)})[0].change_points


def make_runs(lab: Lab, generator: random.Random, step: float) -> list[Run]:
    level = generator.uniform(10, 50)
    phase = generator.uniform(0, math.tau)
    runs = []
    for index in range(RUNS):
        level *= math.exp(generator.gauss(lab.trend, lab.walk))
        wave = lab.season * math.sin(phase + math.tau * index / 30)
        own = level * math.exp(generator.gauss(wave, lab.noise))
        if index >= STEP_AT:
            own *= step
        samples = [own * math.exp(generator.gauss(0, SAMPLE_NOISE)) for _ in range(SAMPLES)]
        if lab.whole:
            samples = [round(value) for value in samples]
        case = Case("case", metrics={"cost": Metric("", "lower", samples)})
        runs.append(
            Run("simulated", "passed", str(index), cases=[case], members=[MemberRecord("lab")])
        )
    return runs


def regressed(runs: list[Run], base: int, changed: int) -> bool:
    return bool(compare_runs(runs[base], runs[changed], runs, Rule()).failures)


def trial(lab: Lab, generator: random.Random) -> dict[str, bool]:
    unchanged, slowed = make_runs(lab, generator, 1), make_runs(lab, generator, STEP)
    steps = change_points(slowed)
    return {
        "alarm: next run": regressed(unchanged, -2, -1),
        "alarm: far run": regressed(unchanged, 0, -1),
        "alarm: history": bool(change_points(unchanged)),
        "found: next run": regressed(slowed, STEP_AT - 1, STEP_AT),
        "found: history": any(change.index == STEP_AT for change in steps),
    }


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--stores", type=int, default=1000, help="for each lab")
    parser.add_argument("--seed", type=int, default=1)
    flags = parser.parse_args()
    met = True
    for lab in LABS:
        generator = random.Random(f"{flags.seed}/{lab.name}")
        counts = Counter[str]()
        for _ in range(flags.stores):
            counts.update({name: int(hit) for name, hit in trial(lab, generator).items()})
        rates = {name: count / flags.stores for name, count in counts.items()}
        cells = [f"{name} {rate:6.1%}" for name, rate in rates.items()]
        print(f"{lab.name:15}{'   '.join(cells)}", flush=True)
        met &= all(rate <= 0.01 for name, rate in rates.items() if name.startswith("alarm"))
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
