"""Read a folder of profile files, from any release."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from benchlab.suites.fpga.xrt.model import Enqueue, Kernel, XrtProfile
from benchlab.suites.fpga.xrt.power import read_power
from benchlab.suites.fpga.xrt.sheet import Sheet, T, read_sheet
from benchlab.suites.fpga.xrt.summary import read_summary
from benchlab.suites.fpga.xrt.trace import Trace, read_trace
from benchlab.text import plural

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


def read_folder(folder: Path, summary: str | None = None) -> XrtProfile:
    """Read a folder's profile, with the named summary or else the last one written."""
    files = {path.name.lower(): path for path in sorted(folder.iterdir()) if is_profile_file(path)}
    earlier: list[str] = []
    if not summary:
        summaries = [name for name in TRACE_OF if name in files]
        summary = max(summaries, key=lambda name: int(files[name].stat().st_mtime), default=None)
        earlier = [name for name in summaries if name != summary]

    profile = XrtProfile()
    traces = list(TRACE_OF.values())
    if summary:
        profile = read_sheet(files[summary], read_summary)
        profile.files.append(files[summary].name)
        traces = [TRACE_OF[summary]]
    if earlier:
        profile.notes.append(f"Left out, as from an earlier run: {', '.join(earlier)}.")

    trace = next((files[name] for name in traces if name in files), None)
    if trace:
        _add_trace(profile, _read_optional(profile, trace, read_trace) or Trace())
    for name in filter(_is_power_file, files):
        log = _read_optional(profile, files[name], read_power)
        if log and log.ms:
            profile.power.append(log)
    return profile


def _is_power_file(name: str) -> bool:
    return "power_profile" in name and name.endswith(".csv")


def _read_optional(profile: XrtProfile, path: Path, reader: Callable[[Sheet], T]) -> T | None:
    """XRT creates traces and power files when it starts, and may leave them empty."""
    profile.files.append(path.name)
    if path.is_file() and not path.stat().st_size:
        profile.notes.append(f"{path.name} is empty.")
        return None
    return read_sheet(path, reader)


def _add_trace(profile: XrtProfile, trace: Trace) -> None:
    """Prefer the trace: the summary lists only the ten longest enqueues, with rounded times."""
    if len(trace.enqueues) >= len(profile.enqueues):
        profile.enqueues = trace.enqueues
        profile.rounded_starts = False
    profile.kernels = profile.kernels or _kernels_of(trace.enqueues)
    if trace.unpaired:
        profile.notes.append(
            "Left out of the timeline, for lack of a start or an end: "
            f"{plural(trace.unpaired, 'enqueue')}. Is the trace cut short?"
        )


def _kernels_of(enqueues: Iterable[Enqueue]) -> list[Kernel]:
    durations = defaultdict(list)
    for enqueue in enqueues:
        durations[enqueue.kernel].append(enqueue.end_ms - enqueue.start_ms)
    return [Kernel(name, len(times), sum(times)) for name, times in durations.items()]
