"""A task's declaration: its name, its flags and its body."""

import shutil
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from benchlab.errors import BadInput
from benchlab.masking.secrets import known
from benchlab.options import FormatOptions, Option, Options, Values, find_option, switch
from benchlab.output import Output
from benchlab.results.masking import learn_options
from benchlab.tasks.output import print_output
from benchlab.tasks.status import OK
from benchlab.text import suggestion

OptionsT = TypeVar("OptionsT", bound=Options)
Body = Callable[[OptionsT], Output | int | None]
"""Returns what to show, or the exit status, or None for success."""

REST = "rest"
"""The key of the words after `--`, for a task that takes them."""


@dataclass(frozen=True)
class Task:
    """What invoke, the `benchlab` command, completion and the manual know of a task."""

    name: str
    summary: str
    flags: Sequence[Option]
    body: Callable[[Values], int]
    """Takes the values that the user gave, and returns the exit status."""
    takes_rest: bool = False

    @classmethod
    def of(cls, name: str, summary: str, options: type[OptionsT], body: Body[OptionsT]) -> "Task":
        """A task whose body takes an options dataclass. A field `rest` gets the words after --."""

        def run(values: Values) -> int:
            given = options.from_values(values)
            result = body(given)
            if isinstance(result, Output):
                return print_output(
                    result, as_json=isinstance(given, FormatOptions) and given.as_json
                )
            return result or OK

        takes_rest = any(each.name == REST for each in fields(options))
        return cls(name, summary, options.flags(), run, takes_rest=takes_rest)

    @property
    def runs_suite(self) -> bool:
        return find_option(self.flags, "versus") is not None

    @property
    def positionals(self) -> list[Option]:
        return [flag for flag in self.flags if flag.positional]

    def read(self, settings: Values) -> dict[str, Any]:
        """The values of settings from invoke's parser or from Python. None means not given."""
        given = {}
        for name, setting in settings.items():
            if name == REST and self.takes_rest:
                given[REST] = list(setting)
                continue
            flag = find_option(self.flags, name)
            if not flag:
                raise self.unknown(f"--{name}")
            value = None if setting is None else flag.read(setting, Path.cwd())
            if value is not None:
                given[flag.key] = value
        return given

    def run(self, given: Values) -> int:
        for flag in self.positionals:
            # A suite's positional argument may also come from the lab file.
            if flag.key not in given and flag.default is None and not self.runs_suite:
                raise self.misuse(f"the following arguments are required: {flag.placeholder}")
        learn_options(given, known())
        return self.body(given)

    def unknown(self, word: str) -> BadInput:
        hint = f"`{self.name} --help` lists what it takes."
        if word.startswith("-"):
            spellings = [flag.spelling for flag in self.flags if not flag.positional]
            hint = suggestion(word.partition("=")[0], spellings, otherwise=hint)
        return BadInput(f"{self.name} does not take '{word}'. {hint}")

    def misuse(self, fault: str) -> BadInput:
        return BadInput(f"{self.name}: {fault}. `{self.name} --help` lists what it takes.")

    def help(self) -> str:
        usage = ["usage: benchlab", self.name, *(flag.placeholder for flag in self.positionals)]
        usage.append("[flags] -- ..." if self.takes_rest else "[flags]")
        lines = [" ".join(usage), "", self.summary, ""]
        width = min(shutil.get_terminal_size().columns, 100) - 8
        for flag in self.flags:
            lines.append(f"  {usage_of(flag)}")
            wrapped = textwrap.wrap(flag.description, width, break_on_hyphens=False)
            lines += [f"      {line}" for line in wrapped]
        return "\n".join(lines)


def task(name: str) -> Callable[[Body[Any]], Task]:
    """Declare a task. Its summary is the docstring, and its flags are the type of `options`."""

    def declare(body: Body[Any]) -> Task:
        return Task.of(name, body.__doc__ or "", get_type_hints(body)["options"], body)

    return declare


def usage_of(flag: Option) -> str:
    """Such as `-l, --lengths LENGTHS,...`."""
    usage = flag.spelling
    if flag.short:
        usage = f"-{flag.short}, {usage}"
    if not flag.positional and flag.kind is not switch:
        usage += f" {flag.placeholder}"
    if flag.many == "list":
        return f"{usage},..."
    if flag.many:
        return f"{usage} ..."
    return usage
