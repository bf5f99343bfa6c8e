"""Describe paired calls: faults and warnings as sentences, and details as JSON data."""

import re
from typing import Any

from benchlab.suites.mindspore.pairing import Calls, MarkerPair
from benchlab.suites.mindspore.records import Marker, Thread
from benchlab.suites.onednn.log import Cost, costliest
from benchlab.targets.base import Outcome
from benchlab.text import log_lines, plural

MAX_NAMED = 5
MAX_RECORDED_ROWS = 20
MAX_RECORDED_THREADS = 16

_NO_CALL = (
    "No call into oneDNN was logged, so nothing was checked. Convolution, MatMul, LogSoftmax and "
    "LRN reach oneDNN on the CPU; pooling and ReLU do not. MindSpore logs the calls on standard "
    "error under MS_SUBMODULE_LOG_v={KERNEL:0} or GLOG_v=0."
)
_EXCEPTION = re.compile(r"(?:E +)?([\w.]{1,100}(?:Error|Exception): .{0,300})")


def faults(calls: Calls, log: str) -> list[str]:
    """Why a log fails the check. It passes if the list is empty."""
    unpaired = _unpaired(calls, log)
    if unpaired:
        return unpaired
    if calls.unread_begins:
        return [
            f"The call that began on the damaged line {number} of {log} may never have ended."
            for number in calls.unread_begins[:MAX_NAMED]
        ]
    if calls.pairs:
        return []
    if calls.unread:
        return [f"No call could be read from {log}: its lines are damaged or in an unknown layout."]
    return [_NO_CALL]


def faults_of_run(outcome: Outcome, calls: Calls, log: str) -> list[str]:
    """Why a workload that has just run fails the check. It must also have succeeded."""
    if outcome.timed_out:
        ending = f"The workload was killed at its deadline, after {outcome.wall_time:.0f} s."
        return [ending, *(_unpaired(calls, log) or ["No call into oneDNN was open."])]
    if outcome.status:
        ending = f"The workload ended with {outcome.ending}."
        return [ending, *_unpaired(calls, log), *_last_exception(outcome)]
    return faults(calls, log)


def warnings(calls: Calls, log: str) -> list[str]:
    """Why a log's counts or times may be wrong."""
    found = []
    if calls.unread:
        numbers = ", ".join(map(str, calls.unread[:MAX_NAMED]))
        if len(calls.unread) > MAX_NAMED:
            numbers += ", ..."
        lines = plural(len(calls.unread), "damaged line")
        found.append(f"{lines} of {log} could not be read: {numbers}")
    if calls.whole_seconds:
        found.append(
            f"The clock of {log} has whole seconds, as on Windows, "
            "so each call's time can be wrong by up to 1 s."
        )
    if calls.clock_set_back:
        found.append(
            f"The clock was set back before line {calls.clock_set_back} of {log}, "
            "so the times are too short."
        )
    return found


def details(calls: Calls, *, bounded: bool = True) -> dict[str, Any]:
    """JSON data. If `bounded`, it stays small enough for a record, however long the log is."""
    max_rows = MAX_RECORDED_ROWS if bounded else None
    max_threads = MAX_RECORDED_THREADS if bounded else None
    # The threads with an unpaired marker come first, and then the costliest.
    unpaired = [marker.thread for marker in (*calls.open, *calls.unmatched)]
    threads = list(dict.fromkeys([*unpaired, *dict(costliest(calls.threads))]))
    return {
        "pairs": calls.pairs,
        "total_ms": round(calls.total_ms, 3),
        "open": [_marker_json(calls, marker) for marker in calls.open[:max_rows]],
        "unmatched": [_marker_json(calls, marker) for marker in calls.unmatched[:max_rows]],
        "unread_lines": len(calls.unread),
        "labels": [
            {"label": label, **_cost_json(cost)}
            for label, cost in costliest(calls.labels)[:max_rows]
        ],
        "operators": [
            {
                "operator": call.prim_kind,
                "shape": call.shapes,
                "implementation": call.impl,
                **_cost_json(cost),
            }
            for call, cost in costliest(calls.operators)[:max_rows]
        ],
        "thread_count": len(threads),
        "threads": [_thread_json(calls, thread) for thread in threads[:max_threads]],
    }


def _unpaired(calls: Calls, log: str) -> list[str]:
    return [
        *_name_markers(calls.open, "began and never ended", log),
        *_name_markers(calls.unmatched, "ended without a begin", log),
    ]


def _name_markers(markers: list[Marker], what: str, log: str) -> list[str]:
    sentences = []
    for marker in markers[:MAX_NAMED]:
        place = f"thread {marker.thread.tid}, line {marker.line} of {log}"
        if marker.thread.pid:
            place = f"process {marker.thread.pid}, {place}"
        sentences.append(f"{marker.label} {what}: {place}.")
    if len(markers) > MAX_NAMED:
        sentences.append(f"{plural(len(markers) - MAX_NAMED, 'more call')} {what}.")
    return sentences


def _last_exception(outcome: Outcome) -> list[str]:
    """The records that MindSpore writes as it exits can push a traceback out of the log's tail."""
    last = []
    for line in log_lines(outcome.stdout):
        match = _EXCEPTION.match(line)
        if match:
            last = [match[1].rstrip(". ") + "."]
    return last


def _cost_json(cost: Cost) -> dict[str, float]:
    return {"calls": cost.calls, "total_ms": round(cost.total_ms, 3)}


def _position_json(calls: Calls, marker: Marker) -> dict[str, Any]:
    since_start = marker.time - (calls.start or marker.time)
    start_ms = round(since_start.total_seconds() * 1000, 3)
    return {"label": marker.label, "line": marker.line, "start_ms": start_ms}


def _marker_json(calls: Calls, marker: Marker) -> dict[str, Any]:
    return {**marker.thread._asdict(), **_position_json(calls, marker), "source": marker.source}


def _thread_json(calls: Calls, thread: Thread) -> dict[str, Any]:
    cost = calls.threads.get(thread, Cost())
    pairs = sorted(calls.longest.get(thread, ()), key=lambda pair: pair.begin.line)
    return {
        **thread._asdict(),
        "pairs": cost.calls,
        "total_ms": round(cost.total_ms, 3),
        "calls": [_pair_json(calls, pair) for pair in pairs],
    }


def _pair_json(calls: Calls, pair: MarkerPair) -> dict[str, Any]:
    data = {**_position_json(calls, pair.begin), "ms": round(pair.ms, 3)}
    if pair.call:
        data |= {"operator": pair.call.prim_kind, "shape": pair.call.shapes}
    return data
