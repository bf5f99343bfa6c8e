"""LNT's report format 2, with the fields of its default test suite. A server refuses any other metric."""

from typing import Any

from benchlab.errors import BadInput
from benchlab.results.exporting.source import Entry, Export, as_json, verdict_text
from benchlab.results.record import FAILURES

_FIELDS = {
    ("compile_time", "s"): "compile_time",
    ("peak_memory", "B"): "mem_bytes",
    ("code_size", "B"): "code_size",
}


def lnt(export: Export) -> str:
    entries = [entry for entry in export.entries if entry.case.status in ("passed", *FAILURES)]
    if left := {
        name for entry in export.measured for name in entry.metrics.keys() - _fields(entry).values()
    }:
        export.notes.append(
            f"Left out, as LNT's default suite has no field for them: {', '.join(sorted(left))}."
        )
    tests = [{"name": f"{export.run.suite}/{entry.title}", **_results(entry)} for entry in entries]
    return as_json(
        {
            "format_version": "2",
            "machine": {"name": export.machine},
            "run": _run(export),
            "tests": tests,
        }
    )


def _run(export: Export) -> dict[str, str]:
    times = {"start_time": export.started, "end_time": export.finished}
    run = {key: f"{time:%Y-%m-%dT%H:%M:%S}" for key, time in times.items() if time}
    run |= {"llvm_project_revision": _order(export), "benchlab_run": export.run.id}
    if export.comparison:
        gating = export.comparison.gating
        run["benchlab_summary"] = export.comparison.summary
        run["benchlab_verdicts"] = "\n".join(
            f"{finding.label}: {verdict_text(finding)}" for finding in gating
        )
    return run


def _order(export: Export) -> str:
    if export.run.revision:
        return export.run.revision
    if not export.started:
        raise BadInput(
            "LNT orders runs by revision, and this run has neither that nor a date. Add one to its run.json."
        )
    export.notes.append("The run has no --revision, so LNT will order it by its start time.")
    return f"{export.started:%Y%m%d%H%M%S}"


def _fields(entry: Entry) -> dict[str, str]:
    """The metric that fills each of LNT's fields."""
    fields = {"execution_time": entry.time} if entry.time else {}
    for name, metric in entry.metrics.items():
        if field := _FIELDS.get(
            (name, metric.unit), "score" if metric.better == "higher" else None
        ):
            fields.setdefault(field, name)
    return fields


def _results(entry: Entry) -> dict[str, Any]:
    if entry.case.status != "passed":
        return {"compile_status" if entry.case.stage == "compile" else "execution_status": 1}
    return {"execution_status": 0} | {
        field: entry.metrics[name].samples for field, name in _fields(entry).items()
    }
