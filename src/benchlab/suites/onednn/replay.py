"""`onednn.replay`: an application's costliest calls, each timed by benchdnn."""

import statistics
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from benchlab.errors import BadInput
from benchlab.options import Values
from benchlab.results.record import Case, Run
from benchlab.suites.base import Launch, Plan, Result
from benchlab.suites.onednn.benchdnn import Benchdnn, timed_result
from benchlab.suites.onednn.convert import HotSpot, Problem, hot_spots
from benchlab.suites.onednn.differences import Difference, compare_lines
from benchlab.suites.onednn.lines import Header
from benchlab.suites.onednn.log import Cost, read_log, total
from benchlab.suites.site import Site
from benchlab.text import STANDARD_INPUT, plural

_read_once = cache(read_log)
"""Each side of an A/B run asks for the log, and standard input can be read only once."""


def plan_replay(values: Values) -> Plan:
    if not values["log"]:
        raise BadInput("onednn.replay needs a log, as in: onednn.replay app.log")
    benchdnn, log = Benchdnn.of(values), _read_once(values["log"])
    spots = hot_spots(log.select(["exec"]))
    whole = total(spot.cost for spot in spots)
    launches = [
        Replay(
            name=_name(spot),
            params={"driver": spot.driver},
            spot=spot,
            application=_application(spot, whole),
            header=log.header,
            benchdnn=benchdnn,
            engine=values["engine"] or _engine(spot),
        )
        for spot in spots[: values["top"] or None]
    ]
    return Plan(
        launches,
        inputs=[*benchdnn.inputs, *({values["log"]} - {STANDARD_INPUT})],
        details={"log": {"calls": whole.calls, "total_s": whole.total_ms / 1000, **log.facts()}},
        warnings=["\n".join(log.complaints())] if log.complaints() else [],
    )


def _name(spot: HotSpot) -> str:
    """The same in every run that has this problem. The digest stands for its types, layouts and attributes."""
    engine = "" if spot.call.engine == "cpu" else spot.call.engine
    digest = zlib.crc32(f"{spot.problem or spot.call}{engine}".encode())
    return f"{spot.driver} {spot.call.shapes} {digest:08x}"


def _engine(spot: HotSpot) -> str:
    """A reorder between two devices is logged as `cpu2gpu` or `gpu2cpu`."""
    return "gpu" if "2" in spot.call.engine.partition(":")[0] else spot.call.engine


def _application(spot: HotSpot, whole: Cost) -> dict[str, Any]:
    cost = spot.cost
    times = {
        "total_s": cost.total_ms / 1000,
        "mean_s": cost.mean_ms / 1000,
        "min_s": cost.min_ms / 1000,
    }
    kernel = {"impl": spot.call.impl, "reference": spot.call.is_reference}
    return {"calls": cost.calls, **times, "share": cost.share_of(whole), **kernel}


@dataclass(frozen=True, kw_only=True)
class Replay(Launch):
    spot: HotSpot
    application: Mapping[str, Any]
    header: Header
    benchdnn: Benchdnn
    engine: str

    def measure(self, site: Site, seed: int) -> list[Result]:
        details: dict[str, Any] = {"application": self.application}
        if not (problem := self.spot.problem):
            return [
                Result(status="skipped", message=f"Left out: {self.spot.reason}.", details=details)
            ]
        differences = site.once(
            ("differences", self.name), lambda: self._differences(site, problem)
        )
        details |= {
            "problem": str(problem),
            "notes": problem.notes,
            "differences": [d._asdict() for d in differences],
        }
        attempt = self.benchdnn.time(site, problem.driver, problem.words, engine=self.engine)
        if faults := attempt.faults():
            return [Result(status="failed", message=" ".join(faults), details=details)]
        result = timed_result(problem.driver, attempt.transcript.trials[0])
        return [replace(result, details={**details, **result.details})]

    def _differences(self, site: Site, problem: Problem) -> list[Difference]:
        """How benchdnn's call differs from the application's on this target, by one run with logging on."""
        attempt = self.benchdnn.trace(
            site, problem.driver, problem.words, engine=self.engine, stage="check"
        )
        for warning in _other_conditions(self.header, attempt.transcript.header):
            site.warn(warning)
        calls = [call for trial in attempt.transcript.trials for call in trial.calls]
        return compare_lines([self.spot.call], calls[-1:])


def _other_conditions(application: Header, benchdnn: Header) -> Iterator[str]:
    """What sets the two apart, where both say."""
    warnings = {
        "version": "The application had oneDNN {0} and benchdnn has {1}, which may pick other kernels and layouts.",
        "isa": "The application ran on {0} and benchdnn on {1}, which may get other kernels and layouts.",
        "threads": "The application had a thread count of {0} and benchdnn has {1}. Add --env OMP_NUM_THREADS={0}.",
    }
    for key, warning in warnings.items():
        then, now = application.facts()[key], benchdnn.facts()[key]
        if then and now and then != now:
            yield warning.format(then, now)


def side_by_side(run: Run) -> Iterator[str]:
    """Each call's mean time in the application beside that in benchdnn, and how the two calls differ."""
    layout = "{:>6}  {:>9}  {:>15}  {:>12}  {:>9}  {}".format
    cases = [case for case in run.cases if "application" in case.details]
    yield ""
    yield layout("share", "calls", "application, ms", "benchdnn, ms", "ratio", "case")
    for case in cases:
        application, title = (
            case.details["application"],
            ", ".join(filter(None, (case.name, case.side, case.member))),
        )
        yield layout(
            f"{application['share']:.1%}", f"{application['calls']:,}", *_times(case), title
        )
        yield from (layout(*[""] * 5, f"  {remark}") for remark in _remarks(case))
    exact = sum(case.status == "passed" and not case.details["differences"] for case in cases)
    yield f"For {exact:,} of {plural(len(cases), 'case')}, benchdnn logged the very call that the application did."


def _remarks(case: Case) -> list[str]:
    if case.status != "passed":
        return [case.message or case.status]
    return [
        *(str(Difference(**each)) for each in case.details["differences"]),
        *case.details["notes"],
    ]


def _times(case: Case) -> tuple[str, str, str]:
    logged = case.details["application"]["mean_s"]
    if case.status != "passed":
        return f"{logged * 1000:.4g}", case.status, ""
    replayed = statistics.median(case.metrics["time"].samples)
    return (
        f"{logged * 1000:.4g}",
        f"{replayed * 1000:.4g}",
        f"{replayed / logged:.3g}" if logged else "",
    )
