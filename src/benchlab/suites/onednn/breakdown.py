"""`onednn.breakdown`: where the time in a verbose log goes."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchlab.lazy import lazy_imports
from benchlab.output import Output, Table
from benchlab.suites.base import TaskContext
from benchlab.suites.onednn.call import Call
from benchlab.suites.onednn.log import Cost, Log, costliest, read_log, total
from benchlab.suites.onednn.options import BreakdownOptions, row_limit
from benchlab.units import quantity

with lazy_imports():
    from benchlab.results.exporting import sheet

MAX_REFERENCE_ROWS = 10

_FIGURES = ("calls", "total_ms", "mean_ms", "min_ms", "max_ms", "share", "cumulative_share")


@dataclass(frozen=True)
class CallGroup:
    """The calls that have the same values for some keys. Shares are from 0 to 1."""

    keys: dict[str, str]
    cost: Cost
    share: float
    cumulative_share: float

    def figures(self) -> dict[str, float]:
        cost = self.cost
        times = cost.total_ms, cost.mean_ms, cost.min_ms, cost.max_ms
        values = cost.calls, *times, self.share, self.cumulative_share
        return dict(zip(_FIGURES, values, strict=True))

    def to_json(self) -> dict[str, Any]:
        return {**self.keys, **self.figures()}


class Breakdown:
    """The time of some events' calls, and its parts that are worth a remark."""

    def __init__(self, log: Log, events: Sequence[str]) -> None:
        self.events = events
        self.costs = log.select(events)
        self.whole = total(self.costs.values())
        self.reorders = total(
            cost for call, cost in self.costs.items() if call.prim_kind == "reorder"
        )
        reference = {call: cost for call, cost in self.costs.items() if call.is_reference}
        self.reference = total(reference.values())
        self.reference_rows = _group(reference, ("prim_kind", "impl", "shapes"), self.whole)
        # Fused graph partitions. Their primitives are logged too.
        self.fused = total(cost for call, cost in log.costs.items() if call.event == "graph_exec")

    def to_json(self) -> dict[str, Any]:
        def part(cost: Cost) -> dict[str, float]:
            return {**cost.to_json(), "share": cost.share_of(self.whole)}

        reference_rows = [row.to_json() for row in self.reference_rows]
        return {
            **self.whole.to_json(),
            "reorders": part(self.reorders),
            "reference": {**part(self.reference), "rows": reference_rows},
            "graph": self.fused.to_json(),
        }

    def remarks(self) -> Iterator[str]:
        def share(cost: Cost) -> str:
            return f"{cost.share_of(self.whole):.1%} ({cost})"

        yield f"In all ({', '.join(self.events)}): {self.whole}."
        yield f"Reorders, which only move data: {share(self.reorders)}."
        if self.reference.calls:
            yield f"Reference kernels, which are slow fallbacks: {share(self.reference)}."
            for row in self.reference_rows[:MAX_REFERENCE_ROWS]:
                yield f"  {row.share:6.1%}  {' '.join(row.keys.values())}"
            yield "  ONEDNN_VERBOSE=dispatch makes the library say why it turned down the others."
        else:
            yield "No reference kernel was used."
        if self.fused.calls and "graph_exec" not in self.events:
            yield f"Fused partitions, not counted because their primitives are: {self.fused}."


def break_down(options: BreakdownOptions, context: TaskContext) -> Output:
    log = read_log(options.log)
    breakdown = Breakdown(log, options.events)
    for warning in log.warnings():
        context.say(f"warning: {warning}")

    keys = list(dict.fromkeys(options.keys))
    all_rows = _group(breakdown.costs, keys, breakdown.whole)
    rows = all_rows[: row_limit(options)]

    if options.format == "csv":
        return Output(_csv_lines(keys, rows))
    if options.format == "json":
        data = breakdown.to_json() | log.to_json() | {"events": options.events, "keys": keys}
        return Output(data=data | {"rows": [row.to_json() for row in rows]})
    parts: list[str | Table] = [_table(keys, rows)]
    if len(rows) < len(all_rows):
        parts.append(f"and {len(all_rows) - len(rows):,} more; --top 0 shows all.")
    return Output([*parts, "", *breakdown.remarks()])


def _group(costs: Mapping[Call, Cost], keys: Sequence[str], whole: Cost) -> list[CallGroup]:
    """The rows for these keys, costliest first."""
    groups: dict[tuple[str, ...], Cost] = {}
    for call, cost in costs.items():
        values = tuple(getattr(call, key) for key in keys)
        groups.setdefault(values, Cost()).add(cost)
    rows = []
    so_far = Cost()
    for values, cost in costliest(groups):
        so_far.add(cost)
        named_values = dict(zip(keys, values, strict=True))
        rows.append(CallGroup(named_values, cost, cost.share_of(whole), so_far.share_of(whole)))
    return rows


def _csv_lines(keys: Sequence[str], rows: Sequence[CallGroup]) -> list[str]:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*keys, *_FIGURES])
    for row in rows:
        figures = [f"{value:.12g}" for value in row.figures().values()]
        writer.writerow([*map(sheet.safe_cell, row.keys.values()), *figures])
    return text.getvalue().removesuffix("\n").split("\n")


def _table(keys: Sequence[str], rows: Sequence[CallGroup]) -> Table:
    figures = ["calls", "total", "mean", "share", "sum"]
    cells = [
        [
            f"{row.cost.calls:,}",
            row.cost.time,
            quantity(row.cost.mean_ms / 1000, "s"),
            f"{row.share:.1%}",
            f"{row.cumulative_share:.1%}",
            *row.keys.values(),
        ]
        for row in rows
    ]
    return Table([*figures, *keys], cells, right=figures)
