"""One call into oneDNN, as its verbose log describes it."""

import re
from typing import NamedTuple

_REFERENCE_KERNEL = re.compile(r"(^|[:+])ref(_\w+)?(:any|:\w*int8)?$")


class Call(NamedTuple):
    """A line without its times. The field names are those of oneDNN's own tools."""

    event: str
    """A name from `EVENTS`. An event that starts with `graph_` belongs to a fused partition."""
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


def is_reference(kind: str, impl: str) -> bool:
    """Whether a kernel is an unoptimised fallback. RNN's `ref` only loops over optimised ones."""
    return kind != "rnn" and bool(_REFERENCE_KERNEL.search(impl))
