"""When each enqueue ran, from either of XRT's two trace formats."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchlab.errors import BadInput
from benchlab.suites.fpga.xrt.model import Enqueue
from benchlab.suites.fpga.xrt.sheet import Cells, Sheet, normalised


@dataclass
class Trace:
    enqueues: list[Enqueue] = field(default_factory=list)
    """The enqueues that both start and end."""
    unpaired: int = 0
    """Starts without an end, and ends without a start."""


def read_trace(sheet: Sheet) -> Trace:
    for row in sheet:
        columns = [normalised(cell) for cell in row]
        if "time_msec" in columns:
            return _read_timeline(sheet, columns)
        if columns == ["mapping"]:
            return _read_events(sheet)
    raise BadInput(
        f"{sheet.name} is cut short or is no trace: "
        "it has neither a Time_msec header nor a MAPPING block."
    )


def _read_timeline(sheet: Sheet, columns: Cells) -> Trace:
    """Up to 2020.2. Rows are not in the order of time, and enqueues of one kernel may overlap."""
    trace = Trace()
    starts: dict[str, deque[float]] = defaultdict(deque)
    for ms, is_end, name in sorted(_marks(sheet, columns)):
        if not is_end:
            starts[name].append(ms)
        elif starts[name]:
            _, device, _, kernel, *_ = name.split("|")
            trace.enqueues.append(Enqueue(kernel, device, starts[name].popleft(), ms))
        else:
            trace.unpaired += 1
    trace.unpaired += sum(map(len, starts.values()))
    return trace


def _marks(sheet: Sheet, columns: Cells) -> Iterator[tuple[float, bool, str]]:
    """The time of each START and END of an enqueue, whether it is an END, and the row's name."""
    if not {"name", "event"} <= set(columns):
        raise sheet.error("the header lacks the column Name or Event. Use XRT's own file.")
    places = [columns.index(name) for name in ("time_msec", "name", "event")]
    for row in sheet:
        if normalised(row[0]) == "footer":
            return
        ms, name, event = (row[place] if place < len(row) else "" for place in places)
        parts = name.upper().split("|")
        # A compute unit's rows have its name in place of `all`.
        is_enqueue = len(parts) > 4 and parts[0] == "KERNEL" and parts[-1] == "ALL"
        if is_enqueue and not re.fullmatch("[A-Za-z_]*", event):
            raise sheet.error(f"'{event[:40]}' is not an event's name. Use XRT's own file.")
        if is_enqueue and event.upper() in ("START", "END"):
            yield sheet.required(ms), event.upper() == "END", name


def _read_events(sheet: Sheet) -> Trace:
    """From 2021.1. An event is its id, its start's id or 0, a time, a row, a type and extras."""
    trace = Trace()
    names: dict[float, str] = {}
    starts: dict[float, tuple[str, float]] = {}
    block = "mapping"
    for row in sheet:
        if len(row) == 1 and row[0].isalpha():
            block = normalised(row[0])
        elif block == "mapping" and len(row) > 1:
            names[sheet.required(row[0])] = row[1]
        elif block == "events" and len(row) > 5 and row[4].upper() == "KERNEL_ENQUEUE":
            own_id, start_id, ms, name_id = (sheet.required(row[place]) for place in (0, 1, 2, 5))
            if not start_id:
                starts[own_id] = names.get(name_id, "unknown"), ms
            elif start_id in starts:
                kernel, start = starts.pop(start_id)
                trace.enqueues.append(Enqueue(kernel, None, start, ms))
            else:
                trace.unpaired += 1
    trace.unpaired += len(starts)
    return trace
