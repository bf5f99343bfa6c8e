"""Bolt's programs, and calls of them: the usual ones, and the user's own."""

import re
from dataclasses import dataclass

from benchlab.errors import BadInput
from benchlab.suites.bolt import shapes
from benchlab.suites.bolt.output import Version
from benchlab.text import suggestion


@dataclass(frozen=True)
class Program:
    name: str
    shape: type[shapes.Shape]
    precision: str | None = None
    """Set for a program that has only one precision."""
    gone_since: Version | None = None


PROGRAMS = {
    program.name: program
    for program in (
        Program("test_mmm", shapes.Product),
        Program("test_mmm_int8", shapes.Product, "int8", gone_since=(1, 5)),
        Program("test_convolution", shapes.Convolution),
        Program("test_convolution_int8", shapes.Convolution, "int8"),
        Program("test_convolution_bnn", shapes.Convolution, "bnn"),
        Program("test_depthwise_convolution", shapes.Depthwise),
        Program("hdr", shapes.HdrInput, "fp16", gone_since=(1, 2)),
        Program("test_convolution_ocl", shapes.GpuConvolution),
        Program("test_depthwise_convolution_ocl", shapes.GpuDepthwise),
        Program("test_fully_connected_ocl", shapes.FullyConnected),
    )
}

CPU_CALLS = (
    "test_mmm 384 768 768",
    "test_mmm_int8 384 768 768",
    "test_convolution 1 3 227 227 96 3 11 11 4 0 1 96 55 55",
    *(
        f"test_convolution{precision} {numbers}"
        # quick_benchmark.sh has a wrong output size in the first, and channel counts that
        # disagree in the second.
        for numbers in (
            "1 96 27 27 256 96 5 5 2 0 1 256 12 12",
            "1 128 28 28 256 128 3 3 1 1 1 256 28 28",
        )
        for precision in ("_bnn", "_int8", "")
    ),
    "test_depthwise_convolution 1 256 28 28 256 256 3 3 1 1 1 256 28 28",
)
GPU_CALLS = (
    "hdr 1 3 720 1280",
    "hdr 1 3 720 1280 UCHAR",
    "test_convolution_ocl 64 112 112 64 5 5 1 2",
    "test_convolution_ocl 64 112 112 64 3 3 1 1",
    "test_depthwise_convolution_ocl 64 112 112 64 3 3 1 1",
    "test_fully_connected_ocl 24 1 1 96",
)


@dataclass(frozen=True)
class ProgramCall:
    program: Program
    shape: shapes.Shape
    suffix: tuple[str, ...] = ()
    """Arguments after the sizes."""


def parse_call(text: str, place: str) -> ProgramCall:
    """Parse a program's name and any version's arguments. Errors start with `place`."""
    name, *words = text.lower().split() or [""]
    name = name.removeprefix("./")
    program = PROGRAMS.get(name) or PROGRAMS.get(f"test_{name}")
    if not program:
        hint = suggestion(name, PROGRAMS)
        raise BadInput(f"{place}: '{name[:60]}' is none of Bolt's tests. {hint}")
    suffix: tuple[str, ...] = ()
    if program.shape is shapes.HdrInput and words[-1:] == ["uchar"]:
        suffix = (words.pop().upper(),)
    usage = program.shape.usage
    all_numbers = all(re.fullmatch("[0-9]{1,9}", word) for word in words)
    if len(words) not in program.shape.lengths or not all_numbers:
        raise BadInput(f"{place}: {program.name} takes whole numbers, {usage}, not '{text[:200]}'.")
    try:
        return ProgramCall(program, program.shape.parse(tuple(map(int, words))), suffix)
    except ValueError as error:
        raise BadInput(f"{place}: in '{text}', {error}. The order is {usage}.") from error
