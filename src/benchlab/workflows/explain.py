"""`bench.explain`: profiles both sides of a run's regressed cases, and compares their functions."""

import tempfile
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchlab.analysis import profiles
from benchlab.analysis.rule import MEMORY_METRICS
from benchlab.engine import run as engine
from benchlab.engine.execution import Execution
from benchlab.engine.footprints.used_files import UsedFiles
from benchlab.engine.inputs import host_digests
from benchlab.engine.layouts.machine_code import machine_code
from benchlab.engine.ledger import Listener
from benchlab.engine.measures import find_measure
from benchlab.engine.methods.profilers import PROFILERS, UNKNOWN, Profiler, function_name
from benchlab.engine.methods.profiling import ROUNDS, Profiling, SideProfile
from benchlab.engine.planning import planned_without_sessions
from benchlab.engine.request import Request
from benchlab.errors import BadInput
from benchlab.masking.secrets import known
from benchlab.results import explanation, store
from benchlab.results.comparison import Comparison, Finding, Reason
from benchlab.results.explanation import BASE_WEIGHT, ExplainedCase
from benchlab.results.journal import read_events
from benchlab.results.record import FAILURES, Case, Run, Side
from benchlab.text import matches_filter, suggestion
from benchlab.workflows.stored_run import StoredRun

MIN_SHARE_TO_NOTE = 0.2
MIN_ACCOUNTED = 0.5
"""Profiling goes on until the listed functions hold this share of the change."""
MAX_LOOKS = 3
MAX_SECONDS = 60.0
"""No further look at the profiles begins after this time."""


@dataclass(frozen=True)
class CaseToExplain:
    """A case to explain."""

    finding: Finding
    case: Case
    """The case on the base side."""
    others: dict[str, Finding]
    """The findings on all its metrics."""


def choose(stored: StoredRun, globs: Sequence[str]) -> list[CaseToExplain]:
    """The cases that regressed, or else those that match, whatever their verdict."""
    comparison = stored.comparison or Comparison()
    subjects = {}
    for finding in comparison.gating:
        matches = matches_filter((finding.name, finding.label), globs)
        if matches or (not globs and finding.verdict == "regressed"):
            others = {each.metric: each for each in comparison.cases if each.label == finding.label}
            subjects[finding.label] = CaseToExplain(finding, finding.case_in(stored.run), others)
    if globs and not subjects:
        hint = suggestion(globs[0], {finding.name for finding in comparison.gating})
        raise BadInput(f"--filter {' '.join(globs)} matches no case with a verdict. {hint}")
    return list(subjects.values())


def explain(
    stored: StoredRun,
    request: Request,
    subjects: Sequence[CaseToExplain],
    listener: Listener,
    profiler: str | None = None,
) -> list[ExplainedCase]:
    """Profile the subjects, and store the result in the run's folder."""
    folder = stored.folder
    for path in _changed_inputs(stored, request):
        raise BadInput(
            f"{path} has changed since the run, so a profile would not explain it. "
            "Measure again, with --explain."
        )
    cases = {each.finding.label: _unexplained(each.finding) for each in subjects}
    due = [each for each in subjects if each.finding.metric not in MEMORY_METRICS]
    names = {known().unmask(each.case.name) for each in due}
    method = Profiling(names, _profilers(request, profiler))
    deadline = time.monotonic() + MAX_SECONDS
    for _ in range(MAX_LOOKS):
        if not due or time.monotonic() > deadline:
            break
        profiled = _take_profiles(folder, request, due, listener, method)
        for each in due:
            cases[each.finding.label] = _explain_case(folder, request, each, method, profiled)
        due = [each for each in due if _needs_more(each.finding, cases[each.finding.label])]
    explanation.add(list(cases.values()), folder)
    return list(cases.values())


def _unexplained(finding: Finding) -> ExplainedCase:
    note = f"benchlab has no heap profiler, and a CPU profile would not explain {finding.metric}."
    notes = [note] if finding.metric in MEMORY_METRICS else []
    return ExplainedCase(
        finding.name, finding.params, finding.member, metric=finding.metric, notes=notes
    )


