"""pytest-benchmark's JSON. Its rounds share one process, so their median is one sample."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchlab.results.importing.counters import add_counter
from benchlab.results.importing.reading import (
    TIME,
    Benchmarks,
    Source,
    add_sample,
    amount,
    at,
    is_number,
    members,
    moment,
    name_uniquely,
    stamp,
)
from benchlab.results.record import Case


def recognises(document: Mapping[str, Any]) -> bool:
    return isinstance(document.get("benchmarks"), list) and "machine_info" in document


def read(document: Mapping[str, Any], path: Path) -> Source:
    source = read_cases(document).as_source("pytest-benchmark", "pytest-benchmark", path)
    run = source.run
    run.started = stamp(moment(document.get("datetime")))
    with at("machine_info"):
        run.members = members(document["machine_info"].get("node"))
    with at("commit_info"):
        commit = document.get("commit_info") or {}
        if commit.get("id") not in ("unversioned", "unknown") and not commit.get("dirty"):
            run.revision = commit.get("id")
    return source


def read_cases(document: Mapping[str, Any]) -> Benchmarks:
    """A case is named by its node id, which spells its parameters."""
    found = Benchmarks()
    for index, entry in enumerate(document["benchmarks"]):
        with at(f"benchmarks[{index}]"):
            case = Case(entry["fullname"].strip())
            add_sample(case, TIME, amount(entry["stats"]["median"]), "s")
            for name, value in (entry.get("extra_info") or {}).items():
                if is_number(value) and name != TIME:
                    add_counter(found, case, name, value)
        found.cases.append(case)
    name_uniquely(found.cases)
    return found
