"""The energy that a card drew while its kernels ran, and whether that figure can be trusted."""

import itertools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from benchlab.suites.fpga.xrt.model import Interval, PowerLog, Profile

SENSOR_PERIOD_MS = 1000.0
"""XRT polls every 20 ms, but the sensor has a new value only about once a second."""
MIN_READINGS = 3


@dataclass(frozen=True)
class Energy:
    """Board energy, idle draw included."""

    joules: float
    mean_w: float
    doubt: str | None
    """Why the figures are unreliable, if they are."""


def used_cards(profile: Profile) -> list[PowerLog]:
    """The logs that may be of the card that was used, likeliest first. Emulation uses none."""
    logs = [log for log in profile.power if any(log.watts) and profile.flow in ("hw", None)]
    names = _used_names(profile)
    if names and len(profile.power) > 1:
        logs = [log for log in logs if _is_among(log, names)]
    return sorted(logs, key=lambda log: log.device not in names)


def kernel_spans(profile: Profile) -> list[Interval]:
    """The stretches of time in which any enqueue ran."""
    spans: list[Interval] = []
    for start, end in sorted((each.start_ms, each.end_ms) for each in profile.enqueues):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        elif end > start:
            spans.append((start, end))
    return spans


def energy_of(profile: Profile) -> Energy | None:
    """None unless the used card's power was logged while a kernel ran."""
    cards, spans = used_cards(profile), kernel_spans(profile)
    if not cards or not spans:
        return None
    log = cards[0]
    if spans[-1][1] < log.ms[0] - SENSOR_PERIOD_MS or spans[0][0] > log.ms[-1] + SENSOR_PERIOD_MS:
        return None
    millijoules = sum(_integral(log, span) for span in spans)
    return Energy(
        millijoules / 1000, millijoules / _length(spans), next(_doubts(profile, cards, spans), None)
    )


def _used_names(profile: Profile) -> set[str]:
    return {enqueue.device for enqueue in profile.enqueues if enqueue.device} or set(
        profile.devices
    )


def _is_among(log: PowerLog, names: Iterable[str]) -> bool:
    """The summary and the power files number the cards differently, so the number can only break a tie."""
    own, *others = (re.sub(r"-[0-9]+$", "", name.lower()) for name in (log.device, *names))
    return own in others


def _length(spans: Iterable[Interval]) -> float:
    return sum(end - start for start, end in spans)


def _polls(log: PowerLog, span: Interval) -> range:
    return range(bisect_right(log.ms, span[0]), bisect_left(log.ms, span[1]))


def _watts_at(log: PowerLog, ms: float) -> float:
    after = bisect_right(log.ms, ms)
    if after in (0, len(log.ms)):
        return log.watts[max(after - 1, 0)]
    share = (ms - log.ms[after - 1]) / (log.ms[after] - log.ms[after - 1])
    return log.watts[after - 1] + share * (log.watts[after] - log.watts[after - 1])


def _curve(log: PowerLog, span: Interval) -> list[tuple[float, float]]:
    start, end = ((ms, _watts_at(log, ms)) for ms in span)
    return [start, *((log.ms[poll], log.watts[poll]) for poll in _polls(log, span)), end]


def _integral(log: PowerLog, span: Interval) -> float:
    """By trapezoids, cut at the span's two ends."""
    return sum((b[0] - a[0]) * (a[1] + b[1]) / 2 for a, b in itertools.pairwise(_curve(log, span)))


def _doubts(
    profile: Profile, cards: Sequence[PowerLog], spans: Sequence[Interval]
) -> Iterator[str]:
    log = cards[0]
    if len(cards) > 1:
        yield f"The files do not tell which of {len(cards)} cards was used; this is {log.device}."
    if (names := _used_names(profile)) and not _is_among(log, names):
        yield f"The only power file is of {log.device}, but the kernel ran on {min(names)}."
    if not profile.has_every_enqueue:
        yield "The times of some enqueues are missing, so it covers only the others."
    fresh = sum(
        poll > 0 and log.watts[poll] != log.watts[poll - 1]
        for span in spans
        for poll in _polls(log, span)
    )
    if min(fresh, _length(spans) / SENSOR_PERIOD_MS) < MIN_READINGS:
        yield (
            f"The power sensor, which updates about once a second, gave fewer than {MIN_READINGS} new readings "
            "while the kernel ran. Make the kernel run for several seconds, as with a larger --count."
        )
    gaps = (b[0] - a[0] for span in spans for a, b in itertools.pairwise(_curve(log, span)))
    if max(gaps) > 2 * SENSOR_PERIOD_MS:
        yield "The power log has a gap of more than two seconds while the kernel ran."
