"""The state of one call's translation into benchdnn's options, and the steps that drivers share.

A step raises `Inexpressible` if benchdnn would compute something else. It adds a note if benchdnn
computes the same or nearly the same, but would log a different line.
"""

import re
from collections.abc import Collection, Mapping

from benchlab.suites.onednn.call import Call
from benchlab.suites.onednn.tensors import Inexpressible, Tensor, parse_tensors

NUMBER = r"-?(?:\d+(?:\.\d*)?(?:e[-+]?\d+)?|inf)"

_DIRECTIONS = {
    "forward_training": "FWD_D",
    "forward_inference": "FWD_I",
    "backward_data": "BWD_D",
    "backward_weights": "BWD_W",
    "backward": "BWD_DW",
}
_COMMON_TAGS = ("any", "a", "ab", "ba", "abc", "acb", "abcd", "acdb", "abcde", "acdeb")
_TAG = re.compile(r"[a-lA-L]+(\d+[a-l])*")


class Translation:
    def __init__(self, call: Call, *, has_bia_dt: bool) -> None:
        self.logged = call
        self.has_bia_dt = has_bia_dt
        """Whether benchdnn's conv, deconv and ip take `--bia-dt`, as they do from 3.8 on."""
        self.tensors = parse_tensors(call.mds)
        self.shapes = call.shapes.split(":")
        self.notes: list[str] = []
        self.inexact_bias = ""
        """The data type of a bias that the options leave out or give another type."""
        self.has_rare_tags = False
        self._aux: dict[str, str] = {}
        for word in call.aux.split():
            key, _, value = word.partition(":")
            self._aux[key] = value

    @property
    def rank(self) -> int:
        """The number of dimensions of a problem that is written as `2x16x8`."""
        return self.shapes[0].count("x") + 1

    @property
    def direction(self) -> str:
        return benchdnn_name(self.logged.prop_kind, _DIRECTIONS, "propagation kind")

    @property
    def is_backward(self) -> bool:
        return self.direction.startswith("BWD")

    def aux(self, key: str, pattern: str = NUMBER, *, default: str | None = None) -> str:
        """An auxiliary value, such as the `1` of `axis:1`."""
        value = self._aux.get(key, default)
        if value is None:
            raise Inexpressible(f"the line has no {key}")
        if value != default and not re.fullmatch(pattern, value):
            raise Inexpressible(f"benchdnn does not take {key}:{value}")
        return value

    def algorithm(self, names: Mapping[str, str] | Collection[str]) -> str:
        return benchdnn_name(self.aux("alg", r"\w+"), names, "algorithm")

    def named(self, *names: str) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.name in names]

    def tensor(self, *names: str) -> Tensor:
        """The first tensor with any of these names. Names differ between versions."""
        found = self.named(*names)
        if not found:
            raise Inexpressible(f"the line has no {names[0]} tensor")
        return found[0]

    def tag(self, tensor: Tensor) -> str:
        """The layout that the caller asked for, which can be `any`."""
        return "any" if tensor.is_any else self.layout(tensor)

    def layout(self, tensor: Tensor) -> str:
        """The layout that the tensor had."""
        name = tensor.name
        if tensor.format != "blocked" or not _TAG.fullmatch(tensor.tag):
            raise Inexpressible(
                f"{name} is in a {tensor.format} format that benchdnn has no tag for"
            )
        if tensor.strides and not tensor.is_any:
            raise Inexpressible(f"{name} has strides, which benchdnn does not take for it")
        if tensor.is_compensated:
            raise Inexpressible(
                f"{name} has a fixed layout with compensation, which benchdnn cannot ask for"
            )
        if "o" in tensor.properties or "0" in tensor.properties:
            self.notes.append(f"{name} started at an offset, which benchdnn leaves out")
        if tensor.tag not in _COMMON_TAGS:
            self.has_rare_tags = True
        return tensor.tag

    def tags_or_strides(self, **tensors: Tensor) -> dict[str, str]:
        """Layout options. benchdnn takes either a tag or strides for each tensor, never both."""
        options = {}
        for option, tensor in tensors.items():
            if not tensor.fixed_strides:
                options[option] = self.tag(tensor)
        strides = [tensor.fixed_strides for tensor in tensors.values()]
        if any(strides):
            options["strides"] = ":".join(strides)
        return options

    def check_implied_layout(self, *names: str, like: Tensor | None = None) -> None:
        """Check tensors that have no layout option. The library gives them the layout of `like`."""
        for tensor in self.named(*names):
            if tensor.is_any:
                continue
            if tensor.strides or (like and tensor.tag != like.tag):
                raise Inexpressible(f"benchdnn cannot give {tensor.name} a layout of its own")
            if tensor.strides is not None:  # Before 3.0, a log does not say who chose a layout.
                self.notes.append(
                    f"benchdnn leaves the layout of {tensor.name} open; the application fixed it"
                )

    def common_type(self, *names: str) -> str:
        """The data type of tensors for which benchdnn takes only one."""
        if len({tensor.type for tensor in self.named(*names)}) > 1:
            raise Inexpressible(f"benchdnn takes one data type for {' and '.join(names)}")
        return self.tensor(*names).type


def benchdnn_name(word: str, names: Mapping[str, str] | Collection[str], what: str) -> str:
    """benchdnn's name for a word of the log. A plain collection lists words that stay the same."""
    if word not in names:
        raise Inexpressible(f"benchdnn has no {what} '{word}'")
    return names[word] if isinstance(names, Mapping) else word


def types(*tensors: Tensor) -> str:
    return ":".join(tensor.type for tensor in tensors)
