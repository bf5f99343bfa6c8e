"""The peak memory of a command whose target cannot tell it, from a launch that is not timed.

A remote shell cannot ask for a child's peak, and the local target sees none below its launcher's.
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from benchlab.engine.methods import activity
from benchlab.engine.methods.base import Sample
from benchlab.results.record import Side
from benchlab.suites.site import Wrapper

METRIC = "peak_memory"
PAGE = 4096
MAX_UNSEEN_SHARE, MAX_UNSEEN_BYTES = 0.05, 32 * PAGE
"""A peak from /proc is trusted if the command touched no more pages after the last look."""

# These are GNU's and toybox's. Some versions of busybox's give four times the size.
_FIND_TIME = """
env time --version 2>&1 | grep -q GNU && echo 'env time'
for it in 'env time' 'toybox time'; do $it -v true 2>&1 | grep -q 'Max RSS' && echo "$it"; done
true"""
_PEAK = re.compile(r"(?:Maximum resident set size \(kbytes\)|Max RSS \(KiB\)):\s*(\d+)")
_TOO_LATE = (
    "A command has no peak_memory, because /proc does not show a peak just before the end. "
    "Install GNU time on the target."
)


class PeakMemory:
    def __init__(self) -> None:
        self._told_by_target: set[tuple[str, Side | None]] = set()

    @contextmanager
    def supplied(self, sample: Sample) -> Iterator[None]:
        """Give the sample's commands a peak in this block, if the run gates on that metric."""
        key, site = (sample.group, sample.side), sample.site
        if key not in self._told_by_target and _is_asked_for(sample):
            program = site.once(_FIND_TIME, lambda: site.shell(_FIND_TIME)).partition("\n")[0]
            # Any peak will do there, so that the launch does not fail for lack of one.
            untimed = replace(sample, site=replace(site, known_peak=PAGE, steps=[]))
            site.known_peak = _by_time(untimed, program) if program else _by_proc(untimed)
        yield
        peaks = {step.outcome.peak_memory for step in sample.measured_steps}
        if peaks - {None, site.known_peak}:
            self._told_by_target.add(key)
        else:
            self._told_by_target.discard(key)


def _is_asked_for(sample: Sample) -> bool:
    launch, options = sample.launch, sample.site.shared.options
    named = [*options.metric, *(it for rule in options.rules for it in rule.get("metrics", ()))]
    is_one_command = not (launch.finds_cases or launch.has_services)
    return is_one_command and METRIC in (*named, launch.primary)


def _by_time(sample: Sample, program: str) -> int | None:
    """The inner shell gives the command its own standard error back."""
    report = f"{sample.scratch_folder()}/memory"
    script = f"""exec {program} -v sh -c 'exec "$@" 2>&3 3>&-' sh "$@" 3>&2 2>"$0\""""
    wrapper = Wrapper(sample.launch.measured_stage, ["sh", "-c", script, report])
    with sample.wrapped(wrapper, "memory") as wrapped:
        wrapped.measure()
    found = _PEAK.findall(sample.site.shell(f"cat {shlex.quote(report)} 2>/dev/null; true"))
    return int(found[-1]) * 1024 if found else None


def _by_proc(sample: Sample) -> int | None:
    seen = activity.watch(sample, "memory", for_memory=True)[1]
    if seen.peak and seen.unseen_faults * PAGE <= max(
        MAX_UNSEEN_SHARE * seen.peak, MAX_UNSEEN_BYTES
    ):
        return seen.peak
    sample.site.warn(_TOO_LATE)
    return None
