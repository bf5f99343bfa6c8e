"""Whether the two sides of a case printed the same, by the digests in their records."""

from collections.abc import Iterator

from benchlab.results.comparison import Comparison, Unmatched
from benchlab.results.record import VARIES, Case

_DIFFER = "the outputs differ, which --same-output forbids"
_VARY = "the output varies between launches, so --same-output cannot show that the sides agree"


def differ(base: Case, changed: Case) -> bool:
    """Whether some stream is steady on each side, and the two differ."""
    return _has_repeats(base, changed) and any(
        one != other and VARIES not in (one, other) for _, one, other in _streams(base, changed)
    )


def may_differ(base: Case, changed: Case) -> bool:
    """Whether the digests fail to show equal output. A log on standard error may vary on both."""
    return any(
        one != other or (stream, one) == ("stdout", VARIES)
        for stream, one, other in _streams(base, changed)
    )


def failures(comparison: Comparison) -> list[Unmatched]:
    """The cases that `--same-output` fails. They keep their findings."""
    unequal = {each.label: each for each in comparison.cases if each.outputs_may_differ}
    for case in comparison.unmatched:  # A comparison may be concluded again.
        unequal.pop(case.label, None)
    return [
        Unmatched(
            each.name,
            each.params,
            each.member,
            kind="newly_failing",
            message=_DIFFER if each.outputs_differ or each.base.samples < 2 else _VARY,
        )
        for each in unequal.values()
    ]


def _streams(base: Case, changed: Case) -> Iterator[tuple[str, str, str]]:
    for stream in base.output.keys() & changed.output.keys():
        yield stream, base.output[stream], changed.output[stream]


def _has_repeats(*cases: Case) -> bool:
    """One sample cannot show that output is steady."""
    return all(any(metric.samples[1:] for metric in case.metrics.values()) for case in cases)
