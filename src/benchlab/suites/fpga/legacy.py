"""The result files of benchmark_fpga.py: `<kernel>_results/<file>.len<L>/run<n>.json`."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.paths import shown
from benchlab.results.record import Case, Metric, Run
from benchlab.results.store import read_json, slug
from benchlab.suites.fpga.figures import DEVICE_OF_FLOW, result_of
from benchlab.suites.fpga.xrt.energy import used_cards
from benchlab.suites.fpga.xrt.folder import read_folder
from benchlab.suites.fpga.xrt.model import (
    ApiCall,
    ComputeUnit,
    Enqueue,
    HostTransfer,
    Kernel,
    KernelTransfer,
    PowerLog,
    Profile,
)

KEPT_PROFILE = ".profile"
"""Ends the name of the folder, among a case's logs, that holds one sample's raw files."""


@dataclass(frozen=True)
class _Section:
    title: str
    table: str
    """The attribute of `Profile`."""
    row: Callable[..., object]
    fields: Mapping[str, str]
    """Our name for each of the file's keys."""
    unknown: Sequence[str] = ()
    """Our fields that the file does not hold."""


_NAMES = frozenset({"name", "kernel", "cu", "type", "interface"})
_COUNTS = frozenset({"calls", "enqueues", "transfers"})
_TRANSFER = {
    "type": "type",
    "transfers": "transfers",
    "speed": "rate_mb_s",
    "utilization": "utilization_percent",
    "size": "average_kb",
}
_TIME = {"time": "total_ms"}
_SECTIONS = (
    _Section("OpenCL API Calls", "api_calls", ApiCall, {"name": "name", "calls": "calls", **_TIME}),
    _Section(
        "Kernel Execution", "kernels", Kernel, {"kernel": "name", "enqueues": "enqueues", **_TIME}
    ),
    _Section(
        "Compute Unit Utilization",
        "compute_units",
        ComputeUnit,
        {"cu": "name", "kernel": "kernel", **_TIME},
        ["calls"],
    ),
    _Section(
        "Data Transfer: Host to Global Memory", "host_transfers", HostTransfer, _TRANSFER | _TIME
    ),
    _Section(
        "Data Transfer: Kernels to Global Memory",
        "kernel_transfers",
        KernelTransfer,
        {"interface": "memory", **_TRANSFER},
        ["port"],
    ),
)


def run_files(folder: Path) -> dict[int, Path]:
    """A folder's `run<n>.json` files, in the order of n."""
    matches = (
        (re.fullmatch(r"run([0-9]{1,9})\.json", path.name), path)
        for path in folder.glob("run*.json")
    )
    return dict(sorted((int(match[1]), path) for match, path in matches if match))


def read_run(path: Path) -> Profile:
    document = read_json(path)
    try:
        profile = _profile(document)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise BadInput(f"{path} is not a result file of benchmark_fpga.py: {cause}.") from error
    profile.files = [path.name]
    return profile


def read_results(folder: Path) -> list[Case]:
    """The cases in `<kernel>_results/`, or in one of its folders, as `bench.fpga` would record them."""
    folders = [folder] if run_files(folder) else sorted(filter(run_files, folder.iterdir()))
    return [_case(each.resolve()) for each in folders]


def write_results(run: Run, run_folder: Path, place: Path) -> Iterator[str]:
    """Write a file for each measured sample, from the raw profiles that the run kept, and say where."""
    for case in run.cases:
        if not (metric := case.metrics.get("kernel_time")) or not metric.samples:
            continue
        samples = zip(metric.phases, metric.rounds, strict=True)
        kept = {Path(log).name: run_folder / log for log in case.logs}
        profiles = [
            read_folder(kept[f"{phase}-{number}{KEPT_PROFILE}"]) for phase, number in samples
        ]
        apart = [case.side or "", slug(case.member) if case.member and run.options["each"] else ""]
        name = f"{case.name.replace('/', '_')}.len{case.params['length']}"
        folder = place.joinpath(*apart, f"{case.params['kernel']}_results", name)
        first, *rest = [_write_run(profile, folder) for profile in profiles]
        yield f"Wrote {shown(first)}" + (f" to {rest[-1].name}" if rest else "")


def _write_run(profile: Profile, folder: Path) -> Path:
    """Write a profile under the folder's next free number, so that earlier results stay."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"run{max(run_files(folder), default=-1) + 1}.json"
    with path.open("x") as file:
        json.dump(_document(profile), file)
    return path


def _profile(document: Any) -> Profile:
    profile = Profile()
    for section in _SECTIONS:
        for row in document.get(section.title, ()):
            values = {ours: _value(theirs, row[theirs]) for theirs, ours in section.fields.items()}
            getattr(profile, section.table).append(
                section.row(**values, **dict.fromkeys(section.unknown))
            )
    if samples := sorted(
        (_number(each["timestamp"]), _number(each["power"])) for each in document.get("power", ())
    ):
        profile.flow = "hw"  # Only a card has a power sensor.
        profile.power = [
            PowerLog("unnamed", [ms for ms, _ in samples], [watts for _, watts in samples])
        ]
    if span := document.get("timeline"):
        kernel = profile.kernels[0].name if profile.kernels else "unknown"
        profile.enqueues = [Enqueue(kernel, None, _number(span["START"]), _number(span["END"]))]
    return profile


def _value(key: str, value: Any) -> str | float | None:
    if key in _COUNTS:
        return round(_number(value))
    return None if value is None else str(value) if key in _NAMES else _number(value)


def _number(value: Any) -> float:
    if not 0 <= (number := float(value)) < math.inf:
        raise ValueError(f"{value} is no time, count or reading")
    return number


def _document(profile: Profile) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for log in used_cards(profile)[:1]:
        document["power"] = [
            {"timestamp": ms, "power": watts} for ms, watts in zip(log.ms, log.watts, strict=True)
        ]
    if spans := profile.enqueues:
        start, end = min(span.start_ms for span in spans), max(span.end_ms for span in spans)
        document["timeline"] = {"START": str(start), "END": str(end)}
    for section in _SECTIONS:
        document[section.title] = [
            {theirs: getattr(row, ours) for theirs, ours in section.fields.items()}
            for row in getattr(profile, section.table)
        ]
    return document


def _case(folder: Path) -> Case:
    profiles = [read_run(path) for path in run_files(folder).values()]
    match = re.fullmatch(r"(.+)\.len([0-9]{1,9})", folder.name)
    length = {"length": int(match[2])} if match else {}
    kernel = (
        {"kernel": folder.parent.name.removesuffix("_results")}
        if folder.parent.name.endswith("_results")
        else {}
    )
    device = DEVICE_OF_FLOW["hw"] if any(profile.flow for profile in profiles) else "unknown"
    case = Case(match[1] if match else folder.name, {**length, **kernel, "device": device})
    for number, profile in enumerate(profiles):
        result = result_of(profile, patterns=None)  # The files do not hold the number of patterns.
        case.details.update(result.details)
        for name, metric in result.metrics.items():
            case.metrics.setdefault(name, Metric(metric.unit, metric.better)).add(
                metric.value, "measure", number
            )
    case.primary = next(iter(case.metrics), None)
    if not case.metrics:
        case.status, case.message = (
            "failed",
            f"No run<n>.json in {folder.name} holds a kernel's time.",
        )
    return case
