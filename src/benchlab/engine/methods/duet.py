"""`--duet`: both sides run at once on one core, so that they meet the same noise."""

import statistics
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from benchlab.engine import checking
from benchlab.engine.methods.activity import Activity, watch
from benchlab.engine.methods.base import Method, Sample, passed
from benchlab.errors import BadInput
from benchlab.options import cpu_list
from benchlab.results.events import SampleTaken
from benchlab.results.record import Side
from benchlab.results.sample import Measurement, Result
from benchlab.suites.base import Failure, Launch, usage
from benchlab.suites.site import Site, Wrapper

MIN_LOOKS = 4
"""A command that ends sooner says too little about its threads."""
LOOP_SECONDS = 0.5
"""The least time that a launch's iterations take alone, where the duet chooses their number."""

_VALID_METRICS = ("cpu_time", "peak_memory")
_USAGE_METRICS = ("wall_time", *_VALID_METRICS)


class Duet(Method):
    """One member's duets. Each side has its own connection to the target, and its own thread."""

    def __init__(self) -> None:
        self._start = threading.Barrier(1)
        self._alone: dict[tuple[str, Side | None], Activity] = {}
        self._iterations: dict[str, int] = {}
        """The iterations of each launch that takes them. Both sides run the same number."""

    def check(self, launch: Launch) -> None:
        if launch.has_services:
            raise BadInput(
                f"--duet cannot measure {launch.name}: the services of both sides would share "
                "their ports, and their CPU time would not count."
            )
        if _has_cpu_clock(launch) or _takes_iterations(launch):
            return
        if launch.region or launch.fills_time:
            how = f"times only {launch.region.what}," if launch.region else "fills a fixed time"
            can_count = launch.takes_iterations or launch.marked_region
            raise BadInput(
                f"--duet cannot measure {launch.name}: it {how} by the wall clock, "
                "which in a duet also runs during the other side's turns. "
                f"Use {'--count or --budget' if can_count else '--budget'}."
            )

    def measure(self, sample: Sample) -> list[Result]:
        """A side's first launch runs alone, to see whether a duet can measure it."""
        site, launch = sample.site, sample.launch
        if (sample.group, sample.side) not in self._alone:
            return self._watch(sample)
        site.shared.before_wrapped = self._wait_for_other_side
        site.wrapper = Wrapper(launch.measured_stage, cpus=[_last_cpu(site)], slowdown=2)
        site.method, site.iterations = "duet", self._iterations.get(sample.group)
        if _has_cpu_clock(launch):
            return _with_valid_metrics(sample.measure())
        if site.iterations:
            return _per_iteration(sample, site.wrapper, site.iterations)
        return _with_cpu_time(sample, sample.measure())

    def has_watched(self, group: str, side: Side | None) -> bool:
        return (group, side) in self._alone

    def together(
        self, takes: Mapping[Side | None, Callable[[], SampleTaken]], stop: Callable[[], None]
    ) -> list[SampleTaken]:
        """Take a sample of each side. Their measured commands start at the same moment."""
        self._start = threading.Barrier(len(takes))

        def take(side: Side | None) -> SampleTaken:
            try:
                return takes[side]()
            finally:
                self._start.abort()  # The other side must not wait for one that has failed.

        with ThreadPoolExecutor(len(takes)) as threads:
            try:
                samples = list(threads.map(take, takes))
            except KeyboardInterrupt:
                stop()
                raise
        for sample in samples:
            for result in sample.results:
                if result.status in ("failed", "timeout") and len(samples) > 1:
                    result.message = (
                        f"{result.message} It passed alone. If the sides share a port or a file, "
                        "give each its own, or leave out --duet."
                    )
        return samples

    def _wait_for_other_side(self) -> None:
        with suppress(threading.BrokenBarrierError):
            self._start.wait()

    def _watch(self, sample: Sample) -> list[Result]:
        site = sample.site
        results, activity = watch(sample, "alone")
        if passed(results) and _mostly_waits(activity):
            raise BadInput(
                f"--duet cannot measure {sample.launch.name}: it mostly waits, and CPU time does "
                "not show that. Leave out --duet."
            )
        for result in passed(results):
            if _takes_iterations(sample.launch):
                # The loop must outweigh the command's start-up, whose noise stays in a difference.
                seconds = max(LOOP_SECONDS, sample.measured_steps[-1].outcome.cpu_time or 0)
                iterations = sample.launch.iterations_in(seconds, result)
                self._iterations.setdefault(sample.group, iterations)
            elif not sample.launch.region and next(iter(result.metrics)) not in _USAGE_METRICS:
                site.warn(
                    f"--duet gates {result.name} on the CPU time of its whole process. What it "
                    "measures itself is left out, because a duet slows its wall clock."
                )
        others = [seen for (group, _), seen in self._alone.items() if group == sample.group]
        for doubt in _doubts(activity, others):
            site.warn(f"--duet may misjudge {sample.launch.name}: {doubt}.")
        self._alone[sample.group, sample.side] = activity
        return results if _has_cpu_clock(sample.launch) else _with_cpu_time(sample, results)


