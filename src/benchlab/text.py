"""Reading text as people save it and as programs print it, and showing it safely."""

import difflib
import gzip
import io
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TextIO

from benchlab.errors import BadInput
from benchlab.masking.secrets import known

STANDARD_INPUT = "-"
MAX_FILE_BYTES = 4_000_000
MAX_LINE_CHARACTERS = 1_000_000
MAX_SEARCHED_BYTES = 1_000_000
MAX_CAUSE_CHARACTERS = 500

_NAMES_AN_ERROR = re.compile(
    r"(?i:\b(?:error|fatal|panic(?:ked)?|assertion)\b)|\w(?:Error|Exception):|Segmentation fault"
)
_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-9;:?]*[A-Za-z]|\([A-Z0-9])")
_CONTROL = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def as_text(
    file: io.BufferedReader | gzip.GzipFile, *, errors: str = "replace", newline: str | None = None
) -> TextIO:
    """A user's open file as text, by default with LF line ends. It may be UTF-8, -16 or -32."""
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]), errors, newline)


def read_text(path: Path, *, limit: int = MAX_FILE_BYTES, errors: str = "strict") -> str:
    """All of a user's file."""
    return decoded(read_bytes(path, limit), path, errors)


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            data = file.read(limit + 1) if size <= limit else b""
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    if max(size, len(data)) > limit:
        raise BadInput(
            f"{path} is larger than the limit of {limit / 1e6:g} MB. Is it the right file?"
        )
    return data


def decoded(data: bytes, path: Path, errors: str) -> str:
    """The content of a user's file as text."""
    try:
        return as_text(io.BufferedReader(io.BytesIO(data)), errors=errors).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadInput(
            f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8."
        ) from error


def read_entries(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines of a list file, without `#` comments, blank lines and stray spaces."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        entry = re.sub(r"(^|\s)#.*", "", line).strip()
        if entry:
            yield number, entry


def log_lines(path: Path) -> Iterator[str]:
    """A program's output line by line, in bounded memory. An empty log may have no file."""
    if not path.exists():
        return
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while line := file.readline(MAX_LINE_CHARACTERS):
            yield line.removesuffix("\n")


def log_tail(path: Path, *, lines: int = 15, size: int = 4000) -> str:
    """The end of a program's output. An earlier line that first names an error goes before it."""
    if not path.exists():
        return ""
    with path.open("rb") as file:
        start = file.read(MAX_SEARCHED_BYTES).decode(errors="replace")
        # Secrets are masked before the text is cut, because a part of one would not be found.
        file.seek(max(0, file.seek(0, os.SEEK_END) - size - known().reach))
        end = known().mask(file.read(size + known().reach).decode(errors="replace"))[-size:]
    tail = "\n".join(end.rstrip().splitlines()[-lines:])
    found = (line for line in start.splitlines() if _NAMES_AN_ERROR.search(line))
    cause = known().mask(next(found, ""))[:MAX_CAUSE_CHARACTERS].rstrip()
    return tail if cause in tail else f"{cause}\n[...]\n{tail}"


def without_colours(text: str) -> str:
    """Text without the escape sequences that colour it or move a terminal's cursor."""
    return _ESCAPE_SEQUENCE.sub("", text)


def printable(text: str) -> str:
    """Text that holds no secret, and cannot steer a terminal or break XML.

    Control characters are spelled out.
    """
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], known().mask(without_colours(text)))


def clipped(text: str, limit: int) -> str:
    """Return one printable line. The middle is cut, because names tend to differ at their ends."""
    line = " ".join(printable(text).split())
    if len(line) <= limit:
        return line
    return f"{line[: limit // 2]}…{line[-((limit - 1) // 2) :]}"


def matches_filter(names: Iterable[str], globs: Collection[str]) -> bool:
    """Whether `--filter` selects a case that goes by these names.

    A glob also matches its own text, because the brackets of `calls[mode=jit]` are no pattern.
    One that starts with `!` excludes, and if all do, every other case is selected.
    """
    names = list(names)
    excluding = exclusions(globs)
    wanted = [glob for glob in globs if glob not in excluding]
    is_wanted = _matches_any(names, wanted) if wanted else bool(globs)
    return is_wanted and not _matches_any(names, [glob[1:] for glob in excluding])


def exclusions(globs: Collection[str]) -> list[str]:
    """A command such as `! grep x` starts with `!` too, but has a space after it."""
    return [glob for glob in globs if glob.startswith("!") and not glob.startswith("! ")]


def _matches_any(names: Iterable[str], globs: Collection[str]) -> bool:
    return any(name == glob or fnmatchcase(name, glob) for name in names for glob in globs)


def suggestion(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """A sentence that names the nearest valid word. If none is near: `otherwise`, or all words."""
    valid = sorted(choices)
    nearest = difflib.get_close_matches(word.lower()[:100], valid, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean '{nearest[0]}'?"
    if otherwise or not valid:
        return otherwise or "None is defined."
    return f"Choose from: {', '.join(valid[:30])}."


def require_known(word: str, choices: Collection[str], problem: str) -> None:
    """Refuse a word that is not among the choices, with this sentence and a suggestion."""
    if word not in choices:
        raise BadInput(f"{problem} {suggestion(word, choices)}")


def listed(names: Sequence[str], most: int) -> str:
    """Such as `a, b and 3 more`."""
    text = ", ".join(names[:most])
    return f"{text} and {len(names) - most:,} more" if len(names) > most else text


def plural(count: int, noun: str) -> str:
    """Such as `1 case` or `2,000 cases`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
