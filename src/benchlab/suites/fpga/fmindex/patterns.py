"""Patterns: random substrings of the text that hold no newline and do not occur too often."""

from pathlib import Path

import numpy as np

from . import Refusal
from .index import CHUNK, Index
from .texts import Array, as_rows, windows

_TRIES = 10
_MIN_TRY = 1000


def draw(index: Index, count: int, length: int, most: int, seed: int) -> Array:
    """Every position that qualifies is equally likely, so a pattern may come up twice."""
    dice, strings = np.random.RandomState(seed), windows(index.text, length)
    if not len(strings):
        raise Refusal(
            f"The text has only {len(index.text):,} bytes, fewer than a pattern. Choose shorter --lengths."
        )
    chosen = np.empty(0, np.int32)
    for _ in range(_TRIES):
        tried = dice.randint(len(strings), size=max(count, _MIN_TRY), dtype=np.int32)
        chosen = np.concatenate([chosen, _rare(index, strings, _unbroken(strings, tried), most)])
        if len(chosen) >= count:
            break
    else:
        chosen = dice.choice(_all_rare(index, strings, most), count)
    patterns: Array = strings[chosen[:count]]
    return patterns


def write(index: Index, patterns: Array, path: Path) -> None:
    """The test file that the card's host programs load."""
    rows = as_rows(patterns)
    lines = np.column_stack([rows, np.full(len(rows), ord("\n"), np.uint8)])
    path.write_bytes(b"%d\n%d\n%d\n" % (index.count(rows)[1].max(), *rows.shape) + lines.tobytes())


def _unbroken(strings: Array, positions: Array) -> Array:
    kept: Array = positions[(as_rows(strings[positions]) != ord("\n")).all(axis=1)]
    return kept


def _rare(index: Index, strings: Array, positions: Array, most: int) -> Array:
    return (
        positions[index.count(as_rows(strings[positions]))[1] <= most]
        if len(positions)
        else positions
    )


def _all_rare(index: Index, strings: Array, most: int) -> Array:
    """For when chance finds too few. Equal substrings are neighbours in the suffix array, which rules most out."""
    found, step = [], 16 * CHUNK // max(strings.itemsize, 16)
    for at in range(0, len(index.suffixes), step):
        positions = index.suffixes[at : at + step]
        positions = _unbroken(strings, positions[positions < len(strings)])
        ordered = strings[positions]
        runs = np.diff(
            np.flatnonzero(ordered[1:] != ordered[:-1]) + 1, prepend=0, append=len(ordered)
        )
        found.append(_rare(index, strings, positions[np.repeat(runs <= most, runs)], most))
    if not any(map(len, found)):
        raise Refusal(
            f"No pattern of length {strings.itemsize} without a newline has at most {most:,} matches in this text. "
            "Raise --maxmatches, or choose other --lengths."
        )
    return np.concatenate(found)
