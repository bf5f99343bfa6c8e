"""The options of the oneDNN tasks."""

import os
import re
from dataclasses import dataclass

from benchlab.options import FormatOptions, Options, count, option, path, positive
from benchlab.run_options import RunOptions
from benchlab.suites.onednn.call import EVENTS, KEYS
from benchlab.text import STANDARD_INPUT

MAX_TABLE_ROWS = 25

_ENGINE_HELP = "The device: cpu, gpu, or one with its index, such as gpu:1."
_EVENTS_HELP = "The kinds of line that count."


def _log_location(text: str) -> str:
    if text == STANDARD_INPUT:
        return text
    return os.path.abspath(path(text))


def _engine(text: str) -> str:
    engine = text.strip().lower()
    if not re.fullmatch(r"[cg]pu(:[0-9]+)?", engine):
        raise ValueError("cpu, gpu or gpu:INDEX")
    return engine


def _version(text: str) -> str:
    match = re.fullmatch(r"v?([0-9]{1,3})\.([0-9]{1,3})(\.[0-9]+)?", text.strip())
    if not match:
        raise ValueError("a version such as 3.8")
    return f"{int(match[1])}.{int(match[2])}"


@dataclass(frozen=True, kw_only=True)
class LogOptions(Options):
    log: str = option(
        "A verbose log, plain or gzip; - is standard input.", _log_location, positional=True
    )


@dataclass(frozen=True, kw_only=True)
class BenchdnnOptions(RunOptions):
    benchdnn_path: str | None = option(
        "benchdnn, or the folder that holds it. Default: the one in the onednn image.",
        path,
        short="b",
    )
    problem_ms: int = option(
        "How long benchdnn times each problem for one sample.", positive, 100, metavar="MS"
    )


@dataclass(frozen=True, kw_only=True)
class OnednnOptions(BenchdnnOptions):
    dataset: str | None = option(
        "A file of `driver,batch_file` lines. Default: our own, for all drivers.", path, short="d"
    )
    inputs_path: str | None = option(
        "The folder with a dataset's batch files, as DRIVER/FILE. "
        "Default: inputs, beside benchdnn.",
        path,
        short="i",
    )
    driver: str | None = option(
        "The driver for --batch. Alone, it picks that driver's part of the dataset.", metavar="NAME"
    )
    batch: str | None = option(
        "Run this one batch file instead of a dataset.", path, metavar="FILE"
    )
    engine: str = option(_ENGINE_HELP, _engine, "cpu")
    mode: str = option(
        "With performance, record each problem's time and GFLOPS.",
        default="round-trip",
        choices=("round-trip", "performance"),
    )


@dataclass(frozen=True, kw_only=True)
class ReplayOptions(LogOptions, BenchdnnOptions):
    top: int = option(
        "How many of the costliest calls to take; 0 means all.", count, 10, metavar="N"
    )
    engine: str | None = option(f"{_ENGINE_HELP} Default: each call's own.", _engine)


@dataclass(frozen=True, kw_only=True)
class BreakdownOptions(LogOptions, FormatOptions):
    keys: list[str] = option(
        "What to group calls by: mds are the memory descriptors, and exts the attributes.",
        default=("prim_kind", "impl", "prop_kind", "shapes"),
        short="k",
        choices=KEYS,
        many="list",
    )
    events: list[str] = option(
        _EVENTS_HELP, default=("exec",), short="e", choices=EVENTS, many="list"
    )
    top: int | None = option(
        f"Only the N costliest rows; 0 means all. A table has {MAX_TABLE_ROWS}.", count, metavar="N"
    )
    format: str = option(
        "With csv or json, nothing else goes to standard output.",
        default="table",
        choices=("table", "csv", "json"),
    )


@dataclass(frozen=True, kw_only=True)
class BatchOptions(FormatOptions):
    out: str = option(
        "The folder for the files, one <driver>.batch each.",
        path,
        "batches",
        short="o",
        metavar="DIR",
    )
    events: list[str] = option(
        _EVENTS_HELP,
        default=("exec",),
        short="e",
        choices=("exec", "create", "create_nested"),
        many="list",
    )
    benchdnn_version: str = option(
        "The benchdnn that will run the files. From 3.8 on, every bias is exact.",
        _version,
        "3.7",
        metavar="VERSION",
    )

    @property
    def has_bia_dt(self) -> bool:
        return tuple(map(int, self.benchdnn_version.split("."))) >= (3, 8)


@dataclass(frozen=True, kw_only=True)
class ConvertOptions(LogOptions, BatchOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class LogDiffOptions(BatchOptions):
    base: str = option(
        "The earlier log, plain or gzip; - is standard input.",
        _log_location,
        positional=True,
        metavar="LOG",
    )
    changed: str = option("The later log.", _log_location, positional=True, metavar="LOG")
    top: int | None = option(
        f"Only the N largest changes; 0 means all. A table has {MAX_TABLE_ROWS}.",
        count,
        metavar="N",
    )
    worst: int = option(
        "How many of the rows that grew most go into batch files; 0 writes none.",
        count,
        10,
        metavar="N",
    )
    out: str = option(
        "The folder for the batch files, one <driver>.batch each.",
        path,
        "worst-batches",
        short="o",
        metavar="DIR",
    )


def row_limit(options: BreakdownOptions | LogDiffOptions) -> int | None:
    """How many rows to show, or None for all."""
    if options.top is None and options.format == "table":
        return MAX_TABLE_ROWS
    return options.top or None