def _needs_more(finding: Finding, case: ExplainedCase) -> bool:
    is_sampled = case.profiler in PROFILERS and not PROFILERS[case.profiler].is_exact
    accounted = sum(function.share for function in case.functions)
    return is_sampled and finding.verdict in ("regressed", "improved") and accounted < MIN_ACCOUNTED


def _changed_inputs(stored: StoredRun, request: Request) -> Iterator[str]:
    before = engine.stored_inputs(stored.folder, stored.run)
    present = host_digests(planned_without_sessions(request).inputs)
    yield from (
        path for path, it in present.items() if before.get(request.portable(path), it) != it
    )
    yield from UsedFiles(request, read_events(stored.folder)).changed()


def _profilers(request: Request, preferred: str | None) -> Sequence[Profiler]:
    """The profilers to try, in order."""
    if preferred:
        return [PROFILERS[preferred]]
    if request.method.count:
        return find_measure(request.method.count).profilers
    return list(PROFILERS.values())


def _take_profiles(
    folder: Path,
    request: Request,
    subjects: Sequence[CaseToExplain],
    listener: Listener,
    method: Profiling,
) -> Run:
    """The profiles come from a run of their own, which is not kept."""
    filters = [subject.case.filter for subject in subjects]
    with tempfile.TemporaryDirectory(prefix=".profiling-", dir=folder) as out:
        sides = {
            side: replace(options, out=out, filter=filters, repeats=ROUNDS, warmup=0)
            for side, options in request.without_method().sides.items()
        }
        request = replace(request, sides=sides)
        ended = engine.start(request, listener, Execution.take_first_rounds, method)
    if ended.stopped_by:
        raise ended.stopped_by
    return ended.run


def _explain_case(
    folder: Path, request: Request, subject: CaseToExplain, method: Profiling, profiled: Run
) -> ExplainedCase:
    finding, launch = subject.finding, subject.case.launch
    case = _unexplained(finding)
    sides = {
        side: profile
        for (group, name, side, member), profile in method.profiles.items()
        if (group, known().mask(name)) == (launch, finding.name)
        and finding.member in (None, member)
    }
    failed = [each for each in profiled.cases if each.launch == launch and each.status in FAILURES]
    if failed:
        return replace(case, notes=[f"{failed[0].message} {failed[0].tail or ''}".strip()])
    if len(sides) < 2 or not all(side.profile.total for side in sides.values()):
        return replace(case, notes=["The profiler saw nothing of it. Try --profiler valgrind."])
    measured = _measured(subject, sides["base"])
    costs = _costs(measured, sides["base"], sides["changed"])
    base, changed = (side.stacks for side in costs)
    stem = f"{store.slug(case.label)}-{zlib.crc32(case.label.encode(errors='replace')):08x}"
    files = [f"{explanation.FOLDER}/{stem}.{side}.folded" for side in ("base", "changed")]
    for file, stacks in zip(files, (base, changed), strict=True):
        explanation.write_folded(folder / file, stacks, BASE_WEIGHT / (profiles.total(base) or 1))
    case = replace(
        case,
        unit=measured.unit if measured else sides["base"].profiler.unit,
        profiler=sides["base"].profiler.name,
        functions=profiles.function_changes(*costs, _total_range(measured)),
        base_stacks=files[0],
        changed_stacks=files[1],
    )
    growth = profiles.total(changed) / (profiles.total(base) or 1) - 1
    notes = list(_notes(subject, case, sides["changed"], growth))
    return replace(case, notes=[*_note_on_move(request, subject, case, sides), *notes])


