"""The memory descriptors of a call.

src_f32::blocked:abcd:f0           up to 2.x
src_f32:a:blocked:abcd:24x1:f0     3.0 to 3.5
src:f32:a:blocked:abcd:24x1:f0     later
"""

import re
from dataclasses import dataclass

DATA_TYPES = (
    *("f64", "f32", "f16", "bf16", "f8_e4m3", "f8_e5m2", "f4_e2m1", "f4_e3m0", "e8m0"),
    *("s32", "s8", "u8", "s4", "u4"),
)

_DESCRIPTOR = re.compile(
    rf"(?P<name>\w+?)[_:](?P<type>{'|'.join(DATA_TYPES)}|undef):(?P<properties>[apo0]*):(?P<format>\w+)"
    r":(?P<tag>[\w*]*)(?::(?P<strides>[\dx*]*))?(?::(?P<flags>f\d+)?(?P<extras>[\w:.]*))?"
)


class Inexpressible(Exception):
    """benchdnn cannot be asked for a call. The message says why."""


@dataclass(frozen=True)
class Tensor:
    name: str
    type: str
    properties: str
    """`a` when the caller left the layout to the library; `p` for padding, `o` and `0` for offsets."""
    format: str
    tag: str
    strides: str | None
    """Empty when dense. None in a log from before 3.0, which tells neither strides nor `a`."""
    flags: str
    extras: str

    def __str__(self) -> str:
        return (
            ":".join(
                [self.type, self.properties, self.format, self.tag, self.strides or "", self.flags]
            )
            + self.extras
        )

    @property
    def is_plain(self) -> bool:
        return self.format == "blocked" and self.tag.islower()

    @property
    def is_compensated(self) -> bool:
        """Whether int8 weights carry precomputed sums."""
        return self.flags not in ("", "f0")

    @property
    def is_open(self) -> bool:
        """Whether the library chose the layout. An old log does not say, but only the library packs weights."""
        packed = self.name.startswith("wei") and (self.is_compensated or not self.is_plain)
        return "a" in self.properties or (self.strides is None and packed)

    def extra(self, key: str) -> str | None:
        """The number after a key such as `_mask` or `zpm`."""
        match = re.search(rf"{key}(\d+)", self.extras)
        return match[1] if match else None


def parse_tensors(mds: str) -> list[Tensor]:
    """The tensors that a call has, in the order logged."""
    tensors = []
    for word in mds.split():
        if not (match := _DESCRIPTOR.fullmatch(word)):
            raise Inexpressible(f"the memory descriptor {word} has an unknown form or data type")
        if match["type"] != "undef":
            tensors.append(Tensor(**match.groupdict("") | {"strides": match["strides"]}))
    return tensors
