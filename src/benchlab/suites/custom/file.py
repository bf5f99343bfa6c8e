"""A suite file, read and checked. `schemas/suite.schema.json` describes its keys."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.options import as_word
from benchlab.paths import DATA
from benchlab.results.record import Param
from benchlab.suites.custom.metrics import Pattern, compile_pattern
from benchlab.text import read_text, suggestion
from benchlab.tomlfile import parse_toml

MAX_CASES = 100_000
BUILT_IN_METRICS = ("wall_time", "cpu_time", "peak_memory")


@dataclass(frozen=True, kw_only=True)
class CaseTable:
    """One `[[cases]]` table, with what it inherits from the top of the file."""

    key: str
    """Such as `cases[0]`, for messages."""
    name: str
    command: str
    matrix: Mapping[str, Sequence[Param]]
    setup: Sequence[str]
    env: Mapping[str, str]
    timeout: float | None
    pipefail: bool | None
    patterns: Sequence[Pattern]
    primary: str


@dataclass(frozen=True, kw_only=True)
class SuiteFile:
    path: Path
    name: str
    variables: Mapping[str, str]
    files: Sequence[str]
    requirements: Sequence[str]
    """For pip. Paths are absolute."""
    repeats: int | None
    warmup: int | None
    setup: Sequence[str]
    env: Mapping[str, str]
    pipefail: bool | None
    cases: Sequence[CaseTable]


def read_suite_file(name: str) -> SuiteFile:
    path = Path(name)
    shipped = DATA / "examples" / path.name
    if not path.exists() and path.parent == Path.cwd() / "examples" and shipped.is_file():
        path = shipped  # The commands in the docs then work from an installed wheel too.
    return _parse(path, read_text(path))


def fault(path: Path, key: str, text: str) -> BadInput:
    return BadInput(f"{path}: $.{key}: {text}")


@lru_cache(maxsize=4)
def _parse(path: Path, text: str) -> SuiteFile:
    top = parse_toml(text, path, "suite")
    count = sum(math.prod(map(len, case.get("matrix", {}).values())) for case in top["cases"])
    if count > MAX_CASES:
        size = f"{count:,}" if count < 10**18 else "far more"
        raise fault(
            path, "cases", f"the matrices make {size} cases, and the limit is {MAX_CASES:,}."
        )
    return SuiteFile(
        path=path,
        name=str(top.get("name", "")).strip() or path.stem,
        variables={name: as_word(value) for name, value in top.get("vars", {}).items()},
        files=top.get("files", ()),
        requirements=[_requirement(line, path.parent) for line in top.get("requirements", ())],
        repeats=_whole_number(top.get("repeats")),
        warmup=_whole_number(top.get("warmup")),
        setup=_lines(top.get("setup", ())),
        env=_environment(path, "env", top.get("env", {})),
        pipefail=top.get("pipefail"),
        cases=[
            _case(path, f"cases[{index}]", case, top) for index, case in enumerate(top["cases"])
        ],
    )


def _case(path: Path, key: str, case: Mapping[str, Any], top: Mapping[str, Any]) -> CaseTable:
    if not case["command"].strip() or not case["name"].strip():
        raise fault(path, key, "neither the name nor the command may be blank.")
    tables = top.get("metrics", {}) | case.get("metrics", {})
    patterns = []
    for name, table in tables.items():
        place = f"{key}.metrics.{name}" if name in case.get("metrics", {}) else f"metrics.{name}"
        patterns.append(_pattern(path, place, name, table))
    marked = [name for name, table in tables.items() if table.get("primary")]
    primary = case.get("primary") or (marked or [top.get("primary", "wall_time")])[-1]
    known = [*BUILT_IN_METRICS, *tables]
    if primary not in known:
        hint = suggestion(primary, known)
        raise fault(path, f"{key}.primary", f"the case has no metric '{primary}'. {hint}")
    return CaseTable(
        key=key,
        name=case["name"].strip(),
        command=case["command"],
        matrix=case.get("matrix", {}),
        setup=_lines(case.get("setup", ())),
        env=_environment(path, f"{key}.env", top.get("env", {}) | case.get("env", {})),
        timeout=case.get("timeout", top.get("timeout")),
        pipefail=case.get("pipefail", top.get("pipefail")),
        patterns=patterns,
        primary=primary,
    )


def _pattern(path: Path, key: str, name: str, table: Mapping[str, Any]) -> Pattern:
    if name in BUILT_IN_METRICS:
        raise fault(path, key, f"benchlab measures {name} itself. Give this metric another name.")
    try:
        expression = compile_pattern(table["pattern"])
    except ValueError as error:
        raise fault(
            path, f"{key}.pattern", f"this is not a regular expression: {error}."
        ) from error
    last = table.get("match") == "last"
    return Pattern(name, expression, table.get("unit", ""), table.get("better", "lower"), last)


def _environment(path: Path, key: str, table: Mapping[str, Any]) -> dict[str, str]:
    for name in table:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            advice = "Use letters, digits and underscores."
            raise fault(path, key, f"'{name}' is not a variable's name. {advice}")
    return {name: as_word(value) for name, value in table.items()}


def _lines(commands: str | Sequence[str]) -> Sequence[str]:
    return [commands] if isinstance(commands, str) else commands


def _whole_number(number: float | None) -> int | None:
    """JSON Schema lets 3.0 pass as an integer."""
    return None if number is None else int(number)


def _requirement(line: str, folder: Path) -> str:
    line = line.strip()
    if line.startswith(".") or (line.endswith(".whl") and "://" not in line):
        return os.path.abspath(folder / line)
    return line
