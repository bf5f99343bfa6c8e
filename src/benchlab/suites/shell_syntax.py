"""Reads a user's shell line, as far as needed to quote values in it and to find its commands.

`pieces` follows quotes, substitutions and comments. `tokens` builds words and operators on that.
"""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, Self

CLOSERS = {"'": "'", '"': '"', "$(": ")", "(": ")", "$((": ")", "`": "`", "#": "\n", "<<": None}
"""The text that ends each context. A here-document is taken to last to the end of the line."""
_OPENERS_WITHIN = {"'": (), "#": (), "<<": (), '"': ("$(", "$((", "`")}
"""The contexts in which not every opener counts."""
_SUBSTITUTIONS = frozenset(("$(", "`"))
_COMMAND_CONTEXTS = _SUBSTITUTIONS | {"", "("}
_BEFORE_COMMENT = (" ", "\t", "\n", "\\\n", ";", "&", "&&", "|", "||", "(", "$(", "`")
_WITHIN_WORD = _SUBSTITUTIONS | {"'", '"', "$(("}

_PIECE = re.compile(r"\$\(\(|\$\(|<<|&>>?|&&|\|\||>\||\{[^{}\s]+\}|.", re.DOTALL)
_WORD = r"(?!\\)[^ \t\n;&|<>()]+"
_TOKEN = re.compile(
    rf"""(?P<separator>&&|\|\||[;\n])
    |(?P<redirection>\d?(?:<<-?|[<>][>&|]?)[ \t]*(?P<file>{_WORD}))
    |(?P<word>{_WORD})
    |(?P<operator>[^ \t\\])""",
    re.VERBOSE,
)


class Piece(NamedTuple):
    """A character, an escaped character, an operator, or a declared name without its braces."""

    text: str
    contexts: tuple[str, ...]
    """The quotes, substitutions and comments that are open before the piece, outermost first."""
    is_name: bool = False

    @property
    def is_syntax(self) -> bool:
        """Whether the shell would read an operator here as one."""
        return not self.is_name and self.contexts[-1] in _COMMAND_CONTEXTS


class Word(str):
    """A word without its quotes. `spelling` is the word as written, which the shell expands."""

    spelling: str

    def __new__(cls, spelling: str) -> Self:
        try:
            word = super().__new__(cls, " ".join(shlex.split(spelling)))
        except ValueError:  # A lone quote inside a command substitution or a here-document.
            word = super().__new__(cls, spelling)
        word.spelling = spelling
        return word


class Token(NamedTuple):
    kind: str
    """`word`, `redirection`, `separator` (`;`, `&&`, `||`, a newline) or another `operator`."""
    text: str
    start: int
    word: Word
    """The text without quotes. For a redirection, its file."""


def shell_line(argv: Sequence[str]) -> str | None:
    """The line of a command that is `sh -c LINE`."""
    return argv[2] if len(argv) == 3 and list(argv[:2]) == ["sh", "-c"] else None


def pieces(line: str, names: Collection[str] = ()) -> Iterator[Piece]:
    """Cuts a line into pieces. `{NAME}` is one piece if the name is among `names`."""
    contexts = [""]
    position, previous = 0, " "
    while match := _PIECE.match(line, position):
        text = match[0]
        if text[0] == "{" and text[1:-1] in names and previous != "$":
            yield Piece(text[1:-1], tuple(contexts), is_name=True)
        else:
            if text == "\\" and contexts[-1] not in ("'", "#"):
                text = line[position : position + 2]
            elif text[0] == "{":
                text = "{"
            elif text == "#" and previous in _BEFORE_COMMENT and contexts[-1] in _COMMAND_CONTEXTS:
                contexts.append("#")
            yield Piece(text, tuple(contexts))
            _track(contexts, text)
        position, previous = position + len(text), text


def _track(contexts: list[str], text: str) -> None:
    """Open or close a quote or a substitution, or end a comment."""
    if text == CLOSERS.get(contexts[-1]):
        contexts.pop()
    elif text == "#" or (text == "<<" and "$((" in contexts):  # A shift, not a here-document.
        return
    elif text in _OPENERS_WITHIN.get(contexts[-1], CLOSERS):
        contexts += [text, text] if text == "$((" else [text]  # One for each closing bracket.


def tokens(line: str) -> Iterator[Token]:
    """The words and operators of a line. A substitution is part of its word."""
    for match in _TOKEN.finditer("".join(map(_masked, pieces(line)))):
        start, end = match.span()
        word_start = match.start("file") if match["file"] else start
        yield Token(str(match.lastgroup), line[start:end], start, Word(line[word_start:end]))


def _masked(piece: Piece) -> str:
    """A stand-in of the piece's length, in which only the top level's syntax is left."""
    if not _WITHIN_WORD.isdisjoint(piece.contexts):
        return "x" * len(piece.text)
    if piece.contexts[-1] == "#" and piece.text != "\n":
        return " " * len(piece.text)
    if piece.text == "\\\n":  # It may continue a word, but starts none.
        return "\\\\"
    if piece.text[0] in "\\$":
        return "x" * len(piece.text)
    return piece.text


def substitutions(line: str) -> Iterator[str]:
    """The lines within the outermost `$(...)` and backquotes."""
    for inside, group in groupby(pieces(line), lambda p: not _SUBSTITUTIONS.isdisjoint(p.contexts)):
        if inside:
            yield "".join(piece.text for piece in group)[:-1]
