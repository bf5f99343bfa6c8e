"""The words of a verdict, and that every view gives the same ones."""

import random
from dataclasses import replace

import pytest

from benchlab.analysis import gate, outputs
from benchlab.analysis.ranking import rank
from benchlab.analysis.rule import Rule
from benchlab.report.html import page
from benchlab.report.html.content import ReportedRun
from benchlab.report.markdown import markdown
from benchlab.results import comparison, store
from benchlab.results.answer import Answer
from benchlab.results.comparison import Comparison, Finding, Reason, SampleSummary, Unmatched
from benchlab.results.exporting.junit import junit
from benchlab.results.exporting.sheet import sheet
from benchlab.results.exporting.source import Export
from benchlab.results.names import ShortNames
from benchlab.results.record import VARIES, Case, Metric, Run, to_json
from benchlab.results.wording import change_in_words
from tests.support import gating, suite_file


def finding(name, verdict, ratio=1.0, margin=0.01, **more):
    values = {
        "metric": "wall_time",
        "unit": "s",
        "interval": (ratio * (1 - margin), ratio * (1 + margin)),
        "confidence": 0.99,
        "base": SampleSummary(1, 10),
        "changed": SampleSummary(ratio, 10),
    }
    return Finding(name, {}, verdict=verdict, ratio=ratio, **values | more)


def concluded(*findings, unmatched=()):
    return gate.conclude(Comparison(cases=list(findings), unmatched=list(unmatched)), Rule())


@pytest.mark.parametrize(
    ("ratio", "more", "words"),
    [
        (1.31, {}, "slower by 31% (30% to 32%)"),
        (0.8, {}, "faster by 20% (19% to 21%)"),
        (1 / 15, {"margin": 0.1}, "faster by a factor of 15 (14 to 17)"),
        (2.9, {"metric": "peak_memory", "unit": "B", "margin": 0}, "peak_memory larger by 190%"),
        (0.5, {"metric": "rate", "unit": "1/s", "confidence": 0}, "rate lower by 50%"),
        (2, {"metric": "x", "unit": "", "base": SampleSummary(-1), "margin": 0}, "x lower by 100%"),
    ],
)
def test_a_change_is_said_in_words(ratio, more, words):
    assert change_in_words(finding("a", "regressed", ratio, **more)) == words


def test_the_worst_comes_first_and_the_rest_gets_one_line():
    memory = {"metric": "peak_memory", "unit": "B", "gates": False, "margin": 0}
    result = concluded(
        *(finding(f"quiet-{n}", "unchanged") for n in range(50)),
        finding("noisy", "inconclusive", 1.01, 0.03, reason=Reason.NOISE),
        finding("broken", "improved", 0.5, 0, outputs_differ=True),
        finding("linked", "inconclusive", 1.05, reason=Reason.LAYOUT, note="only in one layout"),
        finding("fat", "unchanged"),
        finding("fat", "regressed", 1.1, **memory),
        finding("open", "inconclusive", 1.1, 0.2, undecided=True),
        finding("slow", "regressed", 1.1, 0),
        finding("slower", "regressed", 1.5, 0),
        finding("slower", "improved", 0.9, **memory),
        finding("idle", "unchanged", reason=Reason.SAME_CODE),
        unmatched=[Unmatched("crash", {}, kind="newly_failing", message="It ended with 1.")],
    )
    assert Answer(result).sentences[:10] == [
        "Regressed: slower: slower by 50%, from 1 s to 1.5 s; peak_memory smaller by 10%.",
        "Regressed: slow: slower by 10%, from 1 s to 1.1 s.",
        "Failed: crash: It ended with 1.",
        "Undecided: open: seems slower by 10%, and could be up to 32% slower.",
        "Worse: fat: peak_memory larger by 10%, from 1 B to 1.1 B; does not gate.",
        "Inconclusive: linked: seems slower by 5%; only in one layout.",
        "Improved: broken: faster by 50%, from 1 s to 500 ms; the outputs differ.",
        "No change was found in the other 51 cases, and none is worse by more than 4.1%.",
        "The same code runs on both sides in 1 case, not timed: idle.",
        "The gate fails. Regressed: slow, slower. Newly failing: crash. "
        "Could still be worse by 20%: open.",
    ]
    assert result.summary == " ".join(Answer(result).sentences)


def test_a_change_that_no_case_reaches_is_said():
    result = concluded(finding("a", "unchanged", reason=Reason.SAME_CODE))
    assert result.summary.startswith("No case ran anything that changed")


