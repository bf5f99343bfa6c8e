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


@pytest.mark.parametrize("name", NAMES)
def test_a_schema_is_valid(name):
    jsonschema.Draft202012Validator.check_schema(schema.load(name))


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
        [None, True, 0, -1, 1, 2.0, 2.5, "", "x", "\ud800", "failed", "higher", [], [1], ["x"], {}]
    )
)
def test_the_quick_check_agrees_with_plain_jsonschema(place, value):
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
