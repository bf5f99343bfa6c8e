"""Compare logged calls field by field."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from benchlab.suites.onednn.call import KEYS, Call
from benchlab.suites.onednn.drivers import driver_name
from benchlab.suites.onednn.tensors import Inexpressible, parse_tensors

NOTHING = "(none)"


class FieldDifference(NamedTuple):
    field: str
    """A call's key, `mds.TENSOR`, `status`, or `line` for a missing or extra line."""
    reference: str
    computed: str

    def __str__(self) -> str:
        return f"{self.field}: {self.reference} became {self.computed}"


def compare_lines(reference: Sequence[Call], computed: Sequence[Call]) -> list[FieldDifference]:
    """Compare the calls of one case. Its own call is the last, so the lists align at their ends."""
    shared = min(len(reference), len(computed))
    missing = len(reference) - shared
    extra = len(computed) - shared
    differences = [FieldDifference("line", _text(call), NOTHING) for call in reference[:missing]]
    differences += [FieldDifference("line", NOTHING, _text(call)) for call in computed[:extra]]
    for first, second in zip(reference[missing:], computed[extra:], strict=True):
        differences += _compare(first, second)
    return differences


def _compare(reference: Call, computed: Call) -> list[FieldDifference]:
    first, second = _fields(reference), _fields(computed)
    return [
        FieldDifference(name, first.get(name) or NOTHING, second.get(name) or NOTHING)
        for name in first | second
        if first.get(name, "") != second.get(name, "")
    ]


def _fields(call: Call) -> dict[str, str]:
    """A call's fields, with each tensor apart and spelled the same for every version."""
    fields = {key: getattr(call, key) for key in KEYS}
    fields["prim_kind"] = driver_name(call.prim_kind)
    try:
        tensors = parse_tensors(call.mds)
    except Inexpressible:
        return fields
    del fields["mds"]
    seen = Counter[str]()
    for tensor in tensors:
        suffix = seen[tensor.name] or ""  # Names repeat: src, src1, src2.
        fields[f"mds.{tensor.name}{suffix}"] = str(tensor)
        seen[tensor.name] += 1
    return fields


def _text(call: Call) -> str:
    return ",".join(call[1:])
