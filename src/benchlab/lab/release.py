"""Taking a target's lease away from whoever holds it."""

from benchlab.errors import BadInput
from benchlab.lab.connection import Notify, visiting
from benchlab.lab.lease import WHOLE_MACHINE, Holder, LeaseFolder
from benchlab.targets.address import Address


def release(address: Address, notify: Notify) -> list[Holder]:
    """Free a target, and say who held it."""
    if any(hop.kind == "slurm" for hop in address.hops):
        raise BadInput(f"{address.name} has no lease, because Slurm shares it out. Use scancel.")
    with visiting(address, notify) as target:
        target.open()
        leases = LeaseFolder(target.hardware or target)
        what, holders = address.table.get("lease", WHOLE_MACHINE), leases.holders()
        freed = [holder for holder in holders if holder.overlaps(what)]
        leases.free([holder.token for holder in freed], restore=freed == holders)
    return freed
