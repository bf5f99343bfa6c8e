"""The toolchain image that holds benchdnn. It is used unless the user names their own benchdnn."""

import re

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.targets.address import Address, NamedTargets, parse_on

with lazy_imports():
    from benchlab.targets.hops.docker import toolchains

IMAGE = "onednn"
IMAGE_INPUTS = "target:/opt/onednn/inputs"


def missing(*, may_build: bool) -> str | None:
    return toolchains.missing(IMAGE, may_build=may_build)


def with_image(on: str | None, named: NamedTargets) -> str | None:
    """`--on`, extended so that each of its targets ends in an image."""
    addresses = parse_on(on, named)
    if all(map(_is_image, addresses)):
        return on
    return ",".join(map(_append_image, addresses))


def _is_image(address: Address) -> bool:
    return bool(address.hops) and address.hops[-1].kind == "docker"


def _append_image(address: Address) -> str:
    name = re.sub(r"#\d+$", "", address.name)  # A pool numbers the members that share a name.
    if _is_image(address):
        return name
    if address.hops and address.hops[-1].kind != "ssh":
        raise BadInput(
            f"The {IMAGE} image cannot run on {name}. "
            "Name a benchdnn with -b PATH or -b target:/PATH."
        )
    if name == "local":
        return f"docker:{IMAGE}"
    return f"{name}+docker:{IMAGE}"
