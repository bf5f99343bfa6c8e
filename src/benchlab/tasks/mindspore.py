"""`mindspore.check`: the pairing check, on a log that the user already has."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchlab.engine.flags import FORMAT
from benchlab.errors import BadInput
from benchlab.options import Option, Values, path
from benchlab.paths import shown
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.status import FAILED, OK, say
from benchlab.tasks.task import Task
from benchlab.text import plural

if TYPE_CHECKING:
    from benchlab.suites.mindspore.pairing import Calls

MAX_ROWS = 20

_TABLES = {
    "threads": ("pid", "tid", "pairs", "total_ms"),
    "labels": ("label", "calls", "total_ms"),
    "operators": ("operator", "implementation", "shape", "calls", "total_ms"),
}


def _check(values: Values) -> int:
    from benchlab.suites.mindspore import findings

    calls, log = _read(values), "standard input" if values["log"] == "-" else values["log"]
    if note := findings.unread_note(calls, log):
        say(f"warning: {note}")
    details, faults = findings.details(calls, bounded=False), findings.faults(calls, log)
    if values["format"] == "json":
        print_json(details | {"faults": faults})
    else:
        for key, columns in _TABLES.items():
            _print_table(columns, details[key])
        counts = f"{plural(calls.pairs, 'pair')} on {plural(details['thread_count'], 'thread')}"
        print_lines(
            [
                *faults,
                f"{'Failed' if faults else 'Passed'}: {counts}, {plural(len(calls.open), 'open call')}.",
            ]
        )
    return FAILED if faults else OK


def _read(values: Values) -> "Calls":
    from benchlab.suites.mindspore.logs import ThreadLogs, read_log
    from benchlab.suites.mindspore.pairing import executions, pair_up

    if values["log"] == values["trace"]:
        raise BadInput(
            "--trace is for a separate file. A trace within the log is found without it."
        )
    lines = read_log(values["log"])
    by_thread = ThreadLogs(Path(values["thread_logs"])) if values["thread_logs"] else None
    trace = executions(read_log(values["trace"])) if values["trace"] else None
    calls = pair_up(by_thread.tee(lines) if by_thread else lines, trace)
    if trace and (traced := calls.traced + sum(1 for _ in trace)) != calls.executions:
        counts = f"{plural(traced, 'execution')}, but the log has {calls.executions:,}"
        raise BadInput(
            f"{values['trace']} has {counts}. Give --trace the standard output of the same run."
        )
    if by_thread:
        say(
            f"Wrote {plural(len(by_thread.paths), 'thread log')} in {shown(Path(values['thread_logs']))}"
        )
    return calls


def _print_table(columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> None:
    from benchlab.report.table import print_table

    if rows:
        cells = [
            [f"{row[key]:,.3f}" if key == "total_ms" else str(row[key]) for key in columns]
            for row in rows
        ]
        print_table(
            [key.replace("_", " ") for key in columns],
            cells[:MAX_ROWS],
            right=("pairs", "calls", "total ms"),
        )
        print_lines(
            [f"--format json has the other {len(rows) - MAX_ROWS:,}.", ""]
            if len(rows) > MAX_ROWS
            else [""]
        )


_OPTIONS = (
    Option(
        "log",
        "MindSpore's standard error, perhaps compressed with gzip, or - for standard input.",
        positional=True,
    ),
    Option(
        "trace",
        "The same run's standard output under ONEDNN_VERBOSE=1, if it was kept apart.",
        metavar="FILE",
    ),
    Option(
        "thread-logs",
        "Write each thread's records here, as onednn_dfx-<tid>.log.",
        path,
        metavar="DIR",
    ),
    FORMAT,
)

TASKS = (
    Task(
        "mindspore.check",
        "Check that every call into oneDNN in a MindSpore log ends.",
        _OPTIONS,
        _check,
    ),
)
