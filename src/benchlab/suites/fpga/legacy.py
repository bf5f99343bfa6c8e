"""The result files of benchmark_fpga.py: `<kernel>_results/<file>.len<L>/run<n>.json`."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.paths import shown
from benchlab.results.importing.reading import ImportedRun
from benchlab.results.record import Case, Param, Run
from benchlab.results.replay import add_measurements
from benchlab.results.store import read_json, slug
from benchlab.suites.fpga.metrics import DEVICE_OF_FLOW, result_of
from benchlab.suites.fpga.xrt import model
from benchlab.suites.fpga.xrt.energy import used_cards
from benchlab.suites.fpga.xrt.folder import read_folder
from benchlab.suites.fpga.xrt.model import XrtProfile

KEPT_PROFILE = ".profile"
"""Ends the name of the folder, among a case's logs, that holds one sample's raw files."""

_RUN_FILE = re.compile(r"run([0-9]{1,9})\.json")


@dataclass(frozen=True)
class _Section:
    table: str
    """The attribute of `XrtProfile`."""
    row: type
    keys: Mapping[str, str]
    """Our field for each of the file's keys. A row's other fields are None."""


_NAMES = frozenset({"name", "kernel", "cu", "type", "interface"})
_COUNTS = frozenset({"calls", "enqueues", "transfers"})
_TRANSFER = {
    "type": "type",
    "transfers": "transfers",
    "speed": "rate_mb_s",
    "utilization": "utilization_percent",
    "size": "average_kb",
}
_SECTIONS = {
    "OpenCL API Calls": _Section(
        "api_calls", model.ApiCall, {"name": "name", "calls": "calls", "time": "total_ms"}
    ),
    "Kernel Execution": _Section(
        "kernels", model.Kernel, {"kernel": "name", "enqueues": "enqueues", "time": "total_ms"}
    ),
    "Compute Unit Utilization": _Section(
        "compute_units", model.ComputeUnit, {"cu": "name", "kernel": "kernel", "time": "total_ms"}
    ),
    "Data Transfer: Host to Global Memory": _Section(
        "host_transfers", model.HostTransfer, {**_TRANSFER, "time": "total_ms"}
    ),
    "Data Transfer: Kernels to Global Memory": _Section(
        "kernel_transfers", model.KernelTransfer, {"interface": "memory", **_TRANSFER}
    ),
}


def run_files(folder: Path) -> dict[int, Path]:
    """A folder's `run<n>.json` files, in the order of n."""
    files = {}
    for path in folder.glob("run*.json"):
        match = _RUN_FILE.fullmatch(path.name)
        if match:
            files[int(match[1])] = path
    return dict(sorted(files.items()))


def read_run(path: Path) -> XrtProfile:
    document = read_json(path)
    try:
        profile = _profile(document)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise BadInput(f"{path} is not a result file of benchmark_fpga.py: {cause}.") from error
    profile.files = [path.name]
    return profile


def import_results(path: Path) -> list[ImportedRun]:
    """A run for a `<kernel>_results/` folder or one of its folders, or for each such in `path`."""
    if not path.is_dir():
        document = _RUN_FILE.fullmatch(path.name) and read_json(path)
        if isinstance(document, dict) and "Kernel Execution" in document:
            raise BadInput(f"{path} is one sample of benchmark_fpga.py. Name its folder instead.")
        return []
    folders = [path] if _case_folders(path) else sorted(path.glob("*_results"))
    return [_imported_run(folder) for folder in folders if _case_folders(folder)]


def _case_folders(folder: Path) -> list[Path]:
    if run_files(folder):
        return [folder]
    return sorted(filter(run_files, folder.glob("*/")))


def _imported_run(folder: Path) -> ImportedRun:
    """The cases as `bench.fpga` would record them."""
    run = Run("fpga", pivot=["length"])
    imported = ImportedRun(run, folder, "benchmark_fpga.py")
    for case_folder in _case_folders(folder):
        files = run_files(case_folder).values()
        profiles = [read_run(path) for path in files]
        case = _case(case_folder.resolve(), profiles)
        run.cases.append(case)
        imported.files += files
        imported.notes += filter(None, (profile.kernel_time_warning for profile in profiles))
        unreliable = case.details.get("energy_unreliable")
        if unreliable:
            run.warnings.append(f"The energy figures are unreliable. {unreliable}")
    run.warnings = list(dict.fromkeys(run.warnings))
    imported.notes = list(dict.fromkeys(imported.notes))
    return imported


