"""Rows of a CSV file, as XRT wrote it or as a spreadsheet saved it again."""

import csv
import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from benchlab.errors import BadInput
from benchlab.text import MAX_LINE_CHARACTERS, as_text

T = TypeVar("T")
Cells = list[str]

_SNIFFED_LINES = 100
_NUMBER = re.compile(r"[+-]?(?:[0-9]+|[0-9]*([.,])[0-9]+)(?:[eE][+-]?[0-9]+)?")
_NO_VALUE = ("", "N/A", "#N/A", "NA", "NAN", "-NAN", "INF")


class Sheet:
    """Iterates once over the rows that are not empty, without spaces and trailing empty cells."""

    def __init__(self, name: str, lines: Iterable[str]) -> None:
        rest = iter(lines)
        head = list(itertools.islice(rest, _SNIFFED_LINES))
        self.name = name
        self.line = 0
        self._lines = itertools.chain(head, rest)
        self._delimiter = max(",;\t", key="".join(head).count)
        # With another delimiter than the comma, the first fraction decides the decimal mark.
        self._decimal_mark = "." if self._delimiter == "," else None

    def __iter__(self) -> Iterator[Cells]:
        for text in self._lines:
            self.line += 1
            row = self._split(text, self._delimiter)
            if len(row) == 1:
                # A spreadsheet that expects another delimiter keeps a whole line in one cell.
                row = self._split(row[0], ",")
            if row:
                yield row

    def number(self, cell: str) -> float | None:
        """A cell's value, or None where XRT has none."""
        if cell.upper() in _NO_VALUE:
            return None
        match = _NUMBER.fullmatch(cell)
        if match and self._decimal_mark is None:
            self._decimal_mark = match[1]
        if not match or match[1] not in (None, self._decimal_mark):
            raise self.error(
                f"'{cell[:40]}' is not a plain number. "
                "Use XRT's own file, or save it without formats."
            )
        value = float(cell.replace(",", "."))
        if not 0 <= value < math.inf:
            raise self.error(
                f"'{cell[:40]}' is negative or too large, which no time, count or reading can be."
            )
        return value

    def required(self, cell: str) -> float:
        value = self.number(cell)
        if value is None:
            raise self.error(f"a number is missing where '{cell}' stands. Use XRT's own file.")
        return value

    def error(self, text: str) -> BadInput:
        return BadInput(f"{self.name}, line {self.line}: {text}")

    def _split(self, text: str, delimiter: str) -> Cells:
        if "\0" in text:
            raise self.error("this is not CSV text. If it is a workbook, save it as CSV in UTF-8.")
        if '"' in text:
            try:
                cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
            except csv.Error as error:
                raise self.error(f"this is not a line of CSV: {error}.") from error
        else:
            cells = text.split(delimiter)
        row = [cell.strip() for cell in cells]
        while row and not row[-1]:
            row.pop()
        return row


def read_sheet(path: Path, reader: Callable[[Sheet], T]) -> T:
    """Read a file in bounded memory, since a trace can take gigabytes."""
    if not path.is_file():
        raise BadInput(f"{path} is not a file.")
    try:
        with path.open("rb") as raw, as_text(raw) as file:
            return reader(Sheet(str(path), iter(lambda: file.readline(MAX_LINE_CHARACTERS), "")))
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def normalised(title: str) -> str:
    """A title or column name without its markup, extra spaces and letter case."""
    return " ".join(re.sub(r"<[^<>]*>", " ", title).lower().split())
