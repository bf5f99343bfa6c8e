"""`bench.fpga`: an FM-index search over texts and pattern lengths, with or without an FPGA."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchlab.lazy import lazy_imports
from benchlab.suites.base import Needs, Plan, Suite, SuiteTask
from benchlab.suites.fpga.options import FpgaOptions, IndexOptions, ProfileOptions
from benchlab.targets.address import NO_NAMES, NamedTargets

with lazy_imports():
    from benchlab.suites.fpga import (
        card,
        charts,
        indexing,
        inputs,
        inspection,
        layout,
        legacy,
        software,
    )

if TYPE_CHECKING:
    from benchlab.results.charts import ChartGroup
    from benchlab.results.importing.reading import ImportedRun
    from benchlab.results.record import Run

SESSION = Needs(("numpy==2.4.6", "pydivsufsort==0.0.23", "pyopencl==2026.1.5"), isolated=True)


class FpgaSuite(Suite[FpgaOptions]):
    name = "fpga"
    summary = "Time an FM-index search on an FPGA card, or else with OpenCL or NumPy."
    options = FpgaOptions
    repeats = 5
    warmup = 0  # Each sample is a new process. Ours warms up its kernels, and a card needs none.
    timeout = 3600.0  # Hardware emulation is that slow.
    pivot = ("length",)

    def __init__(self) -> None:
        self._pattern_files: card.PatternFiles = {}

    def resolve(self, options: FpgaOptions, named: NamedTargets = NO_NAMES, /) -> FpgaOptions:
        options = inputs.with_texts(options)
        if options.uses_card:
            return layout.with_defaults(options)
        return options

    def needs(self, options: FpgaOptions, /, *, local: bool) -> Needs:
        if local and (options.seeded_patterns or not options.uses_card):
            return SESSION
        return Needs()

    def plan(self, options: FpgaOptions, /) -> Plan:
        if options.uses_card:
            return card.make_plan(options, self._pattern_files)
        return software.make_plan(options)

    def charts(self, run: "Run") -> Iterable["ChartGroup"]:
        return charts.charts(run)

    def finish(self, run: "Run", folder: Path) -> Iterable[str]:
        options = FpgaOptions.from_values(run.options)
        if not options.legacy_results:
            return ()
        place = Path(options.legacy_results)
        return legacy.write_results(run, folder, place, by_member=options.each)

    def extra_tasks(self) -> Iterable[SuiteTask[Any]]:
        """The lambdas keep their modules from loading while the tasks are only listed."""
        yield SuiteTask(
            "fpga.profile",
            "Read an XRT profile of any release: times, transfers, power and energy.",
            ProfileOptions,
            lambda options, context: inspection.show_profile(Path(options.dir)),
        )
        yield SuiteTask(
            "fpga.index",
            "Write a text's FM-index in the .fm format that a card's host program loads.",
            IndexOptions,
            lambda options, context: indexing.index_text(options, context),
        )

    def import_results(self, path: Path) -> Iterable["ImportedRun"]:
        return legacy.import_results(path)
