"""Standing alarms on SAP's performance-regression data set (CC BY 4.0, by SAP SE).

    .venv/bin/python benchmarks/labelled_history.py DATA_SET [--planted 300]

DATA_SET is a copy of github.com/SAP/performance-regression-data-set. Its 25 labelled series are
scored, with a point for each build. With --planted, so many unlabelled series of `large_2022` are
read instead, as they are and with a step of 15% that lasts for the last 50 rows or ends after 25.
"""

import argparse
import csv
import random
from collections import Counter
from pathlib import Path
from statistics import median

from benchlab.analysis import alerts, history
from benchlab.analysis.rule import Rule
from benchlab.results.cases import grouped
from benchlab.results.history import MeasuredRevision, SeriesKey, SeriesValue

KEY = SeriesKey("hana", "case", "{}", "", "time", "", "lower", "case")
NEAR = 5
"""A change point within so many rows of the labelled one is that one."""
STEP = 1.15


def rows_of(file, separator=","):
    with file.open(encoding="utf-8-sig") as text:
        return list(csv.reader(text, delimiter=separator))[1:]


def alerts_of(values):
    """Returns the kind and the point of each alert."""
    readings = [
        SeriesValue(MeasuredRevision(str(at), f"{at:06}", None), "", *[value] * 3, 1, 0, True)
        for at, value in enumerate(values)
    ]
    (series,) = history.histories({KEY: readings})
    return [(it.kind, int(it.run or 0)) for it in alerts.alerts_of(series, None, Rule())]


def score(folder):
    counts = Counter()
    for kind, name, last_good in rows_of(folder / "metadata/dataset_details.csv", ";"):
        rows = rows_of(folder / "data" / f"{int(Path(name).stem):04}.csv")
        builds = list(grouped(rows, lambda row: row[1]).values())
        found = alerts_of([median(float(row[-1]) for row in build) for build in builds])
        standing = [int(builds[at][0][0]) for each, at in found if each == "standing"]
        if kind.lower() == "regression":
            counts["regressions"] += 1
            counts["found"] += any(abs(at - int(last_good) - 1) <= NEAR for at in standing)
        else:
            counts["clean series"] += 1
            counts["with a standing alarm"] += bool(standing)
        print(f"{name:10}{kind:24}{last_good:>6}  {' '.join(f'{a}@{b}' for a, b in found)}")
    print(dict(counts))
    return counts["found"] == counts["regressions"] and counts["with a standing alarm"] <= 1


def plant(folder, count):
    counts = Counter()
    for file in random.Random(1).sample(sorted(folder.glob("data/*.csv")), count):
        values = [float(row[-1]) for row in rows_of(file)][-400:]
        if len(values) < 200:
            continue
        start = len(values) - 50
        counts["series"] += 1
        counts.update(f"as it is: {kind}" for kind in {kind for kind, _ in alerts_of(values)})
        for name, end in (("lasting", len(values)), ("ended", start + 25)):
            stepped = [it * (STEP if start <= at < end else 1) for at, it in enumerate(values)]
            near = {kind for kind, at in alerts_of(stepped) if abs(at - start) <= NEAR}
            counts.update(f"{name} step: {kind}" for kind in near)
    for name, number in sorted(counts.items()):
        print(f"{name:28}{number:5}{number / counts['series']:7.1%}")
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_set", type=Path)
    parser.add_argument("--planted", type=int)
    flags = parser.parse_args()
    hana = flags.data_set / "hana"
    if flags.planted:
        return 0 if plant(hana / "large_2022", flags.planted) else 1
    return 0 if score(hana / "small_2021") else 1


if __name__ == "__main__":
    raise SystemExit(main())
