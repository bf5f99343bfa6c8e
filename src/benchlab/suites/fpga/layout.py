"""Where a card's programs and files are. benchmark_fpga.py ran in the folder `fpga` of this layout:

generate_test_data
fpga/benchmark
fpga/<target>/<kernel>.xclbin, with xrt.ini and emconfig.json beside it
"""

import os
from dataclasses import asdict, dataclass, replace
from pathlib import PurePosixPath

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, on_target
from benchlab.suites.fpga.inputs import join
from benchlab.suites.fpga.options import FpgaOptions

INI_NAMES = ("xrt.ini", "sdaccel.ini")
EMULATION_CONFIG = "emconfig.json"

_NDRANGE_KERNELS = {"ndrange": 300, "final": 300}
"""The local size of the original's kernels that search for only one pattern if run as a task."""


@dataclass(frozen=True)
class Project:
    """The options that describe a Vitis project, with their defaults filled in."""

    kernel: str
    target: str
    host_program: str
    generator: str
    xclbin: str
    ndrange: int
    localsize: int


def find_project(options: FpgaOptions) -> Project:
    kernel = options.kernel or PurePosixPath(options.xclbin or "").stem
    if not kernel:
        raise BadInput("A card or its emulator needs a kernel: give -k NAME or --xclbin PATH.")
    target = options.target or "sw_emu"
    host = options.host_program or os.path.abspath("benchmark")
    ndrange = options.ndrange
    if ndrange is None:
        ndrange = int(kernel in _NDRANGE_KERNELS)
    localsize = options.localsize
    if localsize is None:
        localsize = _NDRANGE_KERNELS.get(kernel, 1)
    return Project(
        kernel=kernel,
        target=target,
        host_program=host,
        generator=options.generator or _find("../generate_test_data", host),
        xclbin=options.xclbin or _find(f"{target}/{kernel}.xclbin", host),
        ndrange=ndrange,
        localsize=localsize,
    )


def with_defaults(options: FpgaOptions) -> FpgaOptions:
    """Put the project's paths into the options, so that a run resumes from any folder."""
    return replace(options, **asdict(find_project(options)))


def usual_companions(project: Project) -> list[str]:
    """The configuration files beside the host program and the xclbin, in XRT's order of search."""
    found = []
    for program in (project.host_program, project.xclbin):
        for name in (*INI_NAMES, EMULATION_CONFIG):
            location = join(program, f"../{name}")
            if location.startswith(ON_TARGET) or os.path.isfile(location):
                found.append(location)
    return found


def _find(relative: str, host: str) -> str:
    """Look from the current folder, then from the host program's, which may be on the target."""
    here = os.path.abspath(relative)
    if not on_target(host) and os.path.exists(here):
        return here
    return join(host, f"../{relative}")
