"""The work of `bench.all`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchlab.engine import sessions
from benchlab.engine.flags import STORE
from benchlab.engine.request import make_request
from benchlab.errors import BenchlabError
from benchlab.options import Values
from benchlab.paths import DATA, shown
from benchlab.report.html.content import MissingRun
from benchlab.suites import all_suites
from benchlab.suites.base import Suite
from benchlab.tasks import report
from benchlab.tasks.measure import checked_lab, run_suite
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.status import INTERRUPTED, OK, guarded

EXAMPLES: dict[str, Values] = {
    "compress": {},
    "startup": {},
    "sort": {"versus": {"lines": "20000"}},
}
"""The files in `examples/` that stand for `bench.run`, with their flags.

The changed side of the A/B has half the work, so that noise cannot make it a regression.
"""


@dataclass
class Stop:
    """What became of one suite."""

    task: str
    status: int = OK
    missing: str | None = None
    error: str | None = None
    run: str | None = None


def run_all(given: Values) -> int:
    as_json = given.get("format") == "json"
    store = Path(given.get("out") or given.get("store") or STORE.initial(Path.cwd()))
    common = {key: value for key, value in given.items() if key not in ("format", "out")} | {
        "store": str(store)
    }
    stops = []
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        for title, suite, flags in _route():
            stops.append(stop := Stop(title))
            stop.status = guarded(
                partial(_visit, suite, {"download": False, **flags, **common}, stop)
            )
            if stop.status == INTERRUPTED:
                return INTERRUPTED
        print_lines(["", "== bench.all", *map(_line, stops)])
        page = _write_report(stops, store)
    if as_json:
        print_json({"suites": list(map(asdict, stops)), "report": page and str(page)})
    return max(stop.status for stop in stops)


def _route() -> Iterator[tuple[str, Suite[Any], Values]]:
    for suite in all_suites():
        if suite.task == "bench.run":
            for name, flags in EXAMPLES.items():
                yield (
                    f"bench.run examples/{name}.toml",
                    suite,
                    {"file": f"{DATA}/examples/{name}.toml", **flags},
                )
        elif suite.task.startswith("bench."):
            yield suite.task, suite, {}


def _visit(suite: Suite[Any], given: Values, stop: Stop) -> int:
    try:
        stop.missing = _missing(suite, given)
        if stop.missing:
            return OK
        print_lines(["", f"== {stop.task}"])
        sys.stdout.flush()
        status, folder = run_suite(suite, given)
    except BenchlabError as error:
        stop.error = str(error)
        raise
    stop.run = str(folder) if folder else None
    return status


def _missing(suite: Suite[Any], given: Values) -> str | None:
    request = make_request(suite, given, checked_lab())
    needs = request.needs(next(iter(request.sides)))
    installed = not needs.requirements or sessions.is_ready(suite.name, needs)
    return suite.missing(request.options, download=given["download"], installed=installed)


def _line(stop: Stop) -> str:
    if stop.missing:
        return f"{stop.task}: not run. {stop.missing}"
    outcome = f"exit status {stop.status}" if stop.status else "passed" if stop.run else "rehearsed"
    return f"{stop.task}: {outcome}" + (f", in {shown(Path(stop.run))}" if stop.run else "")


def _write_report(stops: Sequence[Stop], store: Path) -> Path | None:
    places = [Path(stop.run) for stop in stops if stop.run]
    if not places:
        return None
    absent = [
        MissingRun(it.task, it.missing or it.error or _line(it), bool(it.status))
        for it in stops
        if not it.run
    ]
    report.write_report(places, store / report.NAME, report.ReportOptions(store=str(store)), absent)
    return store / report.NAME
