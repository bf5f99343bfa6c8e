"""What a command's threads do while it runs: compute, wait for a core, or sleep."""

import shlex
import sys
from collections import defaultdict
from dataclasses import dataclass

from benchlab.engine.methods.base import Sample, passed
from benchlab.paths import DATA
from benchlab.results.record import QUEUED_DETAIL, Side
from benchlab.results.sample import Result
from benchlab.suites.site import Step, Wrapper

LOOKS = 30
MAX_OTHER_LOOKS = 3
"""A command only computes if exactly one thread wants a CPU at all but so many of its looks."""
MAX_WATCHED_LAUNCHES = 20
QUEUED_CPU_SHARES = (0.05, 0.85)
"""CPU time over wall time, where a wait for a core may explain the difference."""

_SYSTEM_FILES = ("/dev/", "/proc/", "/sys/", "/memfd:")


@dataclass
class Activity:
    """What `remote/activity.sh` saw of a command."""

    running: list[int]
    """At each look, the number of threads that wanted a CPU."""
    written: set[str]
    peak: int = 0
    """The peak memory of its largest process, at the last look."""
    unseen_faults: int = 0
    """The page faults that came after the last look at each process."""


def watch(sample: Sample, name: str, *, for_memory: bool = False) -> tuple[list[Result], Activity]:
    """Start the launch once more, and look at its processes while it runs."""
    site, report = sample.site, f"{sample.scratch_folder()}/activity"
    script = site.stage(DATA / "remote" / "activity.sh")
    wrapper = Wrapper(
        sample.launch.measured_stage, ["sh", script, report, "memory" if for_memory else "threads"]
    )
    with sample.wrapped(wrapper, name) as watched:
        results = watched.measure()
    activity = Activity([], set())
    faults: dict[str, int] = {}
    for line in site.shell(f"cat {shlex.quote(report)} 2>/dev/null; true").splitlines():
        kind, _, value = line.partition(" ")
        if kind == "running" and value.isdecimal():
            activity.running.append(int(value))
        elif kind == "writes" and not value.startswith(_SYSTEM_FILES):
            activity.written.add(value)
        elif kind == "peak" and value.isdecimal():
            activity.peak = max(activity.peak, int(value) * 1024)
        elif kind == "faults":
            process, _, number = value.partition(" ")
            faults[process] = int(number or 0)
    activity.unseen_faults = faults.pop("all", sys.maxsize) - sum(faults.values())
    return results, activity


class CoreWaits:
    """Marks the cases that only compute and wait for a core, so that their CPU time may gate.

    The local target knows that of a single process for free. Any other command is watched in
    launches that give no sample.
    """

    def __init__(self) -> None:
        self._watched = defaultdict[tuple[str, Side | None], list[list[int]]](list)
        self._marked: set[tuple[str, Side | None]] = set()

    def mark(self, sample: Sample, results: list[Result], *, may_watch: bool) -> None:
        key, steps = (sample.group, sample.side), sample.measured_steps
        timed = [each for each in passed(results) if _has_both_clocks(each, steps)]
        if not timed or sample.launch.has_services:
            return
        is_known = all(step.outcome.only_waited_for_core for step in steps)
        may_watch = may_watch and key not in self._marked and _may_be_queued(steps[-1])
        if is_known or (may_watch and self._is_seen_computing(sample)):
            self._marked.add(key)
            for result in timed:
                result.details[QUEUED_DETAIL] = True

    def _is_seen_computing(self, sample: Sample) -> bool:
        launches = self._watched[sample.group, sample.side]
        if len(launches) >= MAX_WATCHED_LAUNCHES or _other_looks(launches) > MAX_OTHER_LOOKS:
            return False
        launches.append(watch(sample, "watched")[1].running)
        looks = sum(map(len, launches))
        return looks >= LOOKS and _other_looks(launches) <= looks * MAX_OTHER_LOOKS / LOOKS


def _other_looks(launches: list[list[int]]) -> int:
    return sum(threads != 1 for looks in launches for threads in looks)


def _may_be_queued(step: Step) -> bool:
    least, most = (share * step.outcome.wall_time for share in QUEUED_CPU_SHARES)
    return least < (step.outcome.cpu_time or 0) < most


def _has_both_clocks(result: Result, steps: list[Step]) -> bool:
    """Whether the result's first metric and its `cpu_time` are of the same work."""
    if not steps or "cpu_time" not in result.metrics:
        return False
    name, first = next(iter(result.metrics.items()))
    if name == "wall_time":
        return first.value == steps[-1].outcome.wall_time
    is_of_the_loop = result.metrics["cpu_time"].value != steps[-1].outcome.cpu_time
    return name == "time" and is_of_the_loop and "/manual_time" not in result.name
