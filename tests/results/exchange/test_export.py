import csv
import io
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml, Skipped
from markdown_it import MarkdownIt

from benchlab.errors import BadInput
from benchlab.report.markdown import markdown
from benchlab.results import store
from benchlab.results.comparison import Comparison, Finding, Unmatched
from benchlab.results.exporting.google import google_benchmark
from benchlab.results.exporting.junit import junit
from benchlab.results.exporting.lnt import lnt
from benchlab.results.exporting.sheet import sheet
from benchlab.results.exporting.source import Export
from benchlab.results.exporting.trackers import bencher, bencher_v1, github_action_benchmark
from benchlab.results.record import Case, MemberRecord, Metric, Run
from benchlab.suites.harnesses.importing import read_runs
from benchlab.tasks.exchange import EXPORTS

SUITE = """
vars = { n = "100" }
[[cases]]
name = "size"
command = "echo {n}"
metrics.size = { pattern = '(\\d+)', unit = "B", primary = true }
[[cases]]
name = "same"
command = "echo 7"
metrics.size = { pattern = '(\\d+)', unit = "B", primary = true }
"""
METRICS = {
    "rate": Metric("GFLOPS", "higher", [30, 20, 10]),
    "time": Metric("s", "lower", [1.0, 2.0, 6.0]),
    "peak_memory": Metric("B", "lower", [1024, 1024, 2048]),
}
GOOD = Case("gemm", {"n": 8}, metrics=METRICS, primary="time")
BAD = [
    Case(
        status,
        status=status,
        message=f"it is {status}",
        tail="\x1b[31mred\0",
        metrics={"time": METRICS["time"]},
    )
    for status in ("failed", "timeout", "error", "skipped", "expected_failure")
]
RUN = Run(
    "demo",
    "failed",
    id="r1",
    started="2026-01-31T11:00:00.500+01:00",
    revision="abc",
    cases=[GOOD, *BAD],
)
RUN.members = [MemberRecord("ssh:lab", {"machine": "lab1"})]


def results(export):
    """Each test's results, as junitparser reads them."""
    (suite,) = JUnitXml.fromstring(junit(export).encode())
    return {test.name: [type(result) for result in test.result] for test in suite}


def two_sides(*, fail_on=(), changed=GOOD, **verdicts):
    cases = [replace(GOOD, side="base", params={"n": 8, "mode": "int"})]
    cases += [replace(changed, side="changed", params={"n": 8, "mode": "jit"})] if changed else []
    run = replace(
        RUN,
        status="passed",
        cases=cases,
        versus={"mode": "jit"},
        options={"fail_on": list(fail_on)},
    )
    comparison = Comparison(**verdicts)
    if comparison.failures:
        run = replace(run, status="failed", message=" ".join(comparison.failures))
    return Export(run, comparison)


def finding(verdict, **more):
    fields = {"metric": "time", "ratio": 1.5, "interval": (1.4, 1.6), "confidence": 0.99} | more
    return Finding("gemm", {"n": 8}, None, verdict=verdict, **fields)


def test_every_format_of_a_real_ab_run_carries_its_verdicts(user):
    user("bench.run", user.write("suite.toml", SUITE), "--versus", "n=130", status=1)
    exported = {name: user("results.export", "latest", "--format", name).out for name in EXPORTS}
    (suite,) = JUnitXml.fromstring(exported.pop("junit").encode())
    assert (suite.tests, suite.failures, suite.errors) == (4, 1, 0)
    assert [(test.name, result.type) for test in suite for result in test.result] == [
        ("size (changed)", "regressed")
    ]
    assert json.loads(exported.pop("bencher"))["size (changed)"]["size ratio"][
        "value"
    ] == pytest.approx(1.3)
    [variant] = json.loads(exported.pop("bencher-v1"))["size (changed)"]
    assert variant["measures"]["size ratio"]["value"] == pytest.approx(1.3)
    for name, text in exported.items():
        assert "regressed" in text, name
        assert "unchanged" in text, name


def test_out_implies_the_format_and_never_replaces_a_record(user):
    store.claim(user.folder / "r")
    store.save(RUN, user.folder / "r")
    assert user("results.export", "r", "--out", "ci/junit.xml").out == ""
    assert JUnitXml.fromfile(str(user.folder / "ci/junit.xml")).tests == 6
    assert (
        "belongs to a run"
        in user("results.export", "r", "--format=lnt", "--out=r/run.json", status=2).err
    )
    assert "Choose from: junit" in user("results.export", "r", status=2).err
    assert (
        "only for --format csv"
        in user("results.export", "r", "--format=lnt", "--samples", status=2).err
    )


