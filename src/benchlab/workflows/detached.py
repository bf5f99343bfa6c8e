"""Runs that go on without the user's machine: starting, following, cancelling and resuming them."""

import json
import os
import socket
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from benchlab.engine.planning import planned_without_sessions
from benchlab.engine.request import Request
from benchlab.errors import BadInput, LabFault
from benchlab.lab import installing, jobs
from benchlab.lab.jobs import Host, Job, JobFolders, State
from benchlab.lab.lease import user_name
from benchlab.masking.secrets import known
from benchlab.options import Values
from benchlab.results import store
from benchlab.results.masking import mask_options, variables_for
from benchlab.suites import BUILT_IN
from benchlab.workflows.mirror import Mirror
from benchlab.workflows.provenance import with_provenance

ORDER = "order.json"
FIRST_POLL = 0.1
LAST_POLL = 2.0
"""A poll starts a few processes on the host, which may be measuring."""
START_TIMEOUT = 20.0
"""How long a new job is watched for a refusal, unless it reaches its target earlier."""
FIRST_SAMPLE_TIMEOUT = 0.5
"""How much longer it is watched then, because some flags are checked by the first command."""
CANCEL_TIMEOUT = 600.0
CONNECTED = "connected"
"""A file in a job's folder, once it has had its target."""

Say = Callable[[str], None]


@dataclass(frozen=True)
class Sequel:
    """What a job that has ended is to do next with its run, and that task's flags."""

    task: Literal["resume", "extend", "explain"]
    changes: Values = field(default_factory=dict)
    budget: float | None = None
    globs: Sequence[str] = ()
    profiler: str | None = None


@dataclass(frozen=True)
class Order:
    """What a job's process is to do. It may hold secrets, so the process deletes its file."""

    run_id: str
    out: str
    """The run's folder, where the job runs."""
    here: str
    """The SSH hop that stands for the machine on which the job runs."""
    task: str = ""
    sides: Sequence[tuple[Any, Values]] = ()
    """Empty for a sequel."""
    lab: str | None = None
    project: str | None = None
    folder: str = "/"
    """The caller's."""
    sent: list[str] = field(default_factory=list)
    """The inputs' paths on the caller's machine."""
    provenance: Sequence[tuple[Any, Values]] = ()
    sequel: Values | None = None
    """The fields of a `Sequel`."""
    variables: Mapping[str, str] = field(default_factory=dict)
    secrets: Mapping[str, str] = field(default_factory=dict)
    """The caller's secrets that stand in the run's options or commands, by their variables."""


def submit(request: Request, say: Say) -> tuple[Job, Path]:
    """Start a job. Returns it, and the folder in which its run will be."""
    request.check()
    options = request.options
    planned = planned_without_sessions(request)
    job = _new_job(request, next(iter(planned.plans.values())).name or request.suite.name)
    home = Path(options.out or Path(options.store, job.id)).absolute()
    store.require_unused(home)
    if (home / store.JOB).exists():
        raise BadInput(f"{home} is taken, and benchlab never overwrites. Name another --out.")
    sides = [(side, each.to_values() | {"detach": False}) for side, each in request.sides.items()]
    lab, project = request.lab.files
    order = Order(job.id, str(home), "", job.task, sides, lab, project, os.getcwd())
    used = known().mask(repr((request.sides, planned.groups))) + repr(_masked_sides(request))
    order = replace(order, secrets=known().values_in(used))
    provenance = with_provenance(request).provenance
    order = replace(order, provenance=[(side, asdict(it)) for side, it in provenance.items()])
    with jobs.opened(job.host) as folders:
        place = folders.check("make_folder", job.id)
        try:
            python = _interpreter(folders, place, say)
            if job.host.ssh:
                mirror = Mirror(planned, f"{place}/files")
                mirror.send(folders)
                order = _on_host(order, job, place, mirror)
        except (BadInput, KeyboardInterrupt):
            folders.check("rm", "-rf", place)
            raise
        home.mkdir(parents=True, exist_ok=True)
        store.write_atomically(home / store.JOB, job.text())
        folders.write(job.text(), f"{place}/{store.JOB}")
        _start(folders, place, python, order)
    return job, home


def first_state(job: Job) -> State:
    """Wait briefly until a new job is under way, waits for its target, or has ended."""
    deadline = time.monotonic() + START_TIMEOUT
    with jobs.opened(job.host) as folders:
        while True:
            if not folders.call(f'[ -f "$jobs"/{job.id}/{CONNECTED} ]').status:
                deadline = min(deadline, time.monotonic() + FIRST_SAMPLE_TIMEOUT)
            state, _ = folders.watch(job, 0)
            if state.stage != "running" or time.monotonic() > deadline:
                return state
            time.sleep(2 * FIRST_POLL)


