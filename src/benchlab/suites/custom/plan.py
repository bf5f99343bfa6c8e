"""Makes the launches of a suite file."""

import itertools
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, as_word
from benchlab.suites.base import Plan
from benchlab.suites.custom import metrics, template
from benchlab.suites.custom.file import MAX_CASES, CaseTable, ServiceTable, SuiteFile, fault
from benchlab.suites.custom.inputs import files_to_send
from benchlab.suites.custom.launch import CASE_FOLDERS, CustomLaunch, SuiteSetup
from benchlab.suites.custom.options import CustomOptions
from benchlab.suites.custom.programs import programs_of
from benchlab.suites.custom.runner import Context, InPlace, Layout
from benchlab.suites.custom.services import Service
from benchlab.suites.custom.template import Value
from benchlab.suites.harnesses import find_harness
from benchlab.text import require_known

MAX_READ_COMMANDS = 500
MAX_RECORDED_PROGRAMS = 50


def make_plan(file: SuiteFile, options: CustomOptions, in_place: InPlace | None = None) -> Plan:
    variables = _variables(file, options.set)
    suite_setup = SuiteSetup(
        layout=Layout(
            folder=file.path.parent,
            files=files_to_send(file, variables, _output_folders(file, options)),
            in_place=in_place,
        ),
        context=_context(file, variables),
        setup=_commands(file, "setup", file.setup, variables),
        teardown=_commands(file, "teardown", file.teardown, variables),
        services=[_service(file, table, variables) for table in file.services],
        needs_python=bool(file.requirements),
    )
    launches = list(_launches(file, variables, suite_setup))
    programs = [ON_TARGET + name for name in _programs(launches, options.env)]
    return Plan(
        launches,
        name=file.name,
        inputs=[str(file.path), *suite_setup.layout.files.values(), *programs],
        details={"vars": variables} if variables else {},
        warnings=[*_warnings(file, options), *_shared_folder_warnings(launches)],
    )


def _variables(file: SuiteFile, changes: Mapping[str, str]) -> dict[str, Value]:
    variables = dict(file.variables)
    for name, text in changes.items():
        require_known(name, variables, f"--set: '{name}' is not in the vars of {file.path}.")
        try:
            variables[name] = shlex.split(text) if isinstance(variables[name], list) else text
        except ValueError as error:
            raise BadInput(f"--set: {name} is a list, written as in a shell: {error}.") from error
    return variables


def _context(table: SuiteFile | CaseTable, values: Mapping[str, Value]) -> Context:
    return Context(
        env={name: template.fill(text, values) for name, text in table.env.items()},
        cwd=template.fill(table.cwd, values) if table.cwd else None,
        pipefail=bool(table.pipefail),
    )


def _service(file: SuiteFile, table: ServiceTable, variables: Mapping[str, Value]) -> Service:
    lines = [table.command, table.ready] if table.ready else [table.command]
    command, *ready = _commands(file, f"services.{table.name}", lines, variables)
    return Service(table.name, command, ready[0] if ready else None, table.timeout)


def _output_folders(file: SuiteFile, options: CustomOptions) -> list[Path]:
    """A store that holds the suite file itself, as with `--store .`, holds the inputs too."""
    folders = [Path(folder).resolve() for folder in (options.store, options.out) if folder]
    return [folder for folder in folders if not file.path.resolve().is_relative_to(folder)]


