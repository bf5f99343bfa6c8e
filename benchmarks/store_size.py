"""What questions about a store cost at 10,000 runs of 100 cases, beside the same at 10 runs.

    .venv/bin/python benchmarks/store_size.py [--runs 10000] [--rounds 7] [--versus] [--folder DIR]

The runs are made up: one for each commit, with ten samples of three metrics in each case, and a
step of 10% in one case. The large store takes about 1 GB. Times are medians of interleaved rounds,
from command to exit, with a warm index. With --versus, each is an A/B run with its comparison.
"""

import argparse
import hashlib
import random
import statistics
import sys
import tempfile
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

from overhead import timed

from benchlab.analysis import interleaved
from benchlab.analysis.rule import Rule
from benchlab.results import comparison, index, store
from benchlab.results.record import Case, MemberRecord, Metric, Provenance, Run, to_json

FEW_RUNS = 10
METRICS = {"wall_time": "s", "cpu_time": "s", "user_time": "s"}
MAX_RATIO = 2
MAX_MEGABYTES = 200


def commit(number):
    return hashlib.sha1(str(number).encode()).hexdigest()


def make_run(number, is_late, generator, size):
    time = (datetime(2025, 1, 1, tzinfo=UTC) + timedelta(hours=number)).isoformat()
    cases = []
    for at in range(size):
        level = generator.gauss(1.1 if is_late and not at else 1, 0.01)
        samples = [round(generator.gauss(level, 0.01), 6) for _ in range(10)]
        metrics = {name: Metric(unit, "lower", samples) for name, unit in METRICS.items()}
        cases.append(Case(f"case-{at}", metrics=metrics))
    provenance = Provenance(commit(number), time, [commit(number - 1)], number + 1, "main")
    provenance = replace(provenance, subject=f"Change {number}", author="Tester <t@example.org>")
    members = [MemberRecord("local", {"machine": "lab1", "cpu": "A"})]
    run = Run("made-up", "passed", f"run-{number:05}", members=members, cases=cases)
    run.started = run.finished = time
    run.revision, run.provenance = provenance.commit, provenance
    return run


def with_two_sides(run):
    cases = [replace(case, side=side) for case in run.cases for side in ("base", "changed")]
    return replace(run, cases=cases, versus={"env.MODE": "changed"})


def fill(folder, count, versus, size):
    generator = random.Random(1)
    compared = interleaved.compare_sides(
        with_two_sides(make_run(0, False, generator, size)), Rule()
    )
    for number in range(count):
        place = folder / f"run-{number:05}"
        if not place.exists():
            run = make_run(number, number >= count // 2, generator, size)
            place.mkdir(parents=True)
            if versus:
                run = with_two_sides(run)
                (place / store.COMPARISON).write_text(store.layout(comparison.to_json(compared)))
            (place / store.RECORD).write_text(store.layout(to_json(run)))


def questions(count):
    return {
        "results.list": ["results.list"],
        "a filtered list": ["results.list", "--suite=made-up"],
        "results.compare": ["results.compare", f"run-{count - 2:05}", "latest"],
        "results.history": ["results.history", "--filter=case-0"],
    }


def ask(folder, words, python=sys.executable):
    return timed([python, "-m", "benchlab", *words, f"--store={folder}"], folder)


def beside(peer, home, runs, rounds):
    """What the large store adds to the small one. Each time is the least, as the work is fixed."""
    for name in questions(runs):
        jobs = [(it, count) for it in (sys.executable, peer) for count in (FEW_RUNS, runs)]
        turns = [
            [ask(home / str(count), questions(count)[name], python)[0] for python, count in jobs]
            for _ in range(rounds)
        ]
        few, many, peer_few, peer_many = map(min, zip(*turns, strict=True))
        added = (many - few) / (peer_many - peer_few)
        print(f"{name:18}{many:6.2f} s, the peer {peer_many:6.2f} s, ratio of the rise {added:.2f}")


def measure(home, runs, rounds, versus, size):
    stores = {count: home / str(count) for count in (FEW_RUNS, runs)}
    for count, folder in stores.items():
        fill(folder, count, versus, size)
        if not (folder / index.FOLDER / index.FILE).exists():
            seconds, megabytes = ask(folder, ["results.list"])
            size = (folder / index.FOLDER / index.FILE).stat().st_size / 1e6
            print(f"Indexing {count:,}: {seconds:.1f} s, {megabytes:.0f} MB, file {size:.0f} MB")
    is_met = True
    for name in questions(runs):
        turns = [
            [ask(folder, questions(count)[name]) for count, folder in stores.items()]
            for _ in range(rounds)
        ]
        few, many = (statistics.median(turn[at][0] for turn in turns) for at in (0, 1))
        megabytes = max(turn[1][1] for turn in turns)
        print(f"{name:18}{few:6.2f} s{many:6.2f} s  ratio {many / few:.2f}{megabytes:6.0f} MB")
        is_met &= many <= MAX_RATIO * few and megabytes < MAX_MEGABYTES
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--versus", action="store_true")
    parser.add_argument("--folder", type=Path, help="keep the stores here for the next time")
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--peer", help="the Python of another release, to time on the same store")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = (flags.folder or Path(scratch)).resolve()
        home /= "versus" if flags.versus else "one-sided"
        if flags.peer:
            for count in (FEW_RUNS, flags.runs):
                fill(home / str(count), count, flags.versus, flags.cases)
            beside(flags.peer, home, flags.runs, flags.rounds)
            return 0
        return 0 if measure(home, flags.runs, flags.rounds, flags.versus, flags.cases) else 1


if __name__ == "__main__":
    sys.exit(main())
