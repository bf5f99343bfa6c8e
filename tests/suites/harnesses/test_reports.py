"""Imports of awkward reports: namesakes, benchmarks that print, and output that ends badly."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.analysis.pairing import pair_cases, redefinitions, with_origins
from benchlab.errors import BadInput
from benchlab.results.importing import storing
from benchlab.suites.custom.file import read_suite_file
from benchlab.suites.harnesses import HARNESSES, all_tools, go
from tests.suites.harnesses.test_import import imported
from tests.support import ROOT

REPORTS = Path(__file__).with_name("reports")
GO_HEADER = "goos: linux\ngoarch: amd64\npkg: example.test/shop\n"
GO_RESULT = "BenchmarkAdd-2 \t    1000\t       974.0 ns/op\n"


def nanoseconds(run):
    return {
        case.label: [round(value * 1e9) for value in case.metrics[case.primary].samples]
        for case in run.cases
    }


@pytest.fixture
def read(user):
    return lambda text: imported(user.write("report", text))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("google-same-name.json", {"BM_Scan": [900], "BM_Scan #2": [90_000]}),
        (
            "go-configurations.txt",
            {
                "BenchmarkParse[toolchain=baseline]": [1150, 1140, 1160],
                "BenchmarkParse[toolchain=experiment]": [790, 780, 800],
            },
        ),
        (
            "go-prints.txt",
            {"BenchmarkPlain": [370], "BenchmarkLoad": [745], "BenchmarkPool": [1280]},
        ),
        ("go-events.json", {"BenchmarkAdd": [974]}),
        (
            "bencher-split.txt",
            {"index/build": [48_210], "index/query": [1375], "index/merge": [2_040_500]},
        ),
    ],
)
def test_each_benchmark_has_its_own_times(name, expected):
    run = imported(REPORTS / name)
    assert (nanoseconds(run), run.status, run.warnings) == (expected, "passed", [])


def test_cycles_are_no_time():
    metrics = imported(REPORTS / "bencher-cycles.txt").cases[1].metrics
    assert {name: (each.samples, each.unit) for name, each in metrics.items()} == {
        "cycles": ([930], "cycles")
    }


def test_gos_unit_lines_give_directions():
    run = imported(REPORTS / "go-unit-lines.txt")
    directions = {name: metric.better for name, metric in run.cases[0].metrics.items()}
    assert directions == {"time": "lower", "recall": "higher", "refill-rate": "lower"}
    assert not run.warnings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ((REPORTS / "go-build-failed.txt").read_text(), "tax [build failed]"),
        ("FAIL\texample.test/shop [setup failed]\nFAIL\n", "setup failed"),
        (GO_HEADER + GO_RESULT + "panic: bad input\n\ngoroutine 1 [running]:\n", "bad input"),
        (GO_HEADER + GO_RESULT + "BenchmarkSub-2 \t", "middle of BenchmarkSub"),
        (GO_HEADER + GO_RESULT + "BenchmarkSub\nok  \texample.test/shop\t0.1s\n", "BenchmarkSub"),
        (GO_HEADER + GO_RESULT + "--- FAIL: TestSum (0.00s)\nFAIL\n", "A test failed"),
        ("test a ... bench: 5 ns/iter (+/- 1)\ntest b ... ", "gave no result"),
        ("running 2 tests\ntest a ... bench: 5 ns/iter (+/- 1)\n", "ends before"),
        ("test a ... bench: 5 ns/iter (+/- 1)\nerror: could not compile `shop`\n", "compile"),
        ("test a ... bench: 5 ns/iter (+/- 1)\nthread 'main' panicked at a.rs:1\n", "panicked"),
    ],
)
def test_output_that_ends_badly_is_a_failed_run(read, text, cause):
    run = read(text)
    assert run.status == "failed"
    assert cause in run.cases[-1].message


def test_go_events_of_several_packages_are_sorted_out(read):
    parts = ["pkg: {0}\n", "BenchmarkAdd-2 \t", "    1000\t         {1}.000 ns/op\n", "PASS\n"]
    events = [
        {"Action": "output", "Package": package, "Output": part.format(package, time)}
        for part in parts
        for package, time in (("a", 1), ("b", 2))
    ]
    run = read("go: downloading a module\n" + "\n".join(map(json.dumps, events)))
    assert nanoseconds(run) == {"BenchmarkAdd[pkg=a]": [1], "BenchmarkAdd[pkg=b]": [2]}


@given(st.lists(st.text("0123456789 .:\nab", max_size=12), min_size=3, max_size=3), st.booleans())
def test_what_a_go_benchmark_prints_changes_nothing(printed, verbose):
    name, numbers = "BenchmarkA/of-8-2 \t", "    7800\t      1280 ns/op\n"
    parts = ["BenchmarkA/of-8\n", name + numbers] if verbose else [name, numbers]
    text = GO_HEADER + "".join(map("".join, zip(printed, [*parts, "PASS\n"], strict=True)))
    report = go.read_output(text)
    [result] = report.medians()
    assert (result.name, result.params, report.fault) == ("BenchmarkA/of-8", {}, None)
    assert {name: each.value for name, each in result.metrics.items()} == {
        "time": pytest.approx(1280e-9)
    }


def test_libtests_namesakes_are_told_apart_by_cargos_lines(read):
    program = "     Running benches/{0}.rs (target/release/deps/{0}-2ea04ab8805db137)\ntest parse ... bench: {1} ns/iter (+/- 0)\n"
    run = read(program.format("json", 1) + program.format("yaml", 20))
    assert nanoseconds(run) == {"parse[target=json]": [1], "parse[target=yaml]": [20]}


@pytest.mark.parametrize("has_families", [True, False])
def test_googles_namesakes_keep_their_repetitions(read, has_families):
    document = json.loads((REPORTS / "google-same-name.json").read_text())
    rows = [row | {"repetition_index": index} for row in document["benchmarks"] for index in (0, 1)]
    if has_families:
        rows.reverse()  # As random interleaving may order them.
    else:
        rows = [{key: row[key] for key in row if "family" not in key} for row in rows]
    run = read(json.dumps(document | {"benchmarks": rows}))
    assert nanoseconds(run) == {"BM_Scan": [900, 900], "BM_Scan #2": [90_000, 90_000]}


def test_sides_with_different_numbers_of_namesakes_are_not_paired(read):
    one, two = (
        read("".join(f"test parse ... bench: {time} ns/iter (+/- 0)\n" for time in times)).cases
        for times in ([20], [1, 20])
    )
    assert not pair_cases(*with_origins(one, two, redefinitions))[0]
    assert len(pair_cases(*with_origins(two, two, redefinitions))[0]) == 2


@pytest.mark.parametrize(
    ("throughput", "table", "expected"),
    [
        (
            {"ElementsAndBytes": {"elements": 4, "bytes": 32}},
            None,
            {"time": 1e-6, "throughput": 32e6, "items_per_second": 4e6},
        ),
        (None, "group,sample_measured_value,unit\nparse,2000,cycles\n", {"cycles": 1000}),
    ],
)
def test_criterions_throughputs_and_units(tmp_path, throughput, table, expected):
    new = tmp_path / "parse" / "new"
    new.mkdir(parents=True)
    (new / "benchmark.json").write_text(json.dumps({"full_id": "parse", "throughput": throughput}))
    (new / "sample.json").write_text(json.dumps({"iters": [2], "times": [2000]}))
    if table:
        (new / "raw.csv").write_text(table)
    [case] = imported(tmp_path).cases
    assert {name: each.samples[0] for name, each in case.metrics.items()} == pytest.approx(expected)


def test_two_models_have_two_histories_and_are_compared_only_on_request(user):
    user("results.import", *sorted((REPORTS / "llama-models").iterdir()), "--machine", "lab1")
    folders = sorted(path.parent for path in user.folder.glob("results/*/run.json"))
    record = user.record(folders[0])
    assert list(record["details"]) == ["imported"]
    del record["cases"][0]["details"]["origin"]  # As release 2 stored it.
    (folders[0] / "run.json").write_text(json.dumps(record))
    series = json.loads(user("results.history", "--format", "json").out)["cases"]

    series.sort(key=lambda each: each["params"]["model"])
    assert [
        (each["params"]["model"], len(each["points"]), each["change_points"]) for each in series
    ] == [
        ("llama 1B Q4_0", 3, []),
        ("llama 8B Q4_0", 3, []),
    ]
    assert "--ignore-param model" in user("results.compare", *folders[2:4], status=None).out
    user("results.site", "--out", "site")
    index = (user.folder / "site" / "index.html").read_text()
    assert [page.name in index for page in user.folder.glob("site/cases/*")] == [True, True]


def test_a_file_that_release_2_imported_is_not_stored_again(tmp_path):
    earlier = tmp_path / "20260301-100000-llama-bench-0cacb64fdb45"
    earlier.mkdir()
    (earlier / "run.json").touch()
    assert storing.earlier_import(imported(REPORTS / "go-unit-lines.txt"), tmp_path) is None
    assert (
        storing.earlier_import(imported(REPORTS / "llama-models" / "1.json"), tmp_path) == earlier
    )


def test_the_docs_have_a_row_for_each_harness_and_each_imported_format():
    harnesses, exchange = (
        (ROOT / "docs" / name).read_text() for name in ("harnesses.md", "exchange.md")
    )
    assert [name for name in HARNESSES if f"\n| `{name}` |" not in harnesses] == []
    assert [tool.title for tool in all_tools() if f"\n| {tool.title}" not in exchange] == []


def test_a_suite_file_takes_every_harness(tmp_path):
    def read(name):
        path = tmp_path / f"{name}.toml"
        path.write_text(f"harness = '{name}'\n[[cases]]\nname = 'a'\ncommand = 'b'")
        return read_suite_file(str(path)).cases[0].harness

    assert [read(name.upper()) for name in HARNESSES] == list(HARNESSES)
    with pytest.raises(BadInput, match=r"no harness 'gogle'\. Did you mean 'google'"):
        read("gogle")
