"""Running one command on a target, outside any suite."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from benchlab.errors import BadInput, CheckFailed
from benchlab.lab.connection import Notify, holders_of, logs_of, visiting
from benchlab.targets.address import Address
from benchlab.targets.base import Command


def run_once(
    address: Address,
    command: Command,
    files: Sequence[Path],
    streams: tuple[BinaryIO, BinaryIO],
    notify: Notify,
) -> None:
    """Run it in a private folder that holds these files, and pass its output on. It takes no lease."""
    _check(files)
    with visiting(address, notify, {"cpus": list(command.cpus)}) as target:
        target.open()
        for holder in holders_of(target):
            notify(f"warning: {address.name} is held by {holder}, whose samples this may disturb.")
        target.put({f"{target.workdir}/{file.name}": file for file in files})
        outcome = target.run(command, *logs_of(target))
        for log, stream in zip((outcome.stdout, outcome.stderr), streams, strict=True):
            if log.exists():
                with log.open("rb") as output:
                    shutil.copyfileobj(output, stream)
                stream.flush()
    if outcome.timed_out:
        raise CheckFailed(
            f"The command on {address.name} was killed after {command.timeout:g} s. Raise --timeout."
        )
    if outcome.status:
        raise CheckFailed(f"The command on {address.name} ended with {outcome.ending}.")


def _check(files: Sequence[Path]) -> None:
    by_name: dict[str, Path] = {}
    for file in files:
        if not file.exists():
            raise BadInput(f"--file: {file} does not exist on this machine.")
        if by_name.setdefault(file.name, file) != file:
            raise BadInput(
                f"--file: {by_name[file.name]} and {file} would have the same name there."
            )
