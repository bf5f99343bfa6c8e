"""`onednn.replay`: time an application's costliest calls with benchdnn."""

import os
import statistics
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from benchlab.errors import BadInput
from benchlab.results.record import Case, Run
from benchlab.suites.base import Launch, Plan, Result
from benchlab.suites.onednn.benchdnn import Benchdnn, timed_result
from benchlab.suites.onednn.differences import FieldDifference, compare_lines
from benchlab.suites.onednn.lines import Header
from benchlab.suites.onednn.log import Cost, Log, read_log, total
from benchlab.suites.onednn.options import ReplayOptions
from benchlab.suites.onednn.problems import HotSpot, Problem, hot_spots, translate
from benchlab.suites.onednn.tensors import Inexpressible
from benchlab.suites.site import Site
from benchlab.text import STANDARD_INPUT, plural

_ROW = "{:>6}  {:>9}  {:>15}  {:>12}  {:>9}  {}"
_HEADER_WARNINGS = {
    "version": "The application had oneDNN {application} and benchdnn has {benchdnn}, "
    "which may pick other kernels and layouts.",
    "isa": "The application ran on {application} and benchdnn on {benchdnn}, "
    "which may get other kernels and layouts.",
    "threads": "The application had a thread count of {application} and benchdnn has {benchdnn}. "
    "Add --env OMP_NUM_THREADS={application}.",
}


def plan_replay(options: ReplayOptions) -> Plan:
    if not options.log:
        raise BadInput("onednn.replay needs a log, as in: onednn.replay app.log")
    benchdnn = Benchdnn.from_options(options)
    log = _read_once(options.log, _file_version(options.log))
    spots = hot_spots(log.select(["exec"]))
    whole = total(spot.cost for spot in spots)
    launches = [
        Replay(
            name=_case_name(spot),
            params={"driver": spot.driver},
            spot=spot,
            whole=whole,
            header=log.header,
            benchdnn=benchdnn,
            engine=options.engine or _engine(spot),
        )
        for spot in spots[: options.top or None]
    ]
    inputs = benchdnn.inputs
    if options.log != STANDARD_INPUT:
        inputs.append(options.log)
    details = {"log": {"calls": whole.calls, "total_s": whole.total_ms / 1000, **log.to_json()}}
    return Plan(launches, inputs=inputs, details=details, warnings=log.warnings())


@lru_cache(maxsize=2)
def _read_once(location: str, version: object) -> Log:
    """Both sides of an A/B run ask for the log, and standard input can be read only once."""
    return read_log(location)


def _file_version(location: str) -> tuple[int, int] | None:
    """Chained tasks share a process, and an earlier one may have replayed an older file."""
    with suppress(OSError):
        if os.path.isfile(location):
            status = os.stat(location)
            return status.st_mtime_ns, status.st_size
    return None


def _case_name(spot: HotSpot) -> str:
    """A name that is the same in every run and for every benchdnn.

    Its digest stands for the data types, layouts and attributes.
    """
    identity = str(spot.call)
    if spot.problem:
        identity = f"{spot.problem}{spot.problem.inexact_bias}"
    if spot.call.engine != "cpu":
        identity += spot.call.engine
    return f"{spot.driver} {spot.call.shapes} {zlib.crc32(identity.encode()):08x}"


def _engine(spot: HotSpot) -> str:
    """A reorder between two devices is logged as `cpu2gpu` or `gpu2cpu`, and needs the GPU."""
    if "2" in spot.call.engine.partition(":")[0]:
        return "gpu"
    return spot.call.engine


def _logged_cost(spot: HotSpot, whole: Cost) -> dict[str, object]:
    """What a call cost in the application. A case stores it as `details["application"]`."""
    return {
        "calls": spot.cost.calls,
        "total_s": spot.cost.total_ms / 1000,
        "mean_s": spot.cost.mean_ms / 1000,
        "min_s": spot.cost.min_ms / 1000,
        "share": spot.cost.share_of(whole),
        "impl": spot.call.impl,
        "reference": spot.call.is_reference,
    }


@dataclass(frozen=True, kw_only=True)
class Replay(Launch):
    spot: HotSpot
    whole: Cost
    """The cost of all calls in the application."""
    header: Header
    """The header of the application's log."""
    benchdnn: Benchdnn
    engine: str
    fills_time: bool = True

    def measure(self, site: Site, seed: int) -> list[Result]:
        details: dict[str, Any] = {"application": _logged_cost(self.spot, self.whole)}
        has_bia_dt = self.benchdnn.has_bia_dt(site, self.spot.driver)
        try:
            problem = translate(self.spot.call, has_bia_dt=has_bia_dt)
        except Inexpressible as error:
            return [Result(status="skipped", message=f"Left out: {error}.", details=details)]
        if problem.inexact_bias:
            site.warn(
                "This benchdnn has no --bia-dt, so some calls ran without their bias or with "
                "another type of bias. Name benchdnn 3.8 or later with -b to time them exactly."
            )

        differences = site.once(("differences", self.name), lambda: self._compare(site, problem))
        details["problem"] = str(problem)
        details["notes"] = problem.notes
        details["differences"] = [difference._asdict() for difference in differences]

        run = self.benchdnn.time(site, problem.driver, problem.words, engine=self.engine)
        faults = run.faults()
        if faults:
            return [Result(status="failed", message=" ".join(faults), details=details)]
        result = timed_result(problem.driver, run.transcript.cases[0])
        return [replace(result, details={**details, **result.details})]

    def _compare(self, site: Site, problem: Problem) -> list[FieldDifference]:
        """Run the problem once with logging on, and compare its line with the application's."""
        run = self.benchdnn.trace(
            site, problem.driver, problem.words, engine=self.engine, stage="check"
        )
        for name, application, benchdnn in self.header.differences(run.transcript.header):
            site.warn(_HEADER_WARNINGS[name].format(application=application, benchdnn=benchdnn))
        calls = [call for case in run.transcript.cases for call in case.calls]
        return compare_lines([self.spot.call], calls[-1:])


def side_by_side(run: Run) -> Iterator[str]:
    """Each call's mean time in the application and in benchdnn, and how the two calls differ."""
    cases = [case for case in run.cases if "application" in case.details]
    yield ""
    yield _ROW.format("share", "calls", "application, ms", "benchdnn, ms", "ratio", "case")
    for case in cases:
        yield _row(case)
        for remark in _remarks(case):
            yield _ROW.format("", "", "", "", "", f"  {remark}")
    exact = sum(case.status == "passed" and not case.details["differences"] for case in cases)
    yield (
        f"For {exact:,} of {plural(len(cases), 'case')}, "
        "benchdnn logged the very call that the application did."
    )


def _row(case: Case) -> str:
    logged = case.details["application"]
    replayed: str = case.status
    ratio = ""
    if case.status == "passed":
        median = statistics.median(case.metrics["time"].samples)
        replayed = f"{median * 1000:.4g}"
        if logged["mean_s"]:
            ratio = f"{median / logged['mean_s']:.3g}"
    title = ", ".join(part for part in (case.name, case.side, case.member) if part)
    figures = f"{logged['share']:.1%}", f"{logged['calls']:,}", f"{logged['mean_s'] * 1000:.4g}"
    return _ROW.format(*figures, replayed, ratio, title)


def _remarks(case: Case) -> list[str]:
    if case.status != "passed":
        return [case.message or case.status]
    differences = [str(FieldDifference(**each)) for each in case.details["differences"]]
    return [*differences, *case.details["notes"]]
