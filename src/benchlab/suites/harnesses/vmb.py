"""The reports of VMB, the benchmark runner of ARK's runtime: JSON, and CSV with only the means."""

import csv
import io
import math
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchlab.results.importing.reading import ImportedRun, SavedResults, members, moment, stamp
from benchlab.results.importing.values import amount, at, has_key, number
from benchlab.results.record import Case, Metric, Run
from benchlab.suites.harnesses.base import Tool

_PER_SECOND = {"ns/op": 1e9, "us/op": 1e6, "ms/op": 1e3, "s/op": 1}
_EXTRAS = (
    ("peak_memory", "B", "mem_bytes", 1024),  # Despite its name, mem_bytes holds KiB.
    ("compile_time", "s", "compile_time", 1),
    ("code_size", "B", "code_size", 1),
)
_KEY_OF_COLUMN = {
    "time ns/op": "time",
    "rss max kb": "mem_bytes",
    "compile sec": "compile_time",
    "size bytes": "code_size",
}
_HEADER = re.compile(r"^.{0,500}?Time[\s_]+ns/op.*", re.IGNORECASE | re.MULTILINE)
_SUMMARY_ROW = re.compile(r"((grand |sub)?totals?|sum|average|mean|median):?", re.IGNORECASE)


class Vmb(Tool):
    title = "VMB"
    saves = "JSON or CSV"

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        # LNT's reports have the same top-level keys, but no `execution_forks`.
        if has_key(saved.document.get("tests"), "execution_forks"):
            yield ImportedRun(_read_json(saved.document), saved.path)
        elif header := _HEADER.search(saved.text):
            yield ImportedRun(_read_csv(saved.text, header), saved.path)


def _read_json(document: Mapping[str, Any]) -> Run:
    with at("run or machine"):
        run = _new_run(document.get("run") or {}, document.get("machine") or {})
    for index, test in enumerate(document["tests"]):
        with at(f"tests[{index}]"):
            run.cases.append(_case(test))
    return run


def _read_csv(text: str, header: re.Match[str]) -> Run:
    lines_above = text.count("\n", 0, header.start())
    delimiter = max(",;\t", key=header[0].count)
    table = io.StringIO(text[header.start() :])
    rows = csv.reader(table, delimiter=delimiter, skipinitialspace=True)
    columns = _column_names(next(rows))
    run = Run("vmb")
    for cells in rows:
        if "".join(cells).strip() and _column_names(cells) != columns:
            with at(f"line {lines_above + rows.line_num}"):
                test = _test_of_row(columns, cells, decimal_comma=delimiter == ";")
                run.cases.append(_case(test))
    _drop_summary_rows(run)
    return run


def _column_names(cells: Sequence[str]) -> list[str]:
    return [" ".join(cell.lower().replace("_", " ").split()) for cell in cells]


def _test_of_row(columns: list[str], cells: list[str], *, decimal_comma: bool) -> dict[str, Any]:
    """Convert a CSV row to the form of a test in the JSON report."""
    if "".join(cells[len(columns) :]).strip():
        raise ValueError("it has more cells than the header")
    row = {column: cell.strip() for column, cell in zip(columns, cells, strict=False)}
    if not row["benchmark name"]:
        raise ValueError("it has no benchmark name")
    test: dict[str, Any] = {"name": row["benchmark name"], "execution_status": 0}
    for column, key in _KEY_OF_COLUMN.items():
        if row.get(column):
            test[key] = _number(row[column], decimal_comma=decimal_comma)
    test["execution_forks"] = []
    if row["time ns/op"] and test["time"] != -1:
        test["execution_forks"].append({"avg_time": test["time"]})
    return test


def _number(text: str, *, decimal_comma: bool) -> float:
    """Parse a cell. VMB writes -1 for a figure that it did not measure.

    A spreadsheet that separates cells by semicolons writes decimal commas, and may group
    thousands by points.
    """
    plain = text
    if decimal_comma:
        if re.fullmatch(r"[1-9][0-9]{0,2}[.,][0-9]{3}", text):
            raise ValueError(
                f"{text} may hold thousands or decimals. Import the file as VMB wrote it"
            )
        plain = text.replace(",", ".")
    try:
        value = float(plain)
        return value if value == -1 else amount(value)
    except ValueError:
        raise ValueError(f"'{text[:40]}' is not a plain number") from None


def _drop_summary_rows(run: Run) -> None:
    """Drop the total or average rows that a spreadsheet's user added below the benchmarks."""
    suspects: list[Case] = []
    while len(run.cases) > 1 and _SUMMARY_ROW.fullmatch(run.cases[-1].name):
        suspects.insert(0, run.cases.pop())
    times = [case.metrics["time"].samples[0] for case in run.cases if case.metrics]
    summaries = [sum(times), statistics.mean(times), statistics.median(times)] if times else []
    for case in suspects:
        time = case.metrics.get("time")
        if not time or any(math.isclose(time.samples[0], each, rel_tol=0.01) for each in summaries):
            run.warnings.append(f"The row '{case.name}' is left out: it summarises those above it.")
        else:
            run.cases.append(case)
            run.warnings.append(f"The row '{case.name}' is taken as a benchmark. Is it a summary?")


def _new_run(facts: Mapping[str, Any], machine: Mapping[str, Any]) -> Run:
    name = " ".join(filter(None, (machine.get("name"), machine.get("devid"))))
    labelled = [key for key in ("branch", "job_url", "mr_change_id") if facts.get(key)]
    return Run(
        "vmb",
        started=stamp(moment(facts.get("start_time"))),
        finished=stamp(moment(facts.get("end_time"))),
        revision=facts.get("panda_commit_hash") or None,
        labels={key: str(facts[key]) for key in labelled},
        members=members(name, model=machine.get("hardware"), system=machine.get("os")),
    )


def _case(test: Mapping[str, Any]) -> Case:
    name = test["name"].strip()
    for stage, key in (("compile", "compile_status"), ("run", "execution_status")):
        if number(test.get(key) or 0):
            message = f"VMB gave it the {key} {test[key]}."
            return Case(name, status="failed", stage=stage, message=message)
    time = _time(test["execution_forks"] or [])
    if not time.samples:
        if test.get("execution_status") is None:
            return Case(name, status="skipped", message="VMB did not run it.")
        return Case(name)
    case = Case(name, metrics={"time": time}, primary="time")
    for metric, unit, key, scale in _EXTRAS:
        if number(test.get(key) or 0) > 0:  # A figure that was not measured is 0 or -1.
            case.metrics[metric] = Metric(unit, "lower", [test[key] * scale])
    return case


def _time(forks: list[Mapping[str, Any]]) -> Metric:
    samples = []
    warmup = []
    for fork in forks:
        unit = fork.get("unit", "ns/op")
        if unit not in _PER_SECOND:
            raise ValueError(f"the unit {unit!r:.20} is none of {', '.join(_PER_SECOND)}")
        times = fork.get("iterations") or filter(None, [fork.get("avg_time")])
        samples += [amount(time) / _PER_SECOND[unit] for time in times]
        warmup += [amount(time) / _PER_SECOND[unit] for time in fork.get("warmup") or ()]
    return Metric("s", "lower", samples, warmup=warmup)
