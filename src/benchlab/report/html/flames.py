"""The differential flame graph of an explained case, as boxes for the template to draw."""

from dataclasses import dataclass, field

from benchlab.report import explanations
from benchlab.report.html.tables import PageTable, page_table
from benchlab.report.tables import Cell, DataTable
from benchlab.results.explanation import ExplainedCase, StackedCase
from benchlab.text import clipped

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

    def largest_growth(self) -> float:
        """The largest rise or fall in own cost, here or in any callee."""
        return max([abs(self.own_growth), *map(_Node.largest_growth, self.children.values())])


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


class FlameGraph:
    def __init__(self, stacked: StackedCase) -> None:
        self.case = stacked.case
        self.functions = _functions_table(self.case)
        self.caption = explanations.caption(self.case) if self.functions.rows else ""
        self._root = _tree(stacked)
        self._largest_growth = self._root.largest_growth() or 1
        self.boxes: list[Box] = []
        if self._root.base and self._root.changed:
            self._add_boxes(self._root, "all", depth=0, left=0)
        self.depth = max((box.depth + 1 for box in self.boxes), default=0)

    def _add_boxes(self, node: _Node, name: str, depth: int, left: float) -> None:
        root = self._root
        width = node.changed / root.changed
        if width < MIN_WIDTH:
            return
        description = (
            f"{name}: from {node.base / root.base:.1%} to {node.changed / root.base:.1%} of the "
            f"base's total, and {node.own_growth / root.base:+.1%} in itself"
        )
        shade = round(SHADES * node.own_growth / self._largest_growth)
        self.boxes.append(Box(name, depth, left, width, shade, description))
        for child_name, child in sorted(node.children.items()):
            self._add_boxes(child, child_name, depth + 1, left)
            left += child.changed / root.changed


def _functions_table(case: ExplainedCase) -> PageTable:
    rows = []
    for each in explanations.main_functions(case):
        share, base, changed, name, source = explanations.cells(each, case.unit)
        costs = Cell(base, each.base), Cell(changed, each.changed)
        shares = Cell(share, each.changed - each.base)
        rows.append([Cell(clipped(name, 200)), shares, *costs, Cell(source)])
    return page_table(DataTable(["Function", "Share", "Base", "Changed", "Source"], rows))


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
