"""The sizes that Bolt's tests take, as each version's arguments and as printed in results."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from benchlab.suites.bolt.output import ResultLine

Numbers = tuple[int, ...]


class Shape(ABC):
    usage: ClassVar[str]
    lengths: ClassVar[Sequence[int]]
    """How many arguments the versions take."""
    ignores_other_lengths: ClassVar[bool] = False
    """Whether another version's arguments make the program measure a tiny built-in shape."""

    @classmethod
    @abstractmethod
    def parse(cls, numbers: Numbers) -> Self:
        """From any version's arguments. `ValueError` says what is inconsistent."""

    @property
    @abstractmethod
    def title(self) -> str:
        """The same in every version, so that their results can be compared."""

    @abstractmethod
    def argument_lists(self) -> list[Numbers]:
        """Each version's arguments, newest first."""

    def matches(self, line: ResultLine) -> bool:
        """Whether a result is about this shape."""
        return False

    def variant(self, line: ResultLine) -> str:
        """What tells a result from the others of its precision."""
        return ""


@dataclass(frozen=True)
class PlainShape(Shape):
    """Sizes that every version takes as they are."""

    sizes: Numbers

    @classmethod
    def parse(cls, numbers: Numbers) -> Self:
        _require(all(numbers), "no size may be 0")
        return cls(numbers)

    @property
    def title(self) -> str:
        return _dimensions(*self.sizes)

    def argument_lists(self) -> list[Numbers]:
        return [self.sizes]


class HdrInput(PlainShape):
    usage = "in ic ih iw [UCHAR]"
    lengths = (4,)


class Product(PlainShape):
    usage = "M K N"
    lengths = (3,)

    def matches(self, line: ResultLine) -> bool:
        m, k, n = self.sizes
        return line.sizes == [(m, k), (k, n), (m, n)]

    def variant(self, line: ResultLine) -> str:
        return line.layout


@dataclass(frozen=True)
class Convolution(Shape):
    channels: int
    height: int
    width: int
    filters: int
    kernel: Numbers
    stride: int
    padding: int
    groups: int = 1

    usage = "in ic ih iw fn fc fh fw [group] stride pad on oc oh ow"
    lengths: ClassVar[Sequence[int]] = (15, 14)

    def __post_init__(self) -> None:
        sizes = (*self.source, self.filters, *self.kernel, self.stride, self.groups)
        _require(all(sizes), "only the padding may be 0")
        _require(min(self.output) > 0, "the filter is larger than the padded input")

    @classmethod
    def parse(cls, numbers: Numbers) -> Self:
        """The output's height and width are ignored: old versions echo even wrong ones."""
        batch, channels, height, width, filters, depth, *kernel = numbers[:8]
        groups = numbers[8] if len(numbers) == 15 else 1
        stride, padding, out_batch, out_channels = numbers[-6:-2]
        _require(batch == out_batch == 1, "Bolt's tests take only a batch of 1")
        _require(
            depth * groups == channels,
            f"the filters span {depth * groups} channels, the input has {channels}",
        )
        _require(
            filters == out_channels, f"{filters} filters cannot give {out_channels} output channels"
        )
        return cls(channels, height, width, filters, tuple(kernel), stride, padding, groups)

    @property
    def source(self) -> Numbers:
        return self.channels, self.height, self.width

    @property
    def output(self) -> Numbers:
        sides = zip((self.height, self.width), self.kernel, strict=True)
        return tuple(
            (side + 2 * self.padding - kernel) // self.stride + 1 for side, kernel in sides
        )

    @property
    def title(self) -> str:
        source = _dimensions(*self.source)
        filters = _dimensions(self.filters, *self.kernel)
        window = f"s{self.stride}p{self.padding}"
        if self.groups > 1:
            window += f"g{self.groups}"
        return f"{source}-{filters}-{window}"

    def argument_lists(self) -> list[Numbers]:
        start = 1, *self.source, self.filters, self.channels // self.groups, *self.kernel
        end = self.stride, self.padding, 1, self.filters, *self.output
        lists = [(*start, self.groups, *end)]
        if self.groups == 1:
            lists.append((*start, *end))  # Before v1.0 there is no argument for groups.
        return lists

    def matches(self, line: ResultLine) -> bool:
        if len(line.sizes) != 4:
            return False
        source, filters, window, result = line.sizes
        produced = self.channels if line.operator == "DepthwiseConvolution" else self.filters
        # Newer GPU tests put a depth before height and width, and list each stride and padding.
        return (
            (*source[:2], *source[-2:]) == (1, *self.source)
            and filters[-2:] == self.kernel
            and (len(window) > 3 or window[-2:] == (self.stride, self.padding))
            and result[1:2] in ((self.filters,), (produced,))
            and result[-2:] == self.output
        )


class Depthwise(Convolution):
    def variant(self, line: ResultLine) -> str:
        return line.operator


class GpuConvolution(Convolution):
    usage = "ic ih iw fn fh fw stride pad"
    lengths = (8,)

    @classmethod
    def parse(cls, numbers: Numbers) -> Self:
        channels, height, width, filters, *kernel, stride, padding = numbers
        return cls(channels, height, width, filters, tuple(kernel), stride, padding)

    def argument_lists(self) -> list[Numbers]:
        return [(*self.source, self.filters, *self.kernel, self.stride, self.padding)]


class GpuDepthwise(GpuConvolution, Depthwise):
    pass


@dataclass(frozen=True)
class FullyConnected(Shape):
    source: Numbers
    outputs: int

    usage = "[in] ic ih iw [fc] fn"
    lengths = (6, 5, 4)
    ignores_other_lengths = True

    @classmethod
    def parse(cls, numbers: Numbers) -> Self:
        _require(all(numbers), "no size may be 0")
        source = numbers[1:4] if len(numbers) == 6 else numbers[:3]
        shape = cls(source, numbers[-1])
        _require(
            numbers in shape.argument_lists(), "in must be 1, and fc the product of ic, ih and iw"
        )
        return shape

    @property
    def title(self) -> str:
        return f"{_dimensions(*self.source)}-{self.outputs}"

    def argument_lists(self) -> list[Numbers]:
        channels, height, width = self.source
        weights = channels * height * width, self.outputs
        return [(1, *self.source, *weights), (*self.source, *weights), (*self.source, self.outputs)]

    def matches(self, line: ResultLine) -> bool:
        return (
            len(line.sizes) == 3
            and line.sizes[0] == (1, *self.source)
            and line.sizes[1][:1] == (self.outputs,)
        )


def _dimensions(*sizes: int) -> str:
    return "x".join(map(str, sizes))


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)
