"""Where a card's programs and files are. benchmark_fpga.py ran in the folder `fpga` of this layout:

generate_test_data
fpga/benchmark
fpga/<target>/<kernel>.xclbin, with xrt.ini and emconfig.json beside it
"""

import os
from pathlib import PurePosixPath

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, Values, on_target
from benchlab.suites.fpga.sweep import join

INI_NAMES = ("xrt.ini", "sdaccel.ini")
EMULATION_CONFIG = "emconfig.json"

_NDRANGE_KERNELS = {"ndrange": 300, "final": 300}
"""The local size of those of the original's kernels that would search for one pattern only if run as a task."""


def defaults(values: Values) -> dict[str, object]:
    if not values["kernel"] and not values["xclbin"]:
        raise BadInput("A card or its emulator needs a kernel: give -k NAME or --xclbin PATH.")
    kernel = values["kernel"] or PurePosixPath(values["xclbin"]).stem
    target = values["target"] or "sw_emu"
    host = values["host_program"] or os.path.abspath("benchmark")
    return {
        "kernel": kernel,
        "target": target,
        "host_program": host,
        "generator": values["generator"] or _find("../generate_test_data", host),
        "xclbin": values["xclbin"] or _find(f"{target}/{kernel}.xclbin", host),
        "ndrange": int(kernel in _NDRANGE_KERNELS)
        if values["ndrange"] is None
        else values["ndrange"],
        "localsize": _NDRANGE_KERNELS.get(kernel, 1)
        if values["localsize"] is None
        else values["localsize"],
    }


def companions(values: Values) -> list[str]:
    """What may belong in the host program's folder. Of two with one name the first counts, as it does for XRT."""
    folders = (join(values[key], "..") for key in ("host_program", "xclbin"))
    usual = (join(folder, name) for folder in folders for name in (*INI_NAMES, EMULATION_CONFIG))
    return [
        *values["companions"],
        *(at for at in usual if at.startswith(ON_TARGET) or os.path.isfile(at)),
    ]


def _find(relative: str, host: str) -> str:
    """From the current folder, or else from the host program's, which may be on the target."""
    here = os.path.abspath(relative)
    return here if not on_target(host) and os.path.exists(here) else join(host, f"../{relative}")
