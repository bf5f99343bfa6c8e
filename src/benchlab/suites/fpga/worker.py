"""Run the program in `fmindex/`, on a target or in the suite's session."""

import json
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput, LabFault
from benchlab.suites.base import Failure
from benchlab.suites.fpga.sweep import Query
from benchlab.suites.site import Site
from benchlab.text import log_lines

PROGRAM = Path(__file__).with_name("fmindex")
FM_FILE_TIMEOUT = 24 * 3600

_ENVIRONMENT = {
    "PYTHONDONTWRITEBYTECODE": None,  # With it, every sample would compile NumPy anew.
    "OPENBLAS_NUM_THREADS": "1",  # NumPy's idle threads would spin beside the kernel.
    "PYOPENCL_NO_CACHE": "1",  # Drivers keep their own cache, and this one needs a home folder.
}


def run(site: Site, command: str, *words: object) -> dict[str, Any]:
    """Run one of the program's commands on the target, and return its JSON reply."""
    python = site.python()
    argv = [python, site.stage(PROGRAM), command, *map(str, words)]
    outcome = site.run(argv, stage=command, env=_ENVIRONMENT, check=False)
    if site.dry:
        return defaultdict(command.upper)  # Placeholders for the commands that a dry run prints.
    reply = _reply(log_lines(outcome.stdout))
    if "missing" in reply:
        raise BadInput(
            f"{python} on the target lacks {reply['missing']}. Install numpy, pydivsufsort and "
            "pyopencl there, name another interpreter with --python, or use --on docker:fpga."
        )
    if "error" in reply:
        raise Failure(reply["error"])
    site.check(outcome)
    if not reply:
        raise Failure(f"{python} ended without an answer. Is it a Python interpreter?")
    return reply


def index_of(site: Site, text: Sequence[str]) -> str:
    """The cached index of a file on the target, or of the text that these words generate."""
    reply = site.once(("index", *text), lambda: run(site, "index", *text))
    return str(reply["index"])


def pattern_flags(query: Query, seed: int) -> list[str]:
    return [
        f"--count={query.count}",
        f"--length={query.length}",
        f"--maxmatches={query.maxmatches}",
        f"--seed={seed}",
    ]


def write_fm_file(python: Sequence[str], text: Path, out: Path) -> None:
    """Write a text's `.fm` file on this machine, whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
            partial = Path(scratch, out.name)
            _run_here([*python, str(PROGRAM), "fmfile", str(text), str(partial)])
            partial.replace(out)
    except PermissionError as error:
        raise BadInput(f"Cannot write {out}: {error.strerror}. Choose another --out.") from error


def _run_here(argv: Sequence[str]) -> None:
    try:
        done = subprocess.run(
            argv, capture_output=True, encoding="utf-8", errors="replace", timeout=FM_FILE_TIMEOUT
        )
    except subprocess.TimeoutExpired:
        raise LabFault("Building the index took over a day. Choose a smaller text.") from None
    reply = _reply(done.stdout.splitlines())
    if "error" in reply:
        raise BadInput(reply["error"])
    if done.returncode:
        cause = done.stderr.strip()[-1000:] or done.stdout.strip() or "Did memory run out?"
        raise LabFault(f"Building the index ended with status {done.returncode}. {cause}")


def _reply(lines: Iterable[str]) -> dict[str, Any]:
    """The last line that is a JSON object. OpenCL drivers print to the same stream."""
    reply = {}
    for line in lines:
        if line.startswith("{"):
            with suppress(ValueError):
                reply = json.loads(line)
    return reply
