"""Print a table: with rich on a terminal, and elsewhere as aligned lines that never wrap."""

import sys
from collections.abc import Collection, Sequence

from benchlab.text import printable

MAX_RICH_ROWS = 500
"""rich takes about a millisecond a row."""

_STYLES = {
    **dict.fromkeys(("failed", "timeout", "error", "regressed", "unreadable"), "bold red"),
    **dict.fromkeys(("skipped", "expected_failure", "unfinished", "inconclusive"), "yellow"),
    **dict.fromkeys(("passed", "improved"), "green"),
}


def print_table(
    columns: Sequence[str], rows: Sequence[Sequence[str]], *, right: Collection[str] = ()
) -> None:
    """Print rows of text, without the empty columns. `right` names those that hold numbers."""
    used = [index for index in range(len(columns)) if not rows or any(row[index] for row in rows)]
    lines = [[_one_line(row[index]) for index in used] for row in (columns, *rows)]
    numeric = [columns[index] in right for index in used]
    if sys.stdout.isatty() and len(rows) <= MAX_RICH_ROWS:
        _print_rich(lines, numeric)
    else:
        _print_plain(lines, numeric)


def _one_line(text: str) -> str:
    if text.isprintable():
        return text
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def _print_plain(lines: list[list[str]], numeric: list[bool]) -> None:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    fields = []
    for is_number, width in zip(numeric, widths, strict=True):
        alignment = ">" if is_number else "<"
        fields.append(f"{{:{alignment}{width}}}")
    layout = "  ".join(fields)
    sys.stdout.write("".join(layout.format(*line).rstrip() + "\n" for line in lines))


def _print_rich(lines: list[list[str]], numeric: list[bool]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for title, is_number in zip(lines[0], numeric, strict=True):
        table.add_column(Text(title), justify="right" if is_number else "left", overflow="fold")
    for line in lines[1:]:
        table.add_row(*(Text(cell, _STYLES.get(cell, "")) for cell in line))
    Console().print(table)
