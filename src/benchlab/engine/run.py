"""A run from its request to its record: starting one, and resuming one."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchlab import __version__
from benchlab.engine import pool, sessions
from benchlab.engine.inputs import host_digests, require_unchanged
from benchlab.engine.ledger import Ledger, Listener
from benchlab.engine.member import Member
from benchlab.engine.request import Request
from benchlab.engine.schedule import Group, Round, first_rounds, make_groups
from benchlab.engine.signals import shielded
from benchlab.errors import BadInput, LabFault
from benchlab.lab.file import Lab, read_lab
from benchlab.options import Values
from benchlab.results import journal, store
from benchlab.results.record import Case, Run, Side, now, to_json
from benchlab.results.replay import replay
from benchlab.suites import find_suite
from benchlab.suites.base import Plan
from benchlab.targets.base import Settings, Target
from benchlab.targets.chain import make_target
from benchlab.targets.local import remove_tree

RESERVE_BYTES = 131072
"""Kept in a run's folder and freed at its end, so that a full disk still has room for the record."""

PARTING_SECONDS = 15.0
"""How long a finished run tries to reach a target again, only to free its lease and clean up."""

Screen = Callable[[Run], tuple[Sequence[Case], int]]
"""Given an A/B run's first rounds: the cases to measure again, and for how many rounds."""


@dataclass(frozen=True)
class Ending:
    """How a run ended, and what stopped it if it is unfinished."""

    run: Run
    folder: Path
    stopped_by: LabFault | KeyboardInterrupt | None = None


@dataclass(frozen=True)
class _Work:
    request: Request
    session: Mapping[str, Any]
    plans: Mapping[Side | None, Plan]
    groups: list[Group]

    @property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(place for plan in self.plans.values() for place in plan.inputs))


def start(request: Request, listener: Listener, screen: Screen) -> Ending:
    """Measure what a request asks for, into a new folder."""
    with _planned(request, listener) as work:
        run, values = _blank_record(work), request.options
        folder = Path(values.out or Path(values.store, run.id))
        existed = folder.exists()
        store.claim(folder)
        with closing(journal.Journal(folder)) as book:
            ledger = Ledger(book, listener, (), each=values.each)
            try:
                with shielded():
                    sides, launches = (
                        [(side, o.to_values()) for side, o in request.sides.items()],
                        [group.key for group in work.groups],
                    )
                    pooled, lab = (
                        len(request.addresses) > 1,
                        request.lab.path and str(request.lab.path),
                    )
                    ledger.write(
                        "start",
                        run=to_json(run),
                        sides=sides,
                        launches=launches,
                        pooled=pooled,
                        lab=lab,
                    )
                    store.save(run, folder)
                for plan in work.plans.values():
                    for warning in plan.warnings:
                        ledger.warn(warning)
                return _Execution(work, run.id, folder, ledger).complete(screen)
            except BadInput:
                if ledger.is_empty:
                    _discard(folder, keep_folder=existed)
                raise


def resume(folder: Path, listener: Listener, screen: Screen, patience: Values) -> Ending:
    """Take the samples that an unfinished run lacks. `patience` may hold new values for `wait` and `reconnect`."""
    run = store.load(folder)
    stored = store.read_json(folder / store.RECORD if folder.is_dir() else folder)
    if (
        stored["status"] != "unfinished"
    ):  # The journal may be complete while the record is yet to be written.
        raise BadInput(f"The run in {folder} has finished, so there is nothing to resume.")
    if not (folder / journal.NAME).exists() or not (suite := find_suite(run.task or "")):
        raise BadInput(
            f"The run in {folder} cannot be resumed: its journal or its suite is missing."
        )
    with closing(journal.Journal(folder)) as book:
        begun = next(journal.read_events(folder))
        request = Request(
            suite,
            {s: suite.read_options(v) for s, v in begun["sides"]},
            read_lab(Path(begun["lab"])) if begun["lab"] else Lab(),
        )
        if dict(begun["sides"][0][1]) != run.options or stored.get("options") != run.options:
            raise BadInput(f"The options in {folder / store.RECORD} have changed. Start a new run.")
        request = replace(
            request,
            sides={side: replace(values, **patience) for side, values in request.sides.items()},
        )
        with _planned(request, listener) as work:
            require_unchanged(run.inputs, host_digests(work.inputs))
            require_unchanged(run.details.get("addresses", {}), _addresses(request))
            if [group.key for group in work.groups] != begun["launches"]:
                raise BadInput(
                    "The suite's cases have changed since the run began. Start a new run."
                )
            ledger = Ledger(book, listener, journal.read_events(folder), each=request.options.each)
            ledger.write("resume", time=now())
            return _Execution(work, run.id, folder, ledger).complete(screen)


def targets_of(
    request: Request,
    run_id: str,
    folder: Path,
    notify: Callable[[str], None],
    known: Mapping[str, journal.Event],
) -> Iterator[Target]:
    """The request's targets, not yet open. `known` holds the journal's events about those seen before."""
    for index, address in enumerate(request.addresses):
        scratch = folder / "work" / (str(index) if len(request.addresses) > 1 else "")
        token = f"{run_id}-{zlib.crc32(os.fsencode(folder.resolve())):08x}-{index}"  # A copy is another run.
        earlier = known.get(address.name, {}).get("facts", {})
        yield make_target(
            address,
            Settings(token, scratch, request.options.to_values(), request.paths, notify, earlier),
        )