def restart(job: Job, home: Path, say: Say, sequel: Sequel) -> None:
    """Have the host of a job that has ended go on with its run."""
    with jobs.opened(job.host) as folders:
        state, _ = folders.watch(job, 0)
        if state.is_alive:
            raise BadInput(f"{job.id} is still {state.stage}. Follow it with bench.attach.")
        if state.stage == "unknown":
            raise _not_there(job)
        place = folders.check("make_folder", job.id)
        secrets = {name: os.environ[name] for name in job.secrets if name in os.environ}
        order = Order(job.id, str(home), "", sequel=asdict(sequel), variables=secrets)
        if job.host.ssh:
            order = replace(order, out=f"{place}/run", here=str(job.host))
        _start(folders, place, _interpreter(folders, place, say), order)


def follow(job: Job, home: Path, say: Say, *, cancel: bool = False) -> State:
    """Show a job's progress until it ends, and then bring its run home."""
    with jobs.opened(job.host) as folders:
        state, log = folders.watch(job, 0)
        if state.stage == "unknown":
            raise _not_there(job)
        deadline = float("inf")
        if cancel:
            folders.check("cancel", job.id)
            deadline = time.monotonic() + CANCEL_TIMEOUT
        shown, pause = (len(log) if cancel else 0), FIRST_POLL
        while True:
            whole_lines = log.rfind(b"\n") + 1
            for line in log[shown:whole_lines].decode(errors="replace").splitlines():
                say(line)
            shown = max(shown, whole_lines)
            if not state.is_alive:
                break
            if time.monotonic() > deadline:
                raise LabFault(f"{job.id} has not stopped within {CANCEL_TIMEOUT:g} s.")
            time.sleep(pause)
            pause = min(1.5 * pause, LAST_POLL)
            state, more = folders.watch(job, len(log))
            log += more
        _collect(folders, job, home)
    return state


def _collect(folders: JobFolders, job: Job, home: Path) -> None:
    with store.locked(home / store.JOB):  # Another attach would delete what this one is copying.
        if job.host.ssh:
            folders.fetch_run(job, home)
        run = store.load(home) if (home / store.RECORD).exists() else None
        if not run or run.status != "unfinished":
            # An A/B run may yet be extended or explained, which needs its inputs there.
            folders.mark_collected(job, keep_files=bool(run and run.versus))


def _new_job(request: Request, name: str) -> Job:
    hosts = [Host.first_of(address) for address in request.addresses]
    host = hosts[0] if len({each.ssh for each in hosts}) == 1 else Host()
    if host.ssh and request.suite.task not in BUILT_IN:
        raise BadInput(
            f"{host} lacks the package of {request.suite.task}, and --detach sends only benchlab. "
            "Install both there, and start the run there."
        )
    secrets = set()
    for side, values in _masked_sides(request).items():
        secrets.update(variables_for(values, values["versus"] if side == "changed" else {}))
    return Job(
        id=request.run_id or store.new_id(name),
        task=request.suite.task,
        on=request.options.on or "local",
        owner=f"{user_name()}@{socket.gethostname()}",
        submitted=datetime.now(UTC).isoformat(timespec="milliseconds"),
        host=host,
        secrets=sorted(secrets),
    )


def _masked_sides(request: Request) -> dict[Any, Values]:
    return {side: mask_options(options.to_values()) for side, options in request.sides.items()}


def _interpreter(folders: JobFolders, place: str, say: Say) -> str:
    return installing.install(folders, place, say) if folders.host.ssh else sys.executable


def _on_host(order: Order, job: Job, place: str, mirror: Mirror) -> Order:
    return replace(
        order,
        out=f"{place}/run",
        here=str(job.host),
        sides=[(side, mirror.moved_options(values)) for side, values in order.sides],
        lab=mirror.moved(order.lab),
        project=mirror.moved(order.project),
        folder=f"{mirror.root}{order.folder}",
        sent=list(map(str, mirror.sources)),
    )


def _start(folders: JobFolders, place: str, python: str, order: Order) -> None:
    """The process puts itself in the background once it has written its `pid`."""
    folders.write(json.dumps(asdict(order)), f"{place}/{ORDER}")
    launch = [python, "-P", "-m", "benchlab.tasks.job", place]
    # A job on this machine writes to the user's own store, with their own umask.
    mask = "077" if folders.host.ssh else f"{_own_umask():03o}"
    timeout = START_TIMEOUT + folders.hop.start_timeout
    folders.check("start_job", place, mask, *launch, timeout=timeout)


def _own_umask() -> int:
    mask = os.umask(0o077)
    os.umask(mask)
    return mask


def _not_there(job: Job) -> BadInput:
    return BadInput(f"{job.host} has no job {job.id}. `lab.jobs` lists those that it has.")
