"""Prepare a table for the page's template, which makes it sortable and filterable."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, repeat

from benchlab.report.tables import Cell, DataTable
from benchlab.text import plural

MAX_ROWS = 20_000
"""A browser becomes slow with more."""


@dataclass(frozen=True)
class Column:
    title: str
    is_numeric: bool


@dataclass(frozen=True, slots=True)
class PageRow:
    name: str
    note: str
    """A remark that is shown below the name."""
    cells: Sequence[Cell]
    link: str = ""
    """The page that the name leads to."""


@dataclass(frozen=True)
class PageTable:
    columns: Sequence[Column]
    rows: Sequence[PageRow]
    note: str


def page_table(
    table: DataTable, max_rows: int = MAX_ROWS, *, links: Sequence[str] = ()
) -> PageTable:
    """Drop empty columns and surplus rows. A last column named `note` goes below the names."""
    note = table.note
    if len(table.rows) > max_rows:
        note += f" Left out: the last {plural(len(table.rows) - max_rows, 'row')}."
    table = DataTable(table.columns, table.rows[:max_rows])
    notes = [""] * len(table.rows)
    if table.columns[-1].lower() == "note":
        notes = [row[-1].text for row in table.rows]
        table = table.with_columns(range(len(table.columns) - 1))
    table = table.without_empty_columns()
    columns = [Column(title, table.is_numeric(at)) for at, title in enumerate(table.columns)]
    parts = zip(table.rows, notes, chain(links, repeat("")), strict=False)
    rows = [PageRow(row[0].text, text, row[1:], link) for row, text, link in parts]
    return PageTable(columns, rows, note.strip())
