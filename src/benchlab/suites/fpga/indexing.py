"""Write a `.fm` file for `fpga.index`, with the interpreter of the suite's session."""

import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchlab.errors import BadInput, LabFault
from benchlab.suites.fpga.worker import PROGRAM, parse_reply

FM_FILE_TIMEOUT = 24 * 3600


def write_fm_file(python: Sequence[str], text: Path, out: Path) -> None:
    """Write a text's `.fm` file on this machine, whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
            partial = Path(scratch, out.name)
            _run([*python, str(PROGRAM), "fmfile", str(text), str(partial)])
            partial.replace(out)
    except PermissionError as error:
        raise BadInput(f"Cannot write {out}: {error.strerror}. Choose another --out.") from error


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
