"""llama.cpp's llama-bench. An iteration is one whole test, such as 512 prompt tokens."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchlab.results.importing.reading import ImportedRun, SavedResults, load_json, moment
from benchlab.results.importing.report import Report, timed
from benchlab.results.importing.values import amount, at, has_key
from benchlab.results.origins import ORIGIN, varied_keys
from benchlab.results.record import Param
from benchlab.results.sample import Measurement
from benchlab.suites.harnesses.base import Harness
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, require, text_of
from benchlab.targets.base import Outcome

_NOT_SETTINGS = re.compile(
    r"(avg|stddev|samples)_.*|test_time|model_(type|size|n_params)|n_(prompt|gen|depth)"
)

Row = Mapping[str, Any]


class LlamaBench(Harness):
    """llama-bench has no filter, so every launch runs all of the command's tests."""

    title = "llama-bench"
    saves = "-o json"
    usual_output = r'^\| model .*\| +test \| +t/s \||"avg_ts": '

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        require(command, ["--output", "-o"], "json", "jsonl")
        # llama-bench does not take FLAG=VALUE.
        if not command.has("--output", "-o"):
            command = command.plus("--output", "json")
        if not command.has("--repetitions", "-r"):
            command = command.plus("--repetitions", "1")
        return launcher.measure(command, _read_launch)

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        if has_key(saved.rows, "avg_ts"):
            commit = saved.rows[0].get("build_commit")
            yield _read_rows(saved.rows).as_run(
                "llama-bench",
                saved.path,
                started=moment(saved.rows[0].get("test_time")),
                revision=None if commit == "unknown" else commit,
            )


def _read_launch(outcome: Outcome) -> Report:
    rows = load_json(text_of(outcome.stdout) or "[]")
    return _read_rows(rows if isinstance(rows, list) else [rows])


def _read_rows(rows: Sequence[Row]) -> Report:
    """As in llama-bench's table, the params are the settings in which the rows differ."""
    with at("a test"):
        varied = _varied_settings(rows)
    report = Report()
    for index, row in enumerate(rows):
        with at(f"test {index + 1}"):
            result = timed(_name(row), amount(row["avg_ns"]) / 1e9)
            result.metrics["throughput"] = Measurement(amount(row["avg_ts"]), "tokens/s", "higher")
            result.params = {key: _param(key, row.get(key, "")) for key in varied}
            result.details["model"] = row.get("model_type")
            origin = {"model": row.get("model_type"), "model_n_params": row.get("model_n_params")}
            result.details[ORIGIN] = {key: str(value) for key, value in origin.items() if value}
        report.add(result)
    return report


def _varied_settings(rows: Sequence[Row]) -> list[str]:
    varied = varied_keys([{key: str(value) for key, value in row.items()} for row in rows])
    return [key for key in varied if not _NOT_SETTINGS.fullmatch(key)]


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
