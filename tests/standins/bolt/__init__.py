"""A stand-in for Bolt's programs, in POSIX sh so that it also runs on a device.

It computes nothing. Its times are constants: 2 ms for 32 bits, 1 ms for 16 and 0.5 ms for 8. Every
call is appended to the file that STANDIN_CALLS names.
"""

from pathlib import Path

SCRIPT = Path(__file__).with_name("program.sh")

_ALWAYS = (
    "test_mmm test_convolution test_convolution_int8 test_convolution_bnn "
    "test_depthwise_convolution"
)
_GPU = "test_convolution_ocl test_depthwise_convolution_ocl test_fully_connected_ocl"
_PROGRAMS = {
    "0.3": f"{_ALWAYS} {_GPU} test_mmm_int8 hdr",
    "1.0": f"{_ALWAYS} {_GPU} test_mmm_int8 hdr benchmark",
    "1.2": f"{_ALWAYS} {_GPU} test_mmm_int8 benchmark",
    "1.5": f"{_ALWAYS} {_GPU} benchmark",
}


def install(folder, version, *, bits=(16, 32, 8), debug=True, libraries=()):
    """A build with these precisions. Old versions print GPU times only in a debug build."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = f"version={version} precisions='{' '.join(map(str, bits))}'"
    settings += f" debug={debug} needs='{' '.join(libraries)}'"
    for name in _PROGRAMS[version].split():
        (folder / name).write_text(f"#!/bin/sh\n{settings}\n{SCRIPT.read_text()}")
        (folder / name).chmod(0o755)
    return folder
