"""`fpga.index`: write a text's `.fm` file, with the interpreter of the suite's session."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchlab.errors import BadInput, LabFault
from benchlab.output import Output
from benchlab.paths import shown
from benchlab.suites.base import TaskContext
from benchlab.suites.fpga import SESSION
from benchlab.suites.fpga.options import IndexOptions
from benchlab.suites.fpga.worker import PROGRAM, parse_reply

FM_FILE_TIMEOUT = 24 * 3600


def index_text(options: IndexOptions, context: TaskContext) -> Output:
    text = Path(options.text)
    if not text.is_file():
        raise BadInput(f"{text} is not a file.")
    out = _destination(text, options.out)
    python = context.session_python(SESSION)
    try:
        with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
            partial = Path(scratch, out.name)  # The file is written whole or not at all.
            _run([*python, str(PROGRAM), "fmfile", str(text), f"--out={partial}"])
            partial.replace(out)
    except PermissionError as error:
        raise BadInput(f"Cannot write {out}: {error.strerror}. Choose another --out.") from error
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


def _run(argv: Sequence[str]) -> None:
    try:
        done = subprocess.run(
            argv, capture_output=True, encoding="utf-8", errors="replace", timeout=FM_FILE_TIMEOUT
        )
    except subprocess.TimeoutExpired:
        raise LabFault("Building the index took over a day. Choose a smaller text.") from None
    reply = parse_reply(done.stdout.splitlines())
    if "error" in reply:
        raise BadInput(reply["error"])
    if done.returncode:
        cause = done.stderr.strip()[-1000:] or done.stdout.strip() or "Did memory run out?"
        raise LabFault(f"Building the index ended with status {done.returncode}. {cause}")
