"""A card's power file."""

import re
from pathlib import PurePath

from benchlab.errors import BadInput
from benchlab.suites.fpga.xrt.model import PowerLog
from benchlab.suites.fpga.xrt.sheet import Cells, Sheet, normalised

_RAILS = ("12v_aux", "12v_pex", "3v3_pex")
"""What XRT itself adds up as board power. vccint is fed by these, and would count twice."""

_COLUMNS_OF_2019 = ("timestamp", "12v_aux_curr", "12v_aux_vol", "12v_pex_curr", "12v_pex_vol")


def read_power(sheet: Sheet) -> PowerLog:
    device, columns = _read_header(sheet)
    clock = columns.index("timestamp")
    rails = _rails(sheet, columns)
    min_width = max(clock, *rails[0], *rails[1]) + 1
    samples = []
    previous_width = width = 0
    for row in sheet:
        previous_width, width = width, len(row)
        if width < min_width:
            continue
        watts = _watts(sheet, row, rails)
        if watts is not None:
            samples.append((sheet.required(row[clock]), watts))
    if samples and min_width <= width < previous_width:
        samples.pop()  # The file was cut off, perhaps inside a number.
    samples.sort()
    return PowerLog(device, [ms for ms, _ in samples], [watts for _, watts in samples])


def _read_header(sheet: Sheet) -> tuple[str, Cells]:
    """The card's name and the columns. 2019.2 names the card only in the file's name."""
    stem = PurePath(sheet.name).stem
    device = re.sub(r".*?power_profile_?", "", stem, flags=re.IGNORECASE) or "unnamed"
    for row in sheet:
        columns = [normalised(cell) for cell in row]
        if "timestamp" in columns:
            return device, columns
        if columns[0].startswith("target device"):
            device = row[0].partition(":")[2].strip() or device
    raise BadInput(
        f"{sheet.name} is empty or is no power file: no header names a timestamp column."
    )


def _rails(sheet: Sheet, columns: Cells) -> list[tuple[int, int]]:
    """The columns of each rail's milliamperes and millivolts. The 3.3 V rail is optional."""
    if len(columns) == 7 and "12v_aux_curr" not in columns:
        columns = list(_COLUMNS_OF_2019)
    rails = []
    for rail in _RAILS:
        amps, volts = f"{rail}_curr", f"{rail}_vol"
        if amps in columns and volts in columns:
            rails.append((columns.index(amps), columns.index(volts)))
        elif rail.startswith("12v"):
            missing = volts if amps in columns else amps
            raise sheet.error(f"the header has no column {missing}. Use XRT's own file.")
    return rails


def _watts(sheet: Sheet, row: Cells, rails: list[tuple[int, int]]) -> float | None:
    """None when a sensor gave no reading. Rows of 2025.2 can end before the 3.3 V rail."""
    total = 0.0
    for rail in rails:
        if max(rail) < len(row):
            amps, volts = (sheet.number(row[place]) for place in rail)
            if amps is None or volts is None:
                return None
            total += amps * volts / 1e6
    return total
