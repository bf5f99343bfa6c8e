"""`mindspore.check`: pair the calls in a log that the user already has."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.output import Output, Table
from benchlab.paths import shown
from benchlab.suites.base import TaskContext
from benchlab.suites.logfile import log_name
from benchlab.suites.mindspore import description
from benchlab.suites.mindspore.logs import ThreadLogs, read_log
from benchlab.suites.mindspore.options import LogCheckOptions
from benchlab.suites.mindspore.pairing import Calls, executions, pair_up
from benchlab.text import plural

MAX_ROWS = 20

_TABLES = {
    "threads": ("pid", "tid", "pairs"),
    "labels": ("label", "calls"),
    "operators": ("operator", "implementation", "shape", "calls"),
}
"""The lists in the JSON data that are shown, with their columns before the time."""


def check_log(options: LogCheckOptions, context: TaskContext) -> Output:
    calls = _read(options, context)
    name = log_name(options.log)
    for warning in description.warnings(calls, name):
        context.say(f"warning: {warning}")
    faults = description.faults(calls, name)
    data = description.details(calls, bounded=False)

    verdict = "Failed" if faults else "Passed"
    pairs = plural(calls.pairs, "pair")
    threads = plural(data["thread_count"], "thread")
    last_line = f"{verdict}: {pairs} on {threads}, {plural(len(calls.open), 'open call')}."
    parts = [*_tables(data), *faults, last_line]
    return Output(parts, data | {"faults": faults}, failed=bool(faults))


def _read(options: LogCheckOptions, context: TaskContext) -> Calls:
    if options.log == options.trace:
        raise BadInput(
            "--trace is for a separate file. A trace within the log is found without it."
        )
    lines = read_log(options.log)
    thread_logs = None
    if options.thread_logs:
        thread_logs = ThreadLogs(Path(options.thread_logs))
        lines = thread_logs.tee(lines)

    if options.trace:
        trace = executions(read_log(options.trace))
        calls = pair_up(lines, trace)
        traced = calls.traced + sum(1 for _ in trace)
        if traced != calls.executions:
            raise BadInput(
                f"{options.trace} has {plural(traced, 'execution')}, but the log has "
                f"{calls.executions:,}. Give --trace the standard output of the same run."
            )
    else:
        calls = pair_up(lines)

    if thread_logs:
        files = plural(len(thread_logs.paths), "thread log")
        context.say(f"Wrote {files} in {shown(thread_logs.folder)}")
    return calls


def _tables(data: Mapping[str, Any]) -> Iterator[str | Table]:
    for name, keys in _TABLES.items():
        rows = [[*(str(row[key]) for key in keys), f"{row['total_ms']:,.3f}"] for row in data[name]]
        if rows:
            yield Table([*keys, "total ms"], rows[:MAX_ROWS], right=[keys[-1], "total ms"])
            if len(rows) > MAX_ROWS:
                yield f"--format json has the other {len(rows) - MAX_ROWS:,}."
            yield ""
