"""What hyperfine writes with `--export-json`. It names neither a date nor a machine."""

import re
from collections.abc import Mapping
from typing import Any

from benchlab.results.importing.reading import amount, at, number
from benchlab.results.record import Case, Metric, Param, Run


def recognises(document: Mapping[str, Any]) -> bool:
    return isinstance(document.get("results"), list)


def read(document: Mapping[str, Any]) -> Run:
    run = Run("hyperfine")
    for index, result in enumerate(document["results"]):
        with at(f"results[{index}]"):
            run.cases.append(_case(result))
    return run


def _case(result: Mapping[str, Any]) -> Case:
    params = {name: _param(str(value)) for name, value in (result.get("parameters") or {}).items()}
    case = Case(result["command"].strip() or "(empty)", params, primary="wall_time")
    codes = [
        code and number(code) for code in result.get("exit_codes") or [0] * len(result["times"])
    ]
    for name, key, unit in (("wall_time", "times", "s"), ("peak_memory", "memory_usage_byte", "B")):
        if key == "times" or any(result.get(key) or ()):
            if len(result[key]) != len(codes):
                raise ValueError(f"{key} and exit_codes differ in length")
            if samples := [
                amount(value) for value, code in zip(result[key], codes, strict=True) if code == 0
            ]:
                case.metrics[name] = Metric(unit, "lower", samples)
    case.details = {
        f"mean_{key}_time": amount(result[key]) for key in ("user", "system") if key in result
    }
    if failed := [code for code in codes if code != 0]:  # Under --ignore-failure.
        cause = "a signal" if failed[0] is None else f"exit status {failed[0]}"
        case.status, case.message = (
            "failed",
            f"{len(failed):,} of {len(codes):,} runs failed, the first with {cause}.",
        )
    return case


def _param(text: str) -> Param:
    """hyperfine writes every parameter as text. A sweep needs its numbers."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", text):
        return int(text)
    return (
        float(text)
        if re.fullmatch(r"-?[0-9]{1,9}\.[0-9]{1,9}", text) and str(float(text)) == text
        else text
    )
