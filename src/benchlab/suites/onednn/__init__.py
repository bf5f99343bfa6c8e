"""oneDNN: read its verbose logs, and run their calls in its benchmark program, benchdnn."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

from benchlab.lazy import lazy_imports
from benchlab.suites.base import Plan, Suite, SuiteTask
from benchlab.suites.onednn.options import (
    BenchdnnOptions,
    BreakdownOptions,
    ConvertOptions,
    LogDiffOptions,
    OnednnOptions,
    ReplayOptions,
)
from benchlab.targets.address import NO_NAMES, NamedTargets

with lazy_imports():
    from benchlab.suites.onednn import breakdown, charts, convert, image, launches, log_diff, replay
    from benchlab.targets.hops.docker import toolchains

if TYPE_CHECKING:
    from benchlab.results.charts import ChartGroup
    from benchlab.results.record import Run

TIMED_REPEATS = 5

OptionsT = TypeVar("OptionsT", bound=BenchdnnOptions)


class _BenchdnnSuite(Suite[OptionsT]):
    warmup = 0  # benchdnn runs each problem once before it starts the clock.

    def resolve(self, options: OptionsT, named: NamedTargets = NO_NAMES, /) -> OptionsT:
        if options.benchdnn_path:
            return options
        return replace(options, on=image.with_image(options.on, named))

    def missing(
        self, options: OptionsT, /, *, download: bool = False, installed: bool = False
    ) -> str | None:
        if options.benchdnn_path:
            return None
        return toolchains.missing(image.IMAGE, may_build=download)


class OnednnSuite(_BenchdnnSuite[OnednnOptions]):
    name = "onednn"
    summary = "Check that oneDNN's calls survive the round trip from log to benchdnn, or time them."
    options = OnednnOptions
    repeats = 1
    overrules = MappingProxyType({"batch": "dataset", "dataset": "batch"})

    def resolve(self, options: OnednnOptions, named: NamedTargets = NO_NAMES, /) -> OnednnOptions:
        if options.mode == "performance" and options.repeats is None:
            options = replace(options, repeats=TIMED_REPEATS)
        return super().resolve(options, named)

    def plan(self, options: OnednnOptions, /) -> Plan:
        return launches.plan_dataset(options)

    def charts(self, run: "Run") -> Iterable["ChartGroup"]:
        return charts.benchdnn_charts(run)

    def finish(self, run: "Run", folder: Path) -> Iterable[str]:
        return launches.verdict_lines(run)

    def extra_tasks(self) -> Iterable[SuiteTask[Any]]:
        """The lambdas keep their modules from loading while the tasks are only listed."""
        yield SuiteTask(
            "onednn.breakdown",
            "Show where the time in a oneDNN verbose log goes.",
            BreakdownOptions,
            lambda options, context: breakdown.break_down(options, context),
        )
        yield SuiteTask(
            "onednn.convert",
            "Turn a oneDNN verbose log into batch files for benchdnn.",
            ConvertOptions,
            lambda options, context: convert.convert(options, context),
        )
        yield SuiteTask(
            "onednn.diff",
            "Show what changed between two oneDNN verbose logs.",
            LogDiffOptions,
            lambda options, context: log_diff.diff_logs(options, context),
        )


class ReplaySuite(_BenchdnnSuite[ReplayOptions]):
    name = "replay"
    summary = "Benchmark the costliest calls of a oneDNN verbose log with benchdnn."
    options = ReplayOptions
    repeats = TIMED_REPEATS

    @property
    def task(self) -> str:
        return "onednn.replay"

    def plan(self, options: ReplayOptions, /) -> Plan:
        return replay.plan_replay(options)

    def charts(self, run: "Run") -> Iterable["ChartGroup"]:
        return charts.replay_charts(run)

    def finish(self, run: "Run", folder: Path) -> Iterable[str]:
        return replay.side_by_side(run)
