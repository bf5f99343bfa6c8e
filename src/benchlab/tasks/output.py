"""Printing data on standard output."""

import json
from collections.abc import Iterable

from benchlab.text import printable


def print_json(data: object) -> None:
    print(json.dumps(data, indent=1, allow_nan=False))


def print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line))
