"""`--duet`: both sides run at once on one core, so that they meet the same noise."""

import shlex
import statistics
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass

from benchlab.engine import checking
from benchlab.engine.methods.base import Method, Sample, passed
from benchlab.errors import BadInput
from benchlab.options import cpu_list
from benchlab.paths import DATA
from benchlab.results.events import SampleTaken
from benchlab.results.record import Side
from benchlab.results.sample import Result
from benchlab.suites.base import Launch, usage
from benchlab.suites.site import Site, Wrapper
from benchlab.targets.base import Outcome

MIN_LOOKS = 4
"""A command that ends sooner says too little about its threads."""

_VALID_METRICS = ("cpu_time", "peak_memory")
_USAGE_METRICS = ("wall_time", *_VALID_METRICS)
_SYSTEM_FILES = ("/dev/", "/proc/", "/sys/", "/memfd:")


@dataclass(frozen=True)
class _Activity:
    """What `remote/activity.sh` saw of a command that ran alone."""

    running: list[int]
    """At each look, the number of threads that wanted a CPU."""
    written: set[str]


class Duet(Method):
    """Serves one member. Each side has its own connection to the target, and its own thread."""

    def __init__(self) -> None:
        self._start = threading.Barrier(1)
        self._alone: dict[tuple[str, Side | None], _Activity] = {}

    def check(self, launch: Launch) -> None:
        if launch.fills_time:
            raise BadInput(
                f"--duet cannot measure {launch.name}: it fills a fixed time by the wall clock, "
                "which in a duet also runs during the other side's turns. Use --count or --budget."
            )
        if launch.has_services:
            raise BadInput(
                f"--duet cannot measure {launch.name}: the services of both sides would share "
                "their ports, and their CPU time would not count."
            )

    def measure(self, sample: Sample) -> list[Result]:
        """A side's first launch runs alone, to see whether a duet can measure it."""
        site = sample.site
        if (sample.group, sample.side) not in self._alone:
            return self._watch(sample)
        site.shared.before_wrapped = self._wait_for_other_side
        site.wrapper = Wrapper(sample.launch.measured_stage, cpus=[_last_cpu(site)], slowdown=2)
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
        site, report = sample.site, f"{sample.scratch_folder()}/activity"
        script = site.stage(DATA / "remote" / "activity.sh")
        wrapper = Wrapper(sample.launch.measured_stage, ["sh", script, report])
        with sample.wrapped(wrapper, "alone") as alone:
            results = alone.measure()
        for result in passed(results):
            if next(iter(result.metrics)) not in _USAGE_METRICS:
                site.warn(
                    f"--duet gates {result.name} on the CPU time of its whole process. What it "
                    "measures itself is left out, because a duet slows its wall clock."
                )
        activity = _read_activity(site.shell(f"cat {shlex.quote(report)} 2>/dev/null; true"))
        others = [seen for (group, _), seen in self._alone.items() if group == sample.group]
        for doubt in _doubts(activity, others):
            site.warn(f"--duet may misjudge {sample.launch.name}: {doubt}.")
        self._alone[sample.group, sample.side] = activity
        return _with_cpu_time(sample, results)


def _last_cpu(site: Site) -> int:
    """The first one takes most of a machine's interrupts."""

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
    outcomes: list[Outcome] = [step.outcome for step in sample.measured_steps]
    if len(cases) > 1 or len(outcomes) != 1:
        raise BadInput(f"--duet needs one command for each case, unlike {sample.launch.name}.")
    metrics = checking.measurements(usage(outcomes[0]))
    if "cpu_time" not in metrics:
        raise BadInput(f"--duet needs CPU time, which {sample.site.shared.target.name} lacks.")
    cases[0].metrics = {name: metrics[name] for name in _VALID_METRICS if name in metrics}
    return results


def _read_activity(report: str) -> _Activity:
    activity = _Activity([], set())
    for line in report.splitlines():
        kind, _, value = line.partition(" ")
        if kind == "running" and value.isdecimal():
            activity.running.append(int(value))
        elif kind == "writes" and not value.startswith(_SYSTEM_FILES):
            activity.written.add(value)
    return activity


def _doubts(activity: _Activity, other_sides: list[_Activity]) -> Iterator[str]:
    if len(activity.running) >= MIN_LOOKS:
        if statistics.median_high(activity.running) == 0:
            yield "it mostly waits, and CPU time does not show that"
        elif statistics.median_low(activity.running) > 1:
            yield "it runs several threads or processes at once, and a duet has one core"
    for other in other_sides:
        for path in sorted(activity.written & other.written)[:1]:
            yield f"both sides write {path}"
