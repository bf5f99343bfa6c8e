"""The profile summary. Its tables move, and their columns do too, so both are found by name."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from benchlab.errors import BadInput
from benchlab.suites.fpga.xrt.model import (
    ApiCall,
    ComputeUnit,
    Enqueue,
    HostTransfer,
    Kernel,
    KernelTransfer,
    Profile,
)
from benchlab.suites.fpga.xrt.sheet import Row, Sheet, key

_FACT = re.compile(r"(tool version|flow mode|target devices)\s*:\s*(.*)", re.IGNORECASE)
_FLOWS = {
    "system run": "hw",
    "hardware emulation": "hw_emu",
    "software emulation": "sw_emu",
    "cpu emulation": "sw_emu",
}

_TOTAL = "total time (ms)"
_RATE = "transfer rate (mb/s)"
_TRANSFERS = (
    "number of transfers",
    "number of buffer transfers",
    "number of reads",
    "number of writes",
)
_SIZE = ("average size (kb)", "average buffer size (kb)")
_UTILIZATION = (
    "average bandwidth utilization (%)",
    "bandwidth utilization with respect to current port configuration (%)",
)


@dataclass(frozen=True)
class _Entry:
    """A row of a table. A column is asked for by all the names that it has had."""

    sheet: Sheet
    cells: dict[str, str]

    def find(self, *names: str) -> str | None:
        return next((self.cells[name] for name in names if name in self.cells), None)

    def text(self, *names: str) -> str:
        if (cell := self.find(*names)) is None:
            raise self.sheet.fault(
                f"this row's table has no column '{names[0]}'. Use XRT's own file."
            )
        return cell

    def number(self, *names: str) -> float | None:
        return self.sheet.number(self.find(*names) or "")

    def count(self, *names: str) -> int:
        return round(self.sheet.required(self.text(*names)))

    @property
    def total_ms(self) -> float | None:
        return self.sheet.number(self.text(_TOTAL))


def _api_call(profile: Profile, row: _Entry) -> None:
    profile.api_calls.append(
        ApiCall(row.text("api name"), row.count("number of calls"), row.total_ms)
    )


def _kernel(profile: Profile, row: _Entry) -> None:
    profile.kernels.append(
        Kernel(row.text("kernel"), row.count("number of enqueues"), row.total_ms)
    )


def _compute_unit(profile: Profile, row: _Entry) -> None:
    unit = ComputeUnit(
        row.text("compute unit"), row.text("kernel"), row.count("number of calls"), row.total_ms
    )
    profile.compute_units.append(unit)


def _host_transfer(profile: Profile, row: _Entry, direction: str | None = None) -> None:
    figures = row.number(_RATE), row.number(*_UTILIZATION), row.number(*_SIZE), row.number(_TOTAL)
    transfer = HostTransfer(
        direction or row.text("transfer type").upper(), row.count(*_TRANSFERS), *figures
    )
    # A host program that mixes OpenCL and the native API has its transfers in two tables.
    if not direction or all(known.type != direction for known in profile.host_transfers):
        profile.host_transfers.append(transfer)


def _kernel_transfer(profile: Profile, row: _Entry) -> None:
    place = row.find("compute unit/port name"), row.find("memory resources", "ddr bank")
    figures = row.number(_RATE), row.number(*_UTILIZATION), row.number(*_SIZE)
    transfer = KernelTransfer(
        *place, row.text("transfer type").upper(), row.count(*_TRANSFERS), *figures
    )
    profile.kernel_transfers.append(transfer)


def _longest_enqueue(profile: Profile, row: _Entry) -> None:
    start, duration = row.number("start time (ms)"), row.number("duration (ms)")
    if start is not None and duration is not None:
        profile.enqueues.append(
            Enqueue(row.text("kernel"), row.find("device", "device name"), start, start + duration)
        )


_TABLES: dict[str, Callable[[Profile, _Entry], None]] = {
    "opencl api calls": _api_call,
    "native api calls": _api_call,
    "kernel execution": _kernel,
    "top kernel execution": _longest_enqueue,
    "compute unit utilization": _compute_unit,
    "data transfer: host and global memory": _host_transfer,
    "data transfer: host to global memory": _host_transfer,
    "host reads from global memory": partial(_host_transfer, direction="READ"),
    "host writes to global memory": partial(_host_transfer, direction="WRITE"),
    "data transfer: kernels and global memory": _kernel_transfer,
    "data transfer: kernels to global memory": _kernel_transfer,
}


def read_summary(sheet: Sheet) -> Profile:
    profile, facts = Profile(), dict[str, str]()
    for title, entry in _entries(sheet, facts, profile.notes):
        _TABLES[title](profile, entry)
    if not facts and profile == Profile():
        raise BadInput(
            f"{sheet.name} is empty, or is no profile summary. Did the host program end cleanly?"
        )
    profile.release = facts.get("tool version") or None
    profile.flow = _FLOWS.get(key(facts.get("flow mode", "")))
    profile.devices = facts.get("target devices", "").replace(",", " ").split()
    return profile


def _entries(sheet: Sheet, facts: dict[str, str], notes: list[str]) -> Iterator[tuple[str, _Entry]]:
    """The rows of known tables. A lone cell starts a table: blank lines may not survive a spreadsheet."""
    title, columns = "", Row()
    for row in sheet:
        mark, _, rest = row[0].partition(":")
        mark = mark.upper()
        if fact := _FACT.fullmatch(",".join(row)):
            facts[key(fact[1])] = fact[2]
        elif mark == "TITLE" or (len(row) == 1 and mark != "ENTRY"):
            if title in _TABLES and not columns:
                notes.append(
                    f"The table '{title}' is left out: '{row[0][:60]}' stands where its header should."
                )
            title, columns = _title(rest if mark == "TITLE" else row[0]), []
        elif title not in _TABLES or mark == "SECTION":
            continue
        elif mark == "COLUMN":
            columns.append(key(rest))
        elif not columns:
            columns = [key(cell) for cell in row]
        elif len(row) < len(columns):
            raise sheet.fault(
                f"this row has {len(row)} of its table's {len(columns)} cells. Is the file cut short?"
            )
        else:
            cells = [rest.strip(), *row[1:]] if mark == "ENTRY" else row
            yield title, _Entry(sheet, dict(zip(columns, cells, strict=False)))


def _title(text: str) -> str:
    """Hardware emulation adds `(includes estimated device times)`."""
    return key(text).partition(" (includes ")[0]
