"""One sample: a timed search on some device, with every match checked."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np

from .check import ExpectedMatches
from .index import FmIndex
from .rapl import Rapl
from .texts import Array, as_rows

BATCH_MATCHES = 1 << 22
"""Matches are located and checked this many at a time, which bounds the memory."""
WARM_UP_PATTERNS = 64


class Meter:
    """Adds up the timed parts of a search."""

    def __init__(self) -> None:
        self.reset()

    def reset(self, *, counted: bool = False) -> None:
        """In a `counted` search, valgrind counts from one call of `ctermid` to the next."""
        self._mark: Callable[[], object] = os.ctermid if counted else lambda: None
        if counted:
            sys.modules["sitecustomize"].start_callgrind()  # It is benchlab's timer_hook.py.
        self.seconds: dict[str, float] = defaultdict(float)
        self.cpu_seconds = 0.0
        self.rapl = Rapl()

    @contextmanager
    def timing(self, part: str) -> Iterator[None]:
        with self.rapl.counting():
            cpu_start, start = time.process_time(), time.perf_counter()
            self._mark()
            yield
            self._mark()
            self.seconds[part] += time.perf_counter() - start
            self.cpu_seconds += time.process_time() - cpu_start


class Searcher(Protocol):
    meter: Meter

    def count(self, patterns: Array) -> tuple[Array, Array]: ...

    def locate(self, first: Array, counts: Array) -> Array: ...


class NumpySearcher:
    def __init__(self, index: FmIndex) -> None:
        self.meter = Meter()
        self._index = index

    def count(self, patterns: Array) -> tuple[Array, Array]:
        with self.meter.timing("count"):
            return self._index.count(patterns)

    def locate(self, first: Array, counts: Array) -> Array:
        with self.meter.timing("locate"):
            return self._index.locate(first, counts)


def measure(
    searcher: Searcher, text: Array, patterns: Array, *, counted: bool = False
) -> dict[str, Any]:
    expected = ExpectedMatches(text, patterns)
    # A kernel's first launch compiles it for its work size.
    _search(searcher, patterns[:WARM_UP_PATTERNS], expected)
    searcher.meter.reset(counted=counted)
    matches = _search(searcher, patterns, expected)
    return {
        "seconds": searcher.meter.seconds,
        "cpu_seconds": searcher.meter.cpu_seconds,
        "joules": searcher.meter.rapl.joules,
        "matches": matches,
    }


def _search(searcher: Searcher, patterns: Array, expected: ExpectedMatches) -> int:
    first, counts = searcher.count(as_rows(patterns))
    expected.check_counts(counts)
    for batch in _batches(counts):
        expected.check_positions(batch, searcher.locate(first[batch], counts[batch]))
    return int(counts.sum())


def _batches(counts: Array) -> Iterator[slice]:
    totals = np.cumsum(counts)
    start = 0
    while start < len(counts):
        stop = int(np.searchsorted(totals, totals[start] + BATCH_MATCHES, "right"))
        yield slice(start, stop)
        start = stop
