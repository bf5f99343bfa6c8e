"""What paired calls amount to: faults in sentences, and data for the record."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from benchlab.suites.mindspore.pairing import Calls, Pair, Tally
from benchlab.suites.mindspore.records import Marker, Thread
from benchlab.targets.base import Outcome
from benchlab.text import log_lines, plural

MAX_NAMED = 5
MAX_RECORDED = 20
MAX_THREADS = 16

_NO_CALL = (
    "No call into oneDNN was logged, so nothing was checked. Convolution, MatMul, LogSoftmax and LRN reach oneDNN "
    "on the CPU; pooling and ReLU do not. MindSpore logs the calls on standard error under "
    "MS_SUBMODULE_LOG_v={KERNEL:0} or GLOG_v=0."
)
_EXCEPTION = re.compile(r"(?:E +)?([\w.]{1,100}(?:Error|Exception): .{0,300})")

Key = TypeVar("Key")


def faults(calls: Calls, log: str) -> list[str]:
    """Why the check of this log does not hold. It holds when there is no fault."""
    doubts = [
        f"The call that began on the damaged line {n} of {log} may never have ended."
        for n in calls.unread_begins
    ]
    return _loose_ends(calls, log) or doubts[:MAX_NAMED] or ([] if calls.pairs else [_NO_CALL])


def faults_of_run(outcome: Outcome, calls: Calls, log: str) -> list[str]:
    """The same for a workload that has just run, which must also have succeeded."""
    if outcome.timed_out:
        where = _loose_ends(calls, log) or ["No call into oneDNN was open."]
        return [
            f"The workload was killed at its deadline, after {outcome.wall_time:.0f} s.",
            *where,
        ]
    if outcome.status:
        return [
            f"The workload ended with {outcome.ending}.",
            *_loose_ends(calls, log),
            *_last_exception(outcome),
        ]
    return faults(calls, log)


def unread_note(calls: Calls, log: str) -> str | None:
    """A warning about the lines that look like markers or trace, but are damaged."""
    if not calls.unread:
        return None
    lines = ", ".join(map(str, calls.unread[:MAX_NAMED])) + (
        ", ..." if len(calls.unread) > MAX_NAMED else ""
    )
    return f"{plural(len(calls.unread), 'damaged line')} of {log} could not be read: {lines}"


def details(calls: Calls, *, bounded: bool = True) -> dict[str, Any]:
    """JSON data. What is `bounded` stays small enough for a run's record, however long the log is."""
    rows, lanes = (MAX_RECORDED, MAX_THREADS) if bounded else (None, None)
    stuck = [marker.thread for marker in (*calls.open, *calls.unmatched)]
    threads = list(dict.fromkeys([*stuck, *(thread for thread, _ in _costliest(calls.threads))]))
    return {
        "pairs": calls.pairs,
        "total_ms": round(calls.total_ms, 3),
        "open": [_marker(calls, marker) for marker in calls.open[:rows]],
        "unmatched": [_marker(calls, marker) for marker in calls.unmatched[:rows]],
        "unread_lines": len(calls.unread),
        "labels": [
            {"label": label, **_cost(tally)} for label, tally in _costliest(calls.labels)[:rows]
        ],
        "operators": [
            {
                "operator": call.prim_kind,
                "shape": call.shapes,
                "implementation": call.impl,
                **_cost(tally),
            }
            for call, tally in _costliest(calls.operators)[:rows]
        ],
        "thread_count": len(threads),
        "threads": [_lane(calls, thread) for thread in threads[:lanes]],
    }


def _loose_ends(calls: Calls, log: str) -> list[str]:
    return [
        *_named(calls.open, "began and never ended", log),
        *_named(calls.unmatched, "ended without a begin", log),
    ]


def _last_exception(outcome: Outcome) -> list[str]:
    """The records that MindSpore writes as it exits can push a traceback out of the log's tail."""
    matches = filter(None, map(_EXCEPTION.match, log_lines(outcome.stdout)))
    return [match[1].rstrip(". ") + "." for match in deque(matches, maxlen=1)]


def _named(markers: list[Marker], what: str, log: str) -> Iterator[str]:
    for marker in markers[:MAX_NAMED]:
        pid, tid = marker.thread
        yield f"{marker.label} {what}: process {pid}, thread {tid}, line {marker.line} of {log}."
    if len(markers) > MAX_NAMED:
        yield f"{plural(len(markers) - MAX_NAMED, 'more call')} {what}."


def _costliest(tallies: Mapping[Key, Tally]) -> list[tuple[Key, Tally]]:
    return sorted(tallies.items(), key=lambda item: -item[1].total_ms)


def _cost(tally: Tally) -> dict[str, float]:
    return {"calls": tally.pairs, "total_ms": round(tally.total_ms, 3)}


def _place(calls: Calls, marker: Marker) -> dict[str, Any]:
    since = marker.time - (calls.start or marker.time)
    return {
        "label": marker.label,
        "line": marker.line,
        "start_ms": round(since.total_seconds() * 1000, 3),
    }


def _marker(calls: Calls, marker: Marker) -> dict[str, Any]:
    return {**marker.thread._asdict(), **_place(calls, marker), "source": marker.source}


def _lane(calls: Calls, thread: Thread) -> dict[str, Any]:
    tally = calls.threads.get(thread, Tally())
    bars = list(_bars(calls, calls.longest.get(thread, ())))
    return {
        **thread._asdict(),
        "pairs": tally.pairs,
        "total_ms": round(tally.total_ms, 3),
        "calls": bars,
    }


def _bars(calls: Calls, pairs: Iterable[Pair]) -> Iterator[dict[str, Any]]:
    for pair in sorted(pairs, key=lambda pair: pair.begin.line):
        named = {"operator": pair.call.prim_kind, "shape": pair.call.shapes} if pair.call else {}
        yield {**_place(calls, pair.begin), "ms": round(pair.ms, 3), **named}
