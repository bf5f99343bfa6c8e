"""Finds the tool that wrote a file or folder, by its content, and has that tool read it."""

import csv
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.results.importing.reading import ImportedRun, SavedResults
from benchlab.results.importing.values import Malformed, at
from benchlab.suites.harnesses import all_tools

Importer = Callable[[Path], Iterable[ImportedRun]]
"""A suite's reader of its own tool's results. It returns nothing for a path of another kind."""


def read_runs(path: Path, importers: Iterable[Importer] = ()) -> list[ImportedRun]:
    """The runs in a file or folder."""
    for importer in importers:
        runs = list(importer(path))
        if runs:
            return runs
    saved = SavedResults(path)
    for tool in all_tools():
        try:
            with at(f"the report of {tool.title}"):
                runs = list(tool.read(saved))
        except (Malformed, csv.Error) as error:
            raise BadInput(f"{path}: {error}.") from error
        if runs:
            return [replace(run, tool=tool.title) for run in runs]
    raise BadInput(f"{path} {_why_unknown(saved)}")


def _why_unknown(saved: SavedResults) -> str:
    if saved.path.is_dir():
        return (
            "holds no results in a layout that a suite or a harness knows. "
            f"For other tools name the files: {saved.path}/*.json"
        )
    if saved.json_error:
        return saved.json_error
    if "cases" in saved.document:
        return "is benchlab's own. Copy its run's folder into the store instead."
    if "\n{" in saved.text:
        return "has other text before its JSON. Keep only the JSON."
    problem = "is empty" if saved.is_empty else "is in no known format"
    formats = ", ".join(f"{tool.title} ({tool.saves})" for tool in all_tools())
    return (
        f"{problem}. results.import takes the results of {formats}, and the result folders of the "
        "scripts that suites replace."
    )
