"""What `--versus` and `--scan` change in a suite's options."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.options import Option, Role, Values, find_option, settings
from benchlab.results.record import Param, Params
from benchlab.suites.base import Suite
from benchlab.suites.scan import scanned_values
from benchlab.text import suggestion

MAX_VARIANTS = 1000
"""Each variant is planned and prepared by itself."""

Changes = Mapping[str, str]
"""New values as they were typed, by the name of an option, a var, `env.KEY` or `requirements`."""


def apply(suite: Suite[Any], values: Values, changes: Changes, cause: str) -> Values:
    """The values with these changes. `cause` is the flag that asks for them."""
    changed = dict(values)
    variables = suite.variables(suite.read_options(values))
    flags = [flag for flag in suite.flags if flag.role is Role.WORKLOAD]
    replaced = set()
    for name, word in changes.items():
        if name in variables:
            changed["set"] = changed["set"] | {name: word}
            continue
        if _names_requirements(name):
            continue  # These change the session, and no option.
        flag_name, dot, setting = name.partition(".")
        flag = find_option(flags, flag_name)
        if not flag or (dot and not _holds_settings(flag)):
            known = [*variables, *(flag.name for flag in flags), "env.KEY", "requirements"]
            hint = suggestion(name, known)
            raise BadInput(f"{cause}: {suite.task} has no option or var '{name}' to change. {hint}")
        if flag.key in replaced:
            raise BadInput(f"{cause} gives '{flag.name}' twice. Give it once.")
        value = flag.convert([f"{setting}={word}" if dot else word], Path.cwd())
        if flag.many == "pairs":
            value = changed[flag.key] | value
        elif flag.kind is settings:
            value = _changed_settings(changed[flag.key] or "", value)
        else:
            replaced.add(flag.key)
        changed[flag.key] = value
    return changed


def requirement_lines(suite: Suite[Any], values: Values, changes: Changes) -> list[str]:
    """The pip requirements among the changes."""
    names = list(filter(_names_requirements, changes))
    variables = suite.variables(suite.read_options(values)) if names else ()
    return [changes[name] for name in names if name not in variables]


def scan(
    suite: Suite[Any], values: Values, lists: Mapping[str, str]
) -> list[tuple[Params, Changes]]:
    """Each combination of the scanned values: its cases' params, and its changes."""
    variables = suite.variables(suite.read_options(values))
    axes: dict[str, list[Param]] = {}
    for name, text in lists.items():
        flag = None if name in variables else find_option(suite.flags, name)
        if flag and _holds_settings(flag) and "=" in text:
            # As in runtime-options=gc-type=stw,g1-gc, where the name may also stand each time.
            setting = text.partition("=")[0].strip()
            words = [word.strip().removeprefix(f"{setting}=") for word in text.split(",")]
            if any("=" in word for word in words):
                raise BadInput(
                    f"--scan varies one setting at a time. Write --scan {name}.NAME=A,B."
                )
            name, text = f"{name}.{setting}", ",".join(words)
        elif flag and flag.choices:
            text = text.lower()
        axes[name] = list(dict.fromkeys(scanned_values(name, text, MAX_VARIANTS)))
    if math.prod(map(len, axes.values())) > MAX_VARIANTS:
        raise BadInput(f"--scan makes more than the limit of {MAX_VARIANTS:,} variants.")
    short = [name.partition(".")[2] or name for name in axes]
    keys = short if len(set(short)) == len(short) else list(axes)
    return [
        (dict(zip(keys, row, strict=True)), dict(zip(axes, map(str, row), strict=True)))
        for row in itertools.product(*axes.values())
    ]


def _holds_settings(flag: Option) -> bool:
    return flag.many == "pairs" or flag.kind is settings


def _changed_settings(base: str, changes: str) -> str:
    """A list of settings, in which only the named ones change. No name at all empties it."""

    def name_of(setting: str) -> str:
        return setting.removeprefix("unset:").partition("=")[0].strip().lstrip("-")

    new = [setting.strip() for setting in changes.split(",") if setting.strip()]
    if not new:
        return ""
    old = [setting.strip() for setting in base.split(",") if setting.strip()]
    for setting in new:
        if setting.startswith("unset:") and name_of(setting) not in map(name_of, old):
            raise BadInput(f"'{setting}' names no setting of the base, which has: {base or 'none'}")
    kept = [setting for setting in old if name_of(setting) not in map(name_of, new)]
    return ",".join([*kept, *(setting for setting in new if not setting.startswith("unset:"))])


def _names_requirements(name: str) -> bool:
    return name.lower().partition(".")[0] == "requirements"
