"""Parse the memory descriptors of a call.

src_f32::blocked:abcd:f0           up to 2.x
src_f32:a:blocked:abcd:24x1:f0     3.0 to 3.5
src:f32:a:blocked:abcd:24x1:f0     later
"""

import re
from dataclasses import dataclass
from typing import Any

DATA_TYPE = "f64|f32|f16|bf16|f8_e4m3|f8_e5m2|f4_e2m1|f4_e3m0|e8m0|s32|s8|u8|s4|u4"
"""A regular expression."""

_DESCRIPTOR = re.compile(
    rf"(?P<name>\w+?)[_:](?P<type>{DATA_TYPE}|undef)"
    r":(?P<properties>[apo0]*):(?P<format>\w+):(?P<tag>[\w*]*)"
    r"(?::(?P<strides>[\dx*]*))?"
    r"(?::(?P<flags>f\d+)?(?P<extras>[\w:.]*))?"
)


class Inexpressible(Exception):
    """benchdnn has no options for a call. The message says why."""


@dataclass(frozen=True)
class Tensor:
    name: str
    type: str
    properties: str
    """`a` (any) if the library chose the layout, `p` for padding, `o` and `0` for offsets."""
    format: str
    tag: str
    strides: str | None
    """Empty when dense. None before oneDNN 3.0, which logs neither strides nor `a`."""
    flags: str
    extras: str

    def __str__(self) -> str:
        fields = [self.type, self.properties, self.format, self.tag, self.strides or "", self.flags]
        return ":".join(fields) + self.extras

    @property
    def is_plain(self) -> bool:
        return self.format == "blocked" and self.tag.islower()

    @property
    def is_compensated(self) -> bool:
        """Whether int8 weights carry precomputed sums."""
        return self.flags not in ("", "f0")

    @property
    def is_any(self) -> bool:
        """Whether the caller let the library choose the layout."""
        if "a" in self.properties:
            return True
        # A log from before 3.0 does not say, but only the library packs weights.
        packed = self.name.startswith("wei") and (self.is_compensated or not self.is_plain)
        return self.strides is None and packed

    @property
    def fixed_strides(self) -> str:
        """The strides of a plain layout that the caller chose, if it is not dense."""
        if self.strides and self.is_plain and not self.is_any:
            return self.strides
        return ""

    def extra(self, key: str) -> str | None:
        """The number after a key such as `_mask` or `zpm`."""
        match = re.search(rf"{key}(\d{{1,9}})", self.extras)
        return match[1] if match else None


def parse_tensors(mds: str) -> list[Tensor]:
    """The tensors of a call in the order logged, without the absent ones."""
    tensors = []
    for word in mds.split():
        match = _DESCRIPTOR.fullmatch(word)
        if not match:
            raise Inexpressible(f"the memory descriptor {word} has an unknown form or data type")
        if match["type"] != "undef":
            parts: dict[str, Any] = match.groupdict("") | {"strides": match["strides"]}
            tensors.append(Tensor(**parts))
    return tensors
