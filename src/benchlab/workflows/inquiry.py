"""The search for one case's cause: what each look at its profiles shows, and what to try next."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchlab.analysis import profiles
from benchlab.analysis.rule import MEMORY_METRICS
from benchlab.engine.measures import find_measure
from benchlab.engine.methods.profilers import (
    Profiler,
    cpu_profilers,
    heap_profilers,
    wait_profilers,
)
from benchlab.engine.methods.profilers.base import UNKNOWN
from benchlab.engine.methods.profilers.native import Callgrind
from benchlab.engine.methods.profilers.python import PySpy
from benchlab.engine.methods.profiling import Profiling, SideProfile
from benchlab.engine.request import Request
from benchlab.masking.secrets import known
from benchlab.results import explanation, store
from benchlab.results.comparison import Finding, Reason
from benchlab.results.explanation import BASE_WEIGHT, ExplainedCase
from benchlab.results.record import FAILURES, Case, Run, Side
from benchlab.units import quantity
from benchlab.workflows.explained_costs import ExplainedCosts
from benchlab.workflows.function_places import SIDES, FunctionPlaces

MIN_SHARE_TO_NOTE = 0.2
MIN_ACCOUNTED = 0.5
"""Profiling goes on until the listed functions hold this share of the change."""
PLACED_FUNCTIONS = 10

_UNSEEN = "The profiler saw nothing of it."


@dataclass(frozen=True)
class CaseToExplain:
    """A case to explain."""

    finding: Finding
    case: Case
    """The case on the base side."""
    others: dict[str, Finding]
    """The findings on all its metrics."""
    only_computes: bool
    """Whether the run saw both sides wait for nothing but a core."""


class Inquiry:
    """One case's best explanation so far, and the profilers of its next look."""

    def __init__(
        self, subject: CaseToExplain, request: Request, folder: Path, preferred: str | None
    ) -> None:
        self.subject, self._request, self._folder = subject, request, folder
        finding = self._finding = subject.finding
        self._blank = ExplainedCase(
            finding.name, finding.params, finding.member, metric=finding.metric
        )
        self.case = self._blank
        self._is_free = not preferred
        self._tried: set[str] = set()
        self._first: Profiler = Callgrind()
        """The profiler of the first look. Another one's answer counts only if it is whole."""
        self.profilers: Sequence[Profiler] = cpu_profilers()
        """It is empty once there is nothing more to learn."""
        if finding.metric in MEMORY_METRICS:
            self.profilers, self._is_free = heap_profilers(finding.metric), False
        elif preferred:
            self.profilers = [each for each in self.profilers if each.name == preferred]
        elif request.method.count and finding.metric == subject.case.counted_metric:
            self.profilers = find_measure(request.method.count).profilers

    def take_in(self, method: Profiling, profiled: Run) -> None:
        finding, launch = self._finding, self.subject.case.launch
        sides = {
            side: list(by_profiler.values())[-1]
            for (group, name, side, member), by_profiler in method.profiles.items()
            if (group, known().mask(name)) == (launch, finding.name)
            and finding.member in (None, member)
        }
        offered, self.profilers = self.profilers, []
        failed = [it for it in profiled.cases if it.launch == launch and it.status in FAILURES]
        if failed or len(sides) < 2 or not any(side.profile.total for side in sides.values()):
            note = f"{failed[0].message} {failed[0].tail or ''}".strip() if failed else ""
            if not self.case.profiler:
                self.case = replace(self._blank, notes=[note or _UNSEEN])
            return
        base, changed = sides["base"], sides["changed"]
        subject = self.subject
        costs = ExplainedCosts(
            finding,
            subject.others,
            subject.case,
            base,
            changed,
            only_computes=subject.only_computes,
        )
        if not (costs.base.stacks or costs.changed.stacks):
            self.case = self.case if self.case.profiler else replace(self._blank, notes=[_UNSEEN])
            return
        if costs.waiting:
            self._take_in_waits(costs, sides)
            return
        functions = costs.functions
        accounted = sum(each.share for each in functions) if costs.holds_the_change else 0
        is_second_opinion = self.case.profiler and offered[0] is not self._first
        if not self.case.profiler:
            self._first = next(it for it in offered if it.name == base.profiler.name)
        if accounted >= MIN_ACCOUNTED or not is_second_opinion:
            self.case = self._described(replace(self._blank, functions=functions), costs, sides)
        if finding.verdict in ("regressed", "improved") and not base.is_exact:
            self.profilers = self._next_profilers(base, is_settled=accounted >= MIN_ACCOUNTED)
        elif is_second_opinion and accounted < MIN_ACCOUNTED:
            self.profilers = [self._first]

    def _take_in_waits(
        self, costs: ExplainedCosts, sides: Mapping[Side | None, SideProfile]
    ) -> None:
        """The first look, at CPU time, shows the language. Later ones are at the waits."""
        base = sides["base"]
        functions = costs.functions if base.profiler.sees_waits else []
        if not self.case.profiler and self._is_free and (found := wait_profilers(base.language)):
            self.profilers = [*found, base.profiler]  # The latter is for a target without them.
        elif base.profiler.sees_waits and not functions:
            self.profilers = [base.profiler]
        if functions or not self.case.profiler:
            self.case = self._described(replace(self._blank, functions=functions), costs, sides)

    def _next_profilers(self, base: SideProfile, *, is_settled: bool) -> list[Profiler]:
        """Count what sampling cannot see, look below a Python function, or else sample on."""
        if self._is_free and not is_settled and base.can_be_counted and "exact" not in self._tried:
            self._tried.add("exact")
            return [Callgrind(), self._first]  # The latter is for a target without valgrind.
        # Python spends the time of an extension's function in its caller, which may be untouched.
        is_caller = (
            is_settled and isinstance(base.profiler, PySpy) and not self.case.functions[0].touched
        )
        if self._is_free and is_caller and "native" not in self._tried:
            self._tried.add("native")
            return [PySpy(native=True)]
        return [] if is_settled or "native" in self._tried else [self._first]

    def _described(
        self, case: ExplainedCase, costs: ExplainedCosts, sides: Mapping[Side | None, SideProfile]
    ) -> ExplainedCase:
        stem = f"{store.slug(case.label)}-{zlib.crc32(case.label.encode(errors='replace')):08x}"
        files = [f"{explanation.FOLDER}/{stem}.{side}.folded" for side in SIDES]
        scale = BASE_WEIGHT / (profiles.total(costs.base.stacks) or 1)
        for file, side in zip(files, (costs.base, costs.changed), strict=True):
            explanation.write_folded(self._folder / file, side.stacks, scale)
        places = FunctionPlaces(self._request, {side: it.profile for side, it in sides.items()})
        first, rest = case.functions[:PLACED_FUNCTIONS], case.functions[PLACED_FUNCTIONS:]
        case = replace(
            case,
            unit=costs.unit,
            profiler=sides["base"].profiler.name,
            functions=[*map(places.placed, first), *rest],
            base_stacks=files[0],
            changed_stacks=files[1],
        )
        notes = list(_notes(self._finding, case, costs, sides["changed"]))
        request, reason = self._request, self._finding.reason
        was_checked = request.options.worktree and request.method.layouts != 1
        may_be_layout = not was_checked or reason in (Reason.LAYOUT, Reason.LAYOUT_UNCHECKED)
        if may_be_layout and first and case.unit == "s" and not costs.waiting:
            notes = [*places.note_on_move(first[0].name), *notes]
        return replace(case, notes=notes)


