"""Makes the target, and the chain of hops, that an address names."""

from dataclasses import replace

from benchlab.lazy import lazy_imports
from benchlab.targets.address import Address, hop_class
from benchlab.targets.base import Settings, Target
from benchlab.targets.local import LocalTarget

with lazy_imports():
    from benchlab.targets.hops import base as hop_base
    from benchlab.targets.remote import target as remote


def make_target(address: Address, settings: Settings) -> Target:
    """The target at an address, not yet open. Making one has no side effects."""
    # A flag that was not given must not override the lab file.
    given = {
        key: value
        for key, value in settings.options.items()
        if value is not None and value is not False
    }
    own = replace(settings, options={**address.table, **given})
    if not address.hops:
        return LocalTarget(address.name, own)
    hops = make_hops(address, replace(settings, options=given))
    return remote.RemoteTarget(address.name, own, hops)


def make_hops(address: Address, settings: Settings) -> "list[hop_base.Hop]":
    """The hops to an address, outermost first.

    A hop's options are the run's, over those of its own named target, over those of the whole
    chain. The chain's `init` line is for the commands, so no hop gets it.
    """
    shared = {key: value for key, value in address.table.items() if key != "init"}

    def settings_at(index: int) -> Settings:
        table = address.outer_tables.get(index, {})
        return replace(settings, options={**shared, **table, **settings.options})

    hops = []
    outer: hop_base.Hop = hop_base.ThisMachine(settings_at(-1))
    for index, spec in enumerate(address.hops):
        name = "+".join(map(str, address.hops[: index + 1]))
        outer = hop_class(spec.kind)(name, spec.argument, outer, settings_at(index))
        hops.append(outer)
    return hops
