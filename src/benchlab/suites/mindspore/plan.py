"""The launches: the default operators in each mode, or the user's scripts and pytest ids."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import Values, on_target
from benchlab.suites.base import Plan
from benchlab.suites.mindspore import _operators
from benchlab.suites.mindspore.launch import Workload

_PYTEST = ("-m", "pytest", "-s", "--disable-warnings", "-p", "no:cacheprovider")
"""Without -s, pytest would capture the log."""


def make_plan(values: Values) -> Plan:
    own = [_own(values, (), script) for script in values["script"]]
    own += [_own(values, _PYTEST, *test.partition("::")) for test in values["pytest"]]
    if not own:
        return Plan([_default(values, mode) for mode in dict.fromkeys(values["mode"])])
    return Plan(own, inputs=[source for launch in own for source in launch.files.values()])


def _default(values: Values, mode: str) -> Workload:
    """All operators share a process, because importing MindSpore takes far longer than running them."""
    operators, steps = values["operators"], values["steps"]
    return Workload(
        name="operators",
        params={"mode": mode},
        values=values,
        words=["operators.py", mode, str(steps), *operators],
        files={"operators.py": _operators.__file__},
        executions=steps * len(operators),
    )


def _own(values: Values, runner: Sequence[str], location: str, *selector: str) -> Workload:
    test, args = "".join(selector), shlex.split(values["args"] or "")
    differs_by_side = {"script", "pytest"} & values["versus"].keys()
    name = "workload" if differs_by_side else os.path.basename(location) + test
    if there := on_target(location):
        if values["files"]:
            raise BadInput(
                f"{location} runs where it is, so nothing is put beside it. Leave out --files."
            )
        return Workload(
            name=name,
            values=values,
            words=[*runner, there + test, *args],
            cwd=os.path.dirname(there),
        )
    files = _layout(location, values["files"])
    return Workload(
        name=name,
        values=values,
        words=[*runner, f"./{next(iter(files))}{test}", *args],
        files=files,
    )


def _layout(script: str, others: Sequence[str]) -> dict[str, str]:
    """The script and then the other files, by their paths in the folder in which it runs.

    That folder mirrors the script's own, or the outermost of the others that holds it. The rest go in by name.
    """
    root = min(
        [
            Path(script).parent,
            *(Path(other) for other in others if Path(other) in Path(script).parents),
        ]
    )
    files: dict[str, str] = {}
    for source in (script, *others):
        if not on_target(source) and not os.path.exists(source):
            raise BadInput(f"There is no file {source}.")
        path = Path(on_target(source) or source)
        place = str(path.relative_to(root)) if Path(source).is_relative_to(root) else path.name
        if files.setdefault(place, source) != source:
            raise BadInput(
                f"{files[place]} and {source} have the same name. Give --files a folder that holds both."
            )
    return files
