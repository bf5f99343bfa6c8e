import copy
import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab import schema
from benchlab.errors import BadInput
from tests.support import ROOT

NAMES = sorted(path.name.split(".")[0] for path in (ROOT / "schemas").glob("*.schema.json"))
BY_SHAPE = {"type", "required", "$ref", "$schema", "title", "description", "default"}
LIMITS = {
    "minimum": (0, 1),
    "exclusiveMinimum": (0,),
    "minLength": (1,),
    "minItems": (1, 2),
    "maxItems": (1, 2),
}


def assert_judged_by_shape(node, *, named):
    """`named` says that the node is a property or its items, which is where exact values are kept."""
    for keyword, value in node.items() if isinstance(node, dict) else ():
        if keyword in ("properties", "$defs"):
            for child in value.values():
                assert_judged_by_shape(child, named=keyword == "properties")
        elif keyword in ("items", "additionalProperties", "if", "then", "else"):
            assert_judged_by_shape(value, named=named and keyword == "items")
        elif keyword in schema.EXACT_KEYWORDS:
            assert named, keyword
        elif schema.EXACT_KEYWORDS.isdisjoint(node):
            assert keyword in BY_SHAPE or value in LIMITS[keyword], keyword


@pytest.mark.parametrize("name", NAMES)
def test_a_schema_is_valid_and_uses_only_keywords_that_shapes_can_tell(name):
    jsonschema.Draft202012Validator.check_schema(schema.load(name))
    if name != "journal":
        assert_judged_by_shape(schema.load(name), named=False)


METRIC = {
    "unit": "s",
    "better": "lower",
    "samples": [1.5, 2.5],
    "rounds": [1, 2],
    "phases": ["measure"] * 2,
}
CASE = {"name": "a", "params": {"n": 1}, "status": "passed", "metrics": {"t": METRIC}}


def places(value, place=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*place, key)
        if isinstance(item, dict | list):
            yield from places(item, (*place, key))


@pytest.mark.parametrize("place", list(places(CASE)), ids=schema.json_path)
@given(
    st.sampled_from(
        [None, True, 0, -1, 1, 2.0, 2.5, "", "x", "failed", "higher", [], [1], ["x"], {}]
    )
)
def test_checking_by_shape_agrees_with_plain_jsonschema(place, value):
    case = parent = copy.deepcopy(CASE)
    for key in place[:-1]:
        parent = parent[key]
    parent[place[-1]] = value
    document = {"format": 1, "suite": "s", "status": "passed", "cases": [CASE, case, CASE]}
    if jsonschema.Draft202012Validator(schema.load("run")).is_valid(document):
        schema.check(document, "run", "file")
    else:
        with pytest.raises(BadInput, match=r"\$\.cases\[1\]"):
            schema.check(json.loads(json.dumps(document)), "run", "file")
