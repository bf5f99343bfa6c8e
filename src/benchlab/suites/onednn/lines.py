"""Parse one line of oneDNN's verbose output, in the layout of any version.

    [launcher] onednn_verbose,[v1,][timestamp,][component,]event,engine,kind,...,milliseconds

The library's `template` line omits some of these fields, so it cannot be used to name them.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from benchlab.suites.onednn import separators
from benchlab.suites.onednn.call import EVENTS, Call

MARK = "_verbose,"
"""The end of every version's prefix."""

# A timestamp can have a decimal comma. That of a 2.x `gemm_api` line has an exponent.
_TIMESTAMP = r"\d+[.,][\d+e]+,"
MARK_WITH_TIMESTAMP = re.compile(MARK + r"(?:v\d+,)?" + _TIMESTAMP)

_BODY = re.compile(MARK + rf"(?:v\d+,)?(?:{_TIMESTAMP})?(.*,.*)")
_PREFIX = re.compile(r"(?:onednn|dnnl|mkldnn)(?=_verb)")
_COMPONENTS = ("primitive", "graph", "ukernel", "common")
_EVENT = re.compile(r"(exec|create|create_nested|compile)(:\w+)?")
_ENGINE = re.compile(r"[cg]pu(2[cg]pu)?(:\d+)?")
_GEMM_SHAPES = re.compile(r"[\d.]+x[\d.x:]+")

# The first field of a line that is not a call. A back end's messages start with the back end's
# name. `exec:external` times a kernel of another library, and its primitive's time includes that.
_MESSAGE = re.compile(
    r"info|error|warn\w*|debug\w*|cpu|gpu|jit_perf|\w+:(check|dispatch|external|debug\w*)"
)

_CUT_OFF = "it is cut off"
_TOO_MANY_FIELDS = "it has too many fields"


_MDS = Call._fields.index("mds")
_EXTS = Call._fields.index("exts")
_AUX = Call._fields.index("aux")
_FIELD_COUNT = len(Call._fields) + 1  # The time is the last field.


class Timed(NamedTuple):
    call: Call
    ms: float


@dataclass
class Header:
    """The `info` lines that the library prints before its first call."""

    seen: bool = False
    version: str | None = None
    isa: str | None = None
    threads: int | None = None

    def read(self, line: str) -> None:
        self.seen = True
        version = re.search(r",info,(?:oneDNN|DNNL|Intel\S{0,9} MKL-DNN) v(\d[\w.]*)", line)
        if version:
            self.version = version[1]
        isa = re.search(r",info,cpu,isa:(.{1,200})", line)
        if isa:
            self.isa = isa[1].strip()
        threads = re.search(r",info,cpu,runtime:.{0,200},nthr:(\d{1,6})\b", line)
        if threads:
            self.threads = int(threads[1])

    def to_json(self) -> dict[str, str | int | None]:
        return {"version": self.version, "isa": self.isa, "threads": self.threads}

    def differences(self, other: "Header") -> Iterator[tuple[str, object, object]]:
        """Each fact that both headers have and that differs: its name and both values."""
        for name, own in self.to_json().items():
            others = getattr(other, name)
            if own and others and own != others:
                yield name, own, others


class Unreadable(ValueError):
    """A line of oneDNN's is cut off, damaged or in an unknown layout."""


def parse_line(line: str) -> Timed | None:
    """The call on a line, or None for oneDNN's messages and for other programs' output."""
    prefix = _PREFIX.search(line)
    if not prefix:
        if ":blocked:" in line:
            raise Unreadable("its start is missing")
        return None
    body = _BODY.search(line, prefix.end())
    if not body:
        raise Unreadable(_CUT_OFF)
    if _PREFIX.search(line, prefix.end()):
        raise Unreadable("another line begins inside it")

    fields = body[1].split(",")
    component = "primitive"
    if fields[0] in _COMPONENTS:
        component = fields.pop(0)
    if len(fields) > 1 and _MESSAGE.fullmatch(fields[0]):
        return None
    if component == "graph":
        return _parse_graph(fields)
    return _parse_primitive(_add_missing_fields(prefix[0], fields))


def split_merged_lines(line: str) -> list[str]:
    """Split a line where another begins inside it, as happens when processes share one output."""
    starts = [match.start() for match in _PREFIX.finditer(line)][1:]
    bounds = zip([0, *starts], [*starts, None], strict=True)
    return [line[start:end] for start, end in bounds]


def is_onednn(line: str) -> bool:
    return bool(_PREFIX.search(line))


def milliseconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value < 1e12:
        raise Unreadable("it does not end in a time")
    return value


def _add_missing_fields(prefix: str, fields: list[str]) -> list[str]:
    """Insert the fields that an old version does not print."""
    if len(fields) < _AUX + 1:
        return fields
    if prefix == "mkldnn":
        if not _ENGINE.fullmatch(fields[1]):  # 0.x has no engine.
            fields = [fields[0], "cpu", *fields[1:]]
        return [*fields[:_EXTS], "", *fields[_EXTS:]]  # 0.x and 1.0 have no attributes.
    if fields[2] == "gemm_api" and "" not in fields[_AUX:]:
        # 2.x prints no auxiliary field here. Decimal commas can move the shapes to the right.
        for index in range(_AUX, len(fields)):
            if _GEMM_SHAPES.fullmatch(fields[index]):
                return [*fields[:index], "", *fields[index:]]
    return fields


def _parse_primitive(fields: list[str]) -> Timed:
    if len(fields) < _FIELD_COUNT:
        raise Unreadable(_CUT_OFF)
    if len(fields) > _FIELD_COUNT:
        readings = separators.readings(",".join(fields[_MDS:]))
        if not readings:
            raise Unreadable(_TOO_MANY_FIELDS)
        if len(readings) > 1:
            raise Unreadable("its commas can be read in two ways (log with LC_NUMERIC=C)")
        fields = [*fields[:_MDS], *readings[0]]
    engine, kind, impl, prop_kind, mds, exts, aux, shapes, time = map(str.strip, fields[1:])
    mds = separators.without_thousands_points(mds)
    shapes = separators.without_thousands_points(shapes)
    call = Call(_event(fields), engine, kind, impl, prop_kind, mds, exts, aux, shapes)
    return Timed(call, milliseconds(time))


def _parse_graph(fields: list[str]) -> Timed:
    # The field before the time is a name, so digits there are the whole part of the time.
    if len(fields) > 2 and fields[-2].isdecimal():
        fields = [*fields[:-2], ".".join(fields[-2:])]
    if len(fields) < 10:
        raise Unreadable(_CUT_OFF)
    if len(fields) > 11:
        raise Unreadable(_TOO_MANY_FIELDS)
    _, engine, _, kind, operations, _, tensors, fpmath, impl, *_ = fields
    call = Call(_event(fields, "graph_"), engine, kind, impl, "", tensors, fpmath, operations, "")
    return Timed(call, milliseconds(fields[-1]))


def _event(fields: list[str], prefix: str = "") -> str:
    event = _EVENT.fullmatch(fields[0])
    if not event or prefix + event[1] not in EVENTS or not _ENGINE.fullmatch(fields[1]):
        raise Unreadable("its layout is unknown")
    return prefix + event[1]
