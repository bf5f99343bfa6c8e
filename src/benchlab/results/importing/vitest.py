"""The JSON of `vitest bench --outputJson`. Its times are in milliseconds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchlab.results.importing.reading import (
    TIME,
    Benchmarks,
    Source,
    add_sample,
    amount,
    at,
    name_uniquely,
)
from benchlab.results.record import Case

SEPARATOR = " > "


def recognises(document: Mapping[str, Any]) -> bool:
    files = document.get("files")
    return isinstance(files, list) and any(
        isinstance(file, dict) and "groups" in file for file in files
    )


def read(document: Mapping[str, Any], path: Path) -> Source:
    return read_cases(document).as_source("vitest", "vitest", path)


def read_cases(document: Mapping[str, Any]) -> Benchmarks:
    """A case is named `file > group > benchmark`."""
    found = Benchmarks()
    for index, file in enumerate(document["files"]):
        with at(f"files[{index}]"):
            for group in file["groups"]:
                found.cases += [_read_case(group["fullName"], each) for each in group["benchmarks"]]
    name_uniquely(found.cases)
    return found


def _read_case(group: str, benchmark: Mapping[str, Any]) -> Case:
    case = Case(group + SEPARATOR + benchmark["name"])
    if benchmark.get("mean") is None:  # vitest gives no other sign of an error, and exits 0.
        case.status = "failed"
        case.message = "vitest gave it no time, which means that it threw an error."
    else:
        # The median of a short function is a multiple of the clock's step, so take the mean.
        add_sample(case, TIME, amount(benchmark["mean"]) / 1e3, "s")
    return case
