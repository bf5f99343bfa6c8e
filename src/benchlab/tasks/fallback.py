"""Respells a task's words so that invoke's parser can read them.

The original scripts' command lines have spellings that invoke lacks:

    -l 4 6 8              --lengths=4 --lengths=6 --lengths=8
    --benchdnn_path DIR   --benchdnn-path=DIR
    one two               --run=one --run=two      (positional words, any number)
    -c 1                  an error if the task has no -c, and not invoke's own --collection
"""

import re
from collections import deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from invoke.parser.context import to_flag

from benchlab.options import Option, switch
from benchlab.tasks.task import Task

ESCAPE = "\0"
"""Put before a value that starts with a dash, which invoke would take for a flag."""

_NEGATIVE_NUMBER = re.compile(r"-\.?\d")


@dataclass(frozen=True)
class CommandLine:
    """What may stand on a command line besides a task's own words."""

    task_names: Collection[str] = ()
    core_flags: Mapping[str, bool] = field(default_factory=dict)
    """invoke's own flags that may follow a task, each with whether it takes a value."""


def respell(task: Task, words: deque[str], rest: Iterable[str], line: CommandLine) -> list[str]:
    """Take a task's words from the front of `words`, up to the next task's name.

    `rest` has the words after `--`. They belong to the last task, as positional words.
    """
    reader = _Reader(task, words, line)
    while words and not reader.is_next_task(words[0]):
        word = words.popleft()
        if not reader.is_value(word):
            reader.read_flag(word)
        else:
            reader.read_positional(word)
    if not words and not task.takes_rest:
        for word in rest:
            reader.read_positional(word)
    return reader.result()


class _Reader:
    def __init__(self, task: Task, words: deque[str], line: CommandLine) -> None:
        self._task = task
        self._words = words
        self._line = line
        self._flags = {f"--{flag.name}": flag for flag in task.flags}
        self._flags |= {f"-{flag.short}": flag for flag in task.flags if flag.short}
        self._open_positionals = deque(task.positionals)
        self._values: dict[str, list[str]] = {}
        self._plain_words: list[str] = []

    def is_next_task(self, word: str) -> bool:
        if word not in self._line.task_names:
            return False
        if "." in word or not self._open_positionals:
            return True
        # A name without a dot may also be a folder or a program, as in `lab.run make test`.
        flag = self._open_positionals[0]
        required = flag.default is None and flag.name not in self._values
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
            self._plain_words.append(to_flag(flag.name))
            if value is not None and name.startswith("--"):
                raise self._task.misuse(f"{name} takes no value")
            if value:  # As in -ab.
                self._words.appendleft(f"-{value}")
        elif value is not None:
            self._add(flag, value)
        else:
            self._read_values(flag)

    def result(self) -> list[str]:
        respelled = list(self._plain_words)
        for name, values in self._values.items():
            for value in values:
                escaped = ESCAPE + value if value.startswith("-") else value
                respelled.append(f"{to_flag(name)}={escaped}")
        return respelled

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
        self._plain_words.append(word)
        if core_flags[name] and value is None and self._words:
            self._plain_words.append(self._words.popleft())

    def _add(self, flag: Option, value: str) -> None:
        if flag.many:
            self._values.setdefault(flag.name, []).append(value)
        else:  # invoke refuses a second value. Here the last one counts.
            self._values[flag.name] = [value]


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
