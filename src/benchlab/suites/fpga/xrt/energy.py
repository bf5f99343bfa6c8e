"""The energy that a card drew while its kernels ran, and whether that figure can be trusted."""

import itertools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from benchlab.suites.fpga.xrt.model import PowerLog, Span, XrtProfile, total_length

SENSOR_PERIOD_MS = 1000.0
"""XRT polls every 20 ms, but the sensor has a new value only about once a second."""
MIN_READINGS = 3


@dataclass(frozen=True)
class Energy:
    """Board energy, idle draw included."""

    joules: float
    mean_w: float
    unreliable: str | None
    """Why the figures are unreliable, if they are."""


def used_cards(profile: XrtProfile) -> list[PowerLog]:
    """The logs that may be of the card that was used, likeliest first. Emulation uses none."""
    if profile.flow not in ("hw", None):
        return []
    logs = [log for log in profile.power if any(log.watts)]
    names = _used_names(profile)
    if names and len(profile.power) > 1:
        logs = [log for log in logs if _is_among(log, names)]
    return sorted(logs, key=lambda log: log.device not in names)


def energy_of(profile: XrtProfile) -> Energy | None:
    """None unless the used card's power was logged while a kernel ran."""
    cards = used_cards(profile)
    spans = profile.kernel_spans
    if not cards or not spans:
        return None
    log = cards[0]
    before_log = spans[-1][1] < log.ms[0] - SENSOR_PERIOD_MS
    after_log = spans[0][0] > log.ms[-1] + SENSOR_PERIOD_MS
    if before_log or after_log:
        return None
    millijoules = sum(ms * watts for ms, watts in _trapezoids(log, spans))
    return Energy(
        joules=millijoules / 1000,
        mean_w=millijoules / total_length(spans),
        unreliable=_why_unreliable(profile, cards, spans),
    )


def _used_names(profile: XrtProfile) -> set[str]:
    names = {enqueue.device for enqueue in profile.enqueues if enqueue.device}
    return names or set(profile.devices)


def _is_among(log: PowerLog, names: Iterable[str]) -> bool:
    """Compare names without `-<n>`: the summary and the power files number cards differently."""
    return _unnumbered(log.device) in map(_unnumbered, names)


def _unnumbered(device: str) -> str:
    return re.sub(r"-[0-9]+$", "", device.lower())


def _watts_at(log: PowerLog, ms: float) -> float:
    """Interpolate linearly. Outside the log, take its nearest sample."""
    after = bisect_right(log.ms, ms)
    if after in (0, len(log.ms)):
        return log.watts[max(after - 1, 0)]
    share = (ms - log.ms[after - 1]) / (log.ms[after] - log.ms[after - 1])
    return log.watts[after - 1] + share * (log.watts[after] - log.watts[after - 1])


def _polls(log: PowerLog, span: Span) -> range:
    """The indexes of the log's samples inside a span."""
    return range(bisect_right(log.ms, span[0]), bisect_left(log.ms, span[1]))


def _trapezoids(log: PowerLog, spans: Iterable[Span]) -> Iterator[tuple[float, float]]:
    """The spans, cut at the log's samples: each piece's milliseconds and mean watts."""
    for start, end in spans:
        inside = [(log.ms[poll], log.watts[poll]) for poll in _polls(log, (start, end))]
        curve = [(start, _watts_at(log, start)), *inside, (end, _watts_at(log, end))]
        for (first_ms, first_w), (second_ms, second_w) in itertools.pairwise(curve):
            yield second_ms - first_ms, (first_w + second_w) / 2


def _why_unreliable(
    profile: XrtProfile, cards: Sequence[PowerLog], spans: Sequence[Span]
) -> str | None:
    log = cards[0]
    names = _used_names(profile)
    if len(cards) > 1:
        return f"The files do not tell which of {len(cards)} cards was used; this is {log.device}."
    if names and not _is_among(log, names):
        return f"The only power file is of {log.device}, but the kernel ran on {min(names)}."
    if len(profile.enqueues) < profile.counted_enqueues:
        return "The times of some enqueues are missing, so it covers only the others."
    if min(_new_readings(log, spans), total_length(spans) / SENSOR_PERIOD_MS) < MIN_READINGS:
        return (
            f"The power sensor, which updates about once a second, gave fewer than {MIN_READINGS} "
            "new readings while the kernel ran. Make the kernel run for several seconds, as with a "
            "larger --count."
        )
    if any(ms > 2 * SENSOR_PERIOD_MS for ms, _ in _trapezoids(log, spans)):
        return "The power log has a gap of more than two seconds while the kernel ran."
    return None


def _new_readings(log: PowerLog, spans: Iterable[Span]) -> int:
    polls = [poll for span in spans for poll in _polls(log, span) if poll > 0]
    return sum(log.watts[poll] != log.watts[poll - 1] for poll in polls)
