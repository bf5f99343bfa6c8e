"""Turns what was found in a series into alerts, by the project's rules and acceptances."""

import glob
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from benchlab.acceptance import Acceptance
from benchlab.analysis.absences import Absence
from benchlab.analysis.rule import DEFAULT_TOLERANCE, Rule
from benchlab.analysis.trends import SAME
from benchlab.results.alerts import Alert, Span
from benchlab.results.commits import short
from benchlab.results.history import ChangePoint, Point, Series, SeriesKey
from benchlab.results.record import Case, label
from benchlab.results.wording import percent
from benchlab.text import plural
from benchlab.units import quantity

AcceptedIn = Callable[[Span], Sequence[Acceptance]]


def case_of(key: SeriesKey) -> Case:
    """As much of a case as a rule's glob looks at."""
    return Case(key.name, json.loads(key.params), details={"benchmark": key.benchmark})


def with_acceptances(series: Series, rule: Rule, accepted_in: AcceptedIn) -> Series:
    """Return the series with its accepted regressions marked. `rule` is the project's."""
    case = Case(series.name, series.params, details={"benchmark": series.benchmark})

    def marked(change: ChangePoint) -> ChangePoint:
        if change.verdict != "regressed" or change.state != "standing":
            return change
        own = replace(rule, acceptances=accepted_in(span_of(series, change))).for_case(case)
        if own.set_aside:
            return replace(change, state="accepted", reason=own.reason or "It does not gate")
        # The gate measured the accepted size in other runs, so the history's own error is allowed.
        least = _left(change) * math.exp(-SAME * change.error) - 100 * SAME * change.error
        if own.acceptances and least <= own.acceptances[0].percent:
            return replace(change, state="accepted", reason=own.acceptances[0].reason)
        return change

    drift, jump = (each and marked(each) for each in (series.drift, series.jump))
    changes = list(map(marked, series.change_points))
    return replace(series, change_points=changes, drift=drift, jump=jump)


def alerts_of(series: Series, absence: Absence | None, rule: Rule) -> Iterator[Alert]:
    """Yield all that there is to say about a series. `rule` is its case's own."""
    blank = Alert("", series.suite, series.label, series.machine, series.metric, "")
    blank = replace(blank, filter=series.filter)
    if absence:
        yield absence_alert(blank, absence, rule)
    if absence and absence.is_retired:
        return
    tolerance = rule.tolerance or DEFAULT_TOLERANCE
    for change in series.change_points:
        is_gain = change.verdict == "improved" and change.state == "standing"
        alert = _change_alert(blank, series, change, "improved" if is_gain else change.state)
        yield replace(alert, fails_check=alert.kind == "standing")
    if drift := series.drift:
        alert = _change_alert(blank, series, drift, "drifting")
        points = plural(drift.index - drift.previous_index + 1, "point")
        is_far = alert.kind == "drifting" and rule.tolerance and drift.percent > tolerance
        text = f"{alert.text}, gradually over {points}"
        yield replace(alert, text=text, fails_check=bool(is_far), bisect=None)
    if series.jump:
        yield _change_alert(blank, series, series.jump, "unconfirmed")
    if series.noise and 100 * series.noise > tolerance / 2 and not rule.set_aside:
        text = f"it varies by {percent(100 * series.noise)}, and the tolerance is {tolerance:g}%"
        yield replace(blank, kind="noisy", text=text, percent=100 * series.noise)


def absence_alert(blank: Alert, absence: Absence, rule: Rule) -> Alert:
    commits = plural(absence.commits, "commit")
    blank = replace(blank, metric="", span=absence.span)
    if failure := absence.failure:
        text = f"{failure.status} at {commits}: {failure.message}".rstrip(": ")
        if rule.set_aside:
            return replace(blank, kind="accepted", text=f"{text} It does not gate.")
        return replace(blank, kind="failing", text=text, fails_check=True, run=failure.source.run)
    if not absence.commits:
        return replace(blank, kind="retired", text=f"last measured at {short(absence.span.bad)}")
    kind = "retired" if absence.is_retired else "vanished"
    return replace(blank, kind=kind, text=f"no result at the newest {commits}")


def failure_alert(absence: Absence, rule: Rule) -> Alert:
    """The alert of a failing case that has no series. `rule` is the project's."""
    assert absence.failure
    key = absence.failure.key
    case = case_of(key)
    blank = Alert("", key.suite, label(case.name, case.params), key.machine, "", "")
    return absence_alert(blank, absence, rule.for_case(case))


def span_of(series: Series, change: ChangePoint) -> Span:
    good, bad = series.points[change.previous_index], series.points[change.index]
    return (
        Span(good.run, bad.run)
        if name_of(good) == name_of(bad)
        else Span(*map(name_of, (good, bad)))
    )


def name_of(point: Point) -> str:
    return point.commit or point.revision or point.run


def _change_alert(blank: Alert, series: Series, change: ChangePoint, kind: str) -> Alert:
    before, after, now = (
        quantity(it, series.unit) for it in (change.before, change.after, change.now)
    )
    text = f"{before} to {after}"
    if change.ratio is not None:
        text += f" ({'+' if change.ratio > 1 else '-'}{percent(change.percent)})"
    if not math.isclose(change.now, change.after, rel_tol=max(0.02, SAME * change.error)):
        text += f", now {now}"
    if change.state == "accepted":
        kind, text = "accepted", f"{text}: {change.reason}".rstrip(": ")
    acceptance = ""
    if kind in ("standing", "drifting"):
        cases = glob.escape(series.benchmark or series.label)
        acceptance = str(Acceptance.suggested(cases, change.percent))
    return replace(
        blank,
        kind=kind,
        text=text,
        span=span_of(series, change),
        percent=_left(change),
        notes=change.also_changed,
        run=change.run,
        bisect=change.bisect,
        acceptance=acceptance,
    )


def _left(change: ChangePoint) -> float:
    """The percentage of a change that is left today. A later change does not add to it."""
    if change.ratio is None or change.state == "recovered":
        return change.percent
    return min(change.percent, 100 * abs(change.now / change.before - 1))
