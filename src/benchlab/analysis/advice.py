"""Names the one flag that would do most for a comparison's inconclusive cases."""

import statistics
from collections.abc import Sequence

from benchlab.results.comparison import Comparison, Finding, Reason
from benchlab.results.record import Run
from benchlab.text import plural

MAX_GROWTH = 5
"""More samples are advised if a typical case needs at most this many times those that it has."""
MIN_CPU_SHARE = 0.2
"""The share of wall time that a command which only computes may get on a busy machine."""
DUET_GAIN = 4
"""A cautious guess at how many times narrower a duet's interval is than that of wall time."""


def advise(comparison: Comparison, run: Run | None) -> str | None:
    """`run` is the A/B run that was judged, if it was one."""
    unsettled = [
        finding
        for finding in comparison.gating
        if finding.verdict == "inconclusive" and (finding.more_samples or _is_noisy(finding))
    ]
    if not unsettled:
        return None
    needed = statistics.median_high(each.more_samples or float("inf") for each in unsettled)
    taken = statistics.median(finding.base.samples for finding in unsettled)
    cpu_times = _cpu_times(comparison, unsettled) if run else []
    mostly_computing = 2 * len(cpu_times) > len(unsettled)
    if mostly_computing and _width(cpu_times) < _width(unsettled) / 2:
        return "CPU time is much steadier than wall time here: add --metric cpu_time."
    if mostly_computing and needed > MAX_GROWTH * taken and run and not run.is_counted:
        is_duet = all(finding.metric == "cpu_time" for finding in unsettled)
        if not is_duet and needed <= DUET_GAIN**2 * taken:
            return "More samples would take long, and the cases mostly compute: add --duet."
        return "No number of samples is likely to beat this noise: add --count instructions."
    if needed == float("inf"):
        return "More samples would hardly help. Give the benchmarks a core of their own: --cpus."
    flag = "--budget" if run and run.budget else "--repeats"
    wanted = plural(int(needed), "more sample")
    return f"A typical inconclusive case needs about {wanted} on each side: raise {flag}."


def _is_noisy(finding: Finding) -> bool:
    return finding.reason in (Reason.NOISE, Reason.NOT_CONFIRMED)


def _cpu_times(comparison: Comparison, findings: Sequence[Finding]) -> list[Finding]:
    """The findings on the CPU time of those cases whose time is mostly that."""
    by_case = {each.label: each for each in comparison.cases if each.metric == "cpu_time"}
    found = []
    for finding in findings:
        cpu_time = by_case.get(finding.label)
        if not cpu_time or not cpu_time.interval or finding.metric not in ("wall_time", "cpu_time"):
            continue
        if (cpu_time.base.median or 0) >= MIN_CPU_SHARE * (finding.base.median or 0):
            found.append(cpu_time)
    return found


def _width(findings: Sequence[Finding]) -> float:
    """The change that a typical one of them could have seen, in percent."""
    return statistics.median(finding.detectable or 0 for finding in findings)
