"""LNT's report format 2, with the fields of its default test suite. A server refuses any other."""

import re
from typing import Any

from benchlab.errors import BadInput
from benchlab.results import store
from benchlab.results.exporting.source import Export, ExportedCase, as_json, verdict_text
from benchlab.results.record import FAILURES

_FIELDS = {
    ("compile_time", "s"): "compile_time",
    ("peak_memory", "B"): "mem_bytes",
    ("code_size", "B"): "code_size",
}


def lnt(export: Export) -> str:
    left_out: set[str] = set()
    for entry in export.measured:
        left_out |= entry.metrics.keys() - _fields(entry).values()
    if left_out:
        names = ", ".join(sorted(left_out))
        export.notes.append(f"Left out, as LNT's default suite has no field for them: {names}.")
    tests = [
        {"name": f"{export.run.suite}/{entry.title}", **_results(entry)}
        for entry in export.entries
        if entry.case.status in ("passed", *FAILURES)
    ]
    machine = {"name": export.machine}
    return as_json({"format_version": "2", "machine": machine, "run": _run(export), "tests": tests})


def _run(export: Export) -> dict[str, str]:
    run = {}
    if export.started:
        run["start_time"] = f"{export.started:%Y-%m-%dT%H:%M:%S}"
    if export.finished:
        run["end_time"] = f"{export.finished:%Y-%m-%dT%H:%M:%S}"
    run["llvm_project_revision"] = _order(export)
    run["benchlab_run"] = export.run.id
    if answer := export.answer:
        verdicts = [f"{each.label}: {verdict_text(each)}" for each in answer.comparison.gating]
        run["benchlab_summary"] = " ".join(answer.sentences)
        run["benchlab_verdicts"] = "\n".join(verdicts)
    return run


def _order(export: Export) -> str:
    """The key by which LNT sorts runs.

    By default LNT deletes a run when another one with the same machine and order is submitted. So
    the order of a revision's later runs ends in a count, which LNT sorts right after the revision.
    """
    order = _plain_order(export)
    if order is None:
        raise BadInput(
            "LNT orders runs by revision, and this run has neither that nor a date. "
            "Add one to its run.json."
        )
    if not export.run.revision:
        export.notes.append("The run has no --revision, so LNT will order it by its start time.")
    elif not re.fullmatch(r"[rv]?[0-9][0-9.]*", order):
        export.notes.append(f"LNT sorts '{order}' by the numbers in it, not by its commit's date.")
    earlier = _count_earlier_runs(export, order)
    if earlier:
        export.notes.append(
            f"An earlier run has the order {order}, so this one has {order}.{earlier}."
        )
        order = f"{order}.{earlier}"
    export.notes.append(
        "Submit it with `lnt submit --merge append`. Otherwise LNT deletes any run of the same "
        "machine and order, such as one from another store."
    )
    return order


def _plain_order(export: Export) -> str | None:
    if export.run.revision:
        return export.run.revision
    if export.started:
        return f"{export.started:%Y%m%d%H%M%S}"
    return None


def _count_earlier_runs(export: Export, order: str) -> int:
    """How many stored runs, of any suite, came before this one with its machine and order."""
    age = export.run.started or "", export.run.id
    earlier = set()
    for place in {place.resolve() for place in export.stores}:
        for record in place.glob(f"*/{store.RECORD}"):
            try:
                other = Export(store.load(record))
            except BadInput:
                continue  # An unreadable run cannot have been exported.
            same_key = other.machine == export.machine and _plain_order(other) == order
            if same_key and (other.run.started or "", other.run.id) < age:
                earlier.add(other.run.id)
    return len(earlier)


def _fields(entry: ExportedCase) -> dict[str, str]:
    """The metric that fills each of LNT's fields."""
    fields = {}
    if entry.time:
        fields["execution_time"] = entry.time
    for name, metric in entry.metrics.items():
        if (name, metric.unit) in _FIELDS:
            fields.setdefault(_FIELDS[name, metric.unit], name)
        elif metric.better == "higher":
            fields.setdefault("score", name)
    return fields


def _results(entry: ExportedCase) -> dict[str, Any]:
    if entry.case.status == "passed":
        samples = {field: entry.metrics[name].samples for field, name in _fields(entry).items()}
        return {"execution_status": 0, **samples}
    if entry.case.stage == "compile":
        return {"compile_status": 1}
    return {"execution_status": 1}
