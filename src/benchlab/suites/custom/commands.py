"""`bench.cmd`: makes a suite file in memory from the command line, and plans that."""

import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import on_target
from benchlab.suites.base import Plan
from benchlab.suites.custom import plan, programs
from benchlab.suites.custom.file import MAX_CASES, CaseTable, SuiteFile
from benchlab.suites.custom.launch import CustomLaunch
from benchlab.suites.custom.options import CommandOptions, CustomOptions
from benchlab.suites.custom.runner import InPlace
from benchlab.suites.scan import scanned_values
from benchlab.worktree import WORKTREE, Worktree


def make_plan(options: CommandOptions) -> Plan:
    file = _suite_file(options)
    file_options = CustomOptions.from_values(options.to_values())
    in_place = InPlace(options.folder)
    if tree := options.worktree:
        file = _in_worktree(file, tree, options)
        in_place = InPlace(str(tree.root) if file.cwd else options.folder, str(tree.root))
    # The files that the commands name are known only when their names in braces are replaced.
    draft = plan.make_plan(file, file_options, in_place)
    launches = [launch for launch in draft.launches if isinstance(launch, CustomLaunch)]
    named = _named_files(launches, options)
    file = file._replace(files=[*options.files, *named])
    planned = plan.make_plan(file, file_options, in_place)
    # A named file that cannot be executed may be the command's output, which changes.
    inputs = [*options.files, *(path for path in named if os.access(path, os.X_OK))]
    inputs += [place for place in planned.inputs if on_target(place)]
    details = {"vars": options.set, "ranked": True} if options.set else {"ranked": True}
    return replace(planned, inputs=inputs, other_files=named, details=details)


def _suite_file(options: CommandOptions) -> SuiteFile:
    scan = {name: scanned_values(name, text, MAX_CASES) for name, text in options.scan.items()}
    if math.prod(map(len, scan.values())) * len(options.command) > MAX_CASES:
        raise BadInput(f"--scan makes more than the limit of {MAX_CASES:,} cases.")
    lines = [*options.command, *options.setup, *options.before_each, *options.teardown]
    for name in (*scan, *options.set):
        if not _uses(lines, [name]):
            raise BadInput(f"No command has {{{name}}}, so its value would change nothing.")
    pipefail = options.pipefail or None
    # With a scanned name in it, the setup or the teardown belongs to each case.
    setup_by_case, teardown_by_case = _uses(options.setup, scan), _uses(options.teardown, scan)
    cases = []
    for name, command in zip(_case_names(options), options.command, strict=True):
        own_lines = [command, *options.setup, *options.before_each, *options.teardown]
        case = CaseTable(
            key="command",
            name=name,
            command=command,
            harness=options.harness,
            matrix={key: values for key, values in scan.items() if _uses(own_lines, [key])},
            setup=options.setup if setup_by_case else (),
            before_each=options.before_each,
            teardown=options.teardown if teardown_by_case else (),
            pipefail=pipefail,
            expect=options.expect,
        )
        cases.append(case)
    return SuiteFile(
        path=Path(_top(options), "bench.cmd"),
        name="cmd",
        pipefail_advice="Add --pipefail to fail the case then.",
        cases=cases,
        variables={name: f"{{{name}}}" for name in options.set},  # Names keep them in braces.
        setup=() if setup_by_case else options.setup,
        teardown=() if teardown_by_case else options.teardown,
        pipefail=pipefail,
    )


def _uses(lines: Sequence[str], names: Sequence[str] | Mapping[str, object]) -> bool:
    return any(f"{{{name}}}" in line for line in lines for name in names)


def _case_names(options: CommandOptions) -> Iterator[str]:
    """The commands, spelled so that the two sides of an A/B run have the same names."""
    if any(key.lower() == "command" for key in options.versus):
        if len(options.command) > 1:
            raise BadInput("--versus command=CMD compares with one command. Give only one.")
        yield "command"
        return
    seen = Counter[str]()
    for command in options.command:
        name = command.strip()
        if not name:
            raise BadInput("bench.cmd: a command is blank.")
        if options.worktree:
            name = name.replace(f"{WORKTREE}/", "").replace(WORKTREE, ".")
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} ({seen[name]})"


def _in_worktree(file: SuiteFile, tree: Worktree, options: CommandOptions) -> SuiteFile:
    """The file as one side runs it: in that side's folder, and with paths into its root."""

    def moved(lines: Sequence[str]) -> list[str]:
        return [tree.redirect(line) for line in lines]

    folder = Path(options.folder)
    cwd = str(folder.relative_to(tree.root)) if tree.root in folder.parents else None
    env = {}
    if options.on not in (None, "local") and "PYTHONPATH" in tree.variables:
        env["PYTHONPATH"] = tree.expand(tree.variables["PYTHONPATH"])
    cases = [
        case._replace(
            command=tree.redirect(case.command),
            setup=moved(case.setup),
            before_each=moved(case.before_each),
            teardown=moved(case.teardown),
            cwd=cwd,
            env=env,
        )
        for case in file.cases
    ]
    return file._replace(
        cases=cases,
        variables={**file.variables, "worktree": str(tree.root)},
        setup=moved(file.setup),
        teardown=moved(file.teardown),
        cwd=cwd,
        env=env,
    )


def _top(options: CommandOptions) -> Path:
    return options.worktree.root if options.worktree else Path(options.folder)


def _named_files(launches: Sequence[CustomLaunch], options: CommandOptions) -> list[str]:
    """The files under the caller's folder, or under the worktree, that the commands name."""
    top = _top(options)
    commands = {tuple(argv) for argv in launches[0].suite_setup.setup}
    for launch in launches:
        commands |= {tuple(argv) for argv in (launch.argv, *launch.setup, *launch.before_each)}
    words = {word for argv in commands for word in programs.words_of(argv)}
    named = set()
    for word in words:
        # Any other absolute path is one on the target.
        if not os.path.isabs(word) or (options.worktree and word.startswith(str(top))):
            path = Path(os.path.normpath(Path(options.folder, word)))
            if path.is_relative_to(top) and os.path.isfile(path):
                named.add(str(path))
    return sorted(named)
