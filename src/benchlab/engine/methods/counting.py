"""`--count`: each sample is a plain launch for the times, and a counted one."""

from collections.abc import Iterator
from contextlib import contextmanager

from benchlab.engine.measures.base import STRETCHES, Counter, Counts, Measure, RegionCounter
from benchlab.engine.methods.base import Method, Sample, passed
from benchlab.errors import BadInput
from benchlab.results.record import COUNTED_DETAIL, identity
from benchlab.results.sample import Measurement, Result
from benchlab.suites.base import Failure, Launch, Region
from benchlab.suites.site import Site, Wrapper
from benchlab.suites.stopwatch import ITERATIONS_DETAIL
from benchlab.text import plural

COUNTED_SECONDS = 0.005
"""About how long the counted iterations would take without a counter."""
FEW_ITERATIONS = 100
"""The most for a benchmark that pauses its timer in each one, since each pause writes a file."""


class Counting(Method):
    def __init__(self, measure: Measure) -> None:
        self._measure = measure
        self._iterations: dict[tuple[str, str], int] = {}
        """The iterations by launch and case. Both sides run the same number."""

    def check(self, launch: Launch) -> None:
        if launch.has_services:
            raise BadInput(f"--count would miss the work of the services of {launch.name}.")
        if self._region(launch) or (launch.takes_iterations and not _needs_region(launch)):
            return
        if _needs_region(launch):
            assert launch.region
            raise BadInput(
                f"--count cannot measure {launch.name}: it times only {launch.region.what}, "
                "and a count of the whole command would include other work. Use --budget."
            )
        if launch.fills_time:
            raise BadInput(
                f"--count cannot measure {launch.name}: it repeats its work for a fixed time, "
                "and its iterations cannot be fixed. Use --budget, or count a plain command."
            )

    def measure(self, sample: Sample) -> list[Result]:
        launch, region = sample.launch, self._region(sample.launch)
        results = sample.measure()
        cases = [case for case in passed(results) if self._needs_counter(launch, case)]
        if not cases:
            return results
        counter = self._choose(sample.site, region)
        for step in sample.measured_steps[-1:]:
            counter.check(sample.site, step.command)
        if region and not launch.finds_cases:
            assert isinstance(counter, RegionCounter)
            with _failing(cases, counter):
                self._count_regions(sample, counter, region, cases)
            return results
        if len(cases) > 1 and not (launch.takes_iterations or region):
            raise BadInput(f"--count cannot measure {launch.name}: one process runs several cases.")
        for case in cases:
            with _failing([case], counter):
                self._add_counts(case, counter, self._count_case(sample, counter, case))
        return results

    def _region(self, launch: Launch) -> Region | None:
        """The launch's marked region, if this measure can be confined to one."""
        can = any(isinstance(counter, RegionCounter) for counter in self._measure.counters)
        return launch.marked_region if can else None

    def _needs_counter(self, launch: Launch, case: Result) -> bool:
        """A harness may give the counts itself, as Go does for allocations, or time nothing."""
        if not launch.fills_time:
            return True
        metrics = list(self._measure.counters[0].units)
        if case.details.get("harness") and all(name in case.metrics for name in metrics):
            case.metrics = {name: case.metrics[name] for name in metrics} | case.metrics
            case.details |= {COUNTED_DETAIL: metrics[0], self._measure.counter_detail: "harness"}
            return False
        return "time" in case.metrics

    def _choose(self, site: Site, region: Region | None) -> Counter:
        suitable = self._measure.counters
        if region:
            suitable = [counter for counter in suitable if isinstance(counter, RegionCounter)]
        for counter in suitable:
            if counter.is_present(site):
                return counter
        names = " or ".join(counter.name for counter in suitable)
        target = site.shared.target.name
        raise BadInput(f"--count needs a counter on {target}: {names}. {self._measure.advice}")

    def _iterations_of(self, sample: Sample, case: Result) -> int:
        wanted = sample.launch.iterations_in(COUNTED_SECONDS, case)
        return self._iterations.setdefault((sample.group, case.name), wanted)

    def _count_case(self, sample: Sample, counter: Counter, case: Result) -> Counts:
        """The count of the whole command, or of one iteration."""
        if self._region(sample.launch):
            counts = self._count_benchmark(sample, counter, case)
        elif sample.launch.takes_iterations:
            iterations = self._iterations_of(sample, case)
            short, few = _count(sample, counter, case.name, iterations)
            long, many = _count(sample, counter, case.name, 2 * iterations)
            if many != 2 * few:
                raise BadInput(
                    f"This --count must fix the iterations of {case.name}, which chooses its own. "
                    "Google Benchmark allows that from release 1.8."
                )
            counts = {name: max(long[name] - short[name], 0) / few for name in long}
        else:
            return _count(sample, counter, case.name, None)[0]
        gating = next(iter(counter.units))
        if counts[gating] < self._measure.least_per_iteration:
            raise Failure(f"More iterations took no more {gating}. Does its loop do any work?")
        return counts

    def _count_benchmark(self, sample: Sample, counter: Counter, case: Result) -> Counts:
        """One iteration of a harness's benchmark, as far as the harness's timer ran."""
        key = sample.group, case.name
        is_first, wanted = key not in self._iterations, self._iterations_of(sample, case)
        if is_first and wanted > FEW_ITERATIONS and sample.launch.takes_iterations:
            trial = _count_timed(sample, counter, case.name, FEW_ITERATIONS)
            if trial[STRETCHES] >= 1:
                self._iterations[key] = FEW_ITERATIONS
                return trial
        return _count_timed(sample, counter, case.name, wanted)

    def _count_regions(
        self, sample: Sample, counter: RegionCounter, region: Region, cases: list[Result]
    ) -> None:
        """One launch counts all cases, because each has its own pass through the region."""
        launch, folder = sample.launch, sample.scratch_folder()
        iterations = self._iterations_of(sample, cases[0]) if launch.takes_iterations else None
        wrapper = counter.region_wrapper(launch.measured_stage, folder, region)
        results = _run_counted(sample, wrapper, None, iterations)
        _require_passed(results, cases)
        passes = counter.read_passes(sample.site, folder, region)
        _require_passes(launch, region, len(passes), len(results))
        by_case = dict(zip(map(_identity, results), passes, strict=True))
        for case in cases:
            totals = by_case[_identity(case)].items()
            counts = {name: total / (iterations or region.iterations) for name, total in totals}
            self._add_counts(case, counter, counts)

    def _add_counts(self, case: Result, counter: Counter, counts: Counts) -> None:
        """The counts come before the case's own metrics, so that the first of them gates."""
        counted = {name: Measurement(counts[name], unit) for name, unit in counter.units.items()}
        own = {name: value for name, value in case.metrics.items() if name not in counted}
        case.metrics = counted | own
        case.details[COUNTED_DETAIL] = next(iter(counted))
        case.details[self._measure.counter_detail] = counter.name


