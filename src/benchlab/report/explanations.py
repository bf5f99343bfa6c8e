"""The functions behind a case's change, as a table."""

from benchlab.report.table import print_lines, print_table
from benchlab.results.explanation import ExplainedCase, FunctionChange
from benchlab.units import quantity

MAX_FUNCTIONS = 10
MIN_SHARE = 0.01

COLUMNS = ("share", "base", "changed", "function", "source")


def main_functions(case: ExplainedCase) -> list[FunctionChange]:
    """Return those with the largest parts of the change, in either direction."""
    large = [function for function in case.functions if abs(function.share) >= MIN_SHARE]
    largest = sorted(large, key=lambda function: -abs(function.share))[:MAX_FUNCTIONS]
    return sorted(largest, key=lambda function: -function.share)


def cells(function: FunctionChange, unit: str) -> list[str]:
    """Return the texts under `COLUMNS`."""
    unit = unit if unit in ("s", "B") else ""
    costs = quantity(function.base, unit), quantity(function.changed, unit)
    return [f"{function.share:.0%}", *costs, function.name, place(function)]


def place(function: FunctionChange) -> str:
    """Such as `src/parse.c:12, changed`."""
    line = f"{function.file}:{function.line}" if function.file else ""
    touched = {True: "in the diff", False: "not in the diff", None: ""}[function.touched]
    return ", ".join(filter(None, (line, touched)))


def caption(case: ExplainedCase) -> str:
    cost = {"s": "time", "B": "bytes"}.get(case.unit, case.unit)
    return f"Each function's own {cost} and its share of the change, by {case.profiler}."


def print_explanation(case: ExplainedCase) -> None:
    print_lines(["", case.label])
    if case.functions:
        print_lines([caption(case)])
        rows = [cells(function, case.unit) for function in main_functions(case)]
        print_table(COLUMNS, rows, right=COLUMNS[:3])
    print_lines(case.notes)
