"""The toolchain image that holds benchdnn. It is used unless the user names their own benchdnn."""

import re

from benchlab.errors import BadInput
from benchlab.targets.address import Address, NamedTargets, parse_on

IMAGE = "onednn"
IMAGE_INPUTS = "target:/opt/onednn/inputs"


def with_image(on: str | None, named: NamedTargets) -> str | None:
    """`--on`, extended so that each of its targets ends in an image."""
    addresses = parse_on(on, named)
    if all(address.kind == "docker" for address in addresses):
        return on
    return ",".join(map(_append_image, addresses))


def _append_image(address: Address) -> str:
    name = re.sub(r"#\d+$", "", address.name)  # A pool numbers the members that share a name.
    if address.kind == "docker":
        return name
    if address.kind not in ("local", "ssh"):
        raise BadInput(
            f"The {IMAGE} image cannot run on {name}. "
            "Name a benchdnn with -b PATH or -b target:/PATH."
        )
    if name == "local":
        return f"docker:{IMAGE}"
    return f"{name}+docker:{IMAGE}"
