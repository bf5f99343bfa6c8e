"""When each enqueue ran, from either of XRT's two trace formats."""

from collections import defaultdict, deque
from collections.abc import Iterator

from benchlab.errors import BadInput
from benchlab.suites.fpga.xrt.model import Enqueue
from benchlab.suites.fpga.xrt.sheet import Row, Sheet, normalised


def read_trace(sheet: Sheet) -> list[Enqueue]:
    """The enqueues that both start and end, earliest first."""
    for row in sheet:
        columns = [normalised(cell) for cell in row]
        if "time_msec" in columns:
            return sorted(_timeline(sheet, columns), key=_start)
        if columns == ["mapping"]:
            return sorted(_events(sheet), key=_start)
    raise BadInput(
        f"{sheet.name} is cut short or is no trace: "
        "it has neither a Time_msec header nor a MAPPING block."
    )


def _start(enqueue: Enqueue) -> float:
    return enqueue.start_ms


def _timeline(sheet: Sheet, columns: Row) -> Iterator[Enqueue]:
    """Up to 2020.2. Rows are not in the order of time, and enqueues of one kernel may overlap."""
    waiting: dict[str, deque[float]] = defaultdict(deque)
    for ms, is_end, name in sorted(_marks(sheet, columns)):
        if not is_end:
            waiting[name].append(ms)
        elif waiting[name]:
            _, device, _, kernel, *_ = name.split("|")
            yield Enqueue(kernel, device, waiting[name].popleft(), ms)


def _marks(sheet: Sheet, columns: Row) -> Iterator[tuple[float, bool, str]]:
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
        if is_enqueue and event.upper() in ("START", "END"):
            yield sheet.required(ms), event.upper() == "END", name


def _events(sheet: Sheet) -> Iterator[Enqueue]:
    """From 2021.1. An event has its id, its start event's id or 0, a time, a row, a type, extras."""
    names: dict[float, str] = {}
    started: dict[float, tuple[str, float]] = {}
    block = "mapping"
    for row in sheet:
        if len(row) == 1 and row[0].isalpha():
            block = normalised(row[0])
        elif block == "mapping" and len(row) > 1:
            names[sheet.required(row[0])] = row[1]
        elif block == "events" and len(row) > 5 and row[4].upper() == "KERNEL_ENQUEUE":
            own, opener, ms, name = (sheet.required(row[place]) for place in (0, 1, 2, 5))
            if not opener:
                started[own] = names.get(name, "unknown"), ms
            elif opener in started:
                kernel, start = started.pop(opener)
                yield Enqueue(kernel, None, start, ms)
