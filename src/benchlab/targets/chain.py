"""From an address to a target."""

from dataclasses import replace

from benchlab.errors import BadInput
from benchlab.targets.address import Address
from benchlab.targets.base import Settings, Target
from benchlab.targets.local import LocalTarget


def make_target(address: Address, settings: Settings) -> Target:
    """The target at an address, not yet open. Making one touches nothing."""
    given = {key: value for key, value in settings.options.items() if value is not None}
    settings = replace(settings, options={**address.table, **given})
    if address.hops:
        raise BadInput(f"{address.name}: only the local target is available.")
    return LocalTarget(address.name, settings)