def test_junit_tells_a_lab_fault_from_a_failure():
    (suite,) = JUnitXml.fromstring(junit(Export(RUN)).encode())
    assert (suite.failures, suite.errors, suite.skipped, suite.timestamp) == (
        2,
        1,
        2,
        "2026-01-31T10:00:00",
    )
    assert next(iter(suite)).time == 2.0
    assert list(results(Export(RUN)).values()) == [
        [],
        [Failure],
        [Failure],
        [Error],
        [Skipped],
        [Skipped],
    ]


@pytest.mark.parametrize(
    ("export", "expected"),
    [
        (two_sides(cases=[finding("regressed")]), [[], [Failure]]),
        (two_sides(cases=[finding("regressed", gates=False)]), [[], []]),
        (two_sides(cases=[finding("inconclusive")]), [[], []]),
        (two_sides(cases=[finding("inconclusive")], fail_on=["inconclusive"]), [[], [Failure]]),
        (
            two_sides(
                changed=replace(GOOD, status="skipped"),
                unmatched=[Unmatched("gemm", {"n": 8}, None, kind="newly_skipped")],
            ),
            [[], [Failure]],
        ),
        (two_sides(changed=None, failures=["1 case was removed."]), [[], [Failure]]),
        (Export(replace(RUN, status="unfinished", cases=[GOOD])), [[], [Error]]),
        (
            Export(replace(RUN, cases=BAD[3:4], message="Nothing was measured.")),
            [[Skipped], [Failure]],
        ),
    ],
)
def test_junit_fails_exactly_when_the_gate_does(export, expected):
    assert list(results(export).values()) == expected


def test_the_body_of_a_junit_problem_starts_with_its_reason():
    for export in (Export(RUN), two_sides(cases=[finding("regressed")])):
        (suite,) = JUnitXml.fromstring(junit(export).encode())
        problems = [result for test in suite for result in test.result]
        assert problems
        assert [each.text.split("\n")[0] for each in problems] == [
            each.message for each in problems
        ]


def test_a_tiny_ratio_is_not_shown_as_zero():
    export = two_sides(cases=[finding("improved", ratio=2e-4, interval=(1e-4, 3e-4))])
    assert "by a factor of 5,000 (3,333 to 10,000)" in junit(export)


def test_lnt_gets_another_order_for_each_run_of_a_revision(user):
    runs = [
        RUN,
        replace(RUN, id="r2", started="2026-02-01T00:00:00.000+00:00"),
        replace(RUN, id="r3", started="2026-02-02T00:00:00.000+00:00", suite="other"),
        replace(RUN, id="r4", started="2026-02-03T00:00:00.000+00:00", members=[]),
    ]
    for run in runs:
        store.claim(user.folder / "results" / run.id)
        store.save(run, user.folder / "results" / run.id)
    exports = [user("results.export", run.id, "--format", "lnt") for run in runs]
    orders = [each.json()["run"]["llvm_project_revision"] for each in exports]
    assert orders == ["abc", "abc.1", "abc.2", "abc"]
    assert "--merge append" in exports[0].err


def test_csv_has_summaries_or_samples():
    rows = list(csv.DictReader(io.StringIO(sheet(Export(RUN)))))
    assert [rows[0][key] for key in ("param.n", "metric", "median", "mean", "max")] == [
        "8",
        "time",
        "2.0",
        "3.0",
        "6.0",
    ]
    rows = list(csv.DictReader(io.StringIO(sheet(Export(RUN, each_sample=True)))))
    assert [(row["round"], row["value"]) for row in rows[:3]] == [
        ("0", "1.0"),
        ("1", "2.0"),
        ("2", "6.0"),
    ]


def test_bencher_gets_nanoseconds_and_only_cases_that_passed():
    document = json.loads(bencher(Export(RUN)))
    assert list(document) == ["gemm[n=8]"]
    assert document["gemm[n=8]"]["latency"] == {
        "value": 2e9,
        "lower_value": 1e9,
        "upper_value": 6e9,
    }
    assert document["gemm[n=8]"]["rate (GFLOPS)"]["value"] == 20


def test_version_1_of_bencher_has_a_variant_for_each_set_of_params():
    fitting = [{"n": 8}, {"n": "8", "fast": True}]
    others = [{"n": 8.0}, {"n": "é" * 33}, {"n": ""}, dict.fromkeys("abcdefghi", 1)]
    cases = [replace(GOOD, params=params) for params in fitting + others]
    document = json.loads(bencher_v1(Export(replace(RUN, cases=cases + BAD))))
    variants = document.pop("gemm")
    assert [variant["parameters"] for variant in variants] == fitting
    assert variants[0]["measures"] == json.loads(bencher(Export(RUN)))["gemm[n=8]"]
    assert [variant["parameters"] for [variant] in document.values()] == [{}] * len(others)


