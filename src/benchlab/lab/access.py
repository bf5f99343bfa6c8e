"""Using a target outside a run: for one command, or to free its lease."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from benchlab.errors import BadInput, CheckFailed
from benchlab.lab.lease import Holder, LeaseFolder
from benchlab.targets.address import Address
from benchlab.targets.base import Command, Notify, Outcome, Settings, Target
from benchlab.targets.chain import make_target


@contextmanager
def temporary_target(
    address: Address, notify: Notify, options: Mapping[str, Any] | None = None
) -> Iterator[Target]:
    """A target that is not yet open, and that is closed afterwards."""
    with tempfile.TemporaryDirectory(prefix="benchlab-") as folder:
        token = f"lab-{os.urandom(6).hex()}"
        settings = Settings(token, Path(folder, "work"), options or {}, notify=notify)
        with closing(make_target(address, settings)) as target:
            yield target


def temporary_file(target: Target, name: str) -> Path:
    """A path on this machine that lasts as long as a `temporary_target`."""
    return target.settings.scratch.with_name(name)


def run_on(target: Target, command: Command) -> Outcome:
    """Run a command on a `temporary_target`. The next command overwrites its output."""
    return target.run(command, temporary_file(target, "stdout"), temporary_file(target, "stderr"))


def holders_of(target: Target) -> list[Holder]:
    """The live runs that hold a lease on an open target."""
    machine = target.hardware
    if not machine:
        return []
    what = target.settings.config.lease
    holders = LeaseFolder(machine).holders()
    return [holder for holder in holders if holder.overlaps(what) and not holder.is_dead()]


def run_once(
    address: Address,
    command: Command,
    files: Sequence[Path],
    streams: tuple[BinaryIO, BinaryIO],
    notify: Notify,
) -> None:
    """Run a command in a private folder with these files, and copy its output to the streams."""
    _check_files(files)
    with temporary_target(address, notify, {"cpus": list(command.cpus)}) as target:
        target.open()
        for holder in holders_of(target):
            notify(f"warning: {address.name} is held by {holder}, whose samples this may disturb.")
        target.put({f"{target.workdir}/{file.name}": file for file in files})
        outcome = run_on(target, command)
        for log, stream in zip((outcome.stdout, outcome.stderr), streams, strict=True):
            if log.exists():
                with log.open("rb") as output:
                    shutil.copyfileobj(output, stream)
                stream.flush()
    for warning in outcome.warnings:
        notify(f"warning: {warning}")
    if outcome.failure:
        raise CheckFailed(f"The command on {address.name} failed. {outcome.failure}")
    if outcome.timed_out:
        raise CheckFailed(
            f"The command on {address.name} was killed after {command.timeout:g} s. "
            "Raise --timeout."
        )
    if outcome.status:
        raise CheckFailed(f"The command on {address.name} ended with {outcome.ending}.")


def _check_files(files: Sequence[Path]) -> None:
    by_name: dict[str, Path] = {}
    for file in files:
        if not file.exists():
            raise BadInput(f"--file: {file} does not exist on this machine.")
        first = by_name.setdefault(file.name, file)
        if first != file:
            raise BadInput(f"--file: {first} and {file} would have the same name there.")


def release(address: Address, notify: Notify) -> list[Holder]:
    """Free a target's lease, and return who held it."""
    if address.uses_slurm:
        raise BadInput(f"{address.name} has no lease, because Slurm shares it out. Use scancel.")
    with temporary_target(address, notify) as target:
        target.open()
        leases = LeaseFolder(target.hardware or target)
        holders = leases.holders()
        freed = [holder for holder in holders if holder.overlaps(target.settings.config.lease)]
        leases.free([holder.token for holder in freed], restore=freed == holders)
    return freed
