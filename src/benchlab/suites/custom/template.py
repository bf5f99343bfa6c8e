"""Replaces declared names in braces: as plain text in names, and as one word each in commands."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from benchlab.suites import shell_syntax
from benchlab.suites.shell_syntax import Piece

Value = str | list[str]

_NAME = re.compile(r"(?<!\$)\{([^{}\s]+)\}")
_HARMLESS = re.compile(r"[A-Za-z0-9_@%+:,./-]+")
_QUOTED = re.compile(r"""'[^']*'|"[^"$`\\]*\"""")
_SHELL_SYNTAX = re.compile(r"""[|&;<>()$`\\"'*?\[\]#~{}!\n]|^\s*\w+=""")
_SHELL_WORD = re.compile(
    r"\.|:|alias|break|case|cd|command|continue|eval|exec|exit|export|for|getopts|hash|if|kill"
    r"|read|readonly|return|set|shift|source|times|trap|type|ulimit|umask|unset|until|wait|while"
)
_WORD_END = re.compile(r"[\s;&|()<>]")
_UNQUOTABLE = {"`": "backquotes", "$((": "arithmetic", "<<": "or after a here-document"}


class ParsedLine(NamedTuple):
    parts: list[str | Piece]
    """Literal text, and the names to replace."""
    needs_shell: bool
    has_pipeline: bool
    ends_in_background: bool


def fill(template: str, values: Mapping[str, Value]) -> str:
    """Plain text with its declared names replaced. A list's items are joined by spaces."""
    return _NAME.sub(lambda match: _joined(values.get(match[1], match[0])), template)


def fill_list(templates: Iterable[str], values: Mapping[str, Value]) -> list[str]:
    """An entry that is only the name of a list gives an entry for each item."""
    filled = []
    for template in templates:
        name = _NAME.fullmatch(template)
        value = values.get(name[1]) if name else None
        filled += value if isinstance(value, list) else [fill(template, values)]
    return filled


def _joined(value: Value) -> str:
    return value if isinstance(value, str) else " ".join(value)


def command(template: str, values: Mapping[str, Value]) -> list[str]:
    """The argv of a command line, which goes through `sh` only if it has shell syntax.

    Raises `ValueError` when a value cannot be quoted where it stands.
    """
    parsed = parse(template, frozenset(values))
    line = ""
    for part in parsed.parts:
        line += part if isinstance(part, str) else _quote(part, values[part.text])
    if not parsed.needs_shell:
        # shlex is slow, and a matrix may make 100,000 commands.
        words = shlex.split(line) if "'" in line or '"' in line else re.findall(r"[^ \t]+", line)
        if words and not _SHELL_WORD.fullmatch(words[0]):
            return words
    return ["sh", "-c", line]


@lru_cache(maxsize=256)
def parse(template: str, names: frozenset[str]) -> ParsedLine:
    pieces = list(_as_posix(shell_syntax.pieces(template.strip(), names)))
    parts: list[str | Piece] = []
    for is_name, group in groupby(pieces, key=lambda piece: piece.is_name):
        run = list(group)
        parts += run if is_name else ["".join(piece.text for piece in run)]
    skeleton = "".join(part if isinstance(part, str) else "x" for part in parts)
    syntax = [piece.text for piece in pieces if piece.is_syntax and piece.text.strip()]
    return ParsedLine(
        parts,
        needs_shell=bool(_SHELL_SYNTAX.search(_QUOTED.sub("x", skeleton))),
        has_pipeline="|" in syntax,
        ends_in_background=syntax[-1:] == ["&"] and not pieces[-1].is_name,
    )


def _quote(name: Piece, value: Value) -> str:
    if isinstance(value, list):
        # Within quotes, the spaces between the items are quoted too, and they stay one word.
        return " ".join(_quote(name, item) for item in value)
    if _HARMLESS.fullmatch(value):
        return value
    for context in name.contexts:
        if context in _UNQUOTABLE:
            where = _UNQUOTABLE[context]
            raise ValueError(
                f"{{{name.text}}} is '{value}', which cannot be quoted in {where}. Use `env`."
            )
    word = "'" + value.replace("'", "'\"'\"'") + "'"
    # Within quotes, the quotes are closed before the word and opened again after it.
    return {"'": f"'{word}'", '"': f'"{word}"', "#": ""}.get(name.contexts[-1], word)


def _as_posix(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Rewrite bash's `&>FILE` as `>FILE 2>&1`.

    A POSIX shell reads `tool &>log` as `tool &`, and returns before the tool has run.
    """
    redirection: Piece | None = None
    has_file = False
    for piece in pieces:
        if redirection:
            same_level = piece.is_syntax and piece.contexts == redirection.contexts
            closes = piece.text == shell_syntax.CLOSERS.get(piece.contexts[-1])
            ends_word = same_level and bool(closes or _WORD_END.match(piece.text))
            if ends_word and has_file:
                yield redirection._replace(text=" 2>&1")
                redirection = None
            has_file = has_file or not ends_word
        if piece.is_syntax and piece.text in ("&>", "&>>"):
            redirection, has_file = piece, False
            yield piece._replace(text=f" {piece.text[1:]}")
        else:
            yield piece
    if redirection:
        yield redirection._replace(text=" 2>&1")
