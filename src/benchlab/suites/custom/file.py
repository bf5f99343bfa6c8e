"""A suite file, read and checked. `schemas/suite.schema.json` describes its keys."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import as_word
from benchlab.paths import DATA
from benchlab.results.record import Param
from benchlab.suites.custom.template import Value
from benchlab.suites.harnesses import HARNESSES
from benchlab.text import read_text, suggestion
from benchlab.tomlfile import parse_toml

with lazy_imports():
    from benchlab.suites.custom import metrics

MAX_CASES = 100_000
READY_TIMEOUT = 60.0
BUILT_IN_METRICS = ("wall_time", "cpu_time", "peak_memory")


class CaseTable(NamedTuple):
    """One `[[cases]]` table, with what it inherits from the top of the file."""

    key: str
    """The case's place in the file for messages, such as `cases[0]`."""
    name: str
    command: str
    harness: str | None = None
    matrix: Mapping[str, Sequence[Param]] = {}
    setup: Sequence[str] = ()
    before_each: Sequence[str] = ()
    teardown: Sequence[str] = ()
    cwd: str | None = None
    artifacts: Sequence[str] = ()
    env: Mapping[str, str] = {}
    timeout: float | None = None
    pipefail: bool | None = None
    patterns: "Sequence[metrics.Pattern]" = ()
    primary: str = "wall_time"
    expect: str | None = None


class ServiceTable(NamedTuple):
    name: str
    command: str
    ready: str | None
    timeout: float


class SuiteFile(NamedTuple):
    """The top of a suite file, and its cases."""

    path: Path
    name: str
    cases: Sequence[CaseTable]
    variables: Mapping[str, Value] = {}
    files: Sequence[str] = ()
    requirements: Sequence[str] = ()
    """The requirements for pip. Paths are absolute."""
    callers_python: bool = False
    repeats: int | None = None
    warmup: int | None = None
    setup: Sequence[str] = ()
    teardown: Sequence[str] = ()
    services: Sequence[ServiceTable] = ()
    cwd: str | None = None
    env: Mapping[str, str] = {}
    pipefail: bool | None = None
    pipefail_advice: str = (
        "Set pipefail = true to fail the case then, or pipefail = false to accept it."
    )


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
    if top.get("python") == "caller" and top.get("requirements"):
        raise fault(path, "python", "benchlab installs no requirements in the caller's Python.")
    services = [
        ServiceTable(
            name, table["command"], table.get("ready"), table.get("timeout", READY_TIMEOUT)
        )
        for name, table in top.get("services", {}).items()
    ]
    return SuiteFile(
        path=path,
        name=str(top.get("name", "")).strip() or path.stem,
        variables={name: _variable(value) for name, value in top.get("vars", {}).items()},
        files=top.get("files", ()),
        requirements=[_requirement(line, path.parent) for line in top.get("requirements", ())],
        repeats=_whole_number(top.get("repeats")),
        warmup=_whole_number(top.get("warmup")),
        setup=_lines(top.get("setup", ())),
        teardown=_lines(top.get("teardown", ())),
        services=services,
        callers_python=top.get("python") == "caller",
        cwd=top.get("cwd"),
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
    harness = _harness(path, f"{key}.harness", case) or _harness(path, "harness", top)
    if harness and (case.get("metrics") or case.get("primary")):
        advice = "Choose among them with --metric."
        raise fault(path, key, f"a case with a harness takes its metrics from it. {advice}")
    primary = case.get("primary") or (marked or [top.get("primary", "wall_time")])[-1]
    known = [*BUILT_IN_METRICS, *tables]
    if primary not in known:
        hint = suggestion(primary, known)
        raise fault(path, f"{key}.primary", f"the case has no metric '{primary}'. {hint}")
    return CaseTable(
        key=key,
        name=case["name"].strip(),
        command=case["command"],
        harness=harness,
        before_each=[*_lines(top.get("before_each", ())), *_lines(case.get("before_each", ()))],
        teardown=_lines(case.get("teardown", ())),
        cwd=case.get("cwd", top.get("cwd")),
        artifacts=[*_lines(top.get("artifacts", ())), *_lines(case.get("artifacts", ()))],
        matrix=case.get("matrix", {}),
        setup=_lines(case.get("setup", ())),
        env=_environment(path, f"{key}.env", top.get("env", {}) | case.get("env", {})),
        timeout=case.get("timeout", top.get("timeout")),
        pipefail=case.get("pipefail", top.get("pipefail")),
        patterns=patterns,
        primary=primary,
        expect=case.get("expect", top.get("expect")),
    )


def _harness(path: Path, key: str, table: Mapping[str, Any]) -> str | None:
    """The registry checks the name, and not the schema, so that a harness is listed once."""
    if "harness" not in table:
        return None
    name: str = table["harness"].strip().lower()
    if name not in HARNESSES:
        raise fault(path, key, f"there is no harness '{name}'. {suggestion(name, HARNESSES)}")
    return name


def _pattern(path: Path, key: str, name: str, table: Mapping[str, Any]) -> "metrics.Pattern":
    if name in BUILT_IN_METRICS:
        raise fault(path, key, f"benchlab measures {name} itself. Give this metric another name.")
    try:
        expression = metrics.compile_pattern(table["pattern"])
    except ValueError as error:
        raise fault(
            path, f"{key}.pattern", f"this is not a regular expression: {error}."
        ) from error
    if expression.groups == 1 and "unit" in expression.groupindex:
        raise fault(path, f"{key}.pattern", "beside the group `unit`, it needs one for the number.")
    last = table.get("match") == "last"
    return metrics.Pattern(
        name, expression, table.get("unit", ""), table.get("better", "lower"), last
    )


def _environment(path: Path, key: str, table: Mapping[str, Any]) -> dict[str, str]:
    for name in table:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            advice = "Use letters, digits and underscores."
            raise fault(path, key, f"'{name}' is not a variable's name. {advice}")
    return {name: as_word(value) for name, value in table.items()}


def _variable(value: object) -> Value:
    if isinstance(value, list):
        return [as_word(item) for item in value]
    return as_word(value)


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
