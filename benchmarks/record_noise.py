"""Records this machine's noise, quiet and under load, for verdict_noise.py.

    .venv/bin/python benchmarks/record_noise.py [--rounds 200] [--lab quiet] [--prefix new-]

Ten ordinary commands run against themselves. noise/new-LAB.csv gets a row for each round of each
command, in the order in which they ran, with both sides' times in microseconds. `queued` is 1
for a sample that only computed and waited for a core.
"""

import argparse
import csv
import random
import tempfile
from contextlib import nullcontext
from pathlib import Path

from machine import benchlab, busy_loops
from verdict_noise import COLUMNS, METRICS, NOISE, SIDES

from benchlab.results.events import SampleTaken
from benchlab.results.journal import read_events
from benchlab.results.record import QUEUED_DETAIL

LABS = {"quiet": nullcontext, "loaded": busy_loops}
COMMANDS = {
    "gzip": "gzip -6 -kf small.txt",
    "gzip-fast": "gzip -1 -kf large.txt",
    "xz": "xz -0 -kf small.txt",
    "sort": "sort -o sorted.txt small.txt",
    "sha256": "sha256sum large.txt large.txt large.txt large.txt",
    "grep": "grep -cE '(a|b)[0-9]+c.*d$' large.txt",
    "awk": "awk '{{ seen[$1]++ }} END {{ for (word in seen) count++; print count }}' large.txt",
    "sed": "sed -n 's/a\\(.\\)b/\\1/; $p' large.txt",
    "perl": "perl -e '$sum += $_ * $_ for 1 .. 400000'",
    "python": "python3 -S -c 'sum(range(500000))'",
}


def write_suite(folder):
    generator = random.Random(1)
    words = [generator.randbytes(generator.randint(1, 4)).hex() for _ in range(20_000)]
    for name, count in (("small", 50_000), ("large", 150_000)):
        (folder / f"{name}.txt").write_text("\n".join(generator.choices(words, k=count)))
    cases = [
        f"[[cases]]\nname = '{name}'\ncommand = '''{line} '''\n" for name, line in COMMANDS.items()
    ]
    (folder / "suite.toml").write_text('files = ["*.txt"]\nvars.side = 1\n' + "".join(cases))


def record(folder, lab, rounds, prefix):
    with LABS[lab]():
        words = "--versus=side=2", f"--repeats={rounds}", f"--out={lab}"
        benchlab(folder, "bench.run", "suite.toml", *words)
    results = {
        (event.launch, event.round, event.side): event.results[0]
        for event in read_events(folder / lab)
        if isinstance(event, SampleTaken) and event.phase == "measure"
    }
    NOISE.mkdir(exist_ok=True)
    with (NOISE / f"{prefix}{lab}.csv").open("w") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["case", *(f"{side}_{name}" for side in SIDES for name in COLUMNS)])
        for number in range(rounds):
            for case in COMMANDS:
                base, changed = (cells(results[case, number, side]) for side in SIDES)
                writer.writerow([case, *base, *changed])


def cells(result):
    times = [round(result.metrics[name].value * 1e6) for name in METRICS]
    return [*times, int(QUEUED_DETAIL in result.details)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--lab", action="append", choices=LABS)
    parser.add_argument("--prefix", default="new-", help="of the files' names")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_suite(Path(name))
        for lab in flags.lab or LABS:
            record(Path(name), lab, flags.rounds, flags.prefix)


if __name__ == "__main__":
    main()
