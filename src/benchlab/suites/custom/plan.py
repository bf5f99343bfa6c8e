"""From a suite file to launches."""

import itertools
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, on_target
from benchlab.suites.base import Failure, Launch, Measurement, Plan, Result, usage
from benchlab.suites.custom import template
from benchlab.suites.custom.file import SuiteFile
from benchlab.suites.custom.metrics import Pattern
from benchlab.suites.custom.programs import hides_failures, programs_of, shells_complaint
from benchlab.suites.site import Site
from benchlab.text import log_lines, suggestion
from benchlab.tomlfile import word

BUILT_IN_METRICS = ("wall_time", "cpu_time", "peak_memory")
MAX_READ_COMMANDS, MAX_RECORDED_PROGRAMS = 500, 50


@dataclass(frozen=True)
class Groundwork:
    """What all of a file's cases need first."""

    files: Mapping[str, str]
    setup: Sequence[Sequence[str]]
    env: Mapping[str, str]
    needs_python: bool

    def lay(self, site: Site) -> None:
        if self.needs_python:
            site.python()
        site.put(
            {
                f"{site.root}/{name}": Path(at)
                for name, at in self.files.items()
                if not on_target(at)
            }
        )
        for name, source in self.files.items():
            if there := on_target(source):
                link = shlex.join(["ln", "-s", there, f"{site.root}/{name}"])
                if site.shell(
                    f"if [ -e {shlex.quote(there)} ]; then {link}; else echo missing; fi"
                ):
                    raise BadInput(f"files: there is no {there} on the target.")
        for argv in self.setup:
            site.run(argv, stage="setup", env=self.env)


@dataclass(frozen=True, kw_only=True)
class CustomLaunch(Launch):
    groundwork: Groundwork
    setup: Sequence[Sequence[str]]
    argv: Sequence[str]
    env: Mapping[str, str]
    patterns: Sequence[Pattern]
    primary: str

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        site.once("groundwork", partial(self.groundwork.lay, site))
        for argv in self.setup:
            site.run(argv, stage="setup", env=self.env)
        return {}

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        outcome = site.run(self.argv, env=self.env)
        if hides_failures(self.argv) and (complaint := shells_complaint(log_lines(outcome.stderr))):
            raise Failure(f"A program in the pipeline failed: {complaint}")
        metrics = usage(outcome) | {
            pattern.name: pattern.measure(outcome) for pattern in self.patterns
        }
        if self.primary not in metrics:
            raise Failure(
                f"The primary metric, {self.primary}, cannot be measured for this command here."
            )
        yield Result({self.primary: metrics[self.primary], **metrics})


def make_plan(file: SuiteFile, changes: Mapping[str, str], env: Mapping[str, str]) -> Plan:
    document = file.document
    for name in changes.keys() - file.variables.keys():
        raise BadInput(
            f"--set: '{name}' is not in the vars of {file.path}. {suggestion(name, file.variables)}"
        )
    variables = {name: word(value) for name, value in file.variables.items()} | dict(changes)
    groundwork = Groundwork(
        files=file.files([template.fill(entry, variables) for entry in document.get("files", ())]),
        setup=_commands(file, "setup", document.get("setup", ()), variables),
        env=_environment(file, "env", document.get("env", {}), variables),
        needs_python=bool(file.requirements),
    )
    launches = [
        launch
        for index, case in enumerate(document["cases"])
        for launch in _launches(file, f"cases[{index}]", case, variables, groundwork)
    ]
    inputs = [
        str(file.path),
        *groundwork.files.values(),
        *(ON_TARGET + name for name in _programs(launches, env)),
    ]
    details = {"vars": variables} if variables else {}
    return Plan(
        launches,
        name=file.name,
        inputs=inputs,
        details=details,
        warnings=list(_overruled(file, changes)),
    )


