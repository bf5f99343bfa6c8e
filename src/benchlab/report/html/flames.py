"""The differential flame graph of an explained case, as boxes for the template to draw."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from benchlab.report import explanations
from benchlab.report.formatting import clipped
from benchlab.report.html.tables import PageTable, page_table
from benchlab.report.tables import Cell, DataTable
from benchlab.results.explanation import ExplainedCase, StackedCase

MIN_WIDTH = 0.003
"""Narrower boxes are left out."""
MAX_DEPTH = 40
SHADES = 4


@dataclass
class _Node:
    """A function under one chain of callers."""

    base: float = 0
    changed: float = 0
    own_growth: float = 0
    children: dict[str, "_Node"] = field(default_factory=dict)


@dataclass(frozen=True)
class Box:
    name: str
    depth: int
    left: float
    """The left edge, as a fraction of the graph's width."""
    width: float
    shade: int
    """The colour, from -SHADES for the largest fall in own cost to SHADES for the largest rise."""
    description: str


@dataclass(frozen=True)
class FlameGraph:
    title: str
    caption: str
    functions: PageTable
    notes: list[str]
    boxes: list[Box]

    @property
    def depth(self) -> int:
        return max((box.depth + 1 for box in self.boxes), default=0)


def flame_graph(stacked: StackedCase) -> FlameGraph:
    case = stacked.case
    root = _tree(stacked)
    boxes = []
    if root.base and root.changed:
        largest = max(abs(node.own_growth) for node in _nodes(root)) or 1
        boxes = list(_boxes(root, "all", 0, 0, root, largest))
    caption = explanations.caption(case) if explanations.main_functions(case) else ""
    return FlameGraph(case.label, caption, _functions_table(case), case.notes, boxes)


def _functions_table(case: ExplainedCase) -> PageTable:
    rows = []
    for each in explanations.main_functions(case):
        share, base, changed, name = explanations.cells(each, case.unit)
        costs = Cell(base, each.base), Cell(changed, each.changed)
        rows.append([Cell(clipped(name, 200)), Cell(share, each.changed - each.base), *costs])
    return page_table(DataTable(["Function", "Share", "Base", "Changed"], rows))


def _tree(stacked: StackedCase) -> _Node:
    root = _Node()
    for stack in {*stacked.base, *stacked.changed}:
        base, changed = stacked.base.get(stack, 0), stacked.changed.get(stack, 0)
        if len(stack) > MAX_DEPTH:
            stack = (*stack[: MAX_DEPTH // 2], "...", *stack[-MAX_DEPTH // 2 :])
        path = [root]
        for name in stack:
            path.append(path[-1].children.setdefault(name, _Node()))
        for node in path:
            node.base += base
            node.changed += changed
        path[-1].own_growth += changed - base
    return root


def _nodes(node: _Node) -> Iterator[_Node]:
    yield node
    for child in node.children.values():
        yield from _nodes(child)


def _boxes(
    node: _Node, name: str, depth: int, left: float, root: _Node, largest: float
) -> Iterator[Box]:
    width = node.changed / root.changed
    if width < MIN_WIDTH:
        return
    description = (
        f"{name}: from {node.base / root.base:.1%} to {node.changed / root.base:.1%} of the "
        f"base's total, and {node.own_growth / root.base:+.1%} in itself"
    )
    yield Box(name, depth, left, width, round(SHADES * node.own_growth / largest), description)
    for child_name, child in sorted(node.children.items()):
        yield from _boxes(child, child_name, depth + 1, left, root, largest)
        left += child.changed / root.changed
