"""What the original script leaves behind, for the jobs that read it: its closing lines and its log folders."""

import shutil
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchlab.results.record import FAILURES, Case, Run
from benchlab.results.store import slug
from benchlab.suites.ark.sources import IN_TREE

_STAGES = {"compile": "compile", "aot": "aot compile", "exec": "exec"}


def summary(run: Run) -> Iterator[str]:
    one_each = len({case.name for case in run.cases}) == len(run.cases)
    yield from ("", "=====", _counts(run.cases))
    if one_each:
        yield from ("", *_times(run.cases))
    news = {
        "New passed:": [
            case
            for case in run.cases
            if case.status == "passed" and case.details.get("on_skiplist")
        ],
        "New failures:": [case for case in run.cases if case.status in FAILURES],
    }
    for heading, cases in news.items():
        if cases:
            yield from (
                "",
                heading,
                *dict.fromkeys(case.name if one_each else case.label for case in cases),
            )
    yield from ("", "SUCCESS!" if run.status == "passed" else "FAIL!")


def _counts(cases: Sequence[Case]) -> str:
    failed = Counter(
        case.stage or "exec" for case in cases if case.status not in ("passed", "skipped")
    )
    ahead = any(case.params["mode"] == "aot" for case in cases)
    parts = [
        f"FAILED ({title}) {failed[stage]}"
        for stage, title in _STAGES.items()
        if ahead or stage != "aot"
    ]
    skipped = sum(case.status == "skipped" for case in cases)
    return " | ".join([f"TESTS {len(cases)}", *parts, *([f"SKIPPED {skipped}"] if skipped else [])])


def _times(cases: Sequence[Case]) -> Iterator[str]:
    width = max(len(case.name) for case in cases) + 5
    for case in sorted(cases, key=lambda case: case.name):
        seconds = (
            round(statistics.median(case.metrics["time"].samples), 3)
            if case.status == "passed"
            else None
        )
        yield f"{case.name:{width}}{seconds}"


def copy_logs(run: Run, folder: Path) -> list[str]:
    """Copy the logs to their old place in `--host-builddir`. What is returned says why that failed."""
    if not (build := run.options["host_builddir"]):
        return []
    try:
        for case in run.cases:
            name = f"{case.name}_{case.params['mode']}_{case.params['interpreter']}"
            home = Path(
                build, IN_TREE, name, *(slug(part) for part in (case.member, case.side) if part)
            )
            for log in (folder / log for log in case.logs if Path(log).stem == "test"):
                home.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(log, home / log.name)
    except OSError as error:
        return [
            f"warning: The logs are only in the run's folder. Cannot write {error.filename}: {error.strerror}."
        ]
    return []
