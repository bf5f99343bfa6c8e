"""Finds a command's programs in its text, and their failures in what the shell printed."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

_SEPARATORS = frozenset(("|", "||", "&&", ";", "&", "("))
_PREFIX = re.compile(r"\w+=.*|env|exec|nice|time", re.DOTALL)
_INTERPRETER = re.compile(r"(.*/)?((ba|da|z|k)?sh|python[\d.]*|perl|ruby|node|lua)")
_PLAIN = re.compile(r"[^$`*?\n]+")
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")
_SHELL_ERROR = re.compile(
    r"(E: )?sh: .*: "
    r"(not found|command not found|inaccessible or not found|No such file or directory"
    r"|Permission denied)"
    r"|(Segmentation fault|Bus error|Illegal instruction|Floating point exception|Aborted|Killed)"
    r"( \(core dumped\))?"
)


def programs_of(argv: Sequence[str], search_path: str) -> Iterator[str]:
    """The names and absolute paths of the programs and scripts that a command plainly names.

    Other paths may be its output, which changes. `search_path` is the command's own PATH, if any.
    """
    expected = "program"
    for word in words_of(argv):
        if word in _SEPARATORS:
            expected = "program"
        elif expected == "program" and not _PREFIX.fullmatch(word):
            expected = "script" if _INTERPRETER.fullmatch(word) else ""
            if _PLAIN.fullmatch(word):
                yield from _places(word, search_path)
        elif expected == "script":
            expected = ""
            if word.startswith("/") and _PLAIN.fullmatch(word):
                yield word


def hides_failures(argv: Sequence[str]) -> bool:
    """Whether it has a pipeline, whose status is its last program's, and no `||` for a failure."""
    line = shell_line(argv)
    return bool(line and _PIPE.search(line) and "||" not in line)


def shell_error(lines: Iterable[str]) -> str | None:
    """The line in which the shell says that a program could not start, or crashed."""
    return next(filter(_SHELL_ERROR.fullmatch, lines), None)


def shell_line(argv: Sequence[str]) -> str | None:
    return argv[2] if len(argv) == 3 and list(argv[:2]) == ["sh", "-c"] else None


def words_of(argv: Sequence[str]) -> Sequence[str]:
    line = shell_line(argv)
    if line is None:
        return argv
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # Such as a quote in a here-document.
        return line.split()[:1]


def _places(program: str, search_path: str) -> list[str]:
    if program.startswith("/"):
        return [program]
    if "/" in program:  # It is among the suite's files, or a setup makes it.
        return []
    folders = [folder for folder in search_path.split(":") if folder.startswith("/")]
    return [f"{folder}/{program}" for folder in folders] or [program]
