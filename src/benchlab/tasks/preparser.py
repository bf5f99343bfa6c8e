"""Reads the spellings that invoke's parser lacks, and that the original scripts' users type.

-l 4 6 8              several values after one flag
--benchdnn_path DIR   underscores for dashes
one two               any number of positional words
-c 1                  an error if the task has no -c, and not invoke's own --collection
"""

import re
from collections import deque
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchlab.options import Option, switch
from benchlab.tasks.task import REST, Task

_NEGATIVE_NUMBER = re.compile(r"-\.?\d")


class CommandLine(NamedTuple):
    """What may stand on a command line besides a task's own words."""

    task_names: Container[str] = ()
    core_flags: Mapping[str, bool] = {}
    """invoke's own flags that may follow a task, each with whether it takes a value."""


@dataclass
class TaskWords:
    """One task's part of a command line."""

    settings: dict[str, Any] = field(default_factory=dict)
    """The words of each flag that was given, or True for a switch."""
    core_words: list[str] = field(default_factory=list)
    """invoke's own flags that stood among them."""


def parse(task: Task, words: Sequence[str]) -> dict[str, Any]:
    """The values that one task's words give, as for the `--task` of `bench.diff`."""
    own, rest = split_rest(words)
    return task.read(take_words(task, deque(own), rest, CommandLine()).settings)


def split_rest(words: Sequence[str]) -> tuple[Sequence[str], Sequence[str]]:
    """The words before `--`, and those after it."""
    if "--" not in words:
        return words, []
    index = words.index("--")
    return words[:index], words[index + 1 :]


def take_words(task: Task, words: deque[str], rest: Sequence[str], line: CommandLine) -> TaskWords:
    """Take a task's words from the front of `words`, up to the next task's name.

    `rest` has the words after `--`. They belong to the last task.
    """
    reader = _Reader(task, words, line)
    while words and not reader.is_next_task(words[0]):
        word = words.popleft()
        if not reader.is_value(word):
            reader.read_flag(word)
        else:
            reader.read_positional(word)
    if not words and task.takes_rest:
        reader.result.settings[REST] = list(rest)
    elif not words:
        for word in rest:
            reader.read_positional(word)
    return reader.result


class _Reader:
    def __init__(self, task: Task, words: deque[str], line: CommandLine) -> None:
        self._task = task
        self._words = words
        self._line = line
        self._flags = {f"--{flag.name}": flag for flag in task.flags}
        self._flags |= {f"-{flag.short}": flag for flag in task.flags if flag.short}
        self._open_positionals = deque(task.positionals)
        self.result = TaskWords()

    def is_next_task(self, word: str) -> bool:
        if word not in self._line.task_names:
            return False
        if "." in word or not self._open_positionals:
            return True
        # A name without a dot may also be a folder or a program, as in `lab.run make test`.
        flag = self._open_positionals[0]
        required = flag.default is None and flag.name not in self.result.settings
        return not required and word != "test"

    def read_positional(self, word: str) -> None:
        if not self._open_positionals:
            raise self._task.unknown(word)
        flag = self._open_positionals[0]
        self._add(flag, word)
        if not flag.many:
            self._open_positionals.popleft()

    def read_flag(self, word: str) -> None:
        name, value = _split(word)
        flag = self._flags.get(name.replace("_", "-"))
        if not flag:
            self._read_core_flag(word, name, value)
        elif flag.kind is switch:
            self.result.settings[flag.name] = True
            if value is not None and name.startswith("--"):
                raise self._task.misuse(f"{name} takes no value")
            if value:  # As in -ab.
                self._words.appendleft(f"-{value}")
        elif value is not None:
            self._add(flag, value)
        else:
            self._read_values(flag)

    def _read_values(self, flag: Option) -> None:
        words = self._words
        if not words or not self.is_value(words[0]):
            raise self._task.misuse(f"{flag.spelling} needs a value")
        self._add(flag, words.popleft())
        # Where a task has positional arguments, the word after the first may be one of them.
        if flag.many == "list" and not self._task.positionals:
            while words and not _is_flag(words[0]):
                if words[0] != "test" and self.is_next_task(words[0]):
                    break
                self._add(flag, words.popleft())

    def is_value(self, word: str) -> bool:
        """A value may look like a flag if it has a space, as in `--build '-DX=1 -j 4'`."""
        if not _is_flag(word):
            return True
        return " " in word and word.partition("=")[0].replace("_", "-") not in self._flags

    def _read_core_flag(self, word: str, name: str, value: str | None) -> None:
        core_flags = self._line.core_flags
        if name not in core_flags:
            raise self._task.unknown(word)
        self.result.core_words.append(word)
        if core_flags[name] and value is None and self._words:
            self.result.core_words.append(self._words.popleft())

    def _add(self, flag: Option, value: str) -> None:
        if flag.many:
            self.result.settings.setdefault(flag.name, []).append(value)
        else:  # The last value counts.
            self.result.settings[flag.name] = [value]


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-" and not _NEGATIVE_NUMBER.match(word)


def _split(word: str) -> tuple[str, str | None]:
    """The flag and the value of `--flag=value`, `-f=value`, `-fvalue`, or a flag alone."""
    if word.startswith("--"):
        name, equals, value = word.partition("=")
        return name, value if equals else None
    if len(word) == 2:
        return word, None
    return word[:2], word[2:].removeprefix("=")
