"""The FM-index, its search in NumPy, and its cache."""

import hashlib
import tempfile
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from .texts import Array

CHUNK = 1 << 20
"""Items worked on at a time, which bounds every temporary array."""
_FORMAT = 1


@dataclass(frozen=True)
class FmIndex:
    """A text and its index, in at most eight bytes for each of the text's.

    Row 0 is the empty suffix. The text has no end marker, so any byte may occur in it. In place of
    a marker, the transform holds code 0 in `whole_row`, and `_rank` subtracts that one occurrence.
    """

    text: Array
    codes: Array
    """Each byte's place in the text's sorted alphabet."""
    starts: Array
    """Each code's first row."""
    bwt: Array
    """The Burrows-Wheeler transform in codes, cut into blocks of equal size."""
    ranks: Array
    """How often each code occurs before each block."""
    suffixes: Array
    whole_row: Array
    """The row of the suffix that is the whole text."""

    @property
    def block_size(self) -> int:
        return int(self.bwt.shape[1])

    def count(self, patterns: Array) -> tuple[Array, Array]:
        """Each pattern's first row and number of matches. Its bytes must all occur in the text."""
        step = CHUNK // self.block_size
        found = [
            self._backward_search(patterns[at : at + step]) for at in range(0, len(patterns), step)
        ]
        low, high = np.concatenate(found, axis=1).astype(np.int32)
        return low, high - low

    def locate(self, first: Array, counts: Array) -> Array:
        """The positions of all matches, pattern after pattern."""
        rows = np.repeat(first - offsets_of(counts), counts)
        rows += np.arange(len(rows), dtype=np.int32)
        positions: Array = self.suffixes[rows]
        return positions

    def _backward_search(self, patterns: Array) -> Array:
        bounds = np.repeat([[0], [len(self.suffixes)]], len(patterns), axis=1)
        for codes in self.codes[patterns].T[::-1]:
            bounds = self.starts[codes] + self._rank(codes, bounds)
        return bounds

    def _rank(self, codes: Array, rows: Array) -> Array:
        """How often each code occurs in the transform before its row."""
        blocks, within = np.divmod(rows, self.block_size)
        before = np.arange(self.block_size, dtype=np.int16) < within[..., None].astype(np.int16)
        matches = ((self.bwt[blocks] == codes[:, None]) & before).sum(axis=-1, dtype=np.int16)
        placeholder = (codes == 0) & (rows > self.whole_row)
        total: Array = self.ranks[blocks, codes] + matches - placeholder
        return total


def offsets_of(counts: Array) -> Array:
    """Where each pattern's matches start, when they stand one after another."""
    offsets: Array = np.cumsum(counts, dtype=np.int32) - counts
    return offsets


def histogram(text: Array) -> Array:
    parts = (np.bincount(text[at : at + CHUNK], minlength=256) for at in range(0, len(text), CHUNK))
    return sum(parts, np.zeros(256, np.int64))


def suffix_array(text: Array) -> Array:
    from pydivsufsort import divsufsort  # A search of a cached index does not need it.

    return np.concatenate([np.array([len(text)], np.int32), divsufsort(text)])


def build(text: Array) -> FmIndex:
    occurrences = histogram(text)
    codes = (np.cumsum(occurrences > 0) - 1).astype(np.uint8)
    sizes = occurrences[occurrences > 0]
    starts = (1 + np.cumsum(sizes) - sizes).astype(np.int32)
    suffixes = suffix_array(text)
    # A power of two that keeps the rank table within two bytes a row.
    block_size = max(32, 1 << (2 * len(sizes) - 1).bit_length())
    bwt = np.zeros((len(suffixes) // block_size + 1, block_size), np.uint8)
    bwt.reshape(-1)[: len(suffixes)] = codes[text[suffixes - 1]]
    whole_row = np.array(suffixes.argmin())
    bwt.reshape(-1)[whole_row] = 0
    return FmIndex(text, codes, starts, bwt, _ranks(bwt, len(sizes)), suffixes, whole_row)


def _ranks(bwt: Array, symbols: int) -> Array:
    ranks = np.zeros((len(bwt) + 1, symbols), np.int32)
    step = CHUNK // bwt.shape[1]
    for at in range(0, len(bwt), step):
        blocks = bwt[at : at + step]
        cells = blocks + symbols * np.arange(len(blocks))[:, None]
        counted = np.bincount(cells.reshape(-1), minlength=symbols * len(blocks))
        ranks[at + 1 : at + 1 + len(blocks)] = counted.reshape(-1, symbols)
    return np.cumsum(ranks, axis=0, out=ranks)


def load(path: Path) -> FmIndex:
    with np.load(path) as arrays:
        return FmIndex(**arrays)


def cached(text: Array, folder: Path) -> Path:
    """The file that holds a text's index, built unless an undamaged one is there."""
    path = folder / f"{hashlib.sha256(text.data).hexdigest()[:32]}-{_FORMAT}.npz"
    try:
        load(path)  # An archive has checksums, so this finds any damage.
    except (BadZipFile, EOFError, OSError, TypeError, ValueError):
        arrays = vars(build(text))
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            np.savez(Path(scratch, path.name), **arrays)
            Path(scratch, path.name).replace(path)
    return path
