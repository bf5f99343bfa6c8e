"""The options of the FPGA tasks. `bench.fpga` has those of benchmark_fpga.py and a few more."""

from dataclasses import dataclass

from benchlab import options
from benchlab.options import FormatOptions, Role, amount, option, path, positive, switch
from benchlab.run_options import RunOptions


def _name(text: str) -> str:
    if not text.strip() or "/" in text:
        raise ValueError("a name without a folder")
    return text.strip()


@dataclass(frozen=True, kw_only=True)
class FpgaOptions(RunOptions):
    repeats: int | None = option(
        "Samples of each case, each with new patterns. Default: 5.",
        positive,
        short="n",
        metavar="N",
        role=Role.EFFORT,
    )
    count: int = option(  # type: ignore[assignment]  # The original's flag keeps its meaning.
        "Patterns in each sample.", positive, 2000, short="c", metavar="N"
    )
    count_of: str | None = option(
        "Count this in a search on the CPU, as --count does in other suites.",
        choices=("instructions",),
        role=Role.CONDITIONS,
    )
    maxmatches: int = option(
        "Draw only patterns with at most this many matches.",
        positive,
        100_000,
        short="m",
        metavar="N",
    )
    lengths: list[int] = option(
        "The patterns' lengths: a case for each.", positive, (4, 6, 8), short="l", many="list"
    )
    dir: str | None = option(
        "The folder of the texts, and for a card of their .fm files.",
        path,
        short="d",
        metavar="DIR",
    )
    files: list[str] = option(
        "The texts. Default: all in --dir, or two generated ones.", short="f", many="list"
    )
    ndrange: int | None = option(
        "0 runs one task; any other number, a work-item a pattern.",
        options.count,
        short="r",
        metavar="N",
    )
    localsize: int | None = option(
        "The NDRange's local size. Default without a card: 64.",
        options.count,
        short="s",
        metavar="N",
    )
    kernel: str | None = option("Use a card, with the file TARGET/KERNEL.xclbin.", _name, short="k")
    target: str | None = option(
        "Use a card or its emulator. With -k: sw_emu.",
        short="t",
        choices=("sw_emu", "hw_emu", "hw"),
    )
    host_program: str | None = option("The card's host program. Default: ./benchmark.", path)
    generator: str | None = option(
        "The card's pattern generator. Default: ../generate_test_data.", path
    )
    xclbin: str | None = option("The card's binary, in place of TARGET/KERNEL.xclbin.", path)
    companions: list[str] = option(
        "More files for the host program's current folder.", path, many="list"
    )
    seeded_patterns: bool = option(
        "Draw a card's patterns with benchlab's generator, from --seed.", switch
    )
    legacy_results: str | None = option(
        "Also write DIR/KERNEL_results/FILE.lenL/runN.json.",
        path,
        metavar="DIR",
        role=Role.HANDLING,
    )
    device: str = option(
        "What searches without a card.", default="auto", choices=("auto", "gpu", "cpu", "numpy")
    )
    opencl_source: str | None = option(
        "Without a card, use these OpenCL kernels in place of benchlab's.", path
    )
    text_mb: float = option(
        "The size of each generated text, in megabytes.", amount, 1.0, metavar="MB"
    )

    @property
    def uses_card(self) -> bool:
        """Whether XRT runs the search. Once a flag asks for that, nothing falls back to the CPU."""
        return any((self.kernel, self.target, self.host_program, self.generator, self.xclbin))


@dataclass(frozen=True, kw_only=True)
class ProfileOptions(FormatOptions):
    dir: str = option(
        "A folder of XRT's CSV files, a summary, or a run<n>.json.",
        path,
        positional=True,
        metavar="DIR",
    )


@dataclass(frozen=True, kw_only=True)
class IndexOptions(FormatOptions):
    text: str = option(
        "The text, which is taken byte for byte.", path, positional=True, metavar="TEXT"
    )
    out: str | None = option("The file to write. Default: TEXT.fm.", path, metavar="FILE")
