"""Print lines, and tables: with rich on a terminal, and elsewhere aligned and never wrapped."""

import sys
from collections.abc import Collection, Iterable, Sequence

from benchlab.text import printable

MAX_RICH_ROWS = 500
"""rich takes about a millisecond a row."""

_STYLES = {
    **dict.fromkeys(("failed", "timeout", "error", "regressed", "unreadable"), "bold red"),
    **dict.fromkeys(("undecided", "accepted", "worse", "newly skipped"), "bold yellow"),
    **dict.fromkeys(("skipped", "expected_failure", "unfinished", "inconclusive"), "yellow"),
    **dict.fromkeys(("passed", "improved", "better"), "green"),
}


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))  # noqa: T201


def print_labelled(rows: Sequence[tuple[str, str]]) -> None:
    """Print lines that each start with a status or a verdict, which a terminal gets in colour."""
    width = max((len(word) for word, _ in rows), default=0)
    if not sys.stdout.isatty():
        print_lines(f"{word:{width}}  {text}" for word, text in rows)
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(soft_wrap=True)
    for word, text in rows:
        console.print(Text.assemble((f"{word:{width}}  ", _STYLES.get(word, "")), printable(text)))


def print_table(
    columns: Sequence[str], rows: Sequence[Sequence[str]], *, right: Collection[str] = ()
) -> None:
    """Print rows of text, without the empty columns. `right` names those that hold numbers."""
    print_columns(list(zip(columns, *rows, strict=True)), right=right)


def print_columns(columns: Sequence[Sequence[str]], *, right: Collection[str] = ()) -> None:
    """Print a table from columns that each begin with their title."""
    rows = len(columns[0]) - 1 if columns else 0
    used = [_on_one_line(cells) for cells in columns if not rows or any(cells[1:])]
    numeric = [cells[0] in right for cells in used]
    if sys.stdout.isatty() and rows <= MAX_RICH_ROWS:
        _print_rich(list(zip(*used, strict=True)), numeric)
    else:
        _print_plain(used, numeric)


def _on_one_line(cells: Sequence[str]) -> Sequence[str]:
    if "".join(cells).isprintable():
        return cells
    return [printable(text).replace("\n", "\\n").replace("\t", " ") for text in cells]


def _print_plain(columns: list[Sequence[str]], numeric: list[bool]) -> None:
    widths = [max(map(len, cells)) for cells in columns]
    signs = ["" if is_number else "-" for is_number in numeric]
    layout = "  ".join(f"%{sign}{width}s" for sign, width in zip(signs, widths, strict=True))
    lines = [(layout % row).rstrip() for row in zip(*columns, strict=True)]
    sys.stdout.write("\n".join([*lines, ""]))


def _print_rich(lines: Sequence[Sequence[str]], numeric: list[bool]) -> None:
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
