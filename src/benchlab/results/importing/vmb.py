"""The reports of VMB, the benchmark runner of ARK's runtime: JSON, and the CSV that keeps only means."""

import csv
import io
import re
from collections.abc import Mapping
from typing import Any

from benchlab.results.importing.reading import amount, at, member, moment, number, stamp
from benchlab.results.record import Case, Metric, Run

_PER_SECOND = {"ns/op": 1e9, "us/op": 1e6, "ms/op": 1e3, "s/op": 1}
_EXTRAS = (
    ("peak_memory", "B", "mem_bytes", 1024),  # Whatever its name says, it holds KiB.
    ("compile_time", "s", "compile_time", 1),
    ("code_size", "B", "code_size", 1),
)
_COLUMNS = {
    "time ns/op": "time",
    "rss max kb": "mem_bytes",
    "compile sec": "compile_time",
    "size bytes": "code_size",
}
_HEADER = re.compile(r"^.{0,500}?Time ns/op.*", re.IGNORECASE | re.MULTILINE)


def recognises(document: Mapping[str, Any]) -> bool:
    """LNT's reports have the same outline, but no forks."""
    tests = document.get("tests")
    return isinstance(tests, list) and any(
        isinstance(test, dict) and "execution_forks" in test for test in tests
    )


def read(document: Mapping[str, Any]) -> Run:
    with at("run or machine"):
        run = _described(document.get("run") or {}, document.get("machine") or {})
    for index, test in enumerate(document["tests"]):
        with at(f"tests[{index}]"):
            run.cases.append(_case(test))
    return run


def read_sheet(text: str) -> Run | None:
    """The run in a CSV report, or None if the text is not one."""
    if not (header := _HEADER.search(text)):
        return None
    run, first = Run("vmb"), text.count("\n", 0, header.start())
    delimiter = max(",;\t", key=header[0].count)
    rows = csv.reader(
        io.StringIO(text[header.start() :]), delimiter=delimiter, skipinitialspace=True
    )
    columns = [" ".join(cell.lower().split()) for cell in next(rows)]
    for cells in rows:
        if "".join(cells).strip():
            with at(f"line {first + rows.line_num}"):
                run.cases.append(_case(_test_in(columns, cells, decimal_comma=delimiter == ";")))
    return run


def _test_in(columns: list[str], cells: list[str], *, decimal_comma: bool) -> dict[str, Any]:
    if "".join(cells[len(columns) :]).strip():
        raise ValueError("it has more cells than the header")
    row = {column: cell.strip() for column, cell in zip(columns, cells, strict=False)}
    test = {
        key: _number(row[column], decimal_comma)
        for column, key in _COLUMNS.items()
        if row.get(column)
    }
    forks = [{"avg_time": test.get("time")}] if row["time ns/op"] else []
    return {**test, "name": row["benchmark name"], "execution_status": 0, "execution_forks": forks}


def _number(text: str, decimal_comma: bool) -> float:
    """A spreadsheet that separates cells by semicolons writes decimal commas, and may group thousands by points."""
    if decimal_comma and re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", text):
        raise ValueError(f"{text} may hold thousands or decimals. Import the file as VMB wrote it")
    try:
        return amount(float(text.replace(",", ".") if decimal_comma else text))
    except ValueError:
        raise ValueError(f"'{text[:40]}' is not a plain number") from None


def _described(facts: Mapping[str, Any], machine: Mapping[str, Any]) -> Run:
    name = " ".join(filter(None, (machine.get("name"), machine.get("devid"))))
    return Run(
        "vmb",
        started=stamp(moment(facts.get("start_time"))),
        finished=stamp(moment(facts.get("end_time"))),
        revision=facts.get("panda_commit_hash") or None,
        labels={
            key: str(facts[key]) for key in ("branch", "job_url", "mr_change_id") if facts.get(key)
        },
        members=member(name, model=machine.get("hardware"), system=machine.get("os")),
    )


def _case(test: Mapping[str, Any]) -> Case:
    name = test["name"].strip()
    for stage, key in (("compile", "compile_status"), ("run", "execution_status")):
        if number(test.get(key) or 0):
            return Case(
                name, status="failed", stage=stage, message=f"VMB gave it the {key} {test[key]}."
            )
    if not (time := _time(test["execution_forks"] or [])).samples:
        if test.get("execution_status") is None:
            return Case(name, status="skipped", message="VMB did not run it.")
        return Case(name)
    extras = {
        metric: Metric(unit, "lower", [amount(test[key]) * scale])
        for metric, unit, key, scale in _EXTRAS
        if number(test.get(key) or 0) > 0  # What was not measured is 0 or -1.
    }
    return Case(name, metrics={"time": time, **extras}, primary="time")


def _time(forks: list[Mapping[str, Any]]) -> Metric:
    samples, warmup = [], []
    for fork in forks:
        if (unit := fork.get("unit", "ns/op")) not in _PER_SECOND:
            raise ValueError(f"the unit {unit!r:.20} is none of {', '.join(_PER_SECOND)}")
        times = fork.get("iterations") or filter(None, [fork.get("avg_time")])
        samples += [amount(time) / _PER_SECOND[unit] for time in times]
        warmup += [amount(time) / _PER_SECOND[unit] for time in fork.get("warmup") or ()]
    return Metric("s", "lower", samples, warmup=warmup)
