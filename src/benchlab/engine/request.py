"""What the user asks for: a suite, its option values on each side, and the targets."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from benchlab.engine.flags import COMMON, VARIABLE, options_of
from benchlab.errors import BadInput
from benchlab.lab.file import Lab
from benchlab.options import Option, Values, cpu_list, find_option, on_target, path, switch
from benchlab.paths import own_command
from benchlab.results.record import Side
from benchlab.suites.base import Needs, Suite
from benchlab.targets.address import Address, parse_on
from benchlab.text import suggestion

MIN_VERSUS_REPEATS = 10
MAX_ROUNDS = 1_000_000


@dataclass(frozen=True)
class Request:
    suite: Suite
    sides: Mapping[Side | None, Values]
    """The only side is None, unless `--versus` makes a base and a changed one."""
    lab: Lab

    @cached_property
    def values(self) -> Values:
        return next(iter(self.sides.values()))

    @cached_property
    def addresses(self) -> list[Address]:
        return parse_on(self.values["on"], self.lab, jobs=self.values["jobs"])

    @cached_property
    def needs(self) -> Needs:
        """What the suite's session must hold."""
        here = any(not address.hops and "python" not in address.table for address in self.addresses)
        local = here and not all(values["python"] for values in self.sides.values())
        first, *others = (self.suite.needs(values, local=local) for values in self.sides.values())
        if any(needs != first for needs in others):
            raise BadInput(
                "--versus cannot change the requirements: both sides share one session. Vary --python."
            )
        return first

    @property
    def paths(self) -> list[Path]:
        """The paths on this machine that the suite's own options name."""
        keys = [option.key for option in self.suite.options if option.kind is path]
        named = [values[key] for values in self.sides.values() for key in keys if values[key]]
        places = (
            place for value in named for place in (value if isinstance(value, list) else [value])
        )
        return list(dict.fromkeys(Path(place) for place in places if on_target(place) is None))

    def rerun_line(self, side: Side | None, member: str, launch: str) -> str:
        """A command line that takes one more sample of one launch."""
        only = {"on": re.sub(r"#\d+$", "", member), "filter": [launch], "repeats": 1, "warmup": 0}
        values = {
            **self.sides[side],
            **only,
            "versus": {},
            "out": None,
            "each": False,
            "jobs": 1,
            "seed": None,
        }
        words = [
            word for option in options_of(self.suite) for word in _words(option, values[option.key])
        ]
        return f"{own_command()} {shlex.join([self.suite.task, *words])}"


def make_request(suite: Suite, given: Values, lab: Lab) -> Request:
    """Complete the flags from the lab file and the suite's defaults, and make the sides."""
    options = options_of(suite)
    overruled = {suite.overrules.get(key) for key in given}
    defaults = {
        key: value
        for key, value in lab.defaults(suite.name, options).items()
        if key not in overruled
    }
    values = {option.key: option.initial(Path.cwd()) for option in options} | defaults | dict(given)
    for key in defaults.keys() & given.keys():
        if isinstance(defaults[key], dict):
            values[key] = defaults[key] | given[key]
    if values["seed"] is None:
        values["seed"] = int.from_bytes(os.urandom(4))
    if not values["versus"]:
        return Request(suite, {None: _resolve(suite, values)}, lab)
    base, changed = _resolve(suite, values), _resolve(suite, _change(suite, values))
    if base["on"] != changed["on"]:
        raise BadInput(
            "--versus cannot change the target: both sides run on one machine. Try --each."
        )
    return Request(suite, {"base": base, "changed": changed}, lab)


def _resolve(suite: Suite, given: Values) -> Values:
    values = {**given, **suite.resolve(given)}
    repeats = values["repeats"] or suite.repeats
    if values["versus"] and given["repeats"] is None:
        repeats = max(repeats, MIN_VERSUS_REPEATS)
    warmup = suite.warmup if values["warmup"] is None else values["warmup"]
    if repeats + warmup > MAX_ROUNDS:
        raise BadInput(f"--repeats and --warmup together are limited to {MAX_ROUNDS:,} rounds.")
    for name in values["env"]:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise BadInput(
                f"--env: '{name}' is not a variable's name. Use letters, digits and underscores."
            )
    return values | {"repeats": repeats, "warmup": warmup}


def _change(suite: Suite, base: Values) -> Values:
    values = dict(base)
    common = (option for option in COMMON if option.key in VARIABLE)
    options = [
        option for option in (*suite.options, *common) if option.key not in ("repeats", "warmup")
    ]
    for name, value in base["versus"].items():
        if name in (variables := suite.variables(values)):
            values["set"] = values["set"] | {name: value}
        elif name.lower().startswith("env."):
            values["env"] = values["env"] | {name[4:]: value}
        elif option := find_option(options, name):
            new = option.convert([value], Path.cwd())
            values[option.key] = values[option.key] | new if option.many == "pairs" else new
        else:
            hint = suggestion(name, [*variables, *(option.name for option in options), "env.KEY"])
            raise BadInput(
                f"--versus: {suite.task} has no option or var '{name}' to change. {hint}"
            )
    return values


def _words(option: Option, value: Any) -> list[str]:
    if value is None or value == option.initial(Path.cwd()):
        return []
    if option.kind is switch:
        return [option.spelling]
    if option.many == "pairs":
        items = [f"{key}={item}" for key, item in value.items()]
    elif option.many == "list" or option.kind is cpu_list:
        items = [",".join(map(str, value))]
    else:
        items = value if option.many else [value]
    return [str(item) if option.positional else f"{option.spelling}={item}" for item in items]
