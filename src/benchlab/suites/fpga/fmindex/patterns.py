"""Patterns: random substrings of the text that hold no newline and do not occur too often."""

from pathlib import Path

import numpy as np

from . import Refusal
from .index import CHUNK, FmIndex
from .texts import Array, as_rows, windows

_TRIES = 10
_MIN_TRY = 1000


def draw(index: FmIndex, count: int, length: int, max_matches: int, seed: int) -> Array:
    """Every position that qualifies is equally likely, so a pattern may come up twice."""
    rng = np.random.RandomState(seed)
    strings = windows(index.text, length)
    if not len(strings):
        raise Refusal(
            f"The text has only {len(index.text):,} bytes, fewer than a pattern. "
            "Choose shorter --lengths."
        )
    chosen = np.empty(0, np.int32)
    for _ in range(_TRIES):
        tried = rng.randint(len(strings), size=max(count, _MIN_TRY), dtype=np.int32)
        rare = _rare(index, strings, _without_newline(strings, tried), max_matches)
        chosen = np.concatenate([chosen, rare])
        if len(chosen) >= count:
            break
    else:
        chosen = rng.choice(_all_rare(index, strings, max_matches), count)
    patterns: Array = strings[chosen[:count]]
    return patterns


def write(index: FmIndex, patterns: Array, path: Path) -> None:
    """Write the test file that the card's host programs load."""
    rows = as_rows(patterns)
    _, matches = index.count(rows)
    header = b"%d\n%d\n%d\n" % (matches.max(), *rows.shape)
    lines = np.column_stack([rows, np.full(len(rows), ord("\n"), np.uint8)])
    path.write_bytes(header + lines.tobytes())


def _without_newline(strings: Array, positions: Array) -> Array:
    kept: Array = positions[(as_rows(strings[positions]) != ord("\n")).all(axis=1)]
    return kept


def _rare(index: FmIndex, strings: Array, positions: Array, max_matches: int) -> Array:
    if not len(positions):
        return positions
    _, matches = index.count(as_rows(strings[positions]))
    kept: Array = positions[matches <= max_matches]
    return kept


def _all_rare(index: FmIndex, strings: Array, max_matches: int) -> Array:
    """Every position that qualifies, for when random tries find too few.

    Equal substrings are neighbours in the suffix array, so a long run of them needs no search.
    """
    found = []
    step = 16 * CHUNK // max(strings.itemsize, 16)
    for at in range(0, len(index.suffixes), step):
        positions = index.suffixes[at : at + step]
        positions = _without_newline(strings, positions[positions < len(strings)])
        ordered = strings[positions]
        run_starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1
        run_lengths = np.diff(run_starts, prepend=0, append=len(ordered))
        candidates = positions[np.repeat(run_lengths <= max_matches, run_lengths)]
        found.append(_rare(index, strings, candidates, max_matches))
    if not any(map(len, found)):
        raise Refusal(
            f"No pattern of length {strings.itemsize} without a newline has at most "
            f"{max_matches:,} matches in this text. Raise --maxmatches, or choose other --lengths."
        )
    return np.concatenate(found)
