"""What hyperfine writes with `--export-json`: the layout of 1.x, and schema version 2."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from benchlab.results.importing.reading import ImportedRun, SavedResults, moment, stamp
from benchlab.results.importing.values import Malformed, amount, at, number, typed_param
from benchlab.results.record import Case, Metric, Param, Run
from benchlab.suites.harnesses.base import Tool

_NAMES = {
    "time_wall_clock": "wall_time",
    "time_cpu": "cpu_time",
    "time_user": "user_time",
    "time_system": "system_time",
    "memory_peak_resident": "peak_memory",
}
_UNITS = {"second": "s", "byte": "B"}


class Hyperfine(Tool):
    title = "hyperfine"
    saves = "--export-json"

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        if isinstance(saved.document.get("results"), list):
            yield _read_results(saved.document, saved.path)


def _read_results(document: Mapping[str, Any], path: Path) -> ImportedRun:
    version = document.get("schema_version", 1)
    if version not in (1, 2):
        raise Malformed(f"its schema_version {version!r:.20} is neither the number 1 nor 2")
    run = Run("hyperfine")
    imported = ImportedRun(run, path)
    for index, result in enumerate(document["results"]):
        with at(f"results[{index}]"):
            if version == 1:
                run.cases.append(_case_v1(result))
            else:
                run.cases.append(_case_v2(result, document.get("primary_metric")))
    if version == 1:
        _drop_inherited_memory(run)
    else:
        with at("metadata"):
            run.started = stamp(moment(document.get("metadata", {}).get("start_time")))
        names = {name for case in run.cases for name in case.metrics}
        imported.unknown_directions = sorted(names - set(_NAMES.values()))
    return imported


def _case_v1(result: Mapping[str, Any]) -> Case:
    case = _new_case(result["command"], result.get("parameters") or {})
    codes = result.get("exit_codes") or [0] * len(result["times"])
    columns = [("wall_time", "times", "s")]
    if any(result.get("memory_usage_byte") or ()):  # It is 0 on Windows.
        columns.append(("peak_memory", "memory_usage_byte", "B"))
    for name, key, unit in columns:
        if len(result[key]) != len(codes):
            raise ValueError(f"{key} and exit_codes differ in length")
        runs = zip(result[key], codes, strict=True)
        samples = [amount(value) for value, code in runs if code == 0]
        if samples:
            case.metrics[name] = Metric(unit, "lower", samples)
    for key in ("user", "system"):
        if key in result:
            case.details[f"mean_{key}_time"] = amount(result[key])
    _check_exit_codes(case, codes)
    return case


def _case_v2(result: Mapping[str, Any], primary: str | None) -> Case:
    parameters = {name: each["value"] for name, each in (result.get("parameters") or {}).items()}
    # 1.x writes --command-name in place of the command, so both versions name a case alike.
    case = _new_case(result.get("name") or result["command"], parameters)
    passed = [each for each in result["measurements"] if each["exit_code"] == 0]
    for index, measurement in enumerate(passed):
        for key, quantity in measurement.items():
            if not isinstance(quantity, dict):
                continue
            unit = str(quantity.get("unit") or "")
            if key in _NAMES and unit not in _UNITS:
                raise ValueError(f"the unit {unit!r:.20} of {key} is neither second nor byte")
            name = _NAMES.get(key, key)
            metric = case.metrics.setdefault(name, Metric(_UNITS.get(unit, unit), "lower"))
            metric.add(amount(quantity["value"]), "measure", index)
    if primary and _NAMES.get(primary, primary) in case.metrics:
        case.primary = _NAMES.get(primary, primary)
    _check_exit_codes(case, [each["exit_code"] for each in result["measurements"]])
    return case


def _new_case(name: str, parameters: Mapping[str, Any]) -> Case:
    params = {key: _param(str(value)) for key, value in parameters.items()}
    return Case(name.strip() or "(empty)", params, primary="wall_time")


def _param(text: str) -> Param:
    """hyperfine writes every parameter as text, and a chart over a parameter needs numbers."""
    if re.fullmatch(r"-?[0-9]{1,9}\.[0-9]{1,9}", text) and str(float(text)) == text:
        return float(text)
    return typed_param(text)


def _check_exit_codes(case: Case, codes: Sequence[Any]) -> None:
    """Fail a case whose runs failed under --ignore-failure. A signal's code is null."""
    failed = [code for code in codes if code is None or number(code) != 0]
    if failed:
        cause = "a signal" if failed[0] is None else f"exit status {failed[0]}"
        case.status = "failed"
        case.message = f"{len(failed):,} of {len(codes):,} runs failed, the first with {cause}."


def _drop_inherited_memory(run: Run) -> None:
    """Drop each memory figure that only repeats an earlier command's.

    1.x takes it from getrusage(RUSAGE_CHILDREN), which is the greatest of all runs so far.
    """
    cases = [case for case in run.cases if "peak_memory" in case.metrics]
    figures = [value for case in cases for value in case.metrics["peak_memory"].samples]
    if figures != sorted(figures):
        return  # A running maximum never falls, so each of these is its own run's.
    earlier = 0.0
    dropped = []
    for case in cases:
        samples = case.metrics.pop("peak_memory").samples
        own = [value for value in samples if value > earlier]
        if own:
            case.metrics["peak_memory"] = Metric("B", "lower", own)
            earlier = own[-1]
        else:
            dropped.append(case.name)
    if dropped:
        others = f" and {len(dropped) - 1:,} more" if len(dropped) > 1 else ""
        run.warnings.append(
            f"There is no peak_memory for '{dropped[0]}'{others}: hyperfine 1.x repeats the figure "
            "of an earlier command that took more. Measure each command in a call of its own."
        )
