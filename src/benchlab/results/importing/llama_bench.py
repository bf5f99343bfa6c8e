"""llama-bench's JSON and JSON lines. An iteration is one whole test, such as 512 prompt tokens."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchlab.results.importing.reading import (
    TIME,
    Benchmarks,
    Source,
    add_sample,
    amount,
    at,
    moment,
    name_uniquely,
    stamp,
)
from benchlab.results.record import Case, Param

_NOT_SETTINGS = re.compile(r"(avg|stddev|samples)_.*|test_time|model_(type|size|n_params)")

Row = Mapping[str, Any]


def is_json_lines(text: str) -> bool:
    return bool(re.match(r'\s*\{.*"avg_ts"', text))


def load(text: str) -> Any:
    if is_json_lines(text):
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    return json.loads(text)


def recognises(rows: Sequence[Any]) -> bool:
    return any(isinstance(row, dict) and "avg_ts" in row for row in rows)


def read(rows: Sequence[Row], path: Path) -> Source:
    source = read_cases(rows).as_source("llama-bench", "llama-bench", path)
    source.run.started = stamp(moment(rows[0].get("test_time")))
    if rows[0].get("build_commit") != "unknown":
        source.run.revision = rows[0].get("build_commit")
    return source


def read_cases(rows: Sequence[Row]) -> Benchmarks:
    """As in llama-bench's table, the params are the settings in which the rows differ."""
    with at("a test"):
        varied = _varied_settings(rows)
    found = Benchmarks()
    for index, row in enumerate(rows):
        with at(f"test {index + 1}"):
            case = Case(_name(row), {key: _param(key, row[key]) for key in varied})
            add_sample(case, TIME, amount(row["avg_ns"]) / 1e9, "s")
            add_sample(case, "throughput", amount(row["avg_ts"]), "tokens/s", "higher")
            case.details["model"] = row.get("model_type")
        found.cases.append(case)
    name_uniquely(found.cases)
    return found


def _varied_settings(rows: Sequence[Row]) -> list[str]:
    values = defaultdict(set)
    for row in rows:
        for key, value in row.items():
            if key not in ("n_prompt", "n_gen", "n_depth") and not _NOT_SETTINGS.fullmatch(key):
                values[key].add(str(value))
    return [key for key in values if len(values[key]) > 1]


def _name(row: Row) -> str:
    parts = []
    if row["n_prompt"]:
        parts.append(f"pp{row['n_prompt']}")
    if row["n_gen"]:
        parts.append(f"tg{row['n_gen']}")
    name = "+".join(parts)
    if row.get("n_depth"):
        name += f" @ d{row['n_depth']}"
    return name


def _param(key: str, value: Param) -> Param:
    if key == "model_filename":  # Its folder may differ between two sides or machines.
        return re.split(r"[/\\]", str(value))[-1]
    return value