def _launches(
    file: SuiteFile,
    key: str,
    case: Mapping[str, Any],
    variables: Mapping[str, str],
    groundwork: Groundwork,
) -> Iterator[CustomLaunch]:
    patterns, primary = _metrics(file, key, case)
    matrix = case.get("matrix", {})
    if not case["command"].strip() or not case["name"].strip():
        raise file.fault(key, "neither the name nor the command may be blank.")
    for row in itertools.product(*matrix.values()):
        params = dict(zip(matrix, row, strict=True))
        values = {**variables, **{name: word(value) for name, value in params.items()}}
        yield CustomLaunch(
            # Vars stand in names as the file declares them, so that --set and --versus rename nothing.
            name=template.fill(case["name"].strip(), _declared(file, params)) or case["name"],
            params=params,
            timeout=case.get("timeout", file.document.get("timeout")),
            groundwork=groundwork,
            setup=_commands(file, f"{key}.setup", case.get("setup", ()), values),
            argv=_commands(file, f"{key}.command", case["command"], values)[0],
            env=_environment(
                file, f"{key}.env", file.document.get("env", {}) | case.get("env", {}), values
            ),
            patterns=patterns,
            primary=primary,
        )


def _declared(file: SuiteFile, params: Mapping[str, Any]) -> dict[str, str]:
    return {name: word(value) for name, value in {**file.variables, **params}.items()}


def _commands(
    file: SuiteFile, key: str, lines: str | Sequence[str], values: Mapping[str, str]
) -> list[list[str]]:
    try:
        return [
            template.command(line, values)
            for line in ([lines] if isinstance(lines, str) else lines)
        ]
    except ValueError as error:
        raise file.fault(key, str(error)) from error


def _environment(
    file: SuiteFile, key: str, table: Mapping[str, Any], values: Mapping[str, str]
) -> dict[str, str]:
    for name in table:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise file.fault(
                key, f"'{name}' is not a variable's name. Use letters, digits and underscores."
            )
    return {name: template.fill(word(value), values) for name, value in table.items()}


def _metrics(file: SuiteFile, key: str, case: Mapping[str, Any]) -> tuple[list[Pattern], str]:
    """A case's patterns, and the name of its primary metric."""
    tables = file.document.get("metrics", {}) | case.get("metrics", {})
    patterns = []
    for name, table in tables.items():
        place = f"{key}.metrics.{name}" if name in case.get("metrics", {}) else f"metrics.{name}"
        if name in BUILT_IN_METRICS:
            raise file.fault(
                place, f"benchlab measures {name} itself. Give this metric another name."
            )
        try:
            regex = re.compile(table["pattern"], re.MULTILINE)
        except (re.error, RecursionError, OverflowError) as error:
            raise file.fault(
                f"{place}.pattern", f"this is not a regular expression: {error}."
            ) from error
        last = table.get("match") == "last"
        patterns.append(
            Pattern(name, regex, table.get("unit", ""), table.get("better", "lower"), last)
        )
    marked = [name for name, table in tables.items() if table.get("primary")]
    primary = case.get("primary") or (
        marked[-1] if marked else file.document.get("primary", "wall_time")
    )
    if primary not in (known := [*BUILT_IN_METRICS, *tables]):
        raise file.fault(
            f"{key}.primary", f"the case has no metric '{primary}'. {suggestion(primary, known)}"
        )
    return patterns, primary


def _programs(launches: Sequence[CustomLaunch], env: Mapping[str, str]) -> Iterator[str]:
    """The first few distinct ones, for the record's digests. One whose path a setup names may be made anew by it."""
    commands = dict.fromkeys(
        (tuple(each.argv), env.get("PATH", each.env.get("PATH", ""))) for each in launches
    )
    found = (
        place
        for command in itertools.islice(commands, MAX_READ_COMMANDS)
        for place in programs_of(*command)
    )
    setups = " ".join(
        {" ".join(argv[1:]) for each in launches for argv in (*each.groundwork.setup, *each.setup)}
    )
    lasting = (
        place for place in dict.fromkeys(found) if not (place.startswith("/") and place in setups)
    )
    return itertools.islice(lasting, MAX_RECORDED_PROGRAMS)


def _overruled(file: SuiteFile, changes: Mapping[str, str]) -> Iterator[str]:
    for case in file.document["cases"]:
        for name in changes.keys() & case.get("matrix", {}).keys():
            yield f"Changing the var '{name}' does not reach the case {case['name']}, whose matrix has that key."
