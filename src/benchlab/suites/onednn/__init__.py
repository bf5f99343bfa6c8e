"""`bench.onednn` and `onednn.replay`: oneDNN through its own benchmark program, benchdnn."""

import os
from collections.abc import Iterable
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from benchlab.options import Option, Values, count, path, positive
from benchlab.suites.base import Plan, Suite
from benchlab.text import STANDARD_INPUT

if TYPE_CHECKING:
    from benchlab.results.record import Run

TIMED_REPEATS = 5


def _log_location(text: str) -> str:
    return text if text == STANDARD_INPUT else os.path.abspath(path(text))


LOG = Option(
    "log", "A verbose log, plain or gzip; - is standard input.", _log_location, positional=True
)

_BENCHDNN = Option(
    "benchdnn-path",
    "benchdnn, or the folder that holds it. Default: the one in the onednn image.",
    path,
    short="b",
)
_PROBLEM_MS = Option(
    "problem-ms",
    "How long benchdnn times each problem for one sample.",
    positive,
    100,
    metavar="MS",
)
_ENGINE = "The device: cpu, gpu, or one with its index, such as gpu:1."


def _engine(text: str) -> str:
    kind, colon, index = text.strip().lower().partition(":")
    if kind not in ("cpu", "gpu") or (colon and not (index.isascii() and index.isdigit())):
        raise ValueError("cpu, gpu or gpu:INDEX")
    return kind + colon + index


class _BenchdnnSuite(Suite[Values]):
    warmup = 0  # benchdnn runs each problem once before it starts the clock.

    def resolve(self, values: Values) -> Values:  # type: ignore[override]
        from benchlab.suites.onednn.benchdnn import with_image

        return {} if values["benchdnn_path"] else {"on": with_image(values["on"])}

    def missing(self, values: Values) -> str | None:  # type: ignore[override]
        from benchlab.suites.onednn.benchdnn import IMAGE
        from benchlab.targets.hops.docker.toolchains import missing

        return None if values["benchdnn_path"] else missing(IMAGE, may_build=values["download"])


class OnednnSuite(_BenchdnnSuite):
    name = "onednn"
    summary = "Check that oneDNN's calls survive the round trip from log to benchdnn, or time them."
    repeats = 1
    overrules = MappingProxyType({"batch": "dataset", "dataset": "batch"})
    options = (
        Option(
            "dataset",
            "A file of `driver,batch_file` lines. Default: our own, for all drivers.",
            path,
            short="d",
        ),
        _BENCHDNN,
        Option(
            "inputs-path",
            "The folder with a dataset's batch files, as DRIVER/FILE. Default: inputs, beside benchdnn.",
            path,
            short="i",
        ),
        Option(
            "driver",
            "The driver for --batch. Alone, it picks that driver's part of the dataset.",
            metavar="NAME",
        ),
        Option("batch", "Run this one batch file instead of a dataset.", path, metavar="FILE"),
        Option("engine", _ENGINE, _engine, "cpu"),
        Option(
            "mode",
            "With performance, record each problem's time and GFLOPS.",
            default="round-trip",
            choices=("round-trip", "performance"),
        ),
        _PROBLEM_MS,
    )

    def resolve(self, values: Values) -> Values:  # type: ignore[override]
        timed = values["mode"] == "performance" and values["repeats"] is None
        return {**super().resolve(values), **({"repeats": TIMED_REPEATS} if timed else {})}

    def plan(self, values: Values) -> Plan:
        from benchlab.suites.onednn.launches import plan_dataset

        return plan_dataset(values)

    def finish(self, run: "Run", folder: Path) -> Iterable[str]:
        from benchlab.suites.onednn.launches import verdict_lines

        return verdict_lines(run)


class ReplaySuite(_BenchdnnSuite):
    name = "replay"
    summary = "Benchmark the costliest calls of a oneDNN verbose log with benchdnn."
    repeats = TIMED_REPEATS
    options = (
        LOG,
        Option(
            "top", "How many of the costliest calls to take; 0 means all.", count, 10, metavar="N"
        ),
        _BENCHDNN,
        Option("engine", f"{_ENGINE} Default: each call's own.", _engine),
        _PROBLEM_MS,
    )

    @property
    def task(self) -> str:
        return "onednn.replay"

    def plan(self, values: Values) -> Plan:
        from benchlab.suites.onednn.replay import plan_replay

        return plan_replay(values)

    def finish(self, run: "Run", folder: Path) -> Iterable[str]:
        from benchlab.suites.onednn.replay import side_by_side

        return side_by_side(run)
