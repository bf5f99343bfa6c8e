"""Numbers that a benchmark reports under a name of its own choice, with no direction."""

import re

from benchlab.results.record import Better

GOOGLE_ROW_KEYS = frozenset(
    {
        "name",
        "run_name",
        "run_type",
        "family_index",
        "per_family_instance_index",
        "repetitions",
        "repetition_index",
        "threads",
        "iterations",
        "real_time",
        "cpu_time",
        "time_unit",
        "label",
        "aggregate_name",
        "aggregate_unit",
        "error_occurred",
        "error_message",
        "skipped",
        "skip_message",
    }
)
"""Any other number in a row of Google Benchmark's JSON is, on import and on export, a counter."""


# Each pattern is searched for in a counter's lower-case words. The first that matches decides.
_DIRECTIONS: tuple[tuple[str, Better], ...] = (
    (
        r"\b(miss|mispredict|error|err|fail|failure|fault|drop|loss|lost|collision|conflict|retry"
        r"|retries|abort|stall|timeout|eviction|false positive|false negative|inv|inverse|invert)"
        r"(s|es|ed|ped|ions?)? ?(rate)?\b",
        "lower",
    ),
    (r"per ?([mun]?s|secs?|seconds?|min|minute|hour|cycle)\b", "higher"),
    (r"flops|throughput|bandwidth|speedup|\b(ipc|[kmg]?hz)\b", "higher"),
    (r"\b([fqrtp]|[kmg]?i?b|[kmg]?io|[kmgt]o|[mg]i|mp)ps\b", "higher"),
    (r"\b(time|latency|duration|[mun]s|seconds?|cycles|allocs?|allocations|memory|rss)\b", "lower"),
    (r"\b(heap|bytes used|allocated|instructions)\b", "lower"),
    (r"\b(bit|frame|data|hit|success)?rate\b|\bhit ratio\b", "higher"),
)


def direction(counter: str) -> Better | None:
    """Which way a counter improves, where its name tells. The format itself does not."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", counter).lower().replace("/", " per ")
    words = re.sub(r"[\W_]+", " ", words)
    for pattern, better in _DIRECTIONS:
        if re.search(pattern, words):
            return better
    return None
