"""Says what is a secret, and finds secrets in command lines and in programs' output."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

MASK = "***"
MIN_LENGTH = 6
"""A shorter value would also match innocent text."""
MAX_MATCH = 16384
"""Nothing that `in_output` finds is longer."""
URL_PASSWORD = "URL_PASSWORD"
URL_USER = "URL_USER"
"""A URL's user may be a token, as in https://TOKEN@github.com."""

_MIN_TOKEN_AS_USER = 20
"""A shorter user is taken for a token only in an HTTP URL that has no password, and only there."""

# The telling word must come last, so that MAX_TOKENS, TOKEN_COUNT and SSH_AUTH_SOCK are no secrets.
_SECRET_NAME = re.compile(
    r"(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTHORIZATION|SSHPASS"
    r"|(?:API|ACCESS|ACCOUNT|APP|AUTH|DEPLOY|ENCRYPTION|LICENSE|MASTER|PRIVATE|SECRET|SIGNING|SSH)"
    r"[_-]?KEY|(?:ADMIN|DB|MAIL|PROXY|SMTP|USER)[_-]?PASS|[_-](?:AUTH|PAT|PWD))"
    r"(?:_BASE|_BASE64|_B64|_CHANGED|_PROD)?(?:_?\d{1,3})?$",
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(
    r"(?:^|[_.-])(?:bos|eos|pad|unk|stop|first|next|max|per|no|skip|use)[_-][a-z]+$|^BENCHLAB_TOKEN$",
    re.IGNORECASE,
)
_SETTING = re.compile(r"true|false|yes|no|on|off|none|null|auto|required|optional|(?:en|dis)abled")
_SMALL_NUMBER = re.compile(r"-?\d{1,5}(?:\.\d+)?")
_STOCK_WORD = re.compile(
    "password|secret|changeme|postgres|database|default|example|testing"
    "|benchlab|benchmark|results|changed|passed|failed"
)

_NOT_LITERAL = re.compile(r"^\$(?:\w|$)|\$?\{[^{}\s\"]+\}|`|\*\*\*")
"""A variable, a substitution, a name in braces or a mask."""
_URL = re.compile(
    r"""://(?P<user>(?:\*\*\*\{[\w:]+\}|[^\s/:@'"\[]){0,4096}+)"""
    r"""(?::(?!\d+[/?#])(?P<password>(?:(?!://)[^\s'"]){1,4096}?))?"""
    r"""@(?!sha256:|[^\s@/'",]{0,255}@)"""
)
_BEFORE_VALUE = re.compile(
    r"""(?<![\w-])(?:(?P<name>[\w-]++)(?:=|["']: ?|: (?:(?:Bearer|Basic|[Tt]oken) )?)"""
    r"""|(?P<flag>-[\w-]++) +(?!-))"""
)
_SHELL_VALUE = re.compile(
    r"""'(?![\s"])(?P<single>(?:'"'"'|'\\''|[^'])+)'"""
    r"""|"(?![\s'])(?P<double>(?:\\.|[^"\\])+)"|(?P<bare>(?:\\.|[^\s'"\\;&|<>()])+)"""
)
# These patterns start with a literal, which lets the search skip through a large log.
_AFTER_VARIABLE = re.compile(r"""=(?<=[A-Z0-9_]{3}=)["']?""")
_AFTER_HEADER = re.compile(r"Authorization: \w{1,16} ")
_VARIABLE = re.compile(r"""(?<![^\s'"])[A-Z0-9_]++\Z""")
_PRINTED_VALUE = re.compile(r"""(?![$*])[^\s'"]{6,4096}""")
_HINT = re.compile("://|token|secret|pass|credential|auth|key|[_-]pat|pwd")


class Found(NamedTuple):
    name: str
    value: str
    lead: str
    """The text just before the value, such as `API_TOKEN=` or `--password `."""


@lru_cache(maxsize=4096)
def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def is_secret(name: str, value: str) -> bool:
    """A switch, a count or the path of a key's file is no secret, whatever its name."""
    if not value.strip() or not is_secret_name(name) or value.startswith(MASK):
        return False
    if _SMALL_NUMBER.fullmatch(value):
        return "pass" in name.lower()
    is_path = value.startswith(("/", "~/", "./")) and os.path.exists(os.path.expanduser(value))
    return not is_path and not _SETTING.fullmatch(value.lower())


def is_common(found: Found) -> bool:
    """Whether a value is bound to stand in innocent text too, as `postgres` or `abc` is."""
    word = found.value.lower()
    is_short = len(word) < (_MIN_TOKEN_AS_USER if found.name == URL_USER else MIN_LENGTH)
    return is_short or word in found.name.lower() or bool(_STOCK_WORD.fullmatch(word))


def may_hold_secret(text: str) -> bool:
    """A quick test that most commands fail, so that they need no search."""
    return bool(_HINT.search(text.lower()))


def in_command(line: str) -> Iterator[Found]:
    """The credentials of URLs, and the values after `NAME=`, `--name` and a header's `Name:`."""
    if not may_hold_secret(line):
        return
    yield from (found for _, found in _in_urls(line))
    for before in _BEFORE_VALUE.finditer(line):
        name = (before["name"] or before["flag"]).lstrip("-")
        word = _SHELL_VALUE.match(line, before.end()) if is_secret_name(name) else None
        if not word or not word.lastgroup:
            continue
        typed = word[word.lastgroup]
        if _NOT_LITERAL.search(typed.lstrip("$") if word["single"] else typed):
            continue
        values = [typed]
        with suppress(ValueError):
            values[:0] = shlex.split(word[0])
        if line.endswith(("--scan ", "--scan=", "--scan '"), 0, before.start()):
            values = typed.split(",")
        lead = line[before.start() : word.start(word.lastgroup)]
        yield from (Found(name, value, lead) for value in values if is_secret(name, value))


def in_output(text: str) -> Iterator[tuple[int, Found]]:
    """The secrets that any text gives away, each with its start.

    These are URLs' credentials, an `Authorization` header and the lines of `env`. The other rules
    of `in_command` would mask too much of a program's output.
    """
    if "@" in text:
        yield from _in_urls(text)
    if "Authorization" in text:
        for header in _AFTER_HEADER.finditer(text):
            yield from _printed_value("AUTHORIZATION", header)
    for equals in _AFTER_VARIABLE.finditer(text):
        variable = _VARIABLE.search(text, max(0, equals.start() - 64), equals.start())
        if variable and is_secret_name(variable[0]):
            yield from _printed_value(variable[0], equals)


def _printed_value(name: str, lead: re.Match[str]) -> Iterator[tuple[int, Found]]:
    value = _PRINTED_VALUE.match(lead.string, lead.end())
    if value and is_secret(name, value[0]):
        yield value.start(), Found(name, value[0], f"{name}=")


def _in_urls(text: str) -> Iterator[tuple[int, Found]]:
    for url in _URL.finditer(text):
        parts = {"password": URL_PASSWORD}
        logs_in_alone = not url["password"] and text.endswith(("http", "https"), 0, url.start())
        if logs_in_alone or len(url["user"]) >= _MIN_TOKEN_AS_USER:
            parts["user"] = URL_USER
        for part, name in parts.items():
            value, start = url[part], url.start(part)
            if value and not _NOT_LITERAL.search(value):
                yield start, Found(name, value, text[url.start() : start])
