"""Printing data on standard output."""

import json

from benchlab.output import Output, Table
from benchlab.report.table import print_lines, print_table
from benchlab.tasks.status import FAILED, OK

__all__ = ["print_json", "print_lines", "print_output"]


def print_json(data: object) -> None:
    print(json.dumps(data, indent=1, allow_nan=False))


def print_output(output: Output, *, as_json: bool) -> int:
    """Print what a task has to show, and return its exit status."""
    if as_json:
        print_json(output.data)
    else:
        for part in output.parts:
            if isinstance(part, Table):
                print_table(part.columns, part.rows, right=part.right)
            else:
                print_lines([part])
    return FAILED if output.failed else OK
