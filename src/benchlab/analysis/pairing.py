"""Pair each case of one side with the same case of the other, and classify the rest."""

import shlex
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from benchlab.errors import BadInput
from benchlab.results.comparison import Kind, Subject, Unmatched
from benchlab.results.origins import COPIES, conflicts, origin_of
from benchlab.results.record import Case, Params, Run, identity
from benchlab.text import require_known

_Key = tuple[tuple[str, str], str | None]
"""A case's identity, and its member where members tell cases apart."""


@dataclass(frozen=True, slots=True)
class CasePair:
    """A case that passed on both sides."""

    subject: Subject
    base: Case
    changed: Case


def base_cases(run: Run) -> list[Case]:
    """Return the cases that are compared with other runs: of an A/B run, the base side."""
    return [case for case in run.cases if case.side != "changed"]


def with_origins(
    base: Sequence[Case],
    changed: Sequence[Case],
    differing: Callable[[Params, Params], list[str]] = conflicts,
) -> tuple[list[Case], list[Case]]:
    """Return both sides, with params that keep namesakes of different origins from pairing."""

    def marked(side: Sequence[Case], other: Sequence[Case]) -> Iterator[Case]:
        origins = {identity(case.name, case.params): origin_of(case) for case in other}
        for case in side:
            own = origin_of(case)
            keys = differing(own, origins.get(identity(case.name, case.params), own))
            marks = {key: own[key] for key in keys if key in own}
            yield replace(case, params={**case.params, **marks}) if marks else case

    return list(marked(base, changed)), list(marked(changed, base))


def redefinitions(one: Params, other: Params) -> list[str]:
    """The keys by which two sides have different benchmarks. Other keys may be what is compared."""
    return [key for key in ("version", COPIES) if one.get(key) != other.get(key)]


def pair_cases(
    base: Sequence[Case], changed: Sequence[Case], ignored: Collection[str] = ()
) -> tuple[list[CasePair], list[Unmatched]]:
    """Pair cases by name and by the params that are not ignored.

    Members tell cases apart only where several measured the same case, as under `--each`.
    """
    by_member = _repeats_a_case(base, ignored) or _repeats_a_case(changed, ignored)

    def key_of(case: Case) -> _Key:
        return identity(case.name, case.params, ignored), case.member if by_member else None

    before = {key_of(case): case for case in base}
    after = {key_of(case): case for case in changed}
    pairs, unmatched = [], []
    for (_, member), old, new in _align(before, after):
        case = new if new and new.status == "passed" else old or new
        assert case
        params = {key: value for key, value in case.params.items() if key not in ignored}
        if old and new and old.status == new.status == "passed":
            pairs.append(CasePair(Subject(case.name, params, member), old, new))
        else:
            message = (new and new.message) or case.message
            kind = _kind(old, new)
            unmatched.append(Unmatched(case.name, params, member, kind=kind, message=message))
    return pairs, unmatched


def check_ignored(base: Sequence[Case], changed: Sequence[Case], ignored: Collection[str]) -> None:
    """Refuse to ignore a param that no case has, or that tells two cases of one run apart."""
    known = {name for case in (*base, *changed) for name in case.params}
    for name in ignored:
        require_known(name, known, f"--ignore-param: no case has the param '{name}'.")
    for side in (base, changed) if ignored else ():
        seen: dict[_Key, Case] = {}
        for case in side:
            other = seen.setdefault((identity(case.name, case.params, ignored), case.member), case)
            if other is not case:
                raise BadInput(
                    f"--ignore-param: {other.label} and {case.label} are in the same run, "
                    "and could not be told apart."
                )


def pairing_hint(unmatched: Sequence[Unmatched]) -> str:
    """Name the flags that would pair the removed cases with the added ones, if any would."""
    removed = [case for case in unmatched if case.kind == "removed"]
    added = [case for case in unmatched if case.kind == "added"]
    names = dict.fromkeys(name for case in removed + added for name in case.params)

    def values(cases: Sequence[Unmatched], name: str) -> set[object]:
        return {case.params.get(name) for case in cases}

    differing = [name for name in names if values(removed, name).isdisjoint(values(added, name))]
    before = {identity(case.name, case.params, differing) for case in removed}
    after = {identity(case.name, case.params, differing) for case in added}
    if not before & after or len(before) < len(removed) or len(after) < len(added):
        return ""
    flags = " ".join(f"--ignore-param {shlex.quote(name)}" for name in differing)
    return f"To pair the removed cases with the added ones, add {flags}." if flags else ""


def _repeats_a_case(side: Sequence[Case], ignored: Collection[str]) -> bool:
    if not any(case.member for case in side):
        return False
    return max(Counter(identity(case.name, case.params, ignored) for case in side).values()) > 1


def _align(
    before: dict[_Key, Case], after: dict[_Key, Case]
) -> Iterator[tuple[_Key, Case | None, Case | None]]:
    """Yield each key with its case on each side.

    A launch that fails or is skipped as a whole has one case, named after the launch. That case
    is aligned with each case that the launch has on the other side.
    """
    stopped_before = _stopped_launches(before, after)
    stopped_after = _stopped_launches(after, before)
    passed_before, passed_after = _passed_launches(before), _passed_launches(after)
    for key in before | after:
        old, new = before.get(key), after.get(key)
        if old and not new:
            launch = old.launch, key[1]
            if old is stopped_before.get(launch) and launch in passed_after:
                continue
            if old.status == "passed":
                new = stopped_after.get(launch)
        elif new and not old:
            launch = new.launch, key[1]
            if new is stopped_after.get(launch) and launch in passed_before:
                continue
            if new.status == "passed":
                old = stopped_before.get(launch)
        yield key, old, new


def _stopped_launches(
    side: dict[_Key, Case], other: dict[_Key, Case]
) -> dict[tuple[str | None, str | None], Case]:
    """Return, by launch and member, the unpaired case of each launch in which none passed."""
    passed = _passed_launches(side)
    stopped: dict[tuple[str | None, str | None], Case] = {}
    for key, case in side.items():
        launch = case.launch, key[1]
        if case.launch and key not in other and launch not in passed:
            stopped[launch] = case
    return stopped


def _passed_launches(side: dict[_Key, Case]) -> set[tuple[str | None, str | None]]:
    return {(case.launch, key[1]) for key, case in side.items() if case.status == "passed"}


def _kind(old: Case | None, new: Case | None) -> Kind:
    if not new:
        return "removed"
    before = old.status if old else None
    if new.status == "error":
        return "error"
    if new.status in ("failed", "timeout"):
        return "still_failing" if before in ("failed", "timeout") else "newly_failing"
    if not old:
        return "added"
    if new.status == "passed":
        return "added" if before in ("skipped", "error") else "fixed"
    if before == "passed":
        return "newly_skipped" if new.status == "skipped" else "newly_failing"
    return "skipped" if new.status == "skipped" else "still_failing"
