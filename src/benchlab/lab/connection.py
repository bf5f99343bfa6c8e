"""Using a target outside a run, for the `lab.*` tasks."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from benchlab.lab.lease import WHOLE_MACHINE, Holder, LeaseFolder
from benchlab.targets.address import Address
from benchlab.targets.base import Settings, Target
from benchlab.targets.chain import make_target

Notify = Callable[[str], None]


@contextmanager
def visiting(
    address: Address, notify: Notify, options: Mapping[str, Any] | None = None
) -> Iterator[Target]:
    """A target that is not yet open, and is closed afterwards. `logs_of` gives places for its output."""
    with tempfile.TemporaryDirectory(prefix="benchlab-") as folder:
        settings = Settings(
            f"visit-{os.urandom(6).hex()}", Path(folder, "work"), options or {}, notify=notify
        )
        with closing(make_target(address, settings)) as target:
            yield target


def logs_of(target: Target) -> tuple[Path, Path]:
    """Files for a command's standard output and standard error, which last as long as the visit."""
    return target.settings.scratch.with_name("stdout"), target.settings.scratch.with_name("stderr")


def holders_of(target: Target) -> list[Holder]:
    """The living runs that hold an open target."""
    what, machine = target.settings.options.get("lease", WHOLE_MACHINE), target.hardware
    holders = LeaseFolder(machine).holders() if machine else []
    return [holder for holder in holders if holder.overlaps(what) and not holder.is_dead()]
