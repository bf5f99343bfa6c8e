"""`mindspore.check`: pair the calls in a log that the user already has."""

from pathlib import Path

from benchlab.errors import BadInput
from benchlab.output import Output, Table
from benchlab.paths import shown
from benchlab.suites.base import TaskContext
from benchlab.suites.logfile import log_name
from benchlab.suites.mindspore import findings
from benchlab.suites.mindspore.logs import ThreadLogs, read_log
from benchlab.suites.mindspore.options import LogCheckOptions
from benchlab.suites.mindspore.pairing import Calls, executions, pair_up
from benchlab.suites.onednn.log import Cost, costliest
from benchlab.text import plural

MAX_ROWS = 20


def check_log(options: LogCheckOptions, context: TaskContext) -> Output:
    calls = _read(options, context)
    name = log_name(options.log)
    for warning in findings.warnings(calls, name):
        context.say(f"warning: {warning}")
    faults = findings.faults(calls, name)
    data = findings.details(calls, bounded=False) | {"faults": faults}

    verdict = "Failed" if faults else "Passed"
    pairs = plural(calls.pairs, "pair")
    threads = plural(len(findings.ordered_threads(calls)), "thread")
    last_line = f"{verdict}: {pairs} on {threads}, {plural(len(calls.open), 'open call')}."
    return Output([*_tables(calls), *faults, last_line], data, failed=bool(faults))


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


def _tables(calls: Calls) -> list[str | Table]:
    threads = [
        [str(thread.pid), thread.tid, *_cells(calls.threads.get(thread, Cost()))]
        for thread in findings.ordered_threads(calls)
    ]
    labels = [[label, *_cells(cost)] for label, cost in costliest(calls.labels)]
    operators = [
        [call.prim_kind, call.impl, call.shapes, *_cells(cost)]
        for call, cost in costliest(calls.operators)
    ]
    return [
        *_table(["pid", "tid", "pairs", "total ms"], threads),
        *_table(["label", "calls", "total ms"], labels),
        *_table(["operator", "implementation", "shape", "calls", "total ms"], operators),
    ]


def _cells(cost: Cost) -> list[str]:
    return [str(cost.calls), f"{cost.total_ms:,.3f}"]


def _table(columns: list[str], rows: list[list[str]]) -> list[str | Table]:
    if not rows:
        return []
    parts: list[str | Table] = [Table(columns, rows[:MAX_ROWS], right=columns[-2:])]
    if len(rows) > MAX_ROWS:
        parts.append(f"--format json has the other {len(rows) - MAX_ROWS:,}.")
    return [*parts, ""]