def _has_cpu_clock(launch: Launch) -> bool:
    return bool(launch.region and launch.region.has_cpu_clock)


def _takes_iterations(launch: Launch) -> bool:
    """A harness is left out, because its benchmarks may stop their timers within an iteration."""
    return launch.takes_iterations and not launch.finds_cases


def _last_cpu(site: Site) -> int:
    """The duet's core. The first CPU is avoided, because it takes most interrupts."""

    def allowed() -> list[int]:
        text = site.shell("sed -n 's/^Cpus_allowed_list://p' /proc/self/status 2>/dev/null; true")
        if not text.strip():
            raise BadInput(f"--duet needs Linux on {site.shared.target.name}, to pin both sides.")
        return cpu_list(text)

    return (site.shared.options.cpus or site.once("allowed cpus", allowed))[-1]


def _with_cpu_time(sample: Sample, results: list[Result]) -> list[Result]:
    cases = passed(results)
    if not cases:
        return results
    outcomes = [step.outcome for step in sample.measured_steps]
    if sample.launch.region:
        outcomes = outcomes[-1:]
    if len(cases) > 1 or len(outcomes) != 1:
        raise BadInput(f"--duet needs one command for each case, unlike {sample.launch.name}.")
    metrics = checking.measurements(usage(outcomes[0]))
    if "cpu_time" not in metrics:
        raise BadInput(f"--duet needs CPU time, which {sample.site.shared.target.name} lacks.")
    cases[0].metrics = metrics
    return _with_valid_metrics(results)


def _with_valid_metrics(results: list[Result]) -> list[Result]:
    """Drop the metrics that a duet distorts."""
    for case in passed(results):
        if "cpu_time" not in case.metrics:
            raise Failure("It gave no cpu_time, although its region has a CPU clock.")
        case.metrics = {name: case.metrics[name] for name in _VALID_METRICS if name in case.metrics}
    return results


def _per_iteration(sample: Sample, wrapper: Wrapper, iterations: int) -> list[Result]:
    """The CPU time of one iteration. A launch of a single one shows what the rest costs."""
    with sample.wrapped(wrapper, "brief") as brief:
        brief.site.iterations = 1
        start_up = _with_cpu_time(brief, brief.measure())
    if not passed(start_up):
        return start_up
    with sample.wrapped(wrapper, "long") as long:
        results = _with_cpu_time(long, long.measure())
    for case in passed(results):
        seconds = case.metrics["cpu_time"].value - passed(start_up)[0].metrics["cpu_time"].value
        if seconds <= 0:
            raise Failure("More iterations took no more CPU time. Does its loop do any work?")
        case.metrics["cpu_time"] = Measurement(seconds / (iterations - 1), "s")
    return results


def _mostly_waits(activity: Activity) -> bool:
    return len(activity.running) >= MIN_LOOKS and statistics.median_high(activity.running) == 0


def _doubts(activity: Activity, other_sides: list[Activity]) -> Iterator[str]:
    if len(activity.running) >= MIN_LOOKS and statistics.median_low(activity.running) > 1:
        yield "it runs several threads or processes at once, and a duet has one core"
    for other in other_sides:
        for path in sorted(activity.written & other.written)[:1]:
            yield f"both sides write {path}"