def _launches(
    file: SuiteFile, variables: Mapping[str, Value], suite_setup: SuiteSetup
) -> Iterator[CustomLaunch]:
    rows = [(case, row) for case in file.cases for row in itertools.product(*case.matrix.values())]
    for index, (case, row) in enumerate(rows):
        params = dict(zip(case.matrix, row, strict=True))
        words = {name: as_word(value) for name, value in params.items()}
        values = {**variables, **words}
        context = _context(case, values)
        own_folder = None
        in_work_folder = not suite_setup.layout.in_place and not context.is_elsewhere
        if case.setup and len(rows) > 1 and in_work_folder:
            # The names have one length, because the length of a path moves a program's stack.
            own_folder = f"{CASE_FOLDERS}/{index:0{len(str(MAX_CASES))}}"
        yield CustomLaunch(
            # A name takes the vars as the file declares them, so that --set renames nothing.
            name=template.fill(case.name, {**file.variables, **words}) or case.name,
            params=params,
            timeout=case.timeout,
            finds_cases=bool(case.harness),
            fills_time=bool(case.harness),
            takes_iterations=bool(case.harness and find_harness(case.harness).takes_iterations),
            region=find_harness(case.harness).region if case.harness else None,
            digests_output=not case.harness,
            service_words=[word for each in suite_setup.services for word in (*each.argv, ";")],
            has_untimed_preparation=True,
            suite_setup=suite_setup,
            context=context,
            own_folder=own_folder,
            setup=_commands(file, f"{case.key}.setup", case.setup, values),
            before_each=_commands(file, f"{case.key}.before_each", case.before_each, values),
            argv=_commands(file, f"{case.key}.command", [case.command], values)[0],
            teardown=_commands(file, f"{case.key}.teardown", case.teardown, values),
            artifacts=template.fill_list(case.artifacts, values),
            harness=case.harness,
            patterns=case.patterns,
            primary=case.primary,
            expect=_expected(file, case, values),
        )


def _expected(file: SuiteFile, case: CaseTable, values: Mapping[str, Value]) -> str | None:
    """The case's `expect`, in which a name in braces stands for its value as plain text."""
    if not case.expect:
        return None
    texts = {name: re.escape(template.fill(f"{{{name}}}", values)) for name in values}
    pattern = template.fill(case.expect, texts)
    try:
        metrics.compile_pattern(pattern)
    except ValueError as error:
        problem = f"this is not a regular expression: {error}."
        raise fault(file.path, f"{case.key}.expect", problem) from error
    return pattern


def _commands(
    file: SuiteFile, key: str, lines: Sequence[str], values: Mapping[str, Value]
) -> list[list[str]]:
    try:
        return [template.command(line, values) for line in lines]
    except ValueError as error:
        raise fault(file.path, key, str(error)) from error


def _programs(launches: Sequence[CustomLaunch], env: Mapping[str, str]) -> list[str]:
    """The first few programs that the commands name, for the record's digests."""
    commands = dict.fromkeys(
        (tuple(launch.argv), env.get("PATH", launch.context.env.get("PATH", "")))
        for launch in launches
    )
    places: list[str] = []
    for argv, search_path in itertools.islice(commands, MAX_READ_COMMANDS):
        places += programs_of(argv, search_path)
    setups = [*launches[0].suite_setup.setup] if launches else []
    setups += [argv for launch in launches for argv in launch.setup]
    setup_arguments = " ".join({" ".join(argv[1:]) for argv in setups})
    # A setup that names a program's path may build it anew.
    lasting = [
        place
        for place in dict.fromkeys(places)
        if not (place.startswith("/") and place in setup_arguments)
    ]
    return lasting[:MAX_RECORDED_PROGRAMS]


def _warnings(file: SuiteFile, options: CustomOptions) -> Iterator[str]:
    piped = [case.name for case in file.cases if _has_unchecked_pipeline(file, case)]
    if piped:
        names = ", ".join(piped[:5]) + (" and others" if len(piped) > 5 else "")
        yield (
            f"A pipeline passes even when a program before its last one fails, as may happen in "
            f"{names}. {file.pipefail_advice}"
        )
    for case in file.cases:
        if _parsed(file, case, case.command).ends_in_background:
            yield f"The command of {case.name} ends with &, so its last program is not measured."
        for name in options.set.keys() & case.matrix.keys():
            yield (
                f"Changing the var '{name}' does not reach the case {case.name}, "
                "whose matrix has that key."
            )


def _shared_folder_warnings(launches: Sequence[CustomLaunch]) -> Iterator[str]:
    unisolated = [launch for launch in launches if launch.setup and not launch.own_folder]
    if any(count > 1 for count in Counter(launch.context.cwd for launch in unisolated).values()):
        yield (
            "The setups of several cases run in one folder before the samples are interleaved. "
            "If they write the same file, each case measures the last one's: give each its own."
        )


def _has_unchecked_pipeline(file: SuiteFile, case: CaseTable) -> bool:
    return case.pipefail is None and _parsed(file, case, case.command).has_pipeline


def _parsed(file: SuiteFile, case: CaseTable, line: str) -> template.ParsedLine:
    return template.parse(line, frozenset([*file.variables, *case.matrix]))
