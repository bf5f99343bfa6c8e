"""A call taken apart, for a driver's translation to pick from.

What would change the computation raises `Inexpressible`. What only changes how it is asked for is noted.
"""

import re
from collections.abc import Collection, Mapping

from benchlab.suites.onednn.lines import Call
from benchlab.suites.onednn.tensors import Inexpressible, Tensor, parse_tensors

NUMBER = r"-?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf)"

_DIRECTIONS = {
    "forward_training": "FWD_D",
    "forward_inference": "FWD_I",
    "backward_data": "BWD_D",
    "backward_weights": "BWD_W",
    "backward": "BWD_DW",
}
_COMMON_TAGS = re.compile(r"any|ba|acb|acdb|acdeb|a|ab|abc|abcd|abcde")


class Parts:
    def __init__(self, call: Call) -> None:
        self.call = call
        self.tensors = parse_tensors(call.mds)
        self.shapes = call.shapes.split(":")
        self.notes: list[str] = []
        self.has_rare_tags = False
        self._aux = dict(word.partition(":")[::2] for word in call.aux.split())

    @property
    def rank(self) -> int:
        """Of a problem that is written as `2x16x8`."""
        return self.shapes[0].count("x") + 1

    @property
    def direction(self) -> str:
        return choose(self.call.prop_kind, _DIRECTIONS, "propagation kind")

    @property
    def is_backward(self) -> bool:
        return self.direction.startswith("BWD")

    def aux(self, key: str, form: str = NUMBER, *, default: str | None = None) -> str:
        """An auxiliary value, such as the `1` of `axis:1`."""
        if (value := self._aux.get(key, default)) is None:
            raise Inexpressible(f"the line has no {key}")
        if value != default and not re.fullmatch(form, value):
            raise Inexpressible(f"benchdnn does not take {key}:{value}")
        return value

    def algorithm(self, names: Mapping[str, str] | Collection[str]) -> str:
        return choose(self.aux("alg", r"\w+"), names, "algorithm")

    def all(self, *names: str) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.name in names]

    def one(self, *names: str) -> Tensor:
        """The first tensor with any of these names. Names differ between versions."""
        if not (found := self.all(*names)):
            raise Inexpressible(f"the line has no {names[0]} tensor")
        return found[0]

    def tag(self, tensor: Tensor) -> str:
        """The layout that the caller asked for."""
        return "any" if tensor.is_open else self.layout(tensor)

    def layout(self, tensor: Tensor) -> str:
        """The layout that a tensor had."""
        if tensor.format != "blocked" or not re.fullmatch(r"[a-lA-L]+(\d+[a-l])*", tensor.tag):
            raise Inexpressible(
                f"{tensor.name} is in a {tensor.format} format that benchdnn has no tag for"
            )
        if tensor.strides and not tensor.is_open:
            raise Inexpressible(f"{tensor.name} has strides, which benchdnn does not take for it")
        if tensor.is_compensated:
            raise Inexpressible(
                f"{tensor.name} has a fixed layout with compensation, which benchdnn cannot ask for"
            )
        if set(tensor.properties) & set("o0"):
            self.notes.append(f"{tensor.name} started at an offset, which benchdnn leaves out")
        self.has_rare_tags |= not _COMMON_TAGS.fullmatch(tensor.tag)
        return tensor.tag

    def tags_or_strides(self, **tensors: Tensor) -> dict[str, str]:
        """The tag options of these tensors, and `strides` for those that are not dense. benchdnn refuses both."""
        strides = {
            option: tensor.strides
            if tensor.strides and tensor.is_plain and not tensor.is_open
            else ""
            for option, tensor in tensors.items()
        }
        tags = {
            option: self.tag(tensor) for option, tensor in tensors.items() if not strides[option]
        }
        return tags | ({"strides": ":".join(strides.values())} if any(strides.values()) else {})

    def left_open(self, *names: str, like: Tensor | None = None) -> None:
        """Account for tensors whose layout benchdnn leaves to the library, which copies it from `like`."""
        for tensor in self.all(*names):
            if tensor.is_open:
                continue
            if tensor.strides or (like and tensor.tag != like.tag):
                raise Inexpressible(f"benchdnn cannot give {tensor.name} a layout of its own")
            if tensor.strides is not None:
                self.notes.append(
                    f"benchdnn leaves the layout of {tensor.name} open; the application fixed it"
                )

    def one_type(self, *names: str) -> str:
        """The data type of tensors for which benchdnn takes only one."""
        if len({tensor.type for tensor in self.all(*names)}) > 1:
            raise Inexpressible(f"benchdnn takes one data type for {' and '.join(names)}")
        return self.one(*names).type


def choose(word: str, names: Mapping[str, str] | Collection[str], what: str) -> str:
    """benchdnn's name for a word of the log."""
    if word not in names:
        raise Inexpressible(f"benchdnn has no {what} '{word}'")
    return names[word] if isinstance(names, Mapping) else word


def types(*tensors: Tensor) -> str:
    return ":".join(tensor.type for tensor in tensors)
