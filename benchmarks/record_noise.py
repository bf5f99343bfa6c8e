"""Records this machine's noise, quiet and under load, for verdict_noise.py.

    .venv/bin/python benchmarks/record_noise.py [--rounds 200] [--lab quiet]

Ten ordinary commands run against themselves. noise/LAB.csv gets a row for each round of each
command, in the order in which they ran, with both sides' times in microseconds.
"""

import argparse
import csv
import random
import tempfile
from contextlib import nullcontext
from pathlib import Path

from machine import benchlab, busy_loops

NOISE = Path(__file__).with_name("noise")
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


def record(folder, lab, rounds):
    with LABS[lab]():
        run, _ = benchlab(
            folder, "bench.run", "suite.toml", "--versus=side=2", f"--repeats={rounds}"
        )
    metrics = {(case["name"], case["side"]): case["metrics"] for case in run["cases"]}
    columns = [(side, name) for name in ("wall_time", "cpu_time") for side in ("base", "changed")]
    NOISE.mkdir(exist_ok=True)
    with (NOISE / f"{lab}.csv").open("w") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["case", *(f"{side}_{name}" for side, name in columns)])
        for number in range(rounds):
            for case in COMMANDS:
                times = [metrics[case, side][name]["samples"][number] for side, name in columns]
                writer.writerow([case, *(round(time * 1e6) for time in times)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument("--lab", action="append", choices=LABS)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_suite(Path(name))
        for lab in flags.lab or LABS:
            record(Path(name), lab, flags.rounds)


if __name__ == "__main__":
    main()
