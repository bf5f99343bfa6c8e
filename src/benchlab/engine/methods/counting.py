"""`--count`: each sample is a plain launch for the times, and a counted one."""

from benchlab.engine.measures.base import Counter, Counts, Measure
from benchlab.engine.methods.base import Method, Sample, passed
from benchlab.errors import BadInput
from benchlab.results.record import COUNTED_DETAIL
from benchlab.results.sample import Measurement, Result
from benchlab.suites.base import Failure, Launch
from benchlab.suites.site import Site

COUNTED_SECONDS = 0.005
"""About how long a harness's counted iterations would take without a counter."""


class Counting(Method):
    def __init__(self, measure: Measure) -> None:
        self._measure = measure
        self._iterations: dict[str, int] = {}
        """The iterations of each case. Both sides run the same number."""

    def check(self, launch: Launch) -> None:
        if launch.fills_time and not launch.takes_iterations:
            raise BadInput(
                f"--count cannot measure {launch.name}: it repeats its work for a fixed time, "
                "and its iterations cannot be fixed. Use --budget, or count a plain command."
            )
        if launch.has_services:
            raise BadInput(f"--count would miss the work of the services of {launch.name}.")

    def measure(self, sample: Sample) -> list[Result]:
        counter = self._counter_of(sample.site)
        results = sample.measure()
        cases = passed(results)
        if len(cases) > 1 and not sample.launch.takes_iterations:
            raise BadInput(
                f"--count cannot measure {sample.launch.name}: one process runs several cases."
            )
        for case in cases:
            try:
                counts = self._count_case(sample, counter, case)
            except Failure as failure:
                case.status = "timeout" if failure.timed_out else "failed"
                case.message = f"Counting with {counter.name} failed. {failure}"
                case.metrics = {}
            else:
                self._add_counts(case, counter, counts)
        return results

    def _counter_of(self, site: Site) -> Counter:
        for counter in self._measure.counters:
            if counter.is_present(site):
                return counter
        raise BadInput(f"On {site.shared.target.name}, --count needs {self._measure.if_missing}")

    def _count_case(self, sample: Sample, counter: Counter, case: Result) -> Counts:
        """For a harness, the difference of two launches leaves out its start-up and report."""
        if not sample.launch.takes_iterations:
            return _count(sample, counter, case.name, None)
        seconds = max(case.metrics["time"].value, 1e-9)
        iterations = self._iterations.setdefault(case.name, 2 + int(COUNTED_SECONDS / seconds))
        short = _count(sample, counter, case.name, iterations)
        long = _count(sample, counter, case.name, 2 * iterations)
        counts = {metric: max(long[metric] - short[metric], 0) / iterations for metric in long}
        gating = next(iter(counter.units))
        if counts[gating] < self._measure.least_per_iteration:
            raise Failure(f"More iterations took no more {gating}. Does its loop do any work?")
        return counts

    def _add_counts(self, case: Result, counter: Counter, counts: Counts) -> None:
        """The counts come before the case's own metrics, so that the first of them gates."""
        counted = {name: Measurement(counts[name], unit) for name, unit in counter.units.items()}
        own = {name: value for name, value in case.metrics.items() if name not in counted}
        case.metrics = counted | own
        case.details[COUNTED_DETAIL] = next(iter(counted))
        case.details[self._measure.counter_detail] = counter.name


def _count(sample: Sample, counter: Counter, case: str, iterations: int | None) -> Counts:
    folder = sample.scratch_folder()
    wrapper = counter.wrapper(sample.launch.measured_stage, folder)
    with sample.wrapped(wrapper, "counted", case) as counted:
        counted.site.iterations = iterations
        results = [result for result in counted.measure() if result.name == case]
    if len(results) != 1:
        raise Failure("It cannot be run alone, because several cases have its name.")
    if results[0].status != "passed":
        raise Failure(results[0].message or "It did not pass.")
    return counter.read(sample.site, folder)
