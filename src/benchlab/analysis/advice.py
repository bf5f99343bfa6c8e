"""Names the one step that would do most for a comparison's undecided cases."""

import statistics
from collections.abc import Sequence

from benchlab.results.comparison import Comparison, Finding, Reason
from benchlab.results.record import Run

MIN_CPU_SHARE = 0.2
"""The share of wall time that a command which only computes may get on a busy machine."""

_NOT_CURED_BY_ROUNDS = (
    Reason.COARSE_CLOCK,
    Reason.FEW_DIGITS,
    Reason.ZERO_TIME,
    Reason.UNDER_FLOOR,
    Reason.MEASURED_ONCE,
    Reason.INCOMPARABLE,
)


def advise(comparison: Comparison, run: Run | None) -> str | None:
    """`run` is the A/B run that was judged, if it was one. Every such run can take the advice."""
    undecided = [finding for finding in comparison.cases if finding.undecided]
    if not undecided:
        return None
    if not run:
        return "Two stored runs can take no more samples. Measure both sides with --versus."
    if all(finding.reason in _NOT_CURED_BY_ROUNDS for finding in undecided):
        return "More rounds would not help. To pass without evidence, give --tolerance none."
    if "shards" in run.details:
        return "Take more rounds of the undecided shards with bench.extend, and merge them again."
    advice = f"Take more rounds with: benchlab bench.extend {run.id}".rstrip()
    if _cpu_time_is_steadier(comparison, undecided):
        return f"CPU time is much steadier here, and --metric cpu_time gates on it. {advice}"
    return advice


def _cpu_time_is_steadier(comparison: Comparison, findings: Sequence[Finding]) -> bool:
    """Whether most of these cases mostly compute, and their CPU time has half the noise."""
    cpu_times = {each.label: each for each in comparison.cases if each.metric == "cpu_time"}

    def is_steadier(wall: Finding) -> bool:
        cpu = cpu_times.get(wall.label)
        if wall.metric != "wall_time" or not cpu or not cpu.detectable or not wall.detectable:
            return False
        computes = (cpu.base.median or 0) >= MIN_CPU_SHARE * (wall.base.median or 0)
        return computes and cpu.detectable < wall.detectable / 2

    return statistics.fmean(map(is_steadier, findings)) > 0.5
