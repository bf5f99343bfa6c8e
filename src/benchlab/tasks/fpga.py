"""`fpga.profile` and `fpga.index`."""

from pathlib import Path

from benchlab.engine.flags import FORMAT
from benchlab.errors import BadInput
from benchlab.options import Option, Values, path
from benchlab.paths import shown
from benchlab.tasks.status import OK, say
from benchlab.tasks.task import Task


def _profile(values: Values) -> int:
    from benchlab.suites.fpga.inspection import as_json, read_place
    from benchlab.tasks.output import print_json
    from benchlab.tasks.profiles import print_profile

    document = as_json(read_place(Path(values["dir"])))
    (print_json if values["format"] == "json" else print_profile)(document)
    return OK


def _index(values: Values) -> int:
    from benchlab.engine import sessions
    from benchlab.suites.fpga import SESSION, FpgaSuite
    from benchlab.suites.fpga.fmindex import Refusal, fmfile, texts
    from benchlab.tasks.output import print_json, print_lines

    source = Path(values["text"])
    out = _destination(source, values["out"])
    try:
        text = texts.read(source)
        with sessions.active(FpgaSuite.name, SESSION, say):
            size = fmfile.write(text, out)
    except Refusal as error:
        raise BadInput(str(error)) from error
    if values["format"] == "json":
        print_json({"index": str(out), "bytes": size})
    else:
        print_lines([f"Wrote {shown(out)}, {size:,} bytes."])
    return OK


def _destination(source: Path, named: str | None) -> Path:
    out = Path(named or f"{source}.fm")
    out = out / f"{source.name}.fm" if out.is_dir() else out
    if out.exists() and (not out.is_file() or out.resolve() == source.resolve()):
        raise BadInput(f"The index would replace {out}, which is no index. Choose another --out.")
    if not out.parent.is_dir():
        raise BadInput(f"There is no folder {out.parent}. Make it, or choose another --out.")
    return out


TASKS = (
    Task(
        "fpga.profile",
        "Read an XRT profile of any release: times, transfers, power and energy.",
        (
            Option(
                "dir",
                "A folder of XRT's CSV files, a summary, or a run<n>.json.",
                path,
                positional=True,
                metavar="DIR",
            ),
            FORMAT,
        ),
        _profile,
    ),
    Task(
        "fpga.index",
        "Write a text's FM-index in the .fm format that a card's host program loads.",
        (
            Option(
                "text",
                "The text, which is taken byte for byte.",
                path,
                positional=True,
                metavar="TEXT",
            ),
            Option("out", "The file to write. Default: TEXT.fm.", path, metavar="FILE"),
            FORMAT,
        ),
        _index,
    ),
)
