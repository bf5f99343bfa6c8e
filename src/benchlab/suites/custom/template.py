"""Replaces declared names in braces: as plain text in names, and as one word each in commands."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

Value = str | list[str]

_NAME = re.compile(r"(?<!\$)\{([^{}\s]+)\}")
_HARMLESS = re.compile(r"[A-Za-z0-9_@%+:,./-]+")
_QUOTED = re.compile(r"""'[^']*'|"[^"$`\\]*\"""")
_SHELL_SYNTAX = re.compile(r"""[|&;<>()$`\\"'*?\[\]#~{}!\n]|^\s*\w+=""")
_SHELL_WORD = re.compile(
    r"\.|:|alias|break|case|cd|command|continue|eval|exec|exit|export|for|getopts|hash|if|kill"
    r"|read|readonly|return|set|shift|source|times|trap|type|ulimit|umask|unset|until|wait|while"
)
_TOKEN = re.compile(r"\$\(\(|\$\(|<<|&>>?|&&|\|\||>\||\{[^{}\s]+\}|(?<![^\s;&|(])#|.", re.S)
_WORD_END = re.compile(r"[\s;&|()<>]")

_CLOSERS = {"'": "'", '"': '"', "$(": ")", "(": ")", "$((": ")", "`": "`", "#": "\n", "<<": None}
"""By the token that opens a context. A here-document is taken to last to the end."""
_OPENERS_WITHIN = {"'": (), "#": (), "<<": (), '"': ("$(", "$((", "`")}
"""The contexts in which not every opener counts."""
_COMMAND_CONTEXTS = ("", "$(", "(", "`")
_UNQUOTABLE = {"`": "backquotes", "$((": "arithmetic", "<<": "or after a here-document"}


class _Token(NamedTuple):
    text: str
    contexts: tuple[str, ...]
    """The quotes, substitutions and comments that are open before it, outermost first."""
    is_name: bool = False

    @property
    def is_syntax(self) -> bool:
        """Whether the shell would read an operator here as one."""
        return not self.is_name and self.contexts[-1] in _COMMAND_CONTEXTS


class ParsedLine(NamedTuple):
    parts: list[str | _Token]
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
    tokens = list(_as_posix(_tokens(template.strip(), names)))
    parts: list[str | _Token] = []
    for is_name, group in groupby(tokens, key=lambda token: token.is_name):
        run = list(group)
        parts += run if is_name else ["".join(token.text for token in run)]
    skeleton = "".join(part if isinstance(part, str) else "x" for part in parts)
    syntax = [token.text for token in tokens if token.is_syntax and token.text.strip("# \t\n")]
    return ParsedLine(
        parts,
        needs_shell=bool(_SHELL_SYNTAX.search(_QUOTED.sub("x", skeleton))),
        has_pipeline="|" in syntax,
        ends_in_background=syntax[-1:] == ["&"] and not tokens[-1].is_name,
    )


def _quote(name: _Token, value: Value) -> str:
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


def _tokens(template: str, names: frozenset[str]) -> Iterator[_Token]:
    contexts = [""]
    position = 0
    while position < len(template):
        match = _TOKEN.match(template, position)
        assert match
        text = match[0]
        if text[0] == "{" and text[1:-1] in names and template[position - 1 : position] != "$":
            yield _Token(text[1:-1], tuple(contexts), is_name=True)
        else:
            if text == "\\" and contexts[-1] not in ("'", "#"):
                text = template[position : position + 2]
            elif text[0] == "{":
                text = "{"
            yield _Token(text, tuple(contexts))
            _track(contexts, text)
        position += len(text)


def _track(contexts: list[str], text: str) -> None:
    """Open or close a quote, a substitution or a comment."""
    if text == _CLOSERS.get(contexts[-1]):
        contexts.pop()
    elif text == "<<" and "$((" in contexts:  # A shift, not a here-document.
        return
    elif text in _OPENERS_WITHIN.get(contexts[-1], _CLOSERS):
        contexts += ["$(", "$(("] if text == "$((" else [text]


def _as_posix(tokens: Iterable[_Token]) -> Iterator[_Token]:
    """Rewrite bash's `&>FILE` as `>FILE 2>&1`.

    A POSIX shell reads `tool &>log` as `tool &`, and returns before the tool has run.
    """
    redirection: _Token | None = None
    has_file = False
    for token in tokens:
        if redirection:
            same_level = token.is_syntax and token.contexts == redirection.contexts
            closes = token.text == _CLOSERS.get(token.contexts[-1])
            ends_word = same_level and bool(closes or _WORD_END.match(token.text))
            if ends_word and has_file:
                yield redirection._replace(text=" 2>&1")
                redirection = None
            has_file = has_file or not ends_word
        if token.is_syntax and token.text in ("&>", "&>>"):
            redirection, has_file = token, False
            yield token._replace(text=f" {token.text[1:]}")
        else:
            yield token
    if redirection:
        yield redirection._replace(text=" 2>&1")
