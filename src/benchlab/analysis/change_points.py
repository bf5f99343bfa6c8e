"""Find the abrupt, lasting changes in a series of levels, one level for each run."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import accumulate

from benchlab.analysis.drift import STEP_FACTOR, measure_drift
from benchlab.analysis.estimate import t_quantile

MIN_RUNS_AT_LEVEL = 2
"""A single run at another level may be a disturbed one."""
FALSE_CHANGES = 0.005
"""About the chance that a series without a change gets a change point."""
SEARCH_PENALTY = 3
"""The squared t statistic from which the search proposes a cut."""
WINDOW = 40
"""The runs on each side of a cut that tell a step from slow drift."""
NOISE_SHARES = (0.0, 0.5, 0.75, 0.9, 0.96, 0.99, 1.0)
"""The models of drift that are tried: the share of a move's variance that is independent noise
in each run. The rest is a random walk."""
PLAUSIBLE_LIKELIHOOD = 3
"""A model counts if its log likelihood is within this distance of the best one's."""


def find_cuts(levels: Sequence[float], resolution: float) -> list[int]:
    """Return the index at which each new level begins. `resolution` is on the levels' scale.

    Binary segmentation misses a slowdown that was soon reverted, unless it may cut too often.
    It therefore gets a low penalty, and the weakest cuts are then removed one by one.
    """
    levels = _without_spikes(levels, resolution)
    drift = measure_drift(levels, resolution=resolution)
    assert drift
    spread = max(levels) - min(levels)
    if not spread:
        return []
    noise = max(drift.deviation / math.sqrt(2), spread * 1e-6)
    signal = [(level - levels[0]) / noise for level in levels]
    totals = list(accumulate(signal, initial=0.0))
    cuts = _segment(totals)
    alpha = FALSE_CHANGES / len(levels)
    _remove_weak(cuts, totals, t_quantile(drift.degrees_of_freedom, alpha))
    _remove_gradual(cuts, signal, alpha / 2)
    return cuts


def segments(cuts: Sequence[int], length: int) -> Iterator[tuple[int, int, int]]:
    """Yield each cut, between the start of the segment before it and the end of the one after."""
    edges = [0, *cuts, length]
    return zip(edges, edges[1:], edges[2:], strict=False)


def _without_spikes(levels: Sequence[float], resolution: float) -> list[float]:
    """Replace each level that is far from both its neighbours by the median of the three."""
    import numpy

    own = numpy.array(levels)
    limit = STEP_FACTOR * max(float(numpy.median(abs(numpy.diff(own)))), resolution / 2)
    inner = numpy.median([own[:-2], own[1:-1], own[2:]], axis=0)
    medians = numpy.concatenate([inner[:1], inner, inner[-1:]])
    cleaned: list[float] = numpy.where(abs(own - medians) > limit, medians, own).tolist()
    return cleaned


def _t_statistic(totals: Sequence[float], start: int, cut: int, end: int) -> float:
    """Return the step between two segments' means in standard errors, from running totals."""
    before = (totals[cut] - totals[start]) / (cut - start)
    after = (totals[end] - totals[cut]) / (end - cut)
    return abs(after - before) / math.sqrt(1 / (cut - start) + 1 / (end - cut))


def _segment(totals: Sequence[float]) -> list[int]:
    """Split each segment at its best cut, until no cut is worth the penalty."""
    import numpy

    sums = numpy.array(totals)
    cuts = []
    pending = [(0, len(totals) - 1)]
    while pending:
        start, end = pending.pop()
        if end - start < 2:
            continue
        left = numpy.arange(1, end - start)
        right = left[::-1]
        inner = sums[start + 1 : end]
        steps = (sums[end] - inner) / right - (inner - sums[start]) / left
        squared_scores = steps**2 / (1 / left + 1 / right)
        best = int(squared_scores.argmax())
        if squared_scores[best] > SEARCH_PENALTY:
            cut = start + 1 + best
            cuts.append(cut)
            pending += [(start, cut), (cut, end)]
    return sorted(cuts)


def _remove_weak(cuts: list[int], totals: Sequence[float], limit: float) -> None:
    """Remove the cuts whose level does not last, or whose step independent noise explains."""
    length = len(totals) - 1

    def score(index: int) -> tuple[bool, float]:
        start = cuts[index - 1] if index else 0
        end = cuts[index + 1] if index + 1 < len(cuts) else length
        lasts = min(cuts[index] - start, end - cuts[index]) >= MIN_RUNS_AT_LEVEL
        return lasts, _t_statistic(totals, start, cuts[index], end)

    scores = {cut: score(index) for index, cut in enumerate(cuts)}
    weakest_first = sorted((each, cut) for cut, each in scores.items())
    while weakest_first and weakest_first[0][0] < (True, limit):
        old_score, cut = heappop(weakest_first)
        if scores.get(cut) != old_score:  # The cut was removed, or scored anew.
            continue
        index = bisect_left(cuts, cut)
        del cuts[index], scores[cut]
        for neighbour in range(max(index - 1, 0), min(index + 1, len(cuts))):
            scores[cuts[neighbour]] = score(neighbour)
            heappush(weakest_first, (scores[cuts[neighbour]], cuts[neighbour]))


def _remove_gradual(cuts: list[int], signal: Sequence[float], alpha: float) -> None:
    """Remove the cuts whose step slow drift explains."""
    scores = {cut: _abruptness(signal, cut, cuts, alpha) for cut in cuts}
    while scores:
        weakest = min(scores, key=scores.__getitem__)
        if scores[weakest] >= 1:
            return
        cuts.remove(weakest)
        del scores[weakest]
        for cut in cuts:
            if abs(cut - weakest) < WINDOW:
                scores[cut] = _abruptness(signal, cut, cuts, alpha)


def _abruptness(signal: Sequence[float], cut: int, cuts: Sequence[int], alpha: float) -> float:
    """Return a step's t statistic over its critical value, under the least favourable drift.

    The series is modelled as steps, plus a random walk, plus independent noise. Its moves then
    have a tridiagonal covariance, and generalised least squares gives each step and its error.
    """
    import numpy

    start, end = max(cut - WINDOW, 0), min(cut + WINDOW, len(signal))
    moves = numpy.diff(signal[start:end])
    steps = [other - start - 1 for other in cuts if start < other < end]
    own = steps.index(cut - start - 1)
    degrees_of_freedom = len(moves) - len(steps)
    design = numpy.eye(len(moves))[:, steps]
    neighbours = numpy.eye(len(moves), k=1) + numpy.eye(len(moves), k=-1)
    fits = []
    for share in NOISE_SHARES:
        covariance = numpy.eye(len(moves)) - share / 2 * neighbours
        precision = numpy.linalg.inv(covariance)
        information = design.T @ precision @ design
        sizes = numpy.linalg.solve(information, design.T @ precision @ moves)
        residuals = moves - design @ sizes
        variance = max(float(residuals @ precision @ residuals) / degrees_of_freedom, 1e-12)
        determinants = numpy.linalg.slogdet(covariance)[1] + numpy.linalg.slogdet(information)[1]
        likelihood = -(degrees_of_freedom * math.log(variance) + determinants) / 2
        error = math.sqrt(variance * numpy.linalg.inv(information)[own, own])
        fits.append((likelihood, abs(sizes[own]) / error))
    best = max(likelihood for likelihood, _ in fits)
    statistic = min(t for likelihood, t in fits if likelihood >= best - PLAUSIBLE_LIKELIHOOD)
    return float(statistic) / t_quantile(degrees_of_freedom, alpha)
