"""Starts a run in a new folder, or goes on with one from its journal."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from benchlab import __version__
from benchlab.engine.budget import Budget
from benchlab.engine.execution import EndedRun, Execution
from benchlab.engine.footprints.used_files import UsedFiles
from benchlab.engine.inputs import require_unchanged
from benchlab.engine.ledger import Ledger, Listener
from benchlab.engine.methods.base import Method
from benchlab.engine.planning import PlannedRun, planned
from benchlab.engine.request import Request
from benchlab.engine.sessions import Session
from benchlab.engine.signals import shielded
from benchlab.errors import BadInput
from benchlab.lab.file import reread_lab
from benchlab.masking.secrets import known, variables_in
from benchlab.options import Values
from benchlab.results import store
from benchlab.results.events import RunResumed, RunStarted
from benchlab.results.journal import NAME as JOURNAL
from benchlab.results.journal import Journal, read_events
from benchlab.results.layouts import cycle_of
from benchlab.results.masking import mask_options, masked_copy, restore_options
from benchlab.results.record import Run, from_json, now, to_json
from benchlab.suites import find_suite
from benchlab.targets.local import remove_tree

TakeRounds = Callable[[Execution], None]
"""A workflow's part: it decides which rounds to take."""


def start(
    request: Request, listener: Listener, take_rounds: TakeRounds, method: Method | None = None
) -> EndedRun:
    """A `method` replaces the request's own way of taking samples."""
    request.check()
    if request.layouts > 1 and not request.options.worktree:
        raise BadInput(
            "--layouts needs programs that benchlab has built. Use bench.diff, bench.bisect or "
            "bench.sweep, with --build."
        )
    if request.options.detach:
        raise BadInput("--detach is for one run of a suite, and not for a task that makes several.")
    options = request.options
    budget = Budget(request.method.budget, cycle_of(request.layouts))
    with planned(request, listener.notify) as plan:
        run = _empty_record(plan)
        folder = Path(options.out or Path(options.store, run.id))
        existed = folder.exists()
        store.claim(folder)
        with closing(Journal(folder)) as journal:
            ledger = Ledger(journal, listener, (), each=options.each, budget=budget)
            try:
                with shielded():
                    ledger.write(_start_event(plan, run))
                    store.save(from_json(_start_of(folder).run), folder)
                for warning in plan.warnings():
                    ledger.warn(warning)
                return Execution(plan, run.id, folder, ledger, method).complete(take_rounds)
            except BadInput:
                if not ledger.is_past_warmup:
                    _discard(folder, keep_folder=existed)
                raise


def require_unfinished(folder: Path) -> None:
    """This reads the record, because a journal may be complete while that is still unwritten."""
    stored = store.read_json(folder / store.RECORD if folder.is_dir() else folder)
    if stored["status"] != "unfinished":
        raise BadInput(f"The run in {folder} has finished, so there is nothing to resume.")


def go_on(
    folder: Path,
    run: Run,
    request: Request,
    listener: Listener,
    take_rounds: TakeRounds,
    *,
    budget: float | None,
) -> EndedRun:
    """Take more samples in a run's folder, if its inputs and cases are still the same."""
    time_left = Budget(budget, cycle_of(request.layouts))
    with closing(Journal(folder)) as journal, planned(request, listener.notify) as plan:
        require_unchanged(stored_inputs(folder, run), _portable_inputs(plan))
        UsedFiles(request, read_events(folder)).require_unchanged()
        _mask_journal(journal, folder)
        started = _start_of(folder)
        addresses = started.run.get("details", {}).get("addresses", {})
        require_unchanged(addresses, known().mask_data(_named_addresses(request)))
        if [group.key for group in plan.groups] != started.launches:
            known().recover(variables_in(" ".join(started.launches)))  # A likely cause.
            raise BadInput("The suite's cases have changed since the run began. Start anew.")
        history, each = read_events(folder), request.options.each
        ledger = Ledger(journal, listener, history, each=each, budget=time_left)
        ledger.write(RunResumed(now()))
        return Execution(plan, run.id, folder, ledger).complete(take_rounds)


