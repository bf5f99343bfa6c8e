"""An open run: its members take the rounds that a workflow asks for, and then it is saved."""

import os
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchlab.engine import inputs
from benchlab.engine.layouts.run_layouts import RunLayouts
from benchlab.engine.ledger import Ledger
from benchlab.engine.measures import find_measure
from benchlab.engine.member import LiveMember
from benchlab.engine.methods.base import Method
from benchlab.engine.planning import PlannedRun
from benchlab.engine.request import Request
from benchlab.engine.schedule import Group, Round, first_rounds
from benchlab.engine.signals import shielded
from benchlab.errors import LabFault
from benchlab.lazy import lazy_imports
from benchlab.results import journal, store
from benchlab.results.events import (
    MemberConnected,
    RoundsAdded,
    RunEnded,
    UnreachedCase,
)
from benchlab.results.layouts import ALIGNMENTS, whole_cycles
from benchlab.results.record import Case, Run, now
from benchlab.results.replay import replay
from benchlab.targets.base import Settings, Target
from benchlab.targets.chain import make_target

with lazy_imports():
    from benchlab.engine import duet_member, pool
    from benchlab.engine.methods import counting, duet

RESERVE_BYTES = 131072
"""Kept in a run's folder and freed at its end, so that a full disk has room for the record."""

CLEAN_UP_TIMEOUT = 15.0
"""How long a finished run tries to reach a target again, only to free its lease and clean up."""


class EndedRun(NamedTuple):
    run: Run
    folder: Path
    stopped_by: LabFault | KeyboardInterrupt | None = None
    """Why the run is unfinished, if it is."""


class Execution:
    """Each method takes only the samples that the journal lacks, so a resume repeats the calls."""

    def __init__(
        self,
        planned: PlannedRun,
        run_id: str,
        folder: Path,
        ledger: Ledger,
        method: Method | None = None,
    ) -> None:
        self.request = request = planned.request
        self._planned = planned
        self._folder = folder
        self._ledger = ledger
        self._each = request.options.each and request.pooled
        self._rounds = first_rounds(request.warmup, request.repeats)
        self._layouts = RunLayouts(request, ledger)
        self._members = _make_members(planned, run_id, folder, ledger, method, self._layouts)

    def take_first_rounds(self) -> None:
        """The warm-up and measured rounds of every case."""
        if self.request.layouts > 1:  # The first rounds, as built, show what there is to link.
            self._take(self._rounds[: self.request.warmup + 1], lambda group, member: True)
            self._layouts.prepare(self.record().cases, self._rounds)
        self._take(self._rounds, lambda group, member: True)

    def record(self) -> Run:
        """The run so far, which later rounds change."""
        return self._ledger.record_so_far()

    def start_default_budget(self) -> None:
        self._ledger.budget.start_default()

    def has_time_for(self, case: Case) -> bool:
        return self._ledger.budget.has_time_for(case.launch or "")

    def add_rounds(self, cases: Sequence[Case], rounds: int) -> None:
        """Take new rounds of these cases, as far as the budget allows."""
        layouts = self.request.layouts
        first = whole_cycles(max(self._ledger.next_round, self.request.repeats), layouts)
        numbers = range(first, first + whole_cycles(rounds, layouts))
        places = list(dict.fromkeys((case.launch, case.member) for case in cases))
        self._ledger.write(RoundsAdded(places, first, len(numbers), _names(cases)))
        if layouts > 1:  # An extension has linked nothing yet.
            self._layouts.prepare(cases, self._rounds)
        self._take_more(cases, [Round("confirm", number) for number in numbers])

    def add_layout_rounds(self, cases: Sequence[Case]) -> None:
        """Take a round of these cases in each alignment, as far as the budget allows."""
        first = whole_cycles(self._ledger.next_layout_round, ALIGNMENTS)
        rounds = [Round("layout", first + turn) for turn in range(ALIGNMENTS)]
        self._layouts.prepare(cases, rounds)
        self._ledger.names_to_confirm = _names(cases)
        self._take_more(cases, rounds)

    def leave_leases_standing(self) -> None:
        for member in self._members:
            member.leave_lease_standing()

    def complete(self, take_rounds: "Callable[[Execution], None]") -> EndedRun:
        """Let a workflow take its rounds. However that ends, free the targets and save the run."""
        reserve = self._folder / ".reserve"
        stopped_by: LabFault | KeyboardInterrupt | None = None
        finished = False
        try:
            with suppress(OSError):
                reserve.write_bytes(os.urandom(RESERVE_BYTES))
            take_rounds(self)
            self._add_closing_warnings()
            finished = True
        except (LabFault, KeyboardInterrupt) as error:
            stopped_by = error
        except OSError as error:
            stopped_by = LabFault(f"{error}.")
        finally:
            with shielded():
                reserve.unlink(missing_ok=True)
                timeout = min(self.request.options.reconnect, CLEAN_UP_TIMEOUT) if finished else 0
                for member in self._members:
                    member.close(reconnect_timeout=timeout)
                self._layouts.close()
                run = self._save(finished, stopped_by)
        return EndedRun(run, self._folder, stopped_by)

    def _take_more(self, cases: Sequence[Case], rounds: Sequence[Round]) -> None:
        wanted = {(case.launch, case.member if self._each else None) for case in cases}
        self._take(
            [*self._rounds, *rounds],
            lambda group, member: (group.key, member.name if self._each else None) in wanted,
        )

    def _take(
        self, rounds: Sequence[Round], is_wanted: Callable[[Group, LiveMember], bool]
    ) -> None:
        ledger, members = self._ledger, self._members
        timeout = self.request.options.reconnect
        shares_work = self.request.pooled and not self._each
        work = {}
        for member in members[:1] if shares_work else members:
            work[member] = [group for group in self._planned.groups if is_wanted(group, member)]
            due = sum(ledger.count_due(group, rounds, member.name) for group in work[member])
            ledger.listener.expect(due)
        if not self.request.pooled:
            if not members[0].connected:
                members[0].connect()
            members[0].work(work[members[0]], rounds, timeout)
        elif shares_work:
            pool.work_together(members, work[members[0]], rounds, timeout, ledger)
        else:
            pool.work_apart(work, rounds, timeout)

    def _add_closing_warnings(self) -> None:
        before = self._planned.host_digests
        warnings = inputs.change_warnings(before, inputs.host_digests(before))
        for member in self._members:
            warnings += member.closing_warnings()
        budget = self._ledger.budget
        if budget.is_overdrawn:
            warnings.append(
                f"The run took longer than its --budget of {budget.seconds:g} s. Every case is "
                "set up, warmed up and measured once, and a sample that has begun is finished."
            )
        for warning in warnings:
            self._ledger.warn(warning)

    def _save(self, finished: bool, stopped_by: BaseException | None) -> Run:
        """Write the record. If the disk is full even now, readers rebuild it from the journal."""
        end = RunEnded(now(), finished)
        if self._ledger.completed:  # An extension that took nothing leaves the run as it was.
            end = self._ledger.completed
        elif isinstance(stopped_by, LabFault):
            end.fault = str(stopped_by)
            end.unreached = list(self._unreached())
        try:
            self._ledger.write(end)
            run = self._ledger.final_record()
            store.save(run, self._folder)
        except LabFault:
            if finished:
                raise
            run = replay(journal.read_events(self._folder))
        return run

    def _unreached(self) -> Iterator[UnreachedCase]:
        names = [member.name for member in self._members] if self._each else [None]
        for name in names:
            for group in self._planned.groups:
                if not self._ledger.progress(group, name or self._members[0].name):
                    for side, launch in group.launches.items():
                        yield UnreachedCase(launch.name, dict(launch.params), group.key, side, name)


