"""Read the profile summary. Tables and columns move between releases, so both are found by name."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchlab.errors import BadInput
from benchlab.suites.fpga.xrt import model
from benchlab.suites.fpga.xrt.model import XrtProfile
from benchlab.suites.fpga.xrt.sheet import Cells, Sheet, is_number, normalised

_FACT = re.compile(r"(tool\s+version|flow\s+mode|target\s+devices)\s*:\s*(.*)", re.IGNORECASE)
_SUM_ROW = re.compile(r"((grand |sub)?totals?|sum|average):?", re.IGNORECASE)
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
class _TableRow:
    """A row's cells by column. Each method takes all the names that its column has had."""

    sheet: Sheet
    cells: dict[str, str]

    def find(self, *names: str) -> str | None:
        return next((self.cells[name] for name in names if name in self.cells), None)

    def text(self, *names: str) -> str:
        cell = self.find(*names)
        if cell is None:
            raise self.sheet.error(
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


def _add_api_call(profile: XrtProfile, row: _TableRow) -> None:
    call = model.ApiCall(row.text("api name"), row.count("number of calls"), row.total_ms)
    profile.api_calls.append(call)


def _add_kernel(profile: XrtProfile, row: _TableRow) -> None:
    kernel = model.Kernel(row.text("kernel"), row.count("number of enqueues"), row.total_ms)
    # XRT writes one row for each kernel. A copy of it would double the kernel time.
    if kernel not in profile.kernels[-100:]:
        profile.kernels.append(kernel)


def _add_compute_unit(profile: XrtProfile, row: _TableRow) -> None:
    calls = row.count("number of calls")
    unit = model.ComputeUnit(row.text("compute unit"), row.text("kernel"), calls, row.total_ms)
    profile.compute_units.append(unit)


def _add_host_transfer(profile: XrtProfile, row: _TableRow, direction: str | None = None) -> None:
    # A host program that mixes OpenCL and the native API has its transfers in two tables.
    if any(known.type == direction for known in profile.host_transfers):
        return
    transfer = model.HostTransfer(
        type=direction or row.text("transfer type").upper(),
        transfers=row.count(*_TRANSFERS),
        rate_mb_s=row.number(_RATE),
        utilization_percent=row.number(*_UTILIZATION),
        average_kb=row.number(*_SIZE),
        total_ms=row.number(_TOTAL),
    )
    profile.host_transfers.append(transfer)


def _add_kernel_transfer(profile: XrtProfile, row: _TableRow) -> None:
    transfer = model.KernelTransfer(
        port=row.find("compute unit/port name"),
        memory=row.find("memory resources", "ddr bank"),
        type=row.text("transfer type").upper(),
        transfers=row.count(*_TRANSFERS),
        rate_mb_s=row.number(_RATE),
        utilization_percent=row.number(*_UTILIZATION),
        average_kb=row.number(*_SIZE),
    )
    profile.kernel_transfers.append(transfer)


def _add_enqueue(profile: XrtProfile, row: _TableRow) -> None:
    start = row.number("start time (ms)")
    duration = row.number("duration (ms)")
    if start is not None and duration is not None:
        device = row.find("device", "device name")
        profile.enqueues.append(model.Enqueue(row.text("kernel"), device, start, start + duration))
        profile.rounded_starts = True


@dataclass(frozen=True)
class _Table:
    add_row: Callable[[XrtProfile, _TableRow], None]
    key_columns: tuple[str, ...] = _TRANSFERS
    """The table's header has one of these columns, which tells it from other headers."""


_API_CALLS = _Table(_add_api_call, ("api name",))
_TABLES = {
    "opencl api calls": _API_CALLS,
    "native api calls": _API_CALLS,
    "kernel execution": _Table(_add_kernel, ("number of enqueues",)),
    "top kernel execution": _Table(_add_enqueue, ("duration (ms)",)),
    "compute unit utilization": _Table(_add_compute_unit, ("compute unit",)),
    "data transfer: host and global memory": _Table(_add_host_transfer),
    "data transfer: host to global memory": _Table(_add_host_transfer),
    "host reads from global memory": _Table(partial(_add_host_transfer, direction="READ")),
    "host writes to global memory": _Table(partial(_add_host_transfer, direction="WRITE")),
    "data transfer: kernels and global memory": _Table(_add_kernel_transfer),
    "data transfer: kernels to global memory": _Table(_add_kernel_transfer),
}


def read_summary(sheet: Sheet) -> XrtProfile:
    reader = _Reader(sheet)
    for row in sheet:
        reader.read_row(row)
    profile, facts = reader.profile, reader.facts
    if not facts and profile == XrtProfile():
        raise BadInput(
            f"{sheet.name} is empty, or is no profile summary. Did the host program end cleanly?"
        )
    profile.release = facts.get("tool version", "").partition(",")[0] or None
    profile.flow = _FLOWS.get(normalised(facts.get("flow mode", "").partition(",")[0]))
    profile.devices = facts.get("target devices", "").replace(",", " ").split()
    return profile


class _Reader:
    """Follows which table each row is in.

    A title ends a table, because blank lines may not survive a spreadsheet. A lone cell is either
    the title of an unknown table or a caption that someone added; the next row tells which.
    """

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.profile = XrtProfile()
        self.facts: dict[str, str] = {}
        self._title = ""
        self._columns: Cells = []
        self._lone_cell: str | None = None

    def read_row(self, row: Cells) -> None:
        # Newer tables are made of `TITLE:`, `SECTION:`, `COLUMN:` and `ENTRY:` lines.
        tag, _, rest = row[0].partition(":")
        tag = tag.upper()
        label = _label(row)
        fact = _FACT.fullmatch(label or ",".join(row))
        if fact:
            self.facts[normalised(fact[1])] = fact[2]
        elif tag == "TITLE":
            self._start_table(rest)
        elif label and _title(label) in _TABLES:
            self._start_table(label)
        elif self._title not in _TABLES or tag == "SECTION":
            return
        elif tag == "COLUMN":
            self._columns.append(normalised(rest))
        elif tag == "ENTRY":
            self._read_cells([rest.strip(), *row[1:]])
        elif label:
            self._lone_cell = label
        else:
            self._read_cells(row)

    def _start_table(self, title: str) -> None:
        self._title = _title(title)
        self._columns = []
        self._lone_cell = None

    def _read_cells(self, row: Cells) -> None:
        if self._lone_cell and not self._continues_table(row):
            if not self._columns:
                self.profile.notes.append(
                    f"The table '{self._title}' is left out: "
                    f"'{self._lone_cell[:60]}' stands where its header should."
                )
            self._start_table("")
            return
        self._lone_cell = None
        if not self._columns:
            self._columns = [normalised(cell) for cell in row]
        elif not any(map(is_number, row)) and list(map(normalised, row)) == self._columns:
            return  # The header again.
        elif self._is_sum(row):
            self.profile.notes.append(f"The row '{row[0]}' of '{self._title}' is left out.")
        elif len(row) < len(self._columns):
            raise self.sheet.error(
                f"this row has {len(row)} of its table's {len(self._columns)} cells. "
                "Is the file cut short?"
            )
        else:
            cells = dict(zip(self._columns, row, strict=False))
            _TABLES[self._title].add_row(self.profile, _TableRow(self.sheet, cells))

    def _continues_table(self, row: Cells) -> bool:
        """Whether the row after a lone cell is this table's header or one of its data rows."""
        if self._columns:
            return any(map(is_number, row))  # Another table would start with a header.
        return any(normalised(cell) in _TABLES[self._title].key_columns for cell in row)

    def _is_sum(self, row: Cells) -> bool:
        """Whether a row is a spreadsheet's total. A kernel, too, can be called `sum`."""
        if not _SUM_ROW.fullmatch(row[0]):
            return False
        if self._columns[0] != "kernel":
            return True
        kernels = self.profile.kernels
        total = sum(kernel.total_ms or 0 for kernel in kernels)
        cell = dict(zip(self._columns, row, strict=False)).get(_TOTAL, "")
        return bool(kernels) and abs((self.sheet.number(cell) or 0) - total) <= 1e-4 * total


def _label(row: Cells) -> str | None:
    """The text of a row that has one cell, or one cell and a remark in a column apart."""
    cells = [cell for cell in row if cell]
    if len(cells) == 1:
        return cells[0]
    if len(cells) == 2 and not row[-2] and not any(map(is_number, cells)):
        return cells[0]
    return None


def _title(text: str) -> str:
    """Hardware emulation adds `(includes estimated device times)`."""
    return normalised(text).partition(" (includes ")[0]
