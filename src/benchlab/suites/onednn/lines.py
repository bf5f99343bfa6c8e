"""One line of oneDNN's verbose output, in the layout of any version.

    [launcher] onednn_verbose,[v1,][timestamp,][component,]event,engine,kind,...,milliseconds

The `template` line that the library prints leaves out some of these, so it is no guide to the others.
"""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

MARK = "_verbose,"
PREAMBLE = re.compile(MARK + r"(?:v\d+,)?\d+\.\d+,")
"""Up to and including a timestamp."""

_BODY = re.compile(MARK + r"(?:v\d+,)?(?:\d+\.\d+,)?(.*),(.*)")
_PREFIX = re.compile(r"(?:onednn|dnnl|mkldnn)(?=_verb)")
_COMPONENTS = ("primitive", "graph", "ukernel", "common")
_EVENT = re.compile(r"(exec|create|create_nested|compile)(:\w+)?")
_ENGINE = re.compile(r"[cg]pu(2[cg]pu)?(:\d+)?")
_REMARK = re.compile(r"info|error|warn\w*|debug\w*|\w+:(check|dispatch|debug\w*)")


class Call(NamedTuple):
    """What a line says, but for its times. The fields have the names by which oneDNN's own tools group calls."""

    event: str
    """`exec`, `create`, `create_nested`, or for a fused partition `graph_exec` or `graph_compile`."""
    engine: str
    prim_kind: str
    impl: str
    prop_kind: str
    mds: str
    """The memory descriptors."""
    exts: str
    """The attributes."""
    aux: str
    shapes: str

    @property
    def is_reference(self) -> bool:
        return is_reference(self.prim_kind, self.impl)


EVENTS = ("exec", "create", "create_nested", "graph_exec", "graph_compile")
KEYS = Call._fields[1:]


class Timed(NamedTuple):
    call: Call
    ms: float


@dataclass
class Header:
    """What the library says about itself before its first call."""

    seen: bool = False
    version: str | None = None
    isa: str | None = None
    threads: int | None = None

    def read(self, line: str) -> None:
        self.seen = True
        if version := re.search(r",info,(?:oneDNN|DNNL|Intel\S* MKL-DNN) v(\d[\w.]*)", line):
            self.version = version[1]
        if isa := re.search(r",info,cpu,isa:(.{1,200})", line):
            self.isa = isa[1].strip()
        if threads := re.search(r",info,cpu,runtime:.*,nthr:(\d{1,6})\b", line):
            self.threads = int(threads[1])

    def facts(self) -> dict[str, str | int | None]:
        return {"version": self.version, "isa": self.isa, "threads": self.threads}


class Unreadable(ValueError):
    """A line is oneDNN's, but cut off, damaged or in an unknown layout."""


def parse_line(line: str) -> Timed | None:
    """The call on a line. Other programs' output and oneDNN's headers and remarks have none."""
    if not (start := _PREFIX.search(line)):
        if ":blocked:" in line:
            raise Unreadable("its start is missing")
        return None
    if not (body := _BODY.search(line, start.end())):
        raise Unreadable("it is cut off")
    fields = body[1].split(",")
    component = fields.pop(0) if fields[0] in _COMPONENTS else "primitive"
    if _PREFIX.search(line, start.end()):
        raise Unreadable("another line begins inside it")
    if fields and _REMARK.fullmatch(fields[0]):
        return None
    if start[0] == "mkldnn" and len(fields) == 7:  # 0.x knew neither engines nor attributes.
        fields = [fields[0], "cpu", *fields[1:5], "", *fields[5:]]
    return Timed(
        _graph(fields) if component == "graph" else _primitive(fields), milliseconds(body[2])
    )


def pieces(line: str) -> list[str]:
    """A line, split where another begins inside it. That happens when processes share one output."""
    starts = [match.start() for match in _PREFIX.finditer(line)][1:]
    return [line[start:end] for start, end in zip([0, *starts], [*starts, None], strict=True)]


def is_reference(kind: str, impl: str) -> bool:
    """Whether a plain fallback kernel did the work. RNN's `ref` is only a loop around optimised kernels."""
    return kind != "rnn" and bool(re.search(r"(^|[:+])ref(_\w+)?(:any|:\w*int8)?$", impl))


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


def _primitive(fields: list[str]) -> Call:
    if len(fields) != len(Call._fields):
        raise Unreadable(
            "it is cut off" if len(fields) < len(Call._fields) else "it has too many fields"
        )
    return Call(_event(fields, ""), *(field.strip() for field in fields[1:]))


def _graph(fields: list[str]) -> Call:
    if len(fields) not in (9, 10):
        raise Unreadable("it is cut off" if len(fields) < 9 else "it has too many fields")
    _, engine, _, kind, operations, _, tensors, fpmath, impl, *_ = fields
    return Call(_event(fields, "graph_"), engine, kind, impl, "", tensors, fpmath, operations, "")


def _event(fields: list[str], prefix: str) -> str:
    event = _EVENT.fullmatch(fields[0])
    if not event or prefix + event[1] not in EVENTS or not _ENGINE.fullmatch(fields[1]):
        raise Unreadable("its layout is unknown")
    return prefix + event[1]