def _identity(result: Result) -> tuple[str, str]:
    return identity(result.name, result.params)


@contextmanager
def _failing(cases: list[Result], counter: Counter) -> Iterator[None]:
    """A failure in the block fails these cases, and leaves the launch's others as they are."""
    try:
        yield
    except Failure as failure:
        for case in cases:
            case.status = "timeout" if failure.timed_out else "failed"
            case.message = f"Counting with {counter.name} failed. {failure}"
            case.metrics = {}


def _needs_region(launch: Launch) -> bool:
    """Whether two launches cannot replace markers. Those of a harness differ only in its loop."""
    is_replaced = launch.finds_cases or (launch.takes_iterations and not launch.marked_region)
    return bool(launch.region) and not is_replaced


def _require_passes(launch: Launch, region: Region, found: int, wanted: int) -> None:
    if found != wanted:
        raise BadInput(
            f"--count cannot tell {region.what} from the rest of {launch.name}. It looked for "
            f"{plural(wanted, 'pair')} of calls of {' or '.join(region.markers)}, "
            f"and found {found}. If the program is stripped, keep its symbols."
        )


def _count(
    sample: Sample, counter: Counter, case: str, iterations: int | None
) -> tuple[Counts, int]:
    """The counts of a whole launch of one case, and the iterations that it ran."""
    folder = sample.scratch_folder()
    wrapper = counter.wrapper(sample.launch.measured_stage, folder)
    ran = run_iterations(sample, wrapper, case, iterations)
    return counter.read(sample.site, folder), ran


def _count_timed(sample: Sample, counter: Counter, case: str, iterations: int) -> Counts:
    launch, region, folder = sample.launch, sample.launch.marked_region, sample.scratch_folder()
    assert region
    assert isinstance(counter, RegionCounter)
    wrapper = counter.region_wrapper(launch.measured_stage, folder, region)
    ran = run_iterations(sample, wrapper, case, iterations)
    passes = counter.read_passes(sample.site, folder, region)
    _require_passes(launch, region, len(passes), 1)
    return {name: total / ran for name, total in passes[0].items()}


def run_iterations(sample: Sample, wrapper: Wrapper, case: str, iterations: int | None) -> int:
    """Run one case under a counter, and return how many iterations it timed."""
    results = _run_counted(sample, wrapper, case, iterations)
    results = [result for result in results if result.name == case]
    if len(results) != 1:
        raise Failure("It cannot be run alone, because several cases have its name.")
    _require_passed(results, results)
    return int(results[0].details.get(ITERATIONS_DETAIL) or iterations or 1)


def _run_counted(
    sample: Sample, wrapper: Wrapper, case: str | None, iterations: int | None
) -> list[Result]:
    with sample.wrapped(wrapper, "counted", case) as counted:
        counted.site.method, counted.site.iterations = "count", iterations
        return counted.measure()


def _require_passed(results: list[Result], cases: list[Result]) -> None:
    """Raise `Failure` unless each of the cases is among the results, and passed there."""
    by_case = {_identity(result): result for result in results}
    for case in cases:
        result = by_case.get(_identity(case))
        if not result or result.status != "passed":
            raise Failure((result and result.message) or "The counted launch gave no result.")
