"""`bench.fpga`: an FM-index search over texts and pattern lengths, on an FPGA card or without one."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from benchlab.options import Option, Values, amount, count, path, positive, switch
from benchlab.suites.base import Needs, Plan, Suite

if TYPE_CHECKING:
    from benchlab.results.record import Run
    from benchlab.suites.fpga.card import Draws

SESSION = Needs(("numpy==2.4.6", "pydivsufsort==0.0.23", "pyopencl==2026.1.5"))

_CARD_KEYS = ("kernel", "target", "host_program", "generator", "xclbin")


def uses_card(values: Values) -> bool:
    """Whether XRT runs the search. Once a flag asks for that, nothing falls back to the CPU."""
    return any(values[key] for key in _CARD_KEYS)


def _name(text: str) -> str:
    if not text.strip() or "/" in text:
        raise ValueError("a name without a folder")
    return text.strip()


class FpgaSuite(Suite[Values]):
    name = "fpga"
    summary = "Time an FM-index search on an FPGA card, or else with OpenCL or NumPy."
    repeats = 5
    warmup = (
        0  # Each sample is a new process. Ours warms its kernels up itself, and a card needs none.
    )
    timeout = 3600.0  # Hardware emulation is that slow.
    pivot = ("length",)
    options = (
        Option(
            "repeats",
            "Samples of each case, each with new patterns. Default: 5.",
            positive,
            short="n",
            metavar="N",
        ),
        Option("count", "Patterns in each sample.", positive, 2000, "c", metavar="N"),
        Option(
            "maxmatches",
            "Draw only patterns with at most this many matches.",
            positive,
            100_000,
            "m",
            metavar="N",
        ),
        Option(
            "lengths",
            "The patterns' lengths: a case for each.",
            positive,
            (4, 6, 8),
            "l",
            many="list",
        ),
        Option(
            "dir",
            "The folder of the texts, and for a card of their .fm files.",
            path,
            short="d",
            metavar="DIR",
        ),
        Option(
            "files",
            "The texts. Default: all in --dir, or two generated ones.",
            short="f",
            many="list",
        ),
        Option(
            "ndrange",
            "0 runs one task; any other number, a work-item a pattern.",
            count,
            short="r",
            metavar="N",
        ),
        Option(
            "localsize",
            "The NDRange's local size. Default without a card: 64.",
            count,
            short="s",
            metavar="N",
        ),
        Option("kernel", "Use a card, with the file TARGET/KERNEL.xclbin.", _name, short="k"),
        Option(
            "target",
            "Use a card or its emulator. With -k: sw_emu.",
            short="t",
            choices=("sw_emu", "hw_emu", "hw"),
        ),
        Option("host-program", "The card's host program. Default: ./benchmark.", path),
        Option("generator", "The card's pattern generator. Default: ../generate_test_data.", path),
        Option("xclbin", "The card's binary, in place of TARGET/KERNEL.xclbin.", path),
        Option(
            "companions", "More files for the host program's current folder.", path, many="list"
        ),
        Option(
            "seeded-patterns",
            "Draw a card's patterns with benchlab's generator, from --seed.",
            switch,
        ),
        Option(
            "legacy-results",
            "Also write DIR/KERNEL_results/FILE.lenL/runN.json.",
            path,
            metavar="DIR",
        ),
        Option(
            "device",
            "What searches without a card.",
            default="auto",
            choices=("auto", "gpu", "cpu", "numpy"),
        ),
        Option(
            "opencl-source",
            "Without a card, use these OpenCL kernels in place of benchlab's.",
            path,
        ),
        Option(
            "text-mb", "The size of each generated text, in megabytes.", amount, 1.0, metavar="MB"
        ),
    )

    def __init__(self) -> None:
        self._draws: Draws = {}

    def resolve(self, values: Values) -> Values:  # type: ignore[override]
        from benchlab.suites.fpga import layout, sweep

        return sweep.defaults(values) | (layout.defaults(values) if uses_card(values) else {})

    def needs(self, values: Values, *, local: bool) -> Needs:
        return (
            SESSION if local and (values["seeded_patterns"] or not uses_card(values)) else Needs()
        )

    def plan(self, values: Values) -> Plan:
        from benchlab.suites.fpga import card, software

        return (
            card.make_plan(values, self._draws) if uses_card(values) else software.make_plan(values)
        )

    def finish(self, run: "Run", folder: Path) -> Iterator[str]:
        if run.options["legacy_results"]:
            from benchlab.suites.fpga.legacy import write_results

            yield from write_results(run, folder, Path(run.options["legacy_results"]))
