"""Plan the launches: the default operators in each mode, or the user's scripts and tests."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import on_target
from benchlab.suites.base import Plan
from benchlab.suites.mindspore import _operators
from benchlab.suites.mindspore.launch import Workload
from benchlab.suites.mindspore.options import DEFAULT_STEPS, MindsporeOptions

# Without -s, pytest would capture the log.
_PYTEST = ("-m", "pytest", "-s", "--disable-warnings", "-p", "no:cacheprovider")


def make_plan(options: MindsporeOptions) -> Plan:
    if not options.has_own_workload:
        return Plan([_default_workload(options, mode) for mode in dict.fromkeys(options.mode)])
    launches = [_own_workload(options, script) for script in options.script]
    for test in options.pytest:
        file, separator, selector = test.partition("::")
        launches.append(_own_workload(options, file, _PYTEST, separator + selector))
    return Plan(launches, inputs=[file for launch in launches for file in launch.files.values()])


def _default_workload(options: MindsporeOptions, mode: str) -> Workload:
    """All operators share a process, because importing MindSpore takes far longer than they do."""
    steps = options.steps or DEFAULT_STEPS
    return Workload(
        name="operators",
        params={"mode": mode},
        options=options,
        words=["operators.py", mode, str(steps), *options.operators],
        files={"operators.py": _operators.__file__},
        executions=steps * len(options.operators),
    )


def _own_workload(
    options: MindsporeOptions, file: str, runner: Sequence[str] = (), selector: str = ""
) -> Workload:
    """`selector` is the `::test` that follows the file in a pytest id."""
    name = os.path.basename(file) + selector
    if "script" in options.versus or "pytest" in options.versus:
        name = "workload"  # The two sides are compared only if their cases have one name.
    args = shlex.split(options.args or "")

    path_on_target = on_target(file)
    if path_on_target:
        if options.files:
            raise BadInput(
                f"{file} runs where it is, so nothing is put beside it. Leave out --files."
            )
        words = [*runner, path_on_target + selector, *args]
        return Workload(
            name=name, options=options, words=words, cwd=os.path.dirname(path_on_target)
        )

    root = _root_folder(file, options.files)
    words = [*runner, f"./{Path(file).relative_to(root)}{selector}", *args]
    files = _layout([file, *options.files], root)
    return Workload(name=name, options=options, words=words, files=files)


def _root_folder(script: str, others: Sequence[str]) -> Path:
    """The outermost of the other paths that holds the script, or else the script's own folder."""
    parents = Path(script).parents
    return min([parents[0], *(Path(other) for other in others if Path(other) in parents)])


def _layout(sources: Sequence[str], root: Path) -> dict[str, str]:
    """Files by their path in the launch's folder: relative to `root`, or else their bare name."""
    files: dict[str, str] = {}
    for source in sources:
        if not on_target(source) and not os.path.exists(source):
            raise BadInput(f"There is no file {source}.")
        if Path(source).is_relative_to(root):
            name = str(Path(source).relative_to(root))
        else:
            name = Path(on_target(source) or source).name
        if files.setdefault(name, source) != source:
            raise BadInput(
                f"{files[name]} and {source} have the same name. "
                "Give --files a folder that holds both."
            )
    return files
