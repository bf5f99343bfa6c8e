"""Rules for single cases, and accepted slowdowns."""

import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.acceptance import Acceptance, trailers_in
from benchlab.analysis.interleaved import compare_sides
from benchlab.analysis.rule import Rule
from benchlab.errors import BadInput
from benchlab.results.answer import Answer
from benchlab.results.exporting.junit import junit
from benchlab.results.exporting.source import Export
from benchlab.text import matches_filter
from benchlab.workflows.stored_run import StoredRun
from tests.analysis.runs import noisy, steady, versus


def slower(ratio, noise=0.005, seed=0):
    return noisy(1, noise, seed), noisy(ratio, noise, seed + 1)


def accepting(*texts):
    return {"acceptances": tuple(map(Acceptance.parse, texts))}


def test_later_rules_win_and_a_case_that_does_not_gate_is_shown_with_its_reason():
    rules = [
        {"cases": ["parse/*"], "threshold": 50},
        {"cases": ["parse/strict"], "threshold": 5},
        {"cases": ["socket*"], "gate": False, "reason": "The network"},
    ]
    sources = {"parse/loose": slower(1.3), "parse/strict": slower(1.3)}
    sources |= {"socket/slow": slower(2), "socket/wild": slower(1, noise=1)}
    comparison, run = versus(sources, case_rules=rules)
    assert comparison.failures == ["Regressed: parse/strict."]
    answer = Answer(comparison, run.cases)
    lines = {line.name: line for line in answer.lines}
    assert (lines["socket/slow"].kind, lines["socket/wild"].kind) == ("worse", "set aside")
    assert lines["socket/wild"].text.endswith("does not gate: The network")
    with pytest.raises(BadInput, match=r"rule for parse/. has the metric 'mm'. Did you mean 'm'"):
        Rule(case_rules=[{"cases": ["parse/*"], "metrics": ["mm"]}]).check(run.cases)


def test_a_failure_that_is_set_aside_passes_everywhere_and_a_flag_wins_over_a_rule(tmp_path):
    _, run = versus({"parse": slower(1.3), "socket": slower(1)})
    run.options["rules"] = [
        {"cases": ["socket"], "gate": False},
        {"cases": ["parse"], "threshold": 50},
    ]
    run.status = run.cases[-1].status = run.cases[-2].status = "failed"
    stored = StoredRun(tmp_path, run)
    assert (stored.outcome, stored.comparison.failures) == ("passed", [])
    assert "<failure" not in junit(Export(stored.judged, stored.comparison))
    assert stored.with_flags({"threshold": 2}).comparison.failures == ["Regressed: parse."]


def test_an_acceptance_covers_its_cases_up_to_its_size():
    sources = {"a/small": slower(1.1), "a/large": slower(1.3), "b": slower(1.1)}
    comparison, run = versus(sources, **accepting("a/* +15% It is safer", "a/* +1%"))
    assert [(each.verdict, each.accepted) for each in comparison.cases] == [
        ("regressed", True),
        ("regressed", False),
        ("regressed", False),
    ]
    assert comparison.failures == ["Regressed: a/large, b."]
    line = Answer(comparison, run.cases).lines[-1]
    assert (line.kind, line.text.endswith("; accepted: It is safer")) == ("accepted", True)
    fewer, _ = versus({"a": slower(0.8)}, unit="B/s", better="higher", **accepting("a +22%"))
    assert fewer.outcome == "passed"


@pytest.mark.parametrize(("ratio", "outcome"), [(1.25, "passed"), (1.45, "failed")])
def test_noise_near_the_accepted_size_gets_more_rounds(ratio, outcome):
    runs = [versus({"a": slower(ratio, 0.04, 2 * n)}, **accepting("a +35%")) for n in range(30)]
    assert {comparison.outcome for comparison, _ in runs} == {outcome}


def test_the_line_to_paste_accepts_its_own_case_and_no_other():
    dice = random.Random(1)
    parts = ["a", " ", "*", "[1]", "\n", " +5% ", "!", "?", "/"]
    names = {"".join(dice.choices(parts, k=4)) + "x" for _ in range(40)}
    for name in sorted(names):
        change = (steady(0), steady(3)) if "a" in name else slower(1.3)
        _, run = versus({name: change, "other": slower(1.3)}, unit="")
        run = replace(run, versus={"revision": "abc"})
        pasted = trailers_in(f"Subject\n\n{compare_sides(run, Rule()).trailers[0]}\n")
        again = compare_sides(run, Rule(**accepting(*pasted)))
        assert [each.accepted for each in again.cases] == [True, False], (name, pasted)


def test_a_change_that_loosens_the_rules_is_said_and_one_that_tightens_them_is_not():
    old = [{"cases": ["tight"], "threshold": 9}]
    new = [{"cases": ["a"], "threshold": 5}, {"cases": ["b"], "gate": False}]
    sources = {name: slower(1) for name in ("a", "b", "tight")}
    comparison, _ = versus(sources, case_rules=new, rules_change={"base": old, "changed": new})
    assert comparison.loosened == [
        "This change loosens the rules for a: the threshold rises from 2% to 5%.",
        "This change loosens the rules for b: gate = false.",
    ]


@given(st.text())
def test_any_text_is_refused_or_read_as_what_it_spells(text):
    try:
        parsed = Acceptance.parse(f"{text} +1.5% {text}")
    except ValueError:
        return
    assert Acceptance.parse(str(parsed)) == parsed


def test_trailers_are_found_in_a_squashed_message_but_not_in_a_quotation():
    message = "Fix\n\nbenchlab-accept: a +5% Too\n long\n\n* More\n\n> Benchlab-Accept: b +5%\n"
    assert trailers_in(message) == ["a +5% Too long"]


def test_a_filter_can_exclude():
    def chosen(*globs):
        return [name for name in ("a/1", "a/2", "b", "! c") if matches_filter([name], globs)]

    assert chosen("!a/*") == ["b", "! c"]
    assert chosen("!*2", "a/*") == ["a/1"]
    assert chosen("! c") == ["! c"]
