"""Check a search against a scan of the text, which shares no code with the index."""

import numpy as np

from . import Refusal
from .texts import Array, as_rows, windows

_STEP = 1 << 16
_HASH_BITS = 20
_HASHED_BYTES = 12


class ExpectedMatches:
    def __init__(self, text: Array, patterns: Array) -> None:
        self._patterns = patterns
        # Equal patterns share a number. `_pattern_at` has the number that starts at each position.
        distinct, self._numbers = np.unique(patterns, return_inverse=True)
        self._pattern_at = np.full(len(text), -1, np.int32)
        self._counts = self._scan(text, distinct)[self._numbers]

    def check_counts(self, counts: Array) -> None:
        wrong = np.flatnonzero(counts != self._counts[: len(counts)])
        if len(wrong):
            which = int(wrong[0])
            expected = self._counts[which]
            raise self._error(
                which, f"occurs {expected:,} times, but the search counted {counts[which]:,}"
            )

    def check_positions(self, batch: slice, positions: Array) -> None:
        """The counts are already right, so distinct true matches are all the matches."""
        by_pattern = np.split(positions, np.cumsum(self._counts[batch])[:-1])
        for which, unsorted in enumerate(by_pattern, batch.start):
            found = np.sort(unsorted)
            inside = (found >= 0) & (found < len(self._pattern_at))
            right = inside & (self._pattern_at.take(found, mode="clip") == self._numbers[which])
            if not right.all():
                raise self._error(
                    which, f"is not at position {found[~right][0]:,}, where the search located it"
                )
            if (found[1:] == found[:-1]).any():
                raise self._error(
                    which, "was located twice at one position, and not at all at another"
                )

    def _scan(self, text: Array, distinct: Array) -> Array:
        """Fill `_pattern_at`, and count each pattern. The hash only saves comparisons."""
        strings = windows(text, distinct.itemsize)
        counts = np.zeros(len(distinct), np.int64)
        possible = np.zeros(1 << _HASH_BITS, bool)
        possible[_hashes(as_rows(distinct))] = True
        rows = np.lib.stride_tricks.sliding_window_view(text, distinct.itemsize)
        for at in range(0, len(strings), _STEP):
            places = at + np.flatnonzero(possible[_hashes(rows[at : at + _STEP])])
            numbers = np.searchsorted(distinct, strings[places]) % len(distinct)
            equal = distinct[numbers] == strings[places]
            self._pattern_at[places[equal]] = numbers[equal]
            counts += np.bincount(numbers[equal], minlength=len(distinct))
        return counts

    def _error(self, which: int, problem: str) -> Refusal:
        pattern = as_rows(self._patterns)[which].tobytes()
        return Refusal(f"Wrong result: the pattern {repr(pattern[:60])[1:]} {problem}.")


def _hashes(rows: Array) -> Array:
    hashes = np.zeros(len(rows), np.uint32)
    for column in rows.T[:_HASHED_BYTES]:
        hashes += column
        hashes *= np.uint32(0x9E3779B1)
    return hashes >> np.uint32(32 - _HASH_BITS)
