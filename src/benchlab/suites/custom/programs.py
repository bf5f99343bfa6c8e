"""What can be told of a command's programs from its text, and from what the shell said about them."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

_SEPARATORS = frozenset(("|", "||", "&&", ";", "&", "("))
_PREFIX = re.compile(r"\w+=.*|env|exec|nice|time", re.DOTALL)
_INTERPRETER = re.compile(r"(.*/)?((ba|da|z|k)?sh|python[\d.]*|perl|ruby|node|lua)")
_PLAIN = re.compile(r"[^$`*?\n]+")
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")
_SHELLS_COMPLAINT = re.compile(
    r"(E: )?sh: .*: (not found|command not found|inaccessible or not found|No such file or directory|Permission denied)"
    r"|(Segmentation fault|Bus error|Illegal instruction|Floating point exception|Aborted|Killed)( \(core dumped\))?"
)


def programs_of(argv: Sequence[str], search_path: str) -> Iterator[str]:
    """The names and absolute paths of a command's programs and scripts, where those are plain to see.

    Other paths may be its output, which changes. `search_path` is the PATH that the command is given, if any.
    """
    expected = "program"
    for word in _words(argv):
        if word in _SEPARATORS:
            expected = "program"
        elif expected == "program" and not _PREFIX.fullmatch(word):
            expected = "script" if _INTERPRETER.fullmatch(word) else ""
            yield from _places(word, search_path) if _PLAIN.fullmatch(word) else ()
        elif expected == "script":
            expected = ""
            yield from [word] if word.startswith("/") and _PLAIN.fullmatch(word) else []


def hides_failures(argv: Sequence[str]) -> bool:
    """Whether it has a pipeline, whose status is only its last program's, and no fallback that expects a failure."""
    line = _shell_line(argv) or ""
    return bool(_PIPE.search(line)) and "||" not in line


def shells_complaint(lines: Iterable[str]) -> str | None:
    """The shell's own word that a program could not start, or crashed."""
    return next(filter(_SHELLS_COMPLAINT.fullmatch, lines), None)


def _shell_line(argv: Sequence[str]) -> str | None:
    return argv[2] if len(argv) == 3 and list(argv[:2]) == ["sh", "-c"] else None


def _words(argv: Sequence[str]) -> Sequence[str]:
    if (line := _shell_line(argv)) is None:
        return argv
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:  # Such as a quote in a here-document.
        return line.split()[:1]


def _places(program: str, search_path: str) -> list[str]:
    if "/" in program:
        return (
            [program] if program.startswith("/") else []
        )  # The others are among the files, or made by a setup.
    return [
        f"{folder}/{program}" for folder in search_path.split(":") if folder.startswith("/")
    ] or [program]