def _names(cases: Sequence[Case]) -> list[str]:
    return list(dict.fromkeys(case.name for case in cases))


def _make_members(
    planned: PlannedRun,
    run_id: str,
    folder: Path,
    ledger: Ledger,
    method: Method | None,
    layouts: RunLayouts,
) -> list[LiveMember]:
    """One member for each target. The request chooses the method, unless one is given."""
    request = planned.request
    make = partial(make_targets, request, run_id, folder, ledger.listener.notify, ledger.members)
    if not method and request.method.duet:
        method = duet.Duet()
        pairs = zip(make(), make(second=True), strict=True)
        members: list[LiveMember] = [
            duet_member.DuetMember(*pair, planned, ledger, folder, layouts) for pair in pairs
        ]
    else:
        count = request.method.count
        method = method or (counting.Counting(find_measure(count)) if count else Method())
        members = [
            LiveMember(target, planned, ledger, folder, method, layouts) for target in make()
        ]
    for group in planned.groups:
        for launch in group.launches.values():
            method.check(launch)
    return members


def make_targets(
    request: Request,
    run_id: str,
    folder: Path,
    notify: Callable[[str], None],
    known: Mapping[str, MemberConnected],
    *,
    second: bool = False,
) -> Iterator[Target]:
    """The request's targets, not yet open. `known` has those that an interrupted run reached.

    A duet also needs a `second` set. The names of both sets' work folders have one length.
    """
    separator, work = ("_", "duet") if second else ("-", "work")
    # The folder is part of the token, because a copy of a run's folder is another run.
    prefix = f"{run_id}-{zlib.crc32(os.fsencode(folder.resolve())):08x}"
    for index, address in enumerate(request.addresses):
        scratch = folder / work
        if request.pooled:
            scratch /= str(index)
        earlier = known[address.name].facts if address.name in known else {}
        values = request.options.to_values() | {"versus": request.versus}
        settings = Settings(
            f"{prefix}{separator}{index}", scratch, values, request.paths, notify, earlier
        )
        yield make_target(address, settings)
