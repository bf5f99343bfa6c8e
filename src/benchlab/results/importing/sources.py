"""Telling sources apart by their content, and reading each as a run."""

import csv
import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from benchlab.errors import BadInput
from benchlab.results.importing import google, hyperfine, vmb
from benchlab.results.importing.reading import Malformed, stamp
from benchlab.results.record import Case, Run
from benchlab.text import read_text

MAX_BYTES = 200_000_000

_JSON_SOURCES = {"hyperfine": hyperfine, "Google Benchmark": google, "VMB": vmb}
_FPGA = "benchmark_fpga.py"
_KNOWN = (
    "results.import takes JSON from hyperfine (--export-json) or Google Benchmark (--benchmark_out), "
    f"VMB's reports, and the result folders of {_FPGA}."
)
_NEAR_MISSES = {
    "cases": "is benchlab's own. Copy its run's folder into the store instead.",
    "Kernel Execution": f"is one sample of {_FPGA}. Name its folder instead.",
}


class FpgaReader(Protocol):
    """The FPGA suite knows its files, and this layer may not import a suite."""

    def run_files(self, folder: Path) -> dict[int, Path]: ...

    def read_results(self, folder: Path) -> list[Case]: ...


class Source(NamedTuple):
    """A run as its source gives it."""

    run: Run
    tool: str
    path: Path
    written: tuple[str | None, str | None]
    """When the first and the last of its files were written, for a source that holds no date."""


def read_sources(path: Path, fpga: FpgaReader) -> list[Source]:
    """What a file or folder holds. A folder of several kernels' results holds a run for each."""
    if not path.is_dir():
        tool, run = _read_file(path)
        return [Source(run, tool, path, _written([path]))]
    found = [_read_folder(path, fpga)] if _fpga_files(path, fpga) else []
    found = found or [
        _read_folder(each, fpga)
        for each in sorted(path.glob("*_results"))
        if _fpga_files(each, fpga)
    ]
    if not found:
        raise BadInput(
            f"{path} holds no run<n>.json of {_FPGA}. For other tools name the files: {path}/*.json"
        )
    return found


def _read_file(path: Path) -> tuple[str, Run]:
    text = read_text(path, limit=MAX_BYTES)
    try:
        if text.lstrip().startswith("{"):
            return _read_json(path, json.loads(text))
        if run := vmb.read_sheet(text):
            return "VMB", run
    except (Malformed, csv.Error) as error:
        raise BadInput(f"{path}: {error}.") from error
    except ValueError as error:
        raise BadInput(f"{path} is not valid JSON: {error}. Was its run cut short?") from error
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply to read.") from None
    raise BadInput(f"{path} is {'in no known format' if text.strip() else 'empty'}. {_KNOWN}")


def _read_json(path: Path, document: Mapping[str, Any]) -> tuple[str, Run]:
    for tool, reader in _JSON_SOURCES.items():
        if reader.recognises(document):
            return tool, reader.read(document)
    hints = (hint for key, hint in _NEAR_MISSES.items() if key in document)
    raise BadInput(f"{path} {next(hints, f'is in no known format. {_KNOWN}')}")


def _fpga_files(folder: Path, fpga: FpgaReader) -> list[Path]:
    return [file for each in (folder, *folder.glob("*/")) for file in fpga.run_files(each).values()]


def _read_folder(folder: Path, fpga: FpgaReader) -> Source:
    run = Run("fpga", pivot=["length"], cases=fpga.read_results(folder))
    reasons = dict.fromkeys(
        filter(None, (case.details.get("energy_unreliable") for case in run.cases))
    )
    run.warnings = [f"The energy figures are unreliable. {reason}" for reason in reasons]
    return Source(run, _FPGA, folder, _written(_fpga_files(folder, fpga)))


def _written(files: Iterable[Path]) -> tuple[str | None, str | None]:
    times = [datetime.fromtimestamp(file.stat().st_mtime, UTC) for file in files]
    return stamp(min(times)), stamp(max(times))
