"""The original script's closing lines and log folders, for the jobs that read them."""

import shutil
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchlab.results.record import FAILURES, Case, Run, label
from benchlab.results.store import slug
from benchlab.suites.ark.sources import IN_TREE


def lines(run: Run) -> Iterator[str]:
    names = [_name(case) for case in run.cases]
    yield from ("", "=====", _counts(run.cases))
    if len(set(names)) == len(names):
        yield ""
        yield from _times(run.cases)
    else:
        names = [case.label for case in run.cases]

    passed, failed = [], []
    for name, case in zip(names, run.cases, strict=True):
        if case.status == "passed" and case.details.get("on_skiplist"):
            passed.append(name)
        elif case.status in FAILURES:
            failed.append(name)
    if passed:
        yield from ("", "New passed:", *dict.fromkeys(passed))
    if failed:
        yield from ("", "New failures:", *dict.fromkeys(failed))
    yield ""
    yield "SUCCESS!" if run.status == "passed" else "FAIL!"


def copy_logs(run: Run, folder: Path) -> list[str]:
    """Copy the logs to the script's place in `--host-builddir`. Returns warnings."""
    build = run.options["host_builddir"]
    if not build:
        return []
    try:
        for case in run.cases:
            _copy_case_logs(case, folder, Path(build, IN_TREE))
    except OSError as error:
        cause = f"Cannot write {error.filename}: {error.strerror}."
        return [f"warning: The logs are only in the run's folder. {cause}"]
    return []


def _copy_case_logs(case: Case, run_folder: Path, root: Path) -> None:
    destination = root / f"{case.name}_{case.params['mode']}_{case.params['interpreter']}"
    for part in (_name(case).removeprefix(case.name), case.member, case.side):
        if part:
            destination /= slug(part)
    for log in map(Path, case.logs):
        if log.stem == "test":
            destination.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(run_folder / log, destination / log.name)


def _name(case: Case) -> str:
    """The benchmark's name, with its own parameters."""
    own = {key: value for key, value in case.params.items() if key not in ("mode", "interpreter")}
    return label(case.name, own)


def _counts(cases: Sequence[Case]) -> str:
    failed = Counter(
        case.stage or "exec" for case in cases if case.status not in ("passed", "skipped")
    )
    parts = [f"TESTS {len(cases)}", f"FAILED (compile) {failed['compile']}"]
    if any(case.params["mode"] == "aot" for case in cases):
        parts.append(f"FAILED (aot compile) {failed['aot']}")
    parts.append(f"FAILED (exec) {failed['exec']}")
    skipped = sum(case.status == "skipped" for case in cases)
    if skipped:
        parts.append(f"SKIPPED {skipped}")
    return " | ".join(parts)


def _times(cases: Sequence[Case]) -> Iterator[str]:
    width = max((len(_name(case)) for case in cases), default=0) + 5
    for case in sorted(cases, key=lambda case: case.name):
        yield f"{_name(case):{width}}{_median_time(case)}"


def _median_time(case: Case) -> float | None:
    """The median time, in whole milliseconds as the script printed it, or with three digits."""
    if case.status != "passed":
        return None
    seconds = statistics.median(case.metrics["time"].samples)
    if seconds < 0.1:
        return float(f"{seconds:.3g}")
    return round(seconds, 3)
