"""A task: its options, and how one parser reads them for every entry point."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from benchlab.errors import BadInput
from benchlab.options import Option, Options, Values, switch
from benchlab.text import suggestion

OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Task:
    name: str
    summary: str
    options: Sequence[Option]
    body: Callable[[Values], int]
    """Takes the options' values and returns the exit status. Heavy imports belong inside it."""
    takes_rest: bool = False
    """Whether the words after `--` are passed on, as the value `rest`."""
    fills_defaults: bool = True
    """A suite's task gets only what was given, because the lab file has its say before the defaults."""

    @classmethod
    def of(
        cls, name: str, summary: str, options: type[OptionsT], body: Callable[[OptionsT], int]
    ) -> "Task":
        """A task whose body takes an options dataclass. Its field `rest` gets the words after --."""
        takes_rest = any(each.name == "rest" for each in fields(options))
        return cls(
            name,
            summary,
            options.flags(),
            lambda values: body(options.from_values(values)),
            takes_rest,
        )

    def run(self, words: Sequence[str]) -> int:
        given = self.parse(words)
        defaults = {
            option.key: option.initial(Path.cwd()) for option in self.options if self.fills_defaults
        }
        return self.body(defaults | given)

    def parse(self, words: Sequence[str]) -> dict[str, Any]:
        """The values that these words give."""
        words, rest = list(words), []
        if self.takes_rest and "--" in words:
            words, rest = words[: words.index("--")], words[words.index("--") + 1 :]
        found, unknown = self.parser().parse_known_intermixed_args(self._attach_values(words))
        if unknown:
            flags = [option.spelling for option in self.options if not option.positional]
            hint = (
                suggestion(unknown[0].partition("=")[0], flags)
                if unknown[0].startswith("-")
                else ""
            )
            hint = hint if hint.startswith("Did") else f"`{self.name} --help` lists what it takes."
            raise BadInput(f"{self.name} does not take '{unknown[0]}'. {hint}")
        given: dict[str, Any] = {"rest": rest} if self.takes_rest else {}
        for option in self.options:
            if (value := getattr(found, option.key)) not in (None, []):
                given[option.key] = option.convert(
                    value if isinstance(value, list) else [value], Path.cwd()
                )
        return given

    def parser(self) -> argparse.ArgumentParser:
        positional = " ".join(option.placeholder for option in self.options if option.positional)
        usage = f"benchlab {self.name} {positional} [flags]{' -- ...' if self.takes_rest else ''}"
        parser = _Parser(
            prog=self.name,
            usage=" ".join(usage.split()),
            description=self.summary,
            allow_abbrev=False,
        )
        for option in self.options:
            text = described(option).replace("%", "%%")
            if option.positional:
                optional = option.default is not None or not self.fills_defaults
                nargs = ("*" if optional else "+") if option.many else "?" if optional else None
                parser.add_argument(option.key, metavar=option.placeholder, help=text, nargs=nargs)
            elif option.kind is switch:
                parser.add_argument(
                    *_flags(option), dest=option.key, help=text, action="store_const", const="true"
                )
            else:
                how: dict[str, Any] = {
                    "action": "extend",
                    "nargs": "+" if self._is_greedy(option) else 1,
                }
                parser.add_argument(
                    *_flags(option), dest=option.key, help=text, metavar=option.placeholder, **how
                )
        return parser

    def _is_greedy(self, option: Option) -> bool:
        """Whether a list takes `-l 4 6 8`. It cannot where the last word might be a positional argument."""
        return option.many == "list" and not any(each.positional for each in self.options)

    def _attach_values(self, words: list[str]) -> list[str]:
        """Spell flags with dashes, and bind a value that starts with a dash, such as `--build '-j 4'`."""
        known = {
            flag: option
            for option in self.options
            if not option.positional
            for flag in _flags(option)
        }
        result: list[str] = []
        waiting = None
        for word in words:
            flag, equals, value = word.partition("=")
            flag = flag.replace("_", "-") if flag.startswith("--") else flag
            if flag in known:
                result.append(flag + equals + value)
                waiting = known[flag] if not equals and known[flag].kind is not switch else None
            elif waiting and word.startswith("-") and (" " in word or word[1:2].isdigit()):
                result[-1], waiting = f"{waiting.spelling}={word}", None
            else:
                result.append(word)
                waiting = None
        return result


def described(option: Option) -> str:
    """An option's help, with its default."""
    default = (
        ",".join(map(str, option.default)) if option.many and option.default else option.default
    )
    default = "the current folder" if default == "." else default
    return option.help + (
        f" Default: {default:g}."
        if isinstance(default, float)
        else f" Default: {default}."
        if default
        else ""
    )


def _flags(option: Option) -> list[str]:
    return [*([f"-{option.short}"] if option.short else []), option.spelling]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{self.prog}: {message}. `{self.prog} --help` lists what it takes.")
