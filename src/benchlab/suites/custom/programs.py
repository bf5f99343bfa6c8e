"""Finds a command's programs in its text, and their failures in what the shell printed."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, groupby

from benchlab.suites import shell_syntax

_PREFIX = re.compile(r"\w+=.*|env|exec|nice|time", re.DOTALL)
_INTERPRETER = re.compile(r"(.*/)?((ba|da|z|k)?sh|python[\d.]*|perl|ruby|node|lua)")
_PLAIN = re.compile(r"[^$`*?\n]+")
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
    for words in _simple_commands(argv):
        program, script, *_ = [*dropwhile(_PREFIX.fullmatch, words), "", ""]
        if _PLAIN.fullmatch(program):
            yield from _places(program, search_path)
        if _INTERPRETER.fullmatch(program) and script.startswith("/") and _PLAIN.fullmatch(script):
            yield script


def hides_failures(argv: Sequence[str]) -> bool:
    """Whether a command has a pipeline, which only its last program can fail, and no `||`."""
    line = shell_syntax.shell_line(argv) or ""
    if "|" not in line:  # This is asked after every sample, and most commands need no lexing.
        return False
    texts = {token.text for token in _tokens(line)}
    return "|" in texts and "||" not in texts


def shell_error(lines: Iterable[str]) -> str | None:
    """The line in which the shell says that a program could not start, or crashed."""
    return next(filter(_SHELL_ERROR.fullmatch, lines), None)


def words_of(argv: Sequence[str]) -> Sequence[str]:
    """All words that may name a file, those in redirections and substitutions included."""
    line = shell_syntax.shell_line(argv)
    if line is None:
        return argv
    return [token.word for token in _tokens(line) if token.kind in ("word", "redirection")]


def _simple_commands(argv: Sequence[str]) -> Iterator[Sequence[str]]:
    line = shell_syntax.shell_line(argv)
    if line is None:
        yield argv
        return
    tokens = (token for token in _tokens(line) if token.kind != "redirection")
    for is_word, group in groupby(tokens, key=lambda token: token.kind == "word"):
        if is_word:
            yield [token.word for token in group]


def _tokens(line: str) -> Iterator[shell_syntax.Token]:
    """The tokens of a line, and then those of each substitution. A newline ends each part."""
    yield from shell_syntax.tokens(f"{line}\n")
    for inner in shell_syntax.substitutions(line):
        yield from _tokens(inner)


def _places(program: str, search_path: str) -> list[str]:
    if program.startswith("/"):
        return [program]
    if "/" in program:  # It is among the suite's files, or a setup makes it.
        return []
    folders = [folder for folder in search_path.split(":") if folder.startswith("/")]
    return [f"{folder}/{program}" for folder in folders] or [program]
