"""A folder of profile files, from any release."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from benchlab.errors import BadInput
from benchlab.suites.fpga.xrt.model import Enqueue, Kernel, Profile
from benchlab.suites.fpga.xrt.power import read_power
from benchlab.suites.fpga.xrt.sheet import Sheet, open_sheet
from benchlab.suites.fpga.xrt.summary import read_summary
from benchlab.suites.fpga.xrt.trace import read_trace

T = TypeVar("T")

TRACE_OF = {
    "summary.csv": "opencl_trace.csv",
    "opencl_summary.csv": "opencl_trace.csv",
    "profile_summary.csv": "timeline_trace.csv",
    "sdaccel_profile_summary.csv": "sdaccel_timeline_trace.csv",
}
"""Each name that the summary has had, newest first, with the trace that goes with it."""


def is_profile_file(path: Path) -> bool:
    name = path.name.lower()
    return name in TRACE_OF or name in TRACE_OF.values() or _is_power_file(name)


def read_folder(folder: Path, summary: str | None = None) -> Profile:
    """All that a folder's files say. Of several summaries, the named one counts, or else the last written."""
    files = {path.name.lower(): path for path in sorted(folder.iterdir()) if is_profile_file(path)}
    summaries = [name for name in TRACE_OF if name in files]
    chosen = summary or max(
        summaries, key=lambda name: int(files[name].stat().st_mtime), default=None
    )
    profile = _read(files[chosen], read_summary) if chosen else Profile()
    if others := [name for name in summaries if name != chosen and not summary]:
        profile.notes.append(f"Left out, as from an earlier run: {', '.join(others)}.")
    traces = [
        name for name in ([TRACE_OF[chosen]] if chosen else TRACE_OF.values()) if name in files
    ][:1]
    powers = [name for name in files if _is_power_file(name)]
    for name in traces:
        _add_trace(profile, _read_extra(profile, files[name], read_trace) or [])
    profile.power = [
        log for name in powers if (log := _read_extra(profile, files[name], read_power)) and log.ms
    ]
    profile.files = [files[name].name for name in (chosen, *traces, *powers) if name]
    return profile


def _is_power_file(name: str) -> bool:
    return "power_profile" in name and name.endswith(".csv")


def _read(path: Path, reader: Callable[[Sheet], T]) -> T:
    if not path.is_file():
        raise BadInput(f"{path} is not a file.")
    with open_sheet(path) as sheet:
        return reader(sheet)


def _read_extra(profile: Profile, path: Path, reader: Callable[[Sheet], T]) -> T | None:
    """XRT makes these files when it starts and may never fill them, which does not spoil the summary."""
    if path.is_file() and not path.stat().st_size:
        profile.notes.append(f"{path.name} is empty.")
        return None
    return _read(path, reader)


def _add_trace(profile: Profile, enqueues: list[Enqueue]) -> None:
    """The summary lists only the ten longest enqueues, and rounds their times."""
    if len(enqueues) >= len(profile.enqueues):
        profile.enqueues = enqueues
    profile.kernels = profile.kernels or _kernels_of(enqueues)


def _kernels_of(enqueues: Iterable[Enqueue]) -> list[Kernel]:
    durations = defaultdict(list)
    for enqueue in enqueues:
        durations[enqueue.kernel].append(enqueue.end_ms - enqueue.start_ms)
    return [Kernel(name, len(times), sum(times)) for name, times in durations.items()]
