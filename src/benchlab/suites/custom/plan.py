"""From a suite file to launches."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, as_word
from benchlab.suites.base import Plan
from benchlab.suites.custom import template
from benchlab.suites.custom.file import MAX_CASES, CaseTable, SuiteFile, fault
from benchlab.suites.custom.inputs import files_to_send
from benchlab.suites.custom.launch import CASE_FOLDERS, CustomLaunch, SuiteSetup
from benchlab.suites.custom.options import CustomOptions
from benchlab.suites.custom.programs import programs_of
from benchlab.text import suggestion

MAX_READ_COMMANDS = 500
MAX_RECORDED_PROGRAMS = 50


def make_plan(file: SuiteFile, options: CustomOptions) -> Plan:
    for name in options.set.keys() - file.variables.keys():
        hint = suggestion(name, file.variables)
        raise BadInput(f"--set: '{name}' is not in the vars of {file.path}. {hint}")
    variables = {**file.variables, **options.set}
    suite_setup = SuiteSetup(
        folder=file.path.parent,
        files=files_to_send(file, variables, _output_folders(file, options)),
        commands=_commands(file, "setup", file.setup, variables),
        env=_filled(file.env, variables),
        pipefail=bool(file.pipefail),
        needs_python=bool(file.requirements),
    )
    launches = list(_launches(file, variables, suite_setup))
    programs = [ON_TARGET + name for name in _programs(launches, options.env)]
    return Plan(
        launches,
        name=file.name,
        inputs=[str(file.path), *suite_setup.files.values(), *programs],
        details={"vars": variables} if variables else {},
        warnings=list(_warnings(file, options)),
    )


def _output_folders(file: SuiteFile, options: CustomOptions) -> list[Path]:
    """A store that holds the suite file itself, as with `--store .`, holds the inputs too."""
    folders = [Path(folder).resolve() for folder in (options.store, options.out) if folder]
    return [folder for folder in folders if not file.path.resolve().is_relative_to(folder)]


def _launches(
    file: SuiteFile, variables: Mapping[str, str], suite_setup: SuiteSetup
) -> Iterator[CustomLaunch]:
    rows = [(case, row) for case in file.cases for row in itertools.product(*case.matrix.values())]
    for index, (case, row) in enumerate(rows):
        params = dict(zip(case.matrix, row, strict=True))
        words = {name: as_word(value) for name, value in params.items()}
        values = {**variables, **words}
        own_folder = None
        if case.setup and len(rows) > 1:
            # The names have one length, because the length of a path moves a program's stack.
            own_folder = f"{CASE_FOLDERS}/{index:0{len(str(MAX_CASES))}}"
        yield CustomLaunch(
            # A name takes the vars as the file declares them, so that --set renames nothing.
            name=template.fill(case.name, {**file.variables, **words}) or case.name,
            params=params,
            timeout=case.timeout,
            suite_setup=suite_setup,
            own_folder=own_folder,
            setup=_commands(file, f"{case.key}.setup", case.setup, values),
            argv=_commands(file, f"{case.key}.command", [case.command], values)[0],
            env=_filled(case.env, values),
            pipefail=bool(case.pipefail),
            patterns=case.patterns,
            primary=case.primary,
        )


def _commands(
    file: SuiteFile, key: str, lines: Sequence[str], values: Mapping[str, str]
) -> list[list[str]]:
    try:
        return [template.command(line, values) for line in lines]
    except ValueError as error:
        raise fault(file.path, key, str(error)) from error


def _filled(env: Mapping[str, str], values: Mapping[str, str]) -> dict[str, str]:
    return {name: template.fill(text, values) for name, text in env.items()}


def _programs(launches: Sequence[CustomLaunch], env: Mapping[str, str]) -> list[str]:
    """The first few programs that the commands name, for the record's digests."""
    commands = dict.fromkeys(
        (tuple(launch.argv), env.get("PATH", launch.env.get("PATH", ""))) for launch in launches
    )
    places: list[str] = []
    for argv, search_path in itertools.islice(commands, MAX_READ_COMMANDS):
        places += programs_of(argv, search_path)
    setups = [*launches[0].suite_setup.commands] if launches else []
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
            f"{names}. Set pipefail = true to fail the case then, or pipefail = false to accept it."
        )
    for case in file.cases:
        if _parsed(file, case, case.command).ends_in_background:
            yield f"The command of {case.name} ends with &, so its last program is not measured."
        for name in options.set.keys() & case.matrix.keys():
            yield (
                f"Changing the var '{name}' does not reach the case {case.name}, "
                "whose matrix has that key."
            )


def _has_unchecked_pipeline(file: SuiteFile, case: CaseTable) -> bool:
    return case.pipefail is None and _parsed(file, case, case.command).has_pipeline


def _parsed(file: SuiteFile, case: CaseTable, line: str) -> template.ParsedLine:
    return template.parse(line, frozenset([*file.variables, *case.matrix]))
