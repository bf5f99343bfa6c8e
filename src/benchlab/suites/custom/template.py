"""Replacing declared names in braces: as they are in names, and as one shell word each in commands."""

import re
import shlex
from collections.abc import Mapping
from functools import lru_cache

_NAME = re.compile(r"(?<!\$)\{([^{}\s]+)\}")
_HARMLESS = re.compile(r"[A-Za-z0-9_@%+:,./-]+")
_QUOTED = re.compile(r"""'[^']*'|"[^"$`\\]*\"""")
_SHELL_SYNTAX = re.compile(r"""[|&;<>()$`\\"'*?\[\]#~{}!\n]|^\s*\w+=""")
_SHELL_WORDS = frozenset(
    [
        ".",
        ":",
        "alias",
        "break",
        "case",
        "cd",
        "command",
        "continue",
        "eval",
        "exec",
        "exit",
        "export",
        "for",
        "getopts",
        "hash",
        "if",
        "kill",
        "read",
        "readonly",
        "return",
        "set",
        "shift",
        "source",
        "times",
        "trap",
        "type",
        "ulimit",
        "umask",
        "unset",
        "until",
        "wait",
        "while",
    ]
)
_TOKEN = re.compile(r"\$\(\(|\$\(|<<|\{[^{}\s]+\}|(?<![^\s;&|(])#|.", re.S)
_CLOSERS = {"'": "'", '"': '"', "$(": ")", "(": ")", "$((": ")", "`": "`", "#": "\n", "<<": None}
_UNQUOTABLE = {"`": "backquotes", "$((": "arithmetic", "<<": "or after a here-document"}


def fill(template: str, values: Mapping[str, str]) -> str:
    """Plain text with its declared names replaced."""
    return _NAME.sub(lambda match: values.get(match[1], match[0]), template)


def command(template: str, values: Mapping[str, str]) -> list[str]:
    """The argv of a command line, which goes through `sh` only if it has shell syntax.

    Raises `ValueError` when a value cannot be quoted where it stands.
    """
    parts, needs_shell = _parse(template.strip(), frozenset(values))
    line = "".join(
        text if context is None else _quote(text, values[text], context) for text, context in parts
    )
    if not needs_shell:
        words = shlex.split(line) if "'" in line or '"' in line else re.findall(r"[^ \t]+", line)
        if words and words[0] not in _SHELL_WORDS:
            return words
    return ["sh", "-c", line]


def _quote(name: str, value: str, context: str) -> str:
    if _HARMLESS.fullmatch(value):
        return value
    if context in _UNQUOTABLE:
        raise ValueError(
            f"{{{name}}} is '{value}', which cannot be quoted in {_UNQUOTABLE[context]}. Use `env`."
        )
    word = "'" + value.replace("'", "'\"'\"'") + "'"
    return {"'": f"'{word}'", '"': f'"{word}"', "#": ""}.get(context, word)


@lru_cache(maxsize=256)
def _parse(template: str, names: frozenset[str]) -> tuple[list[tuple[str, str | None]], bool]:
    """Literal text paired with None and names paired with their quoting, and whether a shell is needed."""
    parts: list[tuple[str, str | None]] = []
    nesting, position = [""], 0
    while match := _TOKEN.match(template, position):
        token = match[0]
        if token[0] == "{" and token[1:-1] in names and template[position - 1 : position] != "$":
            unquotable = next((each for each in nesting if each in _UNQUOTABLE), None)
            parts.append((token[1:-1], unquotable or nesting[-1]))
        else:
            escape = token == "\\" and nesting[-1] not in ("'", "#")
            token = (
                template[position : position + 2] if escape else "{" if token[0] == "{" else token
            )
            _follow(nesting, token)
            parts.append((token, None))
        position += len(token)
    bare = _QUOTED.sub("x", "".join(text if context is None else "x" for text, context in parts))
    return _joined(parts), bool(_SHELL_SYNTAX.search(bare))


def _follow(nesting: list[str], token: str) -> None:
    """Track which quotes, substitutions and comments are open."""
    inside = nesting[-1]
    opens = {"'": (), "#": (), "<<": (), '"': ("$(", "$((", "`")}.get(inside, _CLOSERS)
    if token == _CLOSERS.get(inside):
        nesting.pop()
    elif token in opens and not (token == "<<" and "$((" in nesting):
        nesting += ["$(", "$(("] if token == "$((" else [token]


def _joined(parts: list[tuple[str, str | None]]) -> list[tuple[str, str | None]]:
    joined: list[tuple[str, str | None]] = []
    for text, context in parts:
        if context is None and joined and joined[-1][1] is None:
            joined[-1] = joined[-1][0] + text, None
        else:
            joined.append((text, context))
    return joined