def _note_on_move(
    request: Request,
    subject: CaseToExplain,
    case: ExplainedCase,
    sides: Mapping[Side | None, SideProfile],
) -> Iterator[str]:
    """Say if the function to blame has only moved, unless its change holds in other layouts."""
    finding = subject.finding
    was_checked = request.options.worktree and request.method.layouts != 1
    if was_checked and finding.reason not in (Reason.LAYOUT, Reason.LAYOUT_UNCHECKED):
        return
    if not case.functions:
        return
    name = case.functions[0].name
    inputs = {
        variant.side: plan.inputs
        for variant, plan in planned_without_sessions(request).plans.items()
    }
    base, changed = (
        machine_code(
            _on_this_machine(sides[side].profile.files.get(name, ""), inputs[side]),
            lambda symbol: name in (function_name(symbol), function_name(symbol).partition("(")[0]),
        )
        for side in ("base", "changed")
    )
    if not base or not changed or base.instructions != changed.instructions:
        return
    if base.address != changed.address and case.unit == "s":
        yield (
            f"{name} has the same machine code on both sides, and has only moved, from "
            f"{base.address:#x} to {changed.address:#x}. Unless it gets more work, the cause is "
            "code layout, which bench.diff can check and -falign-functions=64 would pin."
        )


def _on_this_machine(file: str, inputs: Sequence[str]) -> Path:
    """A profiled program, or the input of which it was a copy on the target."""
    path = Path(file)
    places = (each for top in map(Path, inputs) for each in (top, top / path.name))
    sources = (place for place in places if place.name == path.name and place.is_file())
    return path if path.is_file() else next(sources, path)


def _measured(subject: CaseToExplain, base: SideProfile) -> Finding | None:
    """The finding that gives the sides' whole costs, where the profiles cannot.

    A sampled profile shows how a side's cost is divided, and the run's many interleaved samples
    give better totals. A harness fills its time, so only they give any.
    """
    finding = None
    if base.fills_time:
        finding = subject.others.get(subject.case.counted_metric or "time")
    elif not base.profiler.is_exact:
        finding = subject.others.get("cpu_time")
        finding = finding if finding and finding.confidence else None
    return finding if finding and finding.base.median and finding.ratio else None


def _total_range(measured: Finding | None) -> tuple[float, float] | None:
    """The interval of the changed side's whole cost, as factors of its estimate."""
    if not (measured and measured.interval and measured.ratio):
        return None
    return measured.interval[0] / measured.ratio, measured.interval[1] / measured.ratio


def _costs(
    measured: Finding | None, base: SideProfile, changed: SideProfile
) -> tuple[profiles.Costs, profiles.Costs]:
    """Each side's stacks for one launch or iteration."""

    def costs(side: SideProfile, ratio: float) -> profiles.Costs:
        stacks = profiles.without_start_up(side.profile.stacks, side.start_up.stacks)
        whole = measured and measured.base.median
        whole = whole * ratio if whole else side.profile.total / side.launches
        return profiles.Costs(profiles.scaled(stacks, whole), side.rounds)

    return costs(base, 1), costs(changed, (measured and measured.ratio) or 1)


def _notes(
    subject: CaseToExplain, case: ExplainedCase, changed: SideProfile, growth: float
) -> Iterator[str]:
    finding = subject.finding
    change = abs((finding.ratio or 1) - 1)
    if finding.verdict == "regressed" and growth < change / 3:
        what = "CPU time" if case.unit == "s" else changed.profiler.unit
        yield (
            f"Its {finding.metric} moved by {change:.1%}, but its {what} by {growth:+.1%}. "
            "The cause may lie elsewhere, such as in waiting, memory or caches."
        )
    if not case.functions:
        cure = "" if changed.profiler.is_exact else " For exact counts, give --profiler valgrind."
        yield f"No function stands out.{cure}"
    if changed.is_python and not changed.profiler.only_python:
        yield "These are the interpreter's functions. For Python's own: pip install py-spy."
    if changed.profiler.is_exact and case.unit == "s":
        yield f"The time is divided by each function's share of the {changed.profiler.unit}."
    unnamed = changed.profile.unnamed
    for function in case.functions:
        if function.name == UNKNOWN and function.share >= MIN_SHARE_TO_NOTE and unnamed:
            file = max(unnamed, key=unnamed.__getitem__)
            yield (
                f"{file} has code without symbols. If it is stripped, build it without -s and "
                "strip, or install its debug symbols."
            )
