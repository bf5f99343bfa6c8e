"""Running the program in `fmindex/` on the target."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.suites.base import Failure
from benchlab.suites.fpga.sweep import Query
from benchlab.suites.site import Site
from benchlab.text import log_lines

PROGRAM = Path(__file__).with_name("fmindex")

_ENVIRONMENT = {
    "PYTHONDONTWRITEBYTECODE": None,  # With it, every sample would compile NumPy anew.
    "OPENBLAS_NUM_THREADS": "1",  # NumPy's idle threads would spin beside the kernel.
    "PYOPENCL_NO_CACHE": "1",  # Drivers keep their own, and this one needs a home folder.
}


def ask(site: Site, command: str, *words: object) -> dict[str, Any]:
    """The answer to one of the program's commands."""
    argv = [site.python(), site.stage(PROGRAM), command, *map(str, words)]
    outcome = site.run(argv, stage=command, env=_ENVIRONMENT, check=False)
    if site.dry:
        return defaultdict(command.upper)
    answer: dict[str, Any] = {}
    for line in log_lines(outcome.stdout):  # Drivers print here too.
        with suppress(ValueError):
            answer = json.loads(line) if line.startswith("{") else answer
    if "missing" in answer:
        raise BadInput(
            f"{argv[0]} on the target lacks {answer['missing']}. Install numpy, pydivsufsort and pyopencl there, "
            "name another interpreter with --python, or use --on docker:fpga."
        )
    if "error" in answer:
        raise Failure(answer["error"])
    site.check(outcome)
    if not answer:
        raise Failure(f"{argv[0]} ended without an answer. Is it a Python interpreter?")
    return answer


def index_of(site: Site, text: Sequence[str]) -> str:
    """The cached index of a file on the target, or of the text that these words generate."""
    return str(site.once(("index", *text), lambda: ask(site, "index", *text))["index"])


def pattern_flags(query: Query, seed: int) -> list[str]:
    return [*(f"--{name}={value}" for name, value in vars(query).items()), f"--seed={seed}"]
