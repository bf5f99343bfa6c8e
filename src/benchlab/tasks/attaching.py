"""Detached runs for the user: `--detach`, `bench.attach`, `bench.cancel` and `lab.jobs`."""

import shlex
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from benchlab.engine.request import Request
from benchlab.errors import BadInput, LabFault
from benchlab.lab import discovery, jobs
from benchlab.lab.file import load_lab
from benchlab.lab.jobs import Host, Job, State
from benchlab.options import Values
from benchlab.output import Output, Table
from benchlab.paths import own_command, shown
from benchlab.results import explanation, store
from benchlab.targets.address import parse_on
from benchlab.tasks import explaining
from benchlab.tasks.conclusion import advise_resuming, print_stored
from benchlab.tasks.output import print_json, print_lines, print_output
from benchlab.tasks.status import BAD_INPUT, FAILED, INTERRUPTED, LAB_FAULT, OK, say
from benchlab.workflows import detached
from benchlab.workflows.detached import Sequel
from benchlab.workflows.stored_run import StoredRun

_ENDINGS = {"rebooted": "{host} was restarted", "killed": "its process on {host} was killed"}


def detach(request: Request) -> int:
    return announce(*submit(request), as_json=request.options.as_json)


def submit(request: Request) -> tuple[Job, Path]:
    return detached.submit(request, say)


def announce(job: Job, home: Path, *, as_json: bool) -> int:
    """Print a new job's id, or else why it was refused."""
    state = detached.first_state(job)
    if state.status in (BAD_INPUT, LAB_FAULT):
        return _watch(job, home, as_json=False)
    if as_json:
        print_json({"id": job.id, "folder": str(home), "host": str(job.host)})
    else:
        print_lines([job.id])
    say(f"It is {state.stage} on {job.host}. Follow it with: {_line('bench.attach', home)}")
    return OK


def attach(name: str, store_folder: str, on: str | None, *, as_json: bool) -> int:
    return _watch(*_find(name, Path(store_folder), on), as_json=as_json)


def resume(job: Job, home: Path, changes: Values, *, as_json: bool) -> int:
    if (home / store.RECORD).exists() and store.load(home).status != "unfinished":
        raise BadInput(f"The run in {home} has finished, so there is nothing to resume.")
    detached.restart(job, home, say, Sequel("resume", changes))
    return _watch(job, home, as_json=as_json)


def extend(job: Job, home: Path, budget: float | None, *, as_json: bool) -> int:
    detached.restart(job, home, say, Sequel("extend", budget=budget))
    return _watch(job, home, as_json=as_json)


def cancel(name: str, store_folder: str, on: str | None) -> int:
    job, home = _find(name, Path(store_folder), on)
    detached.follow(job, home, say, cancel=True)
    if not (home / store.RECORD).exists():
        _forget(home)
        print_lines([f"{job.id} was stopped before its run began."])
    elif store.load(home).status == "unfinished":
        print_lines([f"{job.id} is stopped."])
        advise_resuming(home)
    else:
        print_lines([f"{job.id} had finished already. The run is in {shown(home)}"])
    return OK


def list_jobs(on: str | None, store_folder: str, *, as_json: bool) -> int:
    found: list[tuple[Job, State]] = []
    status = OK
    for host in _hosts(on, Path(store_folder)):
        try:
            with jobs.opened(host) as folders:
                found += [(replace(job, host=host), state) for job, state in folders.all()]
        except LabFault as fault:
            say(f"{'error' if on else 'warning'}: {fault}")
            status = LAB_FAULT if on else OK
    rows, data = [], []
    for job, state in found:
        stage = state.stage if state.status is None else f"{state.stage}, exit {state.status}"
        submitted = job.submitted[:19].replace("T", " ")
        rows.append([job.id, stage, job.owner, job.task, job.on, submitted])
        facts = {"host": str(job.host), "state": state.stage, "status": state.status}
        data.append({key: value for key, value in asdict(job).items() if key != "secrets"} | facts)
    table = Table(["job", "state", "owner", "task", "on", "submitted (UTC)"], rows)
    print_output(Output([table if rows else "There is no job."], data), as_json=as_json)
    return status


def _watch(job: Job, home: Path, *, as_json: bool) -> int:
    try:
        state = detached.follow(job, home, say)
    except KeyboardInterrupt:
        say(f"The run goes on. Follow it again with: {_line('bench.attach', home)}")
        return INTERRUPTED
    if state.stage in _ENDINGS:
        say(f"error: The run stopped, because {_ENDINGS[state.stage].format(host=job.host)}.")
    status = LAB_FAULT if state.status is None else state.status
    if not (home / store.RECORD).exists():
        _forget(home)
        if status in (OK, FAILED):
            raise BadInput(f"{job.host} has no run of {job.id}. Another attach may have taken it.")
        return status
    stored = StoredRun.load(home)
    print_stored(stored, as_json=as_json)
    if not as_json:
        explaining.print_cases(explanation.load(home), home)
    if stored.run.status == "unfinished":
        advise_resuming(home)
    return status


def _forget(home: Path) -> None:
    """Remove the folder of a run that never began."""
    (home / store.JOB).unlink()
    if not any(home.iterdir()):
        home.rmdir()


def _find(name: str, store_folder: Path, on: str | None) -> tuple[Job, Path]:
    """A job and its run's folder. `on` also finds a job that another machine started."""
    with suppress(store.NoSuchRun):
        home = store.find(name, store_folder, [store.JOB])
        return Job.load(home), home
    for host in _hosts(on, store_folder) if on else ():
        with jobs.opened(host) as folders:
            job = next((job for job, _ in folders.all() if job.id == name), None)
        if job and host.ssh:
            job, home = replace(job, host=host), (store_folder / job.id).absolute()
            home.mkdir(parents=True, exist_ok=True)
            store.write_atomically(home / store.JOB, job.text())
            return job, home
    raise BadInput(
        f"There is no detached run '{name}' here or in {store_folder}. `lab.jobs` lists them. "
        "For one that was started from another machine, give its whole id and --on ssh:HOST."
    )


def _hosts(on: str | None, store_folder: Path) -> list[Host]:
    """The hosts in `on`, or else this machine and those of the lab file and the store's jobs."""
    lab = load_lab()
    hosts = list(map(Host.first_of, parse_on(on, lab) if on else discovery.hosts_in(lab)))
    if not on:
        hosts += [
            Job.load(file.parent).host for file in sorted(store_folder.glob(f"*/{store.JOB}"))
        ]
    return list({host.ssh: host for host in hosts}.values())


def _line(task: str, home: Path) -> str:
    return f"{own_command()} {task} {shlex.quote(shown(home))}"
