"""From an address to a target."""

from dataclasses import replace
from pkgutil import resolve_name

from benchlab.targets.address import Address
from benchlab.targets.base import Settings, Target
from benchlab.targets.hops.base import Here, Hop
from benchlab.targets.local import LocalTarget

HOPS = {
    "adb": "benchlab.targets.hops.adb:AdbHop",
    "docker": "benchlab.targets.hops.docker:DockerHop",
    "hdc": "benchlab.targets.hops.hdc:HdcHop",
    "slurm": "benchlab.targets.hops.slurm:SlurmHop",
    "ssh": "benchlab.targets.hops.ssh:SshHop",
}
"""The class of each kind of hop, imported only when a chain has one."""


def make_target(address: Address, settings: Settings) -> Target:
    """The target at an address, not yet open. Making one touches nothing."""
    given = {
        key: value
        for key, value in settings.options.items()
        if value is not None and value is not False
    }
    own = replace(settings, options={**address.table, **given})
    if not address.hops:
        return LocalTarget(address.name, own)
    from benchlab.targets.remote.target import RemoteTarget

    return RemoteTarget(address.name, own, make_hops(address, replace(settings, options=given)))


def make_hops(address: Address, settings: Settings) -> list[Hop]:
    """The hops to an address, outermost first.

    Each sees the run's options, over the table of its own named target, over that of the whole chain. The
    chain's `init` line is for commands, and so is no hop's.
    """
    shared = {key: value for key, value in address.table.items() if key != "init"}

    def settings_at(index: int) -> Settings:
        return replace(
            settings, options={**shared, **address.outer_tables.get(index, {}), **settings.options}
        )

    hops: list[Hop] = [Here(settings_at(-1))]
    for index, step in enumerate(address.hops):
        name = "+".join(map(str, address.hops[: index + 1]))
        hops.append(
            resolve_name(HOPS[step.kind])(name, step.argument, hops[-1], settings_at(index))
        )
    return hops[1:]
