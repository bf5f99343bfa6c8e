"""What tells a benchmark from another with the same name and params, such as its file or model.

A case keeps that in its detail `origin`. A key of it becomes a param only where two namesakes
differ in it, so a benchmark that has no namesake keeps a short label and one history.
"""

from collections.abc import Sequence

from benchlab.results.record import Case, Params

ORIGIN = "origin"

COPIES = "copies"
"""The key of an origin with the number of namesakes that only their order tells apart."""


def origin_of(case: Case) -> Params:
    origin = case.details.get(ORIGIN)
    if origin is None and case.details.get("model") and "throughput" in case.metrics:
        origin = {"model": str(case.details["model"])}  # Release 2 kept llama-bench's model so.
    return origin if isinstance(origin, dict) else {}


def conflicts(one: Params, other: Params) -> list[str]:
    """The keys that both origins have, with different values. An older run may lack a key."""
    return [key for key in one if key in other and one[key] != other[key]]


def varied_keys(mappings: Sequence[Params]) -> list[str]:
    """The keys that do not have one and the same value in all the mappings."""
    keys = dict.fromkeys(key for mapping in mappings for key in mapping)
    return [key for key in keys if any(each.get(key) != mappings[0].get(key) for each in mappings)]
