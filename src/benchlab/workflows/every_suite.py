"""`bench.all`: runs every suite that this machine can run, and goes on after one fails."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from benchlab.engine import sessions
from benchlab.engine.request import Request
from benchlab.errors import BenchlabError
from benchlab.options import Values
from benchlab.paths import DATA
from benchlab.suites import all_suites
from benchlab.suites.base import Suite
from benchlab.workflows.measure import request_for

EXAMPLES: dict[str, Values] = {
    "compress": {},
    "startup": {},
    "sort": {"versus": {"lines": "20000"}},
}
"""The files in `examples/` that stand for `bench.run`, with their flags.

The changed side of the A/B has half the work, so that noise cannot make it a regression.
"""


@dataclass
class SuiteSummary:
    """What became of one suite. `bench.all --format json` prints these fields."""

    task: str
    status: int = 0
    missing: str | None = None
    """What this machine lacks to run it."""
    error: str | None = None
    run: str | None = None
    """The run's folder."""


def run_every_suite(
    flags: Values,
    *,
    download: bool,
    run: Callable[[str, Request], SuiteSummary],
    on_error: Callable[[BenchlabError | OSError], int],
) -> Iterator[SuiteSummary]:
    """`run` measures and shows one suite. `on_error` shows an error and returns its status."""
    for title, suite, own_flags in _suites():
        try:
            request = request_for(suite, {**own_flags, **flags})
            missing = suite.missing(request.options, download=download, installed=_ready(request))
            summary = SuiteSummary(title, missing=missing) if missing else run(title, request)
        except BrokenPipeError:
            raise
        except (BenchlabError, OSError) as error:
            summary = SuiteSummary(title, on_error(error), error=str(error))
        yield summary


def _suites() -> Iterator[tuple[str, Suite[Any], Values]]:
    for suite in all_suites():
        if suite.task == "bench.run":
            for name, flags in EXAMPLES.items():
                file = f"examples/{name}.toml"
                yield f"bench.run {file}", suite, {"file": str(DATA / file), **flags}
        elif suite.task.startswith("bench.") and not suite.runs_in_place:
            yield suite.task, suite, {}


def _ready(request: Request) -> bool:
    """Whether the suite's session needs no download."""
    needs = request.needs(request.variants[0])
    return not needs.requirements or sessions.find(request.suite.name, needs) is not None
