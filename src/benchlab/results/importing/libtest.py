"""The output of Rust's own `#[bench]` harness, and of criterion's `--output-format bencher`."""

import re
from collections.abc import Collection
from pathlib import Path

from benchlab.results.importing.reading import (
    TIME,
    Benchmarks,
    Source,
    add_sample,
    last_digit,
    name_uniquely,
)
from benchlab.results.record import Case
from benchlab.text import without_colours

_LINE = re.compile(r"^test (?P<name>\S.*?) \.\.\. (?P<outcome>.*)", re.MULTILINE)
_MEASURED = re.compile(
    r"bench: +(?P<time>\d[\d,]{0,30}(\.\d+)?) ns/iter \(\+/- [\d,.]+\)( = (?P<rate>\d{1,20}) MB/s)?"
)


def recognises(text: str) -> bool:
    return " ... bench: " in without_colours(text)


def read(text: str, path: Path) -> Source:
    return read_cases(text).as_source("libtest", "libtest", path)


def read_cases(text: str, listed: Collection[str] = ()) -> Benchmarks:
    """Every plain test is reported as ignored, so only those `listed` as benchmarks are skipped."""
    found = Benchmarks()
    for line in _LINE.finditer(without_colours(text)):
        case = Case(line["name"].rstrip())
        measured = _MEASURED.match(line["outcome"])
        if measured:
            _add_numbers(case, measured)
        elif line["outcome"].startswith("FAILED"):
            case.status = "failed"
            case.message = "It panicked."
        elif line["outcome"].startswith("ignored") and case.name in listed:
            case.status = "skipped"
            case.message = f"It is {line['outcome'].strip()}."
        else:
            continue
        found.cases.append(case)
    name_uniquely(found.cases)
    return found


def _add_numbers(case: Case, measured: re.Match[str]) -> None:
    nanoseconds = measured["time"].replace(",", "")
    add_sample(case, TIME, float(nanoseconds) / 1e9, "s", resolution=last_digit(nanoseconds) / 1e9)
    if measured["rate"]:
        add_sample(case, "throughput", int(measured["rate"]) * 1e6, "B/s", "higher", 1e6)
