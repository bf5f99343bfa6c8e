"""The options of `bench.bolt`, which are those of quick_benchmark.sh and a few more."""

import re
from dataclasses import dataclass

from benchlab import options
from benchlab.options import MAX_CPU, Role, option, positive, switch
from benchlab.run_options import RunOptions


def _cpu_mask(text: str) -> str:
    """A mask as taskset takes it."""
    digits = text.strip().lower().removeprefix("0x")
    if not re.fullmatch("[0-9a-f]+", digits) or not 0 < int(digits, 16).bit_length() <= MAX_CPU + 1:
        raise ValueError("a hexadecimal mask with at least one CPU, such as 40 for CPU 6")
    return digits


@dataclass(frozen=True, kw_only=True)
class BoltOptions(RunOptions):
    test: str | None = option(
        "The folder of test_mmm and the other tests.", options.path, short="t", metavar="DIR"
    )
    kit: str | None = option(
        "The folder of hdr and benchmark. Default: that of --test.",
        options.path,
        short="k",
        metavar="DIR",
    )
    lib: str | None = option(
        "The folder of Bolt's shared libraries.", options.path, short="l", metavar="DIR"
    )
    third_party: str | None = option(
        "A folder with other shared libraries, at any depth.", options.path, metavar="DIR"
    )
    device: str | None = option(
        "The device: the same as ending --on with adb:SERIAL.",
        short="d",
        metavar="SERIAL",
        role=Role.CONDITIONS,
    )
    on: str | None = option(
        "The target, such as local, hdc or ssh:lab1+adb:SERIAL. Commas make a pool. "
        "Default: the only adb device.",
        metavar="TARGET",
        role=options.Role.CONDITIONS,
    )
    cpu_mask: str | None = option(
        "--cpus as a hexadecimal mask: 40 is CPU 6.", _cpu_mask, short="c", metavar="MASK"
    )
    gpu: bool = option("Also run the GPU cases, and the models on the GPU.", switch, short="g")
    path: str | None = option(
        "The same as --workdir. What is already there stays.",
        short="p",
        metavar="DIR",
        role=Role.CONDITIONS,
        local_paths=False,
    )
    shape: list[str] = option(
        "Run this in place of the usual cases: 'test_mmm 64 128 128'.",
        many="repeated",
        metavar="CALL",
    )
    shapes: str | None = option("A file of such calls, one a line.", options.path, metavar="FILE")
    model: list[str] = option(
        "A .bolt model to run through Bolt's benchmark tool.",
        options.path,
        many="repeated",
        metavar="FILE",
    )
    loops: int = option("Timed inferences in each sample of a model.", positive, 10, metavar="N")
    threads: int | None = option(
        "Threads for a model. Default: Bolt's own choice.", positive, metavar="N"
    )

    on_device: bool = False
    """Whether `on` leads to an adb or hdc device. `resolve` sets it."""
