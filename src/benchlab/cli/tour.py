"""The work of `bench.all`."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

from benchlab.cli.measure import checked_lab, run_suite
from benchlab.cli.output import print_json, print_lines
from benchlab.cli.status import INTERRUPTED, OK, guarded
from benchlab.engine.request import make_request
from benchlab.options import Values
from benchlab.paths import DATA, shown
from benchlab.suites import all_suites
from benchlab.suites.base import Suite

EXAMPLES: dict[str, Values] = {"compress": {}, "startup": {}}
"""The files in `examples/` that stand for `bench.run`, with their flags."""


def run_all(given: Values) -> int:
    as_json = given.get("format") == "json"
    common = {key: value for key, value in given.items() if key not in ("format", "out")}
    if "out" in given:
        common["store"] = given["out"]
    rows = []
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        for title, suite, flags in _stops():
            row: dict[str, Any] = {"task": title, "missing": None, "run": None}
            row["status"] = guarded(partial(_visit, suite, {"download": False, **flags, **common}, row))
            rows.append(row)
            if row["status"] == INTERRUPTED:
                return INTERRUPTED
        print_lines(["", "== bench.all", *map(_line, rows)])
    if as_json:
        print_json({"suites": rows})
    return int(max(row["status"] for row in rows))


def _stops() -> Iterator[tuple[str, Suite, Values]]:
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


def _visit(suite: Suite, given: Values, row: dict[str, Any]) -> int:
    row["missing"] = suite.missing(make_request(suite, given, checked_lab()).values)
    if row["missing"]:
        return OK
    print_lines(["", f"== {row['task']}"])
    sys.stdout.flush()
    status, folder = run_suite(suite, given)
    row["run"] = folder and str(folder)
    return status


def _line(row: dict[str, Any]) -> str:
    if row["missing"]:
        return f"{row['task']}: not run. {row['missing']}"
    outcome = f"exit status {row['status']}" if row["status"] else "passed" if row["run"] else "rehearsed"
    return f"{row['task']}: {outcome}" + (f", in {shown(Path(row['run']))}" if row["run"] else "")
