"""Texts to search: a user's file, or generated ones that are the same on every machine."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import Refusal

Array = NDArray[Any]

MAX_TEXT_BYTES = 2_000_000_000
"""Positions are 32-bit numbers."""

_SEED = 1
_LETTERS = b"etaoinshrdlcumwfgypbvkjxqz"
"""From the most frequent in English to the rarest."""
_VOCABULARY = 20_000
_REPEAT_BYTES = 300


def read(path: Path) -> Array:
    """A file's bytes as they are: to change its line ends would move every position."""
    if not path.is_file():
        raise Refusal(f"{path} is not a file.")
    size = path.stat().st_size
    if not 0 < size <= MAX_TEXT_BYTES:
        raise Refusal(f"{path} has {size:,} bytes. A text must have from 1 to {MAX_TEXT_BYTES:,}.")
    return np.fromfile(path, np.uint8)


def dna(size: int) -> Array:
    """Bases in about a human genome's shares. A tenth of the text repeats other parts of it."""
    # Unlike `Generator`, `RandomState` gives the same numbers in every release of NumPy.
    rng = np.random.RandomState(_SEED)
    bases = np.frombuffer(b"AAATTTCCGG", np.uint8)
    text: Array = bases[rng.randint(len(bases), size=size, dtype=np.uint8)]
    for _ in range(size // _REPEAT_BYTES // 10):
        source, place = rng.randint(size - _REPEAT_BYTES, size=2, dtype=np.int32)
        text[place : place + _REPEAT_BYTES] = text[source : source + _REPEAT_BYTES]
    return text


def english(size: int) -> Array:
    """Invented words with the frequencies of Zipf's law, in sentences, one a line."""
    rng = np.random.RandomState(_SEED)
    sizes = rng.randint(4, 11, _VOCABULARY, np.int32)
    sizes[:100] //= 2  # The most frequent words are short.
    letters = np.frombuffer(_LETTERS, np.uint8)[_zipf(rng, len(_LETTERS), int(sizes.sum()))]
    words = [word.tobytes() for word in np.split(letters, np.cumsum(sizes)[:-1])]
    text = bytearray()
    while len(text) < size:
        drawn = [words[rank] for rank in _zipf(rng, _VOCABULARY, 12_000)]
        for at in range(0, len(drawn), 12):
            text += b" ".join(drawn[at : at + 12]).capitalize() + b".\n"
    return np.frombuffer(text, np.uint8, size)


def _zipf(rng: np.random.RandomState, ranks: int, count: int) -> Array:
    weights = np.cumsum(1 / np.arange(3, ranks + 3))
    return np.asarray(np.searchsorted(weights, rng.random_sample(count) * weights[-1]))


GENERATED: dict[str, Callable[[int], Array]] = {"dna": dna, "english": english}


def windows(text: Array, length: int) -> Array:
    """Every substring of this length as one comparable item, by position. It copies nothing."""
    return np.ndarray((max(len(text) - length + 1, 0),), f"S{length}", text.data, strides=(1,))


def as_rows(strings: Array) -> Array:
    """Substrings as a matrix of bytes."""
    return strings.view(np.uint8).reshape(len(strings), strings.itemsize)
