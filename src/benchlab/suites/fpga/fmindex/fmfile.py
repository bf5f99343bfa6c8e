"""The `.fm` file that the card's host programs load. Its layout is in docs/fpga.md."""

import shutil
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from . import Refusal
from .index import CHUNK, histogram, suffix_array
from .texts import Array

END = ord("$")


def write(text: Array, path: Path) -> int:
    """Write a text's index, and return its size."""
    occurrences = histogram(text)
    if occurrences[END]:
        place = int((text == END).argmax())
        raise Refusal(
            f"The text has a '$' at byte {place:,}, and the .fm format keeps '$' for its end. "
            "Replace it."
        )
    rows = len(text) + 1
    symbols = int(np.count_nonzero(occurrences)) + 1
    size = 16 + 9 * symbols + rows * (5 + 4 * symbols)
    free = shutil.disk_usage(path.parent).free
    if size > free:
        raise Refusal(
            f"The index takes {size:,} bytes, and its disk has {free:,} free. Choose another --out."
        )
    with path.open("wb") as file:
        file.writelines(_parts(text, occurrences))
    return size


def _parts(text: Array, occurrences: Array) -> Iterator[bytes | memoryview]:
    suffixes = suffix_array(text)
    bwt = text[suffixes - 1]
    bwt[suffixes.argmin()] = END
    alphabet = np.array([END, *np.flatnonzero(occurrences)], np.uint8)
    bounds = np.cumsum([0, 1, *occurrences[alphabet[1:]]])
    yield struct.pack("<Q", len(bwt))
    yield bwt.data
    yield struct.pack("<Q", len(alphabet))
    yield alphabet.data
    yield np.stack([bounds[:-1], bounds[1:]], axis=1).astype("<u4").data
    yield from _rank_rows(bwt, alphabet)
    yield suffixes.astype("<i4", copy=False).data


def _rank_rows(bwt: Array, alphabet: Array) -> Iterator[memoryview]:
    """The table that makes these files so large, a few rows at a time."""
    before = np.zeros(len(alphabet), "<u4")
    step = CHUNK // 16 // len(alphabet)
    for at in range(0, len(bwt), step):
        rows = (bwt[at : at + step, None] == alphabet).astype("<u4")
        rows[0] += before
        before = np.cumsum(rows, axis=0, out=rows)[-1]
        yield rows.data
