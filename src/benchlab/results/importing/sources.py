"""Recognise a source by its content, and read it with its tool's reader."""

import csv
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.results.importing import (
    asv,
    catch2,
    criterion,
    go,
    google,
    hyperfine,
    jmh,
    libtest,
    llama_bench,
    pyperf,
    pytest,
    vitest,
    vmb,
)
from benchlab.results.importing.reading import MAX_BYTES, Malformed, Source
from benchlab.text import read_text

Importer = Callable[[Path], Iterable[Source]]
"""A suite's reader of its own tool's results. It returns nothing for a path of another kind."""

_JSON_OBJECT_READERS = (hyperfine, google, vmb, pytest, pyperf, asv, vitest)
_JSON_LIST_READERS = (jmh, llama_bench)
_TEXT_READERS = (catch2, go, libtest)

_KNOWN_FORMATS = (
    "results.import takes JSON from hyperfine (--export-json), Google Benchmark (--benchmark_out), "
    "pytest-benchmark, JMH, vitest, llama-bench, pyperf or asv, Catch2's XML, the output of Go's "
    "or libtest's benchmarks, criterion's folder, VMB's reports, and the result folders of the "
    "scripts that suites replace."
)


def read_sources(path: Path, importers: Iterable[Importer] = ()) -> list[Source]:
    """The runs in a file or folder."""
    for importer in importers:
        sources = list(importer(path))
        if sources:
            return sources
    try:
        if path.is_dir():
            return [_read_folder(path)]
        return [_read_file(path)]
    except (Malformed, csv.Error) as error:
        raise BadInput(f"{path}: {error}.") from error


def _read_folder(path: Path) -> Source:
    if not criterion.recognises(path):
        raise BadInput(
            f"{path} holds no results in a layout that a suite knows, and none of criterion's. "
            f"For other tools name the files: {path}/*.json"
        )
    return criterion.read(path)


def _read_file(path: Path) -> Source:
    text = read_text(path, limit=MAX_BYTES)
    if not text.strip():
        raise BadInput(f"{path} is empty. {_KNOWN_FORMATS}")
    if re.match(r"\s*(\{|\[\s*[{\]])", text):
        source = _read_json(_parse_json(text, path), path)
    else:
        source = _read_other_text(text, path)
    if source is None:
        raise BadInput(f"{path} is in no known format. {_KNOWN_FORMATS}")
    return source


def _parse_json(text: str, path: Path) -> Any:
    try:
        if llama_bench.is_json_lines(text):
            return llama_bench.load(text)
        return google.load(text)
    except ValueError as error:
        hint = "" if text.rstrip().endswith(("}", "]")) else " Was its run cut short?"
        raise BadInput(f"{path} is not valid JSON: {error}.{hint}") from error
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply to read.") from None


def _read_json(document: Any, path: Path) -> Source | None:
    readers = _JSON_LIST_READERS if isinstance(document, list) else _JSON_OBJECT_READERS
    for reader in readers:
        if reader.recognises(document):
            source: Source = reader.read(document, path)
            return source
    if "cases" in document:
        raise BadInput(f"{path} is benchlab's own. Copy its run's folder into the store instead.")
    return None


def _read_other_text(text: str, path: Path) -> Source | None:
    for reader in _TEXT_READERS:
        if reader.recognises(text):
            source: Source = reader.read(text, path)
            return source
    sheet = vmb.read_csv(text, path)
    if sheet is None and "\n{" in text:
        raise BadInput(f"{path} has other text before its JSON. Keep only the JSON.")
    return sheet
