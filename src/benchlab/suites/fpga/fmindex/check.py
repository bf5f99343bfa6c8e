"""Where patterns really occur, found by a scan of the text that shares nothing with the index."""

import numpy as np

from . import Refusal
from .texts import Array, as_rows, windows

_STEP = 1 << 16
_HASH_BITS = 20
_HASHED_BYTES = 12


class Truth:
    def __init__(self, text: Array, patterns: Array) -> None:
        distinct, self._numbers = np.unique(patterns, return_inverse=True)
        self._patterns = patterns
        self._pattern_at = np.full(len(text), -1, np.int32)
        self._counts = self._scan(text, distinct)[self._numbers]

    def check_counts(self, counts: Array) -> None:
        for which in np.flatnonzero(counts != self._counts[: len(counts)]).tolist():
            raise self._wrong(
                which,
                f"occurs {self._counts[which]:,} times, but the search counted {counts[which]:,}",
            )

    def check_positions(self, batch: slice, positions: Array) -> None:
        """As many different true matches as there are must be all of them."""
        for which, found in enumerate(
            np.split(positions, np.cumsum(self._counts[batch])[:-1]), batch.start
        ):
            found = np.sort(found)
            inside = (found >= 0) & (found < len(self._pattern_at))
            true = inside & (self._pattern_at.take(found, mode="clip") == self._numbers[which])
            if not true.all():
                raise self._wrong(
                    which, f"is not at position {found[~true][0]:,}, where the search located it"
                )
            if (found[1:] == found[:-1]).any():
                raise self._wrong(
                    which, "was located twice at one position, and not at all at another"
                )

    def _scan(self, text: Array, distinct: Array) -> Array:
        """Note which pattern starts where, and count them. The hash only saves comparisons; it decides nothing."""
        strings, counts = windows(text, distinct.itemsize), np.zeros(len(distinct), np.int64)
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

    def _wrong(self, which: int, fault: str) -> Refusal:
        pattern = as_rows(self._patterns)[which].tobytes()
        return Refusal(f"Wrong result: the pattern {repr(pattern[:60])[1:]} {fault}.")


def _hashes(rows: Array) -> Array:
    hashes = np.zeros(len(rows), np.uint32)
    for column in rows.T[:_HASHED_BYTES]:
        hashes += column
        hashes *= np.uint32(0x9E3779B1)
    return hashes >> np.uint32(32 - _HASH_BITS)
