import pytest

from benchlab.analysis.pairing import pair_cases
from benchlab.results.record import Case


def kinds(base, changed):
    return {case.label: case.kind for case in pair_cases(base, changed)[1]}


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        ("passed", "failed", "newly_failing"),
        ("passed", "timeout", "newly_failing"),
        ("passed", "expected_failure", "newly_failing"),
        ("skipped", "failed", "newly_failing"),
        (None, "failed", "newly_failing"),
        ("passed", "skipped", "newly_skipped"),
        ("passed", "error", "error"),
        ("passed", None, "removed"),
        (None, "passed", "added"),
        (None, "skipped", "added"),
        ("error", "passed", "added"),
        ("failed", "passed", "fixed"),
        ("failed", "timeout", "still_failing"),
        ("expected_failure", "expected_failure", "still_failing"),
        ("skipped", "skipped", "skipped"),
    ],
)
def test_what_became_of_a_case(before, after, kind):
    base, changed = ([Case("case", status=status)] if status else [] for status in (before, after))
    assert kinds(base, changed) == {"case": kind}


def test_a_launch_that_stops_as_a_whole_stands_for_each_of_its_cases():
    many = [Case(name, launch="gemm") for name in ("fp16", "fp32")]
    skipped, failed = (
        [Case("gemm", status=status, launch="gemm")] for status in ("skipped", "failed")
    )
    assert kinds(many, skipped) == {"fp16": "newly_skipped", "fp32": "newly_skipped"}
    assert kinds(failed, many) == {"fp16": "fixed", "fp32": "fixed"}
    assert kinds(many, [many[0], *failed]) == {"fp32": "removed", "gemm": "newly_failing"}


def test_params_tell_cases_apart_in_any_order():
    base, changed = (
        [Case("c", {"a": 1, "b": 2}), Case("c", {"a": 2})],
        [Case("c", {"b": 2, "a": 1})],
    )
    assert kinds(base, changed) == {"c[a=2]": "removed"}


def test_members_count_only_where_several_measured_a_case():
    (pair,), _ = pair_cases([Case("c", member="one")], [Case("c", member="two")])
    assert pair.subject.member is None
    each = [Case("c", member="one"), Case("c", member="two")]
    assert [
        (pair.base.member, pair.changed.member) for pair in pair_cases(each, each[::-1])[0]
    ] == [
        ("one", "one"),
        ("two", "two"),
    ]
