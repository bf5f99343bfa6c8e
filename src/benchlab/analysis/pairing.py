"""Which case on one side is which on the other, and what became of those that did not pass on both."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from benchlab.results.comparison import Kind, Subject, Unmatched
from benchlab.results.record import Case, Run, identity

_Key = tuple[tuple[str, str], str | None]


@dataclass(frozen=True, slots=True)
class Pair:
    """A case that passed on both sides."""

    subject: Subject
    base: Case
    changed: Case


def plain_cases(run: Run) -> list[Case]:
    """The cases that stand for a run among other runs: of an A/B run, the base side."""
    return [case for case in run.cases if case.side != "changed"]


def pair_cases(
    base: Sequence[Case], changed: Sequence[Case], ignored: Collection[str] = ()
) -> tuple[list[Pair], list[Unmatched]]:
    """Members tell cases apart only where several measured the same case, as under `--each`."""
    by_member = any(_repeats_a_case(side, ignored) for side in (base, changed))
    before, after = (
        {
            (identity(case.name, case.params, ignored), case.member if by_member else None): case
            for case in side
        }
        for side in (base, changed)
    )
    pairs, unmatched = [], []
    for (_, member), old, new in _align(before, after):
        case = new if new and new.status == "passed" else old or new
        assert case
        params = {key: value for key, value in case.params.items() if key not in ignored}
        if old and new and old.status == new.status == "passed":
            pairs.append(Pair(Subject(case.name, params, member), old, new))
        else:
            message = (new and new.message) or case.message
            unmatched.append(
                Unmatched(case.name, params, member, kind=_kind(old, new), message=message)
            )
    return pairs, unmatched


def _repeats_a_case(side: Sequence[Case], ignored: Collection[str]) -> bool:
    if not any(case.member for case in side):
        return False
    return max(Counter(identity(case.name, case.params, ignored) for case in side).values()) > 1


def _align(
    before: dict[_Key, Case], after: dict[_Key, Case]
) -> Iterator[tuple[_Key, Case | None, Case | None]]:
    """A launch that fails or is skipped as a whole yields one case, which stands in for all its others."""
    stopped_before, stopped_after = (
        _stopped_launches(before, after),
        _stopped_launches(after, before),
    )
    passed_before, passed_after = _passed_launches(before), _passed_launches(after)
    for key in before | after:
        old, new = before.get(key), after.get(key)
        if old and not new:
            launch = old.launch, key[1]
            if old is not stopped_before.get(launch) or launch not in passed_after:
                yield key, old, stopped_after.get(launch) if old.status == "passed" else None
        elif new and not old:
            launch = new.launch, key[1]
            if new is not stopped_after.get(launch) or launch not in passed_before:
                yield key, stopped_before.get(launch) if new.status == "passed" else None, new
        else:
            yield key, old, new


def _stopped_launches(
    side: dict[_Key, Case], other: dict[_Key, Case]
) -> dict[tuple[str | None, str | None], Case]:
    passed = _passed_launches(side)
    lone = {
        (case.launch, key[1]): case
        for key, case in side.items()
        if case.launch and key not in other
    }
    return {launch: case for launch, case in lone.items() if launch not in passed}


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