def test_no_case_is_lost_to_a_name_that_is_too_long_or_alike():
    cases = [replace(GOOD, name="é" * 2000 + end) for end in "ab"] + [
        GOOD,
        replace(GOOD, params={"n": "8"}),
    ]
    names = json.loads(bencher(Export(replace(RUN, cases=cases))))
    assert len(names) == 4
    assert max(len(name.encode()) for name in names) <= 1024


def test_a_sample_that_overflows_is_refused():
    with pytest.raises(BadInput, match="too large"):
        bencher(
            Export(replace(RUN, cases=[Case("a", metrics={"time": Metric("s", "lower", [1e308])})]))
        )


def test_a_member_is_named_only_where_several_measured_the_case():
    cases = [
        replace(GOOD, member="a"),
        replace(GOOD, member="b"),
        replace(GOOD, name="dealt", member="a"),
    ]
    assert list(results(Export(Run("x", "passed", cases=cases)))) == [
        "gemm[n=8] (a)",
        "gemm[n=8] (b)",
        "dealt[n=8]",
    ]


def test_github_action_benchmark_never_mixes_directions():
    lower, higher = Export(RUN), Export(RUN, better="higher")
    assert [point["value"] for point in json.loads(github_action_benchmark(lower))] == [2.0, 1024]
    assert [point["name"] for point in json.loads(github_action_benchmark(higher))] == [
        "gemm[n=8]: rate"
    ]
    assert "--better higher" in lower.notes[1]
    assert "customBiggerIsBetter" in higher.notes[0]


def test_google_benchmark_reads_back(tmp_path):
    (tmp_path / "in.json").write_text(google_benchmark(Export(RUN)))
    run = read_runs(tmp_path / "in.json")[0].run
    assert [case.status for case in run.cases] == [
        "passed",
        "failed",
        "failed",
        "failed",
        "skipped",
        "skipped",
    ]
    assert run.cases[0].metrics["real_time"].samples == [1, 2, 6]
    assert run.cases[0].metrics["rate"].samples == [30, 20, 10]
    assert (run.started, run.members[0].name) == ("2026-01-31T10:00:00.000+00:00", "lab1")


def test_lnt_holds_only_the_default_suites_fields():
    document = json.loads(lnt(Export(RUN)))
    assert (document["format_version"], document["machine"]) == ("2", {"name": "lab1"})
    assert (document["run"]["start_time"], document["run"]["llvm_project_revision"]) == (
        "2026-01-31T10:00:00",
        "abc",
    )
    figures = {"execution_time": [1, 2, 6], "score": [30, 20, 10], "mem_bytes": [1024, 1024, 2048]}
    assert document["tests"][:2] == [
        {"name": "demo/gemm[n=8]", "execution_status": 0, **figures},
        {"name": "demo/failed", "execution_status": 1},
    ]


def test_markdown_fits_a_comment_and_leads_with_regressions():
    cases = [
        replace(case, name=f"{case.name}-{n}", tail="x" * 4000)
        for n in range(500)
        for case in (GOOD, BAD[0])
    ]
    findings = [*[finding("unchanged")] * 2000, finding("regressed")]
    text = markdown(
        Export(replace(RUN, cases=cases, warnings=["w" * 999] * 99), Comparison(cases=findings))
    )
    assert len(text) < 65_536
    assert text.index("**regressed**") < text.index("unchanged")
    assert "more rows." in text


HOSTILE = st.lists(
    st.sampled_from(
        [*"=+-@|`\\\"',;\t\r\n\0\ud800 ", "<img src=x>", "[a](b)", "**", "```", "]]>", "@me", "é"]
    ),
    min_size=1,
).map("".join)


@settings(max_examples=150)
@given(HOSTILE)
def test_users_text_stays_text(text):
    cases = [
        replace(GOOD, name=text, params={text: text}),
        replace(BAD[0], message=text, tail=text),
    ]
    export = Export(replace(RUN, suite=text, cases=cases, warnings=[text]))
    assert list(results(export).values()) == [[], [Failure]]
    rows = list(csv.reader(io.StringIO(sheet(export))))
    assert [len(row) for row in rows] == [len(rows[0])] * 5
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)
    page = MarkdownIt("commonmark").enable("table").render(markdown(export))
    assert "<img" not in page
    assert "<a " not in page
    assert page.count("<strong>") == 1
    assert page.count('<td style="text-align:right">3</td>') == 4