def _notes(
    finding: Finding, case: ExplainedCase, costs: ExplainedCosts, changed: SideProfile
) -> Iterator[str]:
    if costs.waiting:
        where = "Look for sleeps, locks, the disk and the network."
        if case.functions:
            where = "These functions wait, but an idle thread's wait grows with any other."
        yield (
            f"It waits {quantity(costs.waiting, 's')} longer, and its CPU time does not account "
            f"for that. {where}"
        )
        return
    if finding.verdict == "regressed" and not costs.holds_the_change:
        what = {"s": "CPU time", "B": "heap"}.get(case.unit, case.unit)
        is_memory = finding.metric in MEMORY_METRICS
        elsewhere = (
            "mapped files, stacks or another allocator" if is_memory else "waiting or caches"
        )
        yield (
            f"Its {finding.metric} moved by {abs((finding.ratio or 1) - 1):.1%}, but its {what} by "
            f"{costs.growth:+.1%}. The cause may lie elsewhere, such as in {elsewhere}."
        )
    if not case.functions:
        yield "No function stands out."
    if changed.has_runtime and not changed.profiler.languages:
        advice = (it.advice for it in cpu_profilers() if changed.language in it.languages)
        yield " ".join(["These are the functions of the language's runtime.", *advice])
    if changed.is_service:
        yield "These are the service's functions, for the work that the base did."
    unnamed = changed.profile.unnamed
    if unnamed and any(
        it.name == UNKNOWN and it.share >= MIN_SHARE_TO_NOTE for it in case.functions
    ):
        file = max(unnamed, key=unnamed.__getitem__)
        if re.fullmatch(r"perf-\d+\.map|.*anon.*|.*\.an", file):
            yield "The code without symbols was compiled by the program's own virtual machine."
        else:
            yield (
                f"{file} has code without symbols. If it is stripped, build it without -s and "
                "strip, or install its debug symbols."
            )
