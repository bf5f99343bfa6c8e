"""Prepare a table for the page's template, which makes it sortable and filterable."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.report.tables import DataTable
from benchlab.text import plural

MAX_ROWS = 20_000
"""A browser becomes slow with more."""


@dataclass(frozen=True)
class PageTable(DataTable):
    """A table whose first column holds each row's name."""

    remarks: Sequence[str] = ()
    """The remark below each name, if the table has any."""
    links: Sequence[str] = ()
    """The page that each name leads to, if the table has any."""


def page_table(table: DataTable, *, links: Sequence[str] = ()) -> PageTable:
    """Drop empty columns and surplus rows. A last column named `note` goes below the names."""
    note = table.note
    if len(table.rows) > MAX_ROWS:
        note += f" Left out: the last {plural(len(table.rows) - MAX_ROWS, 'row')}."
    table = DataTable(table.columns, table.rows[:MAX_ROWS])
    remarks = []
    if table.columns[-1].lower() == "note":
        remarks = [row[-1].text for row in table.rows]
        table = table.with_columns(range(len(table.columns) - 1))
    table = table.without_empty_columns()
    return PageTable(table.columns, table.rows, note.strip(), remarks, links)
