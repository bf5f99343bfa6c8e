"""Taking a target's lease away from whoever holds it."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.lab import load_lab
from benchlab.targets.address import parse_on
from benchlab.targets.base import Settings
from benchlab.targets.chain import make_target
from benchlab.targets.lease import WHOLE_MACHINE, Holder, LeaseFolder


def release(on: str | None) -> Iterator[tuple[str, list[Holder]]]:
    """Free each target that `--on` names, and say who held it."""
    for address in parse_on(on, load_lab()):
        with tempfile.TemporaryDirectory() as scratch:
            target = make_target(address, Settings(f"release-{os.urandom(6).hex()}", Path(scratch, "work")))
            if any(hop.kind == "slurm" for hop in address.hops):
                raise BadInput(f"{address.name} has no lease, because Slurm shares it out. Use scancel.")
            try:
                target.open()
                leases = LeaseFolder(target.hardware or target)
                what, holders = address.table.get("lease", WHOLE_MACHINE), leases.holders()
                freed = [holder for holder in holders if holder.overlaps(what)]
                leases.free([holder.token for holder in freed], restore=freed == holders)
            finally:
                target.close()
        yield address.name, freed
