"""Where the time in a log goes."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from benchlab.suites.onednn.lines import Call
from benchlab.suites.onednn.log import Cost, Log, total

FIGURES = ("calls", "total_ms", "mean_ms", "min_ms", "max_ms", "share", "cumulative_share")
"""The columns of a row after its keys. Shares are from 0 to 1."""


def break_down(log: Log, events: Collection[str], keys: Sequence[str]) -> dict[str, Any]:
    """The calls of these events, grouped by these keys, as JSON data."""
    costs = log.select(events)
    whole = total(costs.values())
    reference = {call: cost for call, cost in costs.items() if call.is_reference}
    reorders = total(cost for call, cost in costs.items() if call.prim_kind == "reorder")
    partitions = total(cost for call, cost in log.costs.items() if call.event == "graph_exec")
    return {
        "calls": whole.calls,
        "total_ms": whole.total_ms,
        **log.facts(),
        "events": list(events),
        "keys": list(keys),
        "reorders": _part(reorders, whole),
        "reference": _part(total(reference.values()), whole)
        | {"rows": _rows(reference, ("prim_kind", "impl", "shapes"), whole)},
        "graph": {"calls": partitions.calls, "total_ms": partitions.total_ms},
        "rows": _rows(costs, keys, whole),
    }


def _part(cost: Cost, whole: Cost) -> dict[str, Any]:
    return {"calls": cost.calls, "total_ms": cost.total_ms, "share": cost.share_of(whole)}


def _rows(costs: Mapping[Call, Cost], keys: Sequence[str], whole: Cost) -> list[dict[str, Any]]:
    groups: dict[tuple[str, ...], Cost] = {}
    for call, cost in costs.items():
        groups.setdefault(tuple(getattr(call, key) for key in keys), Cost()).add(cost)
    rows, so_far = [], Cost()
    for group, cost in sorted(groups.items(), key=lambda item: -item[1].total_ms):
        so_far.add(cost)
        times = cost.total_ms, cost.mean_ms, cost.min_ms, cost.max_ms
        cells = *group, cost.calls, *times, cost.share_of(whole), so_far.share_of(whole)
        rows.append(dict(zip((*keys, *FIGURES), cells, strict=True)))
    return rows