def stored_request(folder: Path, run: Run, changes: Values) -> Request:
    """The request that made a run, with some options changed on every side."""
    started = _start_of(folder)
    suite = find_suite(run.task or "")
    if not suite:
        raise BadInput(f"The run cannot be resumed: the suite of {run.task} is missing.")
    sides = {}
    for side, stored in started.sides:
        values = restore_options(stored, run.versus if side == "changed" else {})
        options = replace(suite.read_options(values), **changes)
        sides[side] = options.in_worktree(options.worktree) if options.worktree else options
    record = store.read_json(folder / store.RECORD)
    if mask_options(record.get("options", {})) != mask_options(started.sides[0][1]):
        raise BadInput(f"The options in {folder / store.RECORD} have changed. Start a new run.")
    return Request(suite, sides, reread_lab(started.lab, started.project))


def stored_inputs(folder: Path, run: Run) -> dict[str, str]:
    """A run's inputs by their portable paths. Release 2 stored them with the sides' roots."""
    request = stored_request(folder, run, {})
    return {request.portable(place): digest for place, digest in run.inputs.items()}


def _portable_inputs(plan: PlannedRun) -> dict[str, str]:
    return {plan.request.portable(place): digest for place, digest in plan.host_digests.items()}


def _start_of(folder: Path) -> RunStarted:
    started = next(read_events(folder), None) if (folder / JOURNAL).exists() else None
    if not isinstance(started, RunStarted):
        raise BadInput(f"The run in {folder} cannot be resumed: its journal is missing.")
    return started


def _mask_journal(journal: Journal, folder: Path) -> None:
    """A run of release 1 or 2 may have a secret in a case's name, which new samples have masked."""
    if any(masked_copy(event, known()) is not event for event in read_events(folder)):
        journal.rewrite(masked_copy(event, known()) for event in read_events(folder))


def _empty_record(planned_run: PlannedRun) -> Run:
    request = planned_run.request
    plan = next(iter(planned_run.plans.values()))
    name = plan.name or request.suite.name
    values = request.options.portable_values()
    details = dict(plan.details)
    provenance = request.provenance.get(next(iter(request.sides)))
    addresses = _named_addresses(request)
    if addresses:
        details["addresses"] = addresses
    return Run(
        suite=name,
        id=request.run_id or store.new_id(name),
        masked=True,  # The ledger masks every event.
        benchlab=__version__,
        task=request.suite.task,
        started=now(),
        revision=request.options.revision or (provenance.commit if provenance else None),
        provenance=provenance,
        changed_provenance=request.provenance.get("changed"),
        machine=request.options.machine,
        labels=values["label"],
        seed=request.seed,
        options=values,
        incidental_options=[flag.key for flag in request.own_flags if flag.role.is_incidental],
        versus=request.versus,
        changed_options=request.changed_options,
        session=_sessions_as_json(list(planned_run.sessions.values())),
        inputs=_portable_inputs(planned_run),
        pivot=list(request.suite.pivot),
        details=details,
        budget=request.method.budget,
    )


def _sessions_as_json(sessions: Sequence[Session]) -> dict[str, Any]:
    """The first side's session, and under `changed` the other's if that differs."""
    if not sessions:
        return {}
    if sessions[0] == sessions[-1]:
        return asdict(sessions[0])
    return asdict(sessions[0]) | {"changed": asdict(sessions[-1])}


def _start_event(plan: PlannedRun, run: Run) -> RunStarted:
    request = plan.request
    lab, project = request.lab.files
    return RunStarted(
        run=to_json(run),
        sides=[(side, options.portable_values()) for side, options in request.sides.items()],
        launches=[group.key for group in plan.groups],
        pooled=request.pooled,
        lab=lab,
        project=project,
    )


def _named_addresses(request: Request) -> dict[str, str]:
    """What each name in `--on` stands for in the lab file."""
    named = {}
    for address in request.addresses:
        if address.table:
            hops = "+".join(map(str, address.hops))
            named[f"The target {address.name}"] = f"{hops} {dict(address.table)}"
    return named


def _discard(folder: Path, *, keep_folder: bool) -> None:
    """Remove a run that was refused before it measured, so that --out can be used again."""
    for name in (store.RECORD, JOURNAL):
        (folder / name).unlink(missing_ok=True)
    for name in ("logs", "work", "duet"):
        remove_tree(folder / name)
    if not keep_folder:
        folder.rmdir()
