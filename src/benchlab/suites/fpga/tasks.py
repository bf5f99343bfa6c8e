"""The tasks `fpga.profile` and `fpga.index`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import FormatOptions, option, path
from benchlab.output import Output
from benchlab.paths import shown
from benchlab.suites.base import Needs, SuiteTask, TaskContext

with lazy_imports():
    from benchlab.suites.fpga import indexing, inspection, tables

SESSION = Needs(("numpy==2.4.6", "pydivsufsort==0.0.23", "pyopencl==2026.1.5"), isolated=True)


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


def _profile(options: ProfileOptions, context: TaskContext) -> Output:
    document = inspection.as_json(inspection.read_place(Path(options.dir)))
    return Output(tables.describe(document), data=document)


def _index(options: IndexOptions, context: TaskContext) -> Output:
    text = Path(options.text)
    if not text.is_file():
        raise BadInput(f"{text} is not a file.")
    out = _destination(text, options.out)
    indexing.write_fm_file(context.session_python(SESSION), text, out)
    size = out.stat().st_size
    return Output([f"Wrote {shown(out)}, {size:,} bytes."], data={"index": str(out), "bytes": size})


def _destination(text: Path, named: str | None) -> Path:
    out = Path(named or f"{text}.fm")
    if out.is_dir():
        out /= f"{text.name}.fm"
    if out.exists() and (not out.is_file() or out.samefile(text)):
        raise BadInput(f"The index would replace {out}, which is no index. Choose another --out.")
    if not out.parent.is_dir():
        raise BadInput(f"There is no folder {out.parent}. Make it, or choose another --out.")
    return out


TASKS: tuple[SuiteTask[Any], ...] = (
    SuiteTask(
        "fpga.profile",
        "Read an XRT profile of any release: times, transfers, power and energy.",
        ProfileOptions,
        _profile,
    ),
    SuiteTask(
        "fpga.index",
        "Write a text's FM-index in the .fm format that a card's host program loads.",
        IndexOptions,
        _index,
    ),
)
