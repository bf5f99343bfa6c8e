"""How two logged calls differ, field by field."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from benchlab.suites.onednn.drivers import DRIVER_OF
from benchlab.suites.onednn.lines import KEYS, Call
from benchlab.suites.onednn.tensors import Inexpressible, parse_tensors

NOTHING = "(none)"


class Difference(NamedTuple):
    field: str
    """One of a call's keys, `mds.TENSOR`, or `line` for a whole one."""
    reference: str
    computed: str

    def __str__(self) -> str:
        return f"{self.field}: {self.reference} became {self.computed}"


def compare_lines(reference: Sequence[Call], computed: Sequence[Call]) -> list[Difference]:
    """Of one case. Its own call is the last, so the lists are aligned at their ends."""
    found: list[Difference] = []
    for first, second in reversed(list(zip_longest(reversed(reference), reversed(computed)))):
        found += (
            _compare(first, second)
            if first and second
            else [Difference("line", _whole(first), _whole(second))]
        )
    return found


def _compare(reference: Call, computed: Call) -> Iterator[Difference]:
    first, second = _fields(reference), _fields(computed)
    for name in first | second:
        if first.get(name, "") != second.get(name, ""):
            yield Difference(name, first.get(name) or NOTHING, second.get(name) or NOTHING)


def _fields(call: Call) -> dict[str, str]:
    """Spelled the same for every version of the log's layout."""
    fields = {key: getattr(call, key) for key in KEYS}
    fields["prim_kind"] = (
        DRIVER_OF[call.prim_kind].name if call.prim_kind in DRIVER_OF else call.prim_kind
    )
    try:
        tensors = parse_tensors(call.mds)
    except Inexpressible:
        return fields
    del fields["mds"]
    seen = Counter[str]()
    for tensor in tensors:
        fields[f"mds.{tensor.name}{seen[tensor.name] or ''}"] = str(tensor)
        seen[tensor.name] += 1
    return fields


def _whole(call: Call | None) -> str:
    return ",".join(call[1:]) if call else NOTHING
