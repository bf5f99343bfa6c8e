"""`onednn.diff`: which primitives and shapes account for the change between two verbose logs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.output import Output, Table
from benchlab.paths import shown
from benchlab.suites.base import TaskContext
from benchlab.suites.onednn.call import Call
from benchlab.suites.onednn.convert import Batch, batch_warnings, write_batches
from benchlab.suites.onednn.log import Cost, costliest, read_log, total
from benchlab.suites.onednn.options import LogDiffOptions, row_limit
from benchlab.suites.onednn.problems import hot_spots
from benchlab.suites.onednn.tensors import Inexpressible, Tensor, parse_tensors
from benchlab.text import STANDARD_INPUT, plural

TASK = "onednn.diff"

Costs = dict[Call, Cost]


@dataclass
class ComparedCalls:
    """The calls of both logs that do the same work, in whatever way."""

    primitive: str
    direction: str
    problem: str
    base: Costs = field(default_factory=dict)
    changed: Costs = field(default_factory=dict)

    @property
    def growth_ms(self) -> float:
        return total(self.changed.values()).total_ms - total(self.base.values()).total_ms

    def changes(self) -> Iterator[tuple[str, str]]:
        """What differs besides the time: each kind of change with its description."""
        before, after = total(self.base.values()).calls, total(self.changed.values()).calls
        if not before:
            yield "new", f"new, {plural(after, 'call')}"
        elif not after:
            yield "gone", "gone"
        else:
            for kind, read in _ASPECTS.items():
                old, new = _values(self.base, read), _values(self.changed, read)
                if sorted(old) != sorted(new):
                    yield kind, f"{kind} {_difference(old, new)}"
            if before != after:
                yield "calls", f"calls {before:,} -> {after:,}"

    def to_json(self, whole_ms: float) -> dict[str, Any]:
        data: dict[str, Any] = {
            "primitive": self.primitive,
            "direction": self.direction,
            "problem": self.problem,
            "share": self.growth_ms / whole_ms if whole_ms else 0.0,
            "changes": dict(self.changes()),
        }
        for side, costs in (("base", self.base), ("changed", self.changed)):
            cost = total(costs.values())
            data[f"{side}_ms"] = cost.total_ms
            data[f"{side}_calls"] = cost.calls
            data[f"{side}_impl"] = " ".join(_values(costs, _ASPECTS["implementation"])) or None
        return data


def diff_logs(options: LogDiffOptions, context: TaskContext) -> Output:
    if options.base == options.changed == STANDARD_INPUT:
        raise BadInput("Only one of the logs can come from standard input.")
    logs = [read_log(options.base), read_log(options.changed)]
    base, changed = (log.select(options.events) for log in logs)
    before, after = total(base.values()), total(changed.values())
    whole_ms = after.total_ms - before.total_ms
    rows = _rows(base, changed, whole_ms)
    batches = _write_worst(rows, options, context)
    for log in logs:
        for warning in log.warnings():
            context.say(f"warning: {warning}")

    listed = rows[: row_limit(options)]
    if options.format == "json":
        data = {
            "base": before.to_json() | logs[0].to_json(),
            "changed": after.to_json() | logs[1].to_json(),
            "batches": [str(batch.path) for batch in batches],
            "rows": [row.to_json(whole_ms) for row in listed],
        }
        return Output(data=data)
    parts: list[str | Table] = [_table(listed, whole_ms)]
    if len(listed) < len(rows):
        parts.append(f"and {len(rows) - len(listed):,} more; --top 0 shows all.")
    parts += ["", f"In all: {_calls_and_time(before)} -> {_calls_and_time(after)}."]
    parts += _summary_lines(rows)
    for name, old, new in logs[0].header.differences(logs[1].header):
        parts.append(f"The logs differ in {name}: {old} -> {new}.")
    if batches:
        files = ", ".join(shown(batch.path) for batch in batches)
        parts.append(f"The later log's calls that grew most are in {files}")
    return Output(parts)


def _rows(base: Costs, changed: Costs, whole_ms: float) -> list[ComparedCalls]:
    """The rows, starting with the largest part of the change."""
    rows: dict[tuple[str, ...], ComparedCalls] = {}

    def row_of(call: Call) -> ComparedCalls:
        # A reorder's work is the change of layout or type, so these tell one from another.
        conversion = _conversion(call) if call.prim_kind == "reorder" else ""
        direction = "" if call.prop_kind == "undef" else call.prop_kind
        key = call.prim_kind, direction, f"{call.shapes} {conversion}".strip()
        return rows.setdefault(key, ComparedCalls(*key))

    for call, cost in base.items():
        row_of(call).base[call] = cost
    for call, cost in changed.items():
        row_of(call).changed[call] = cost
    return sorted(rows.values(), key=lambda row: row.growth_ms, reverse=whole_ms >= 0)


def _tensors(call: Call) -> list[Tensor]:
    """Descriptors of an unknown form are compared whole, as a layout."""
    try:
        return parse_tensors(call.mds)
    except Inexpressible:
        return [Tensor("all", "unknown", "", call.mds, "", None, "", "")]


def _layout(tensor: Tensor) -> str:
    return ":".join(filter(None, (tensor.tag or tensor.format, tensor.strides)))


def _conversion(call: Call) -> str:
    return " to ".join(f"{each.type}:{_layout(each)}" for each in _tensors(call))


_ASPECTS: Mapping[str, Callable[[Call], list[str]]] = {
    "implementation": lambda call: [call.impl],
    "data type": lambda call: [f"{each.name}:{each.type}" for each in _tensors(call)],
    "layout": lambda call: [f"{each.name}:{_layout(each)}" for each in _tensors(call)],
    "attributes": lambda call: call.exts.split(),
    "algorithm": lambda call: call.aux.split(),
    "engine": lambda call: [call.engine],
}


def _values(costs: Costs, read: Callable[[Call], list[str]]) -> list[str]:
    """The distinct values, starting with those of the costliest call."""
    return list(dict.fromkeys(value for call, _ in costliest(costs) for value in read(call)))


def _difference(old: Sequence[str], new: Sequence[str]) -> str:
    common = set(old) & set(new)
    sides = (" ".join(value for value in side if value not in common) for side in (old, new))
    return " -> ".join(side or "none" for side in sides)


def _write_worst(
    rows: Sequence[ComparedCalls], options: LogDiffOptions, context: TaskContext
) -> list[Batch]:
    grown = sorted((row for row in rows if row.growth_ms > 0), key=lambda row: -row.growth_ms)
    calls = {call: cost for row in grown[: options.worst] for call, cost in row.changed.items()}
    spots = hot_spots(calls, has_bia_dt=options.has_bia_dt)
    folder = Path(options.out)
    batches = write_batches(spots, folder, TASK) if spots else []
    for spot in spots:
        if not spot.problem:
            context.say(f"warning: no batch has {spot.driver} {spot.call.shapes}: {spot.reason}.")
    for warning in batch_warnings(batches, folder, TASK):
        context.say(f"warning: {warning}")
    return batches


def _calls_and_time(cost: Cost) -> str:
    return f"{plural(cost.calls, 'call')} in {cost.time}"


def _table(rows: Sequence[ComparedCalls], whole_ms: float) -> Table:
    figures = ["share", "base", "changed"]
    cells = [
        [
            f"{row.growth_ms / whole_ms:.0%}" if whole_ms else "",
            total(row.base.values()).time if row.base else "",
            total(row.changed.values()).time if row.changed else "",
            f"{row.primitive} {row.direction}".strip(),
            row.problem,
            "; ".join(description for _, description in row.changes()),
        ]
        for row in rows
    ]
    return Table([*figures, "primitive", "problem", "what changed"], cells, right=figures)


def _summary_lines(rows: Sequence[ComparedCalls]) -> Iterator[str]:
    new_reorders = [row for row in rows if row.primitive == "reorder" and not row.base]
    if new_reorders:
        cost = total(cost for row in new_reorders for cost in row.changed.values())
        yield f"New reorders: {_calls_and_time(cost)}."
    if not any(any(row.changes()) for row in rows):
        yield "Both logs make the same calls, so the times may differ by noise alone."
