"""`--count instructions`: each sample is a plain launch for the times, and a counted one."""

import shlex
from abc import ABC, abstractmethod

from benchlab.engine.methods import valgrind
from benchlab.engine.methods.base import Method, Sample, passed, works
from benchlab.errors import BadInput
from benchlab.results.record import COUNTED_METRIC
from benchlab.results.sample import Measurement, Result
from benchlab.suites.base import Failure, Launch
from benchlab.suites.site import Site, Wrapper

COUNTED_SECONDS = 0.005
"""About how long a harness's counted iterations would take without a counter."""


class Counter(ABC):
    name: str
    unit: str
    """Each counter has its own, because metrics of different units are never compared."""

    @abstractmethod
    def is_present(self, site: Site) -> bool: ...

    @abstractmethod
    def wrapper(self, stage: str, folder: str) -> Wrapper: ...

    @abstractmethod
    def counts(self, site: Site, folder: str) -> list[str]:
        """The numbers that the wrapped commands left in the folder."""


class PerfCounter(Counter):
    name = "hardware"
    unit = "retired instructions"

    def __init__(self, event: str = "instructions:u") -> None:
        self._words = ["perf", "stat", "-x,", "--no-scale", "-e", event]

    def is_present(self, site: Site) -> bool:
        return works(site, f"{shlex.join(self._words)} true 2>&1 | grep '^[1-9][0-9]*,'")

    def wrapper(self, stage: str, folder: str) -> Wrapper:
        words = [*self._words, "--append", "-o", f"{folder}/counts", "--"]
        return Wrapper(stage, words, {"PYTHONHASHSEED": "0"})

    def counts(self, site: Site, folder: str) -> list[str]:
        text = site.shell(f"cat {shlex.quote(folder)}/counts 2>/dev/null; true")
        rows = [line.split(",") for line in text.splitlines() if line[:1].isdecimal()]
        # A processor with two kinds of core has a row for each, and they share the time.
        if rows and sum(float(row[4]) for row in rows) < 99:
            raise Failure("Another profiler shared the hardware counters, so the count is short.")
        return [row[0] for row in rows]


class ValgrindCounter(Counter):
    name = "valgrind"
    unit = "instructions"

    def is_present(self, site: Site) -> bool:
        return valgrind.is_present(site)

    def wrapper(self, stage: str, folder: str) -> Wrapper:
        return valgrind.wrapper(stage, folder)

    def counts(self, site: Site, folder: str) -> list[str]:
        files = f"find {shlex.quote(folder)} -type f -exec cat {{}} +"
        return site.shell(f"{files} | sed -n 's/^totals: //p'").split()


COUNTERS = (PerfCounter(), ValgrindCounter())


class Counting(Method):
    def __init__(self) -> None:
        self._iterations: dict[str, int] = {}
        """By case. Both sides run the same number."""

    def check(self, launch: Launch) -> None:
        if launch.fills_time and not launch.takes_iterations:
            raise BadInput(
                f"--count cannot measure {launch.name}: it repeats its work for a fixed time, "
                "and its iterations cannot be fixed. Use --budget, or count a plain command."
            )
        if launch.has_services:
            raise BadInput(f"--count would miss the work of the services of {launch.name}.")

    def measure(self, sample: Sample) -> list[Result]:
        counter = _counter_of(sample.site)
        results = sample.measure()
        cases = passed(results)
        if len(cases) > 1 and not sample.launch.takes_iterations:
            raise BadInput(
                f"--count cannot measure {sample.launch.name}: one process runs several cases."
            )
        for case in cases:
            try:
                count = self._count_case(sample, counter, case)
            except Failure as failure:
                case.status = "timeout" if failure.timed_out else "failed"
                case.message = f"Counting with {counter.name} failed. {failure}"
                case.metrics = {}
            else:
                reading = Measurement(count, counter.unit, "lower")
                case.metrics.pop(COUNTED_METRIC, None)
                case.metrics = {COUNTED_METRIC: reading, **case.metrics}
                case.details["instruction_counter"] = counter.name
        return results

    def _count_case(self, sample: Sample, counter: Counter, case: Result) -> float:
        """For a harness, the difference of two launches leaves out its start-up and report."""
        if not sample.launch.takes_iterations:
            return _count(sample, counter, case.name, None)
        seconds = max(case.metrics["time"].value, 1e-9)
        iterations = self._iterations.setdefault(case.name, 2 + int(COUNTED_SECONDS / seconds))
        short = _count(sample, counter, case.name, iterations)
        long = _count(sample, counter, case.name, 2 * iterations)
        if long - short < iterations / 2:
            raise Failure("More iterations took no more instructions. Does its loop do any work?")
        return (long - short) / iterations


def _counter_of(site: Site) -> Counter:
    for counter in COUNTERS:
        if counter.is_present(site):
            return counter
    raise BadInput(
        f"--count needs valgrind on {site.shared.target.name}, or perf with hardware counters. "
        "On Debian: apt install valgrind."
    )


def _count(sample: Sample, counter: Counter, case: str, iterations: int | None) -> int:
    folder = sample.scratch_folder()
    wrapper = counter.wrapper(sample.launch.measured_stage, folder)
    with sample.wrapped(wrapper, "counted", case) as counted:
        counted.site.iterations = iterations
        results = [result for result in counted.measure() if result.name == case]
    if len(results) != 1:
        raise Failure("It cannot be run alone, because several cases have its name.")
    if results[0].status != "passed":
        raise Failure(results[0].message or "It did not pass.")
    total = sum(map(int, counter.counts(sample.site, folder)))
    if not total:
        raise Failure("The counter left no result.")
    return total