@contextmanager
def _planned(request: Request, listener: Listener) -> Iterator[_Work]:
    with sessions.active(
        request.suite.name, request.needs(next(iter(request.sides))), listener.notify
    ) as session:
        plans = {side: request.suite.plan(values) for side, values in request.sides.items()}
        yield _Work(request, session, plans, make_groups(plans, request.options.filter))


def _addresses(request: Request) -> dict[str, str]:
    """What the names in `--on` stand for, where the lab file has a say."""
    named = (address for address in request.addresses if address.table)
    return {
        f"The target {each.name}": f"{'+'.join(map(str, each.hops))} {dict(each.table)}"
        for each in named
    }


def _blank_record(work: _Work) -> Run:
    suite, values, plan = work.request.suite, work.request.options, next(iter(work.plans.values()))
    addresses = _addresses(work.request)
    return Run(
        suite=plan.name or suite.name,
        id=store.new_id(plan.name or suite.name),
        benchlab=__version__,
        task=suite.task,
        started=now(),
        revision=values.revision,
        labels=values.label,
        seed=values.seed,
        options=values.to_values(),
        versus=values.versus,
        session=dict(work.session),
        inputs=host_digests(work.inputs),
        pivot=list(suite.pivot),
        details=dict(plan.details) | ({"addresses": addresses} if addresses else {}),
    )


def _discard(folder: Path, *, keep_folder: bool) -> None:
    """Remove a run that was refused before its first sample, so that the corrected command can have its place."""
    for name in (store.RECORD, journal.NAME):
        (folder / name).unlink(missing_ok=True)
    for name in ("logs", "work"):
        remove_tree(folder / name)
    if not keep_folder:
        folder.rmdir()


class _Execution:
    def __init__(self, work: _Work, run_id: str, folder: Path, ledger: Ledger) -> None:
        self._work, self._folder, self._ledger = work, folder, ledger
        self._values = work.request.options
        targets = targets_of(work.request, run_id, folder, ledger.listener.notify, ledger.members)
        self._members = [
            Member(target, work.request, ledger, folder, work.inputs) for target in targets
        ]

    def complete(self, screen: Screen) -> Ending:
        reserve, stopped_by, complete = self._folder / ".reserve", None, False
        try:
            with suppress(OSError):
                reserve.write_bytes(os.urandom(RESERVE_BYTES))
            self._measure(screen)
            complete = True
        except (LabFault, KeyboardInterrupt) as error:
            stopped_by = error
        except OSError as error:
            stopped_by = LabFault(f"{error}.")
        finally:
            with shielded():
                reserve.unlink(missing_ok=True)
                for member in self._members:
                    member.close(
                        patience=min(self._values.reconnect, PARTING_SECONDS) if complete else 0
                    )
                run = self._save(
                    complete, str(stopped_by) if isinstance(stopped_by, LabFault) else None
                )
        return Ending(run, self._folder, stopped_by)

    def _measure(self, screen: Screen) -> None:
        rounds = first_rounds(self._work.request.warmup, self._work.request.repeats)
        self._share(lambda group, member: True, rounds)
        if not self._values.versus:
            return
        if not self._ledger.suspects:
            cases, count = screen(replay(journal.read_events(self._folder)))
            self._ledger.write(
                "suspects", cases=[(case.launch, case.member) for case in cases], rounds=count
            )
        assert self._ledger.suspects
        each = self._values.each and len(self._members) > 1
        suspects = {
            (launch, member if each else None) for launch, member in self._ledger.suspects["cases"]
        }
        again = range(
            self._work.request.repeats, self._work.request.repeats + self._ledger.suspects["rounds"]
        )
        rounds += [("confirm", number) for number in again]
        self._share(lambda group, member: (group.key, member if each else None) in suspects, rounds)

    def _share(self, wanted: Callable[[Group, str], bool], rounds: list[Round]) -> None:
        ledger, members, patience = self._ledger, self._members, self._values.reconnect
        apart = self._values.each or len(members) == 1
        work = {
            member: [group for group in self._work.groups if wanted(group, member.name)]
            for member in (members if apart else members[:1])
        }
        ledger.listener.expect(
            sum(ledger.count_due(g, rounds, m.name) for m in work for g in work[m])
        )
        if apart:
            pool.work_apart(work, rounds, patience)
        else:
            pool.work_together(members, work[members[0]], rounds, patience, ledger)

    def _save(self, complete: bool, fault: str | None) -> Run:
        """Write the record. Should the disk be full even now, readers rebuild it from the journal."""
        unreached = list(self._unreached()) if fault else []
        try:
            self._ledger.write(
                "end", time=now(), complete=complete, fault=fault, unreached=unreached
            )
            run = replay(journal.read_events(self._folder))
            store.save(run, self._folder)
        except LabFault:
            if complete:
                raise
            run = replay(journal.read_events(self._folder))
        return run

    def _unreached(self) -> Iterable[dict[str, Any]]:
        each = self._values.each and len(self._members) > 1
        for member in [member.name for member in self._members] if each else [None]:
            for group in self._work.groups:
                if not self._ledger.trail(group, member or self._members[0].name):
                    for side, launch in group.launches.items():
                        case = {
                            "name": launch.name,
                            "params": dict(launch.params),
                            "launch": group.key,
                        }
                        yield case | {"side": side, "member": member}
