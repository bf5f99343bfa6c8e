"""Recognise a source by its content, and read it with its tool's reader."""

import csv
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.results.importing import google, hyperfine, vmb
from benchlab.results.importing.reading import MAX_BYTES, Malformed, Source
from benchlab.text import read_text

Importer = Callable[[Path], Iterable[Source]]
"""A suite's reader of its own tool's results. It returns nothing for a path of another kind."""

_KNOWN_FORMATS = (
    "results.import takes JSON from hyperfine (--export-json) or Google Benchmark "
    "(--benchmark_out), VMB's reports, and the result folders of the scripts that suites replace."
)


def read_sources(path: Path, importers: Iterable[Importer] = ()) -> list[Source]:
    """The runs in a file or folder."""
    for importer in importers:
        sources = list(importer(path))
        if sources:
            return sources
    if path.is_dir():
        raise BadInput(
            f"{path} holds no results in a layout that a suite knows. "
            f"For other tools name the files: {path}/*.json"
        )
    return [_read_file(path)]


def _read_file(path: Path) -> Source:
    text = read_text(path, limit=MAX_BYTES)
    if not text.strip():
        raise BadInput(f"{path} is empty. {_KNOWN_FORMATS}")
    try:
        if text.lstrip().startswith("{"):
            source = _read_json(_parse_json(text, path), path)
        else:
            source = vmb.read_csv(text, path)
    except (Malformed, csv.Error) as error:
        raise BadInput(f"{path}: {error}.") from error
    if source is None and not text.lstrip().startswith("{") and "\n{" in text:
        raise BadInput(f"{path} has other text before its JSON. Keep only the JSON.")
    if source is None:
        raise BadInput(f"{path} is in no known format. {_KNOWN_FORMATS}")
    return source


def _parse_json(text: str, path: Path) -> Any:
    try:
        return google.load(text)
    except ValueError as error:
        hint = "" if text.rstrip().endswith("}") else " Was its run cut short?"
        raise BadInput(f"{path} is not valid JSON: {error}.{hint}") from error
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply to read.") from None


def _read_json(document: Mapping[str, Any], path: Path) -> Source | None:
    for reader in (hyperfine, google, vmb):
        if reader.recognises(document):
            source: Source = reader.read(document, path)
            return source
    if "cases" in document:
        raise BadInput(f"{path} is benchlab's own. Copy its run's folder into the store instead.")
    return None
