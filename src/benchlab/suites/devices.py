"""The original scripts' device flags, as the last hop of `--on`."""

from benchlab.errors import BadInput
from benchlab.targets.address import Address, NamedTargets, parse_on

BRIDGES = ("adb", "hdc")


def names_device(on: str | None, named: NamedTargets) -> bool:
    """Whether `--on` leads to a device."""
    return any(address.kind in BRIDGES for address in parse_on(on, named))


def with_device(
    on: str | None, named: NamedTargets, *, flag: str, bridge: str, serial: str = ""
) -> str:
    """`--on`, completed so that it ends at a device: by `bridge`, unless it names the other."""
    suffix = f":{serial}" if serial else ""
    if on is None:
        return bridge + suffix
    addresses = parse_on(on, named)
    if all(_reaches(address, serial) for address in addresses):
        return on
    if len(addresses) == 1:
        last = addresses[0].name.rpartition("+")[2].strip()
        if last.lower() in BRIDGES and last not in named.targets:
            return addresses[0].name + suffix
        if addresses[0].kind == "ssh":
            return f"{addresses[0].name}+{bridge}{suffix}"
    raise BadInput(
        f"{flag} conflicts with --on {on}. Give one of them, or end --on with {bridge}{suffix}."
    )


def _reaches(address: Address, serial: str) -> bool:
    return address.kind in BRIDGES and serial in ("", address.hops[-1].argument)