def write_results(run: Run, run_folder: Path, place: Path, *, by_member: bool) -> Iterator[str]:
    """Write a file for each sample from the run's raw profiles. Yields a line for each case."""
    for case in run.cases:
        metric = case.metrics.get("kernel_time")
        if not metric or not metric.samples:
            continue
        folder = place / (case.side or "")
        if case.member and by_member:
            folder /= slug(case.member)
        folder /= f"{case.params['kernel']}_results"
        folder /= f"{case.name.replace('/', '_')}.len{case.params['length']}"
        logs = {Path(log).name: run_folder / log for log in case.logs}
        written = []
        for phase, number in zip(metric.phases, metric.rounds, strict=True):
            profile = read_folder(logs[f"{phase}-{number}{KEPT_PROFILE}"])
            written.append(_write_run(profile, folder))
        if len(written) > 1:
            yield f"Wrote {shown(written[0])} to {written[-1].name}"
        else:
            yield f"Wrote {shown(written[0])}"


def _write_run(profile: XrtProfile, folder: Path) -> Path:
    """Write a profile under the folder's next free number, so that earlier results stay."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"run{max(run_files(folder), default=-1) + 1}.json"
    with path.open("x") as file:
        json.dump(_document(profile), file)
    return path


def _profile(document: Any) -> XrtProfile:
    profile = XrtProfile()
    for title, section in _SECTIONS.items():
        for row in document.get(title, ()):
            values = {ours: _value(theirs, row[theirs]) for theirs, ours in section.keys.items()}
            cells = (values.get(each.name) for each in fields(section.row))
            getattr(profile, section.table).append(section.row(*cells))
    readings = document.get("power", ())
    samples = sorted((_number(each["timestamp"]), _number(each["power"])) for each in readings)
    if samples:
        profile.flow = "hw"  # Only a card has a power sensor.
        times = [ms for ms, _ in samples]
        profile.power = [model.PowerLog("unnamed", times, [watts for _, watts in samples])]
    span = document.get("timeline")
    if span:
        kernel = profile.kernels[0].name if profile.kernels else "unknown"
        profile.enqueues = [
            model.Enqueue(kernel, None, _number(span["START"]), _number(span["END"]))
        ]
    return profile


def _value(key: str, value: Any) -> str | float | None:
    if key in _COUNTS:
        return round(_number(value))
    if value is None:
        return None
    if key in _NAMES:
        return str(value)
    return _number(value)


def _number(value: Any) -> float:
    number = float(value)
    if not 0 <= number < math.inf:
        raise ValueError(f"{value} is no time, count or reading")
    return number


def _document(profile: XrtProfile) -> dict[str, Any]:
    document: dict[str, Any] = {}
    cards = used_cards(profile)
    if cards:
        readings = zip(cards[0].ms, cards[0].watts, strict=True)
        document["power"] = [{"timestamp": ms, "power": watts} for ms, watts in readings]
    if profile.enqueues:
        start = min(enqueue.start_ms for enqueue in profile.enqueues)
        end = max(enqueue.end_ms for enqueue in profile.enqueues)
        document["timeline"] = {"START": str(start), "END": str(end)}
    for title, section in _SECTIONS.items():
        document[title] = [
            {theirs: getattr(row, ours) for theirs, ours in section.keys.items()}
            for row in getattr(profile, section.table)
        ]
    return document


def _case(folder: Path, profiles: Sequence[XrtProfile]) -> Case:
    name = folder.name
    params: dict[str, Param] = {}
    match = re.fullmatch(r"(.+)\.len([0-9]{1,9})", name)
    if match:
        name = match[1]
        params["length"] = int(match[2])
    if folder.parent.name.endswith("_results"):
        params["kernel"] = folder.parent.name.removesuffix("_results")
    on_card = any(profile.flow for profile in profiles)
    params["device"] = DEVICE_OF_FLOW["hw"] if on_card else "unknown"

    case = Case(name, params)
    for number, profile in enumerate(profiles):
        result = result_of(profile, patterns=None)  # The files do not hold the number of patterns.
        case.details.update(result.details)
        add_measurements(case, result.metrics, "measure", number)
    case.primary = next(iter(case.metrics), None)
    if not case.metrics:
        case.status = "failed"
        case.message = f"No run<n>.json in {folder.name} holds a kernel's time."
    return case