def test_an_undecided_run_names_its_cases_and_never_passes(user):
    names = [f"case-{n}" for n in range(30)]
    metrics = {"wall_time": Metric("s", "lower", [1, 2])}
    cases = [
        Case(name, metrics=metrics, side=side) for name in names for side in ("base", "changed")
    ]
    run = Run("demo", "passed", "open", cases=cases, versus={"a": "b"})
    result = concluded(*(finding(name, "inconclusive", 1, 0.5, undecided=True) for name in names))
    user.write("results/open/run.json", store.layout(to_json(run)))
    user.write("results/open/comparison.json", comparison.to_text(result))
    export = Export(replace(run, status="failed"), result)
    html = page.render([ReportedRun(run, result)]).partition("<body>")[2].partition("<footer>")[0]
    short = user("results.compare", "open", status=3).out
    assert len(short.splitlines()) < 16
    views = [short, user("results.show", "open").out, markdown(export), junit(export), html]
    assert all(name in view for name in names for view in views)
    for view in (*views, sheet(export), user("results.list").out):
        assert "undecided" in view
        assert "pass" not in view


@pytest.mark.parametrize(
    ("base", "changed", "differ", "may_differ"),
    [
        (("a", VARIES), ("a", VARIES), False, False),
        (("a", VARIES), ("b", VARIES), True, True),
        ((VARIES, ""), (VARIES, "e"), True, True),
        ((VARIES, ""), (VARIES, ""), False, True),
        (("a", ""), (VARIES, ""), False, True),
    ],
)
def test_only_steady_outputs_differ(base, changed, differ, may_differ):
    metrics = {"t": Metric("s", "lower", [1, 1])}
    sides = [
        Case("a", metrics=metrics, output={"stdout": out, "stderr": err})
        for out, err in (base, changed)
    ]
    assert (outputs.differ(*sides), outputs.may_differ(*sides)) == (differ, may_differ)


def test_a_side_that_prints_something_else_is_told_and_fails_same_output(user):
    cases = {"own": "echo size 100 in $PWD, took {n} ms", "broken": "echo size 100 {n}"}
    top = "vars.n = 1\npython = 'caller'\nmetrics.size = {pattern = 'size (100)', primary = true}"
    suite = suite_file(user, top=top, **cases)
    done = user("bench.run", suite, "--versus=n=2", "--metric=size", "--log-level=silence")
    assert "broken: no change in size; the outputs differ" in done.out
    assert not done.err
    assert {each["name"]: each["outputs_differ"] for each in gating(user)} == {
        "own": False,
        "broken": True,
    }
    strict = user("results.compare", "latest", "--same-output", status=1).out
    assert "The gate fails. Newly failing: broken." in strict
    assert "needs two sides" in user("bench.run", suite, "--same-output", status=2).err


def test_short_names_keep_what_tells_cases_apart():
    long = "run " + "x" * 80 + " {} " + "y" * 80
    harness = {"harness": "go", "benchmark": "Sum/4"}
    cases = [
        Case("level-1", {"level": 1}),
        Case("gemm", {"n": 8, "type": "f32"}),
        Case("gemm", {"n": 16, "type": "f32"}),
        Case("go test ./.../Sum/4", details=harness),
        *(Case(long.format(word)) for word in ("old", "new")),
    ]
    *names, old, new = map(ShortNames(cases, cases).of, cases)
    assert names == ["level-1", "gemm[n=8]", "gemm[n=16]", "Sum/4"]
    assert (" old " in old, " new " in new, len(old)) == (True, True, 64)


def test_a_ranking_follows_the_metric_and_no_row_beats_the_fastest():
    generator = random.Random(1)

    def case(size):
        times = [generator.lognormvariate(0, 0.3) for _ in range(7)]
        metrics = {"t": Metric("s", "lower", times), "size": Metric("B", "lower", [size] * 7)}
        return Case(str(size), metrics=metrics)

    for _ in range(50):
        run = Run("cmd", cases=[case(3), case(1), case(2)])
        by_time, by_size = rank(run, 2, ["t", "size"])
        assert [each.name for each in by_size.cases] == ["1", "2", "3"]
        ratios = [each.ratio for each in by_time.cases]
        assert ratios == sorted(ratios)
        assert all(each.interval[0] <= each.ratio <= each.interval[1] for each in by_time.cases[1:])
