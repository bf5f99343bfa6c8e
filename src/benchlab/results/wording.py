"""One finding in words, such as `slower by 31% (27% to 35%), from 12 ms to 15.7 ms`."""

from benchlab.results.comparison import Finding, Reason, Unmatched
from benchlab.units import is_time, quantity

OUTPUTS_DIFFER = "the outputs differ"

_PLAIN_TIMES = ("wall_time", "time")
"""The metrics that a reader takes `slower` to mean, which are therefore not named."""
_LARGE_RISE, _LARGE_FALL = 10, 0.4
"""Beyond these ratios, a factor is easier to read than a percentage."""


def describe(finding: Finding) -> str:
    """All that a finding says: its change or its bound, and its note."""
    if finding.verdict in ("regressed", "improved"):
        text = change_in_words(finding) + _medians(finding)
    elif finding.verdict == "unchanged":
        text = "no change in time" if _is_plain_time(finding) else f"no change in {finding.metric}"
    else:
        text = _doubt(finding)
    return f"{text}; {finding.note}" if finding.note else text


def excuse(subject: Finding | Unmatched) -> str:
    """Why a finding or a failure cannot fail the gate, with the user's reason. Else nothing."""
    if isinstance(subject, Finding) and subject.accepted:
        word = "accepted"
    elif subject.set_aside or (isinstance(subject, Finding) and not subject.gates):
        word = "does not gate"
    else:
        return ""
    return f"{word}: {subject.justification}" if subject.justification else word


def change_in_words(finding: Finding, *, with_interval: bool = True) -> str:
    """Such as `slower by 31% (27% to 35%)` or `peak_memory larger by a factor of 12`."""
    return _subject(finding) + _change(finding, with_interval)


def shown_verdict(finding: Finding) -> str:
    if finding.undecided:
        return "undecided"
    return "accepted" if finding.accepted else finding.verdict


def _worse_word(finding: Finding) -> str:
    return _direction(finding, rises=finding.better == "lower")


def percent(size: float) -> str:
    return f"{size:.2g}%" if size < 9.95 else f"{size:,.0f}%"


def _is_plain_time(finding: Finding) -> bool:
    return finding.metric in _PLAIN_TIMES and is_time(finding.unit)


def _subject(finding: Finding) -> str:
    return "" if _is_plain_time(finding) else f"{finding.metric} "


def _direction(finding: Finding, *, rises: bool) -> str:
    if is_time(finding.unit) and finding.better == "lower":
        return "slower" if rises else "faster"
    if finding.unit == "B":
        return "larger" if rises else "smaller"
    return "higher" if rises else "lower"


def _change(finding: Finding, with_interval: bool) -> str:
    before, after, ratio = finding.base.median or 0, finding.changed.median or 0, finding.ratio
    if ratio is None:
        return _direction(finding, rises=after > before)
    text = f"{_direction(finding, rises=(ratio > 1) == (before >= 0))} by "
    interval = finding.known_interval if with_interval else None
    ratios = [ratio, *(interval or ())[:: 1 if ratio > 1 else -1]]
    if min(ratios) > 0 and not _LARGE_FALL < ratio < _LARGE_RISE:
        text += "a factor of "
        sizes = [_factor(each if ratio > 1 else 1 / each) for each in ratios]
    else:
        sizes = [percent(100 * (each - 1 if ratio > 1 else 1 - each)) for each in ratios]
    size, *ends = sizes
    return f"{text}{size} ({' to '.join(ends)})" if len(set(ends)) > 1 else f"{text}{size}"


def _factor(factor: float) -> str:
    return f"{factor:,.0f}" if 9.95 <= factor < 1e9 else f"{factor:.2g}"


def _medians(finding: Finding) -> str:
    """The two medians, unless they tell another story than the ratio, which noise moves less."""
    before, after = finding.base.median, finding.changed.median
    if before is None or after is None or finding.reason is Reason.TAIL:
        return ""
    if (
        before
        and finding.ratio
        and abs(after / before - finding.ratio) > abs(finding.ratio - 1) / 4
    ):
        return ""
    return f", from {quantity(before, finding.unit)} to {quantity(after, finding.unit)}"


def _doubt(finding: Finding) -> str:
    """What an inconclusive finding suggests, and how bad it could be if that keeps it undecided."""
    parts = []
    if finding.ratio is not None and abs(finding.ratio - 1) >= 0.005:
        parts.append(f"seems {_change(finding, with_interval=False)}")
    worst = finding.worst_percent
    if finding.undecided and worst is not None and worst > 0:
        parts.append(f"could be up to {percent(worst)} {_worse_word(finding)}")
    return _subject(finding) + (", and ".join(parts) or "not settled")
