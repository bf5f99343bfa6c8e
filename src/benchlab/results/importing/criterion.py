"""criterion's folder, `target/criterion`. A benchmark's latest run is in its folder `new`."""

import json
import statistics
from pathlib import Path

from benchlab.results.importing.reading import TIME, Benchmarks, Source, add_sample, amount, at
from benchlab.results.record import Case
from benchlab.text import read_text

_THROUGHPUT_UNITS = {"Bytes": "B/s", "BytesDecimal": "B/s", "Elements": "items/s", "Bits": "bit/s"}


def recognises(folder: Path) -> bool:
    return bool(_descriptions(folder))


def read(folder: Path) -> Source:
    source = read_cases(folder).as_source("criterion", "criterion", folder)
    source.files = _descriptions(folder)
    return source


def read_cases(folder: Path) -> Benchmarks:
    found = Benchmarks()
    for description in _descriptions(folder):
        with at(str(description.parent.relative_to(folder))):
            found.cases.append(_read_case(description))
    return found


def _descriptions(folder: Path) -> list[Path]:
    """A benchmark's path is its group, function and value, of which two may be absent."""
    patterns = ["*/" * depth + "new/benchmark.json" for depth in range(4)]
    return sorted(path for pattern in patterns for path in folder.glob(pattern))


def _read_case(description: Path) -> Case:
    benchmark = json.loads(read_text(description))
    sample = json.loads(read_text(description.with_name("sample.json")))
    batches = zip(sample["times"], sample["iters"], strict=True)
    seconds = statistics.median(amount(time) / count for time, count in batches) / 1e9
    case = Case(benchmark["full_id"].strip())
    add_sample(case, TIME, seconds, "s")
    for kind, size in (benchmark.get("throughput") or {}).items():
        if kind in _THROUGHPUT_UNITS and seconds:
            add_sample(case, "throughput", size / seconds, _THROUGHPUT_UNITS[kind], "higher")
    return case
