"""Digests of what a command printed, by which a verdict can say that two sides' outputs differ."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from benchlab.suites.custom.metrics import Pattern

MAX_PROSE_BYTES = 250_000
"""Longer output is taken for data, and is not searched for timings, which would be slow."""

_BLOCK_BYTES = 1_000_000
_DIGITS = 16
_STREAMS = {".out": "stdout", ".err": "stderr"}
_PATH = re.compile(r"""[^\s'"<>|;&=:()]+""")
_TIMING = re.compile(
    r"""
    (?<![\w.])(?=\d)(?:
        \d{4}-\d\d-\d\d[T\ ]\d\d:[\d:.,]+               # a timestamp
      | \d\d?:\d\d[:.]\d[\d.,]*                         # a clock's reading
      | (?:\d+[hm])*\d[\d.,]{0,20}(?:e[-+]?\d+)?\ ?(?:
            (?:[nuµμm]|nano|micro|milli)?(?:s|secs?|seconds?)  # a duration
          | [a-z]*\ ?(?:/|per\ )(?:s|sec|second)               # a rate
        )\b
    )""",
    re.VERBOSE | re.IGNORECASE,
)


def paths_in(words: Iterable[str]) -> set[str]:
    """The paths in a command's words or in the values of variables."""
    found = _PATH.findall(" ".join(words))
    return {path for path in found if "/" in path and path.strip("./")}


def digests(
    logs: Iterable[str], own_paths: Iterable[str], patterns: "Sequence[Pattern]"
) -> dict[str, str]:
    """The digest of each stream, which is empty if nothing was printed there.

    A side's own paths, timings and the readings of metrics are left out, because they differ
    between sides that do the same job. `logs` are masked, so a digest gives away no secret.
    """
    paths = sorted(map(os.fsencode, own_paths), key=len, reverse=True)
    found = dict.fromkeys(_STREAMS.values(), "")
    for log in map(Path, logs):
        total = hashlib.sha256()
        is_prose = log.stat().st_size <= MAX_PROSE_BYTES
        for block in _without_paths(log, paths):
            total.update(_without_timings(block, patterns) if is_prose else block)
        found[_STREAMS[log.suffix]] = total.hexdigest()[:_DIGITS]
    return found


def _without_paths(log: Path, paths: Sequence[bytes]) -> Iterator[bytes]:
    with log.open("rb") as file:
        # The rest of the line is added, so that no path is cut in two.
        while block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES):
            for path in paths:
                block = block.replace(path, b"<path>")
            yield block


def _without_timings(block: bytes, patterns: "Sequence[Pattern]") -> bytes:
    text = block.decode(errors="surrogateescape")
    for pattern in patterns:
        text = pattern.without_readings(text)
    # A table pads its numbers, so the spaces around one go with it.
    pieces = _TIMING.sub("\0", text).split("\0")
    return "\0".join(piece.strip(" ") for piece in pieces).encode(errors="surrogateescape")
