"""The note that a reader gets for each `Reason`. Code decides by the reason, never by this text."""

from dataclasses import replace

from benchlab.results.comparison import Finding, Reason

NOTES = {
    Reason.FEW_SAMPLES: "too few samples",
    Reason.NOT_CONFIRMED: "not confirmed",
    Reason.NOISE: "too much noise",
    Reason.TAIL_UNSURE: "the tail may have changed: {}",
    Reason.TAIL: "the tail changed: {}; the ratio is of the means",
    Reason.ORDER: (
        "the order of the sides matters, so one leaves something behind, such as a cache{}"
    ),
    Reason.WAITED_FOR_CORE: "gates, because waiting for a core made wall time too noisy",
    Reason.DRIFT: "within drift: measure with --versus",
    Reason.OTHER_CPU: "the CPU differs too, so this may not be the code's doing",
    Reason.COARSE_CLOCK: "the clock is too coarse: give the case more work",
    Reason.FEW_DIGITS: "the values are too coarse for the threshold: print more digits",
    Reason.ZERO_TIME: "a time of 0: the clock is too coarse, or the case did no work",
    Reason.UNDER_FLOOR: "{} is under the smallest measurable size, so its value is an upper bound",
    Reason.MEASURED_ONCE: "measured only once, while preparing",
    Reason.NO_COMMON_ROUND: "no round has both sides",
    Reason.INCOMPARABLE: "{}",
    Reason.SAME_CODE: "both sides run the same files",
    Reason.LAYOUT_UNCHECKED: "layout was not checked: {}",
    Reason.LAYOUT: "{}",
}
"""`{}` stands for what is particular to one finding."""


def with_reason(finding: Finding, reason: Reason, particulars: str = "") -> Finding:
    return replace(finding, reason=reason, note=NOTES[reason].format(particulars))
