"""`results.import` of the files that the harnesses write by themselves."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchlab.errors import BadInput
from benchlab.results.importing import storing
from benchlab.suites.harnesses import go
from benchlab.suites.harnesses.importing import read_runs
from tests.suites.harnesses.builds import command
from tests.suites.harnesses.test_captured import CAPTURED
from tests.suites.harnesses.test_real_harnesses import NAMES

OWN_FLAGS = {
    "pytest": ["--benchmark-only", "--benchmark-max-time=0.01", "--benchmark-json=report"],
    "go": ["-test.run=^$", "-test.bench=.", "-test.benchtime=2x", "-test.count=2"],
    "criterion": ["--bench", "--noplot", "--sample-size=10", "--nresamples=1001"],
    "catch2": ["-r", "xml", "--benchmark-samples=3", "--benchmark-resamples=10"],
}


def imported(path):
    [source] = read_runs(path)
    return storing.completed(source, storing.Overrides())


@pytest.mark.parametrize("harness", OWN_FLAGS)
def test_a_real_report_gives_the_cases_of_a_live_run(tmp_path, harness):
    report = tmp_path / "report"
    env = os.environ | {"CRITERION_HOME": str(report), "GOMAXPROCS": "2"}
    printed = subprocess.check_output(command(harness) + OWN_FLAGS[harness], cwd=tmp_path, env=env)
    if not report.exists():  # As an editor on Windows saves it.
        report.write_text(printed.decode(), encoding="utf-8-sig", newline="\r\n")
    cases = imported(report).cases
    assert [case.name.rpartition("/bench_")[2].removeprefix("bench_") for case in cases] == [
        name.removeprefix("bench_") for name in NAMES[harness]
    ]
    times = cases[2].metrics[cases[2].primary].samples
    assert len(times) == (2 if harness == "go" else 1)
    assert 0.004 <= times[0] < 0.4


def test_jmh_gives_time_in_every_mode():
    entries = json.loads((CAPTURED / "jmh-modes.json").read_text())
    throughput, sampled = imported(CAPTURED / "jmh-modes.json").cases
    assert throughput.params == {"millis": 2, "mode": "thrpt"}
    scores = [entry["primaryMetric"]["score"] for entry in entries]  # In ops/us and us/op.
    assert throughput.metrics["time"].samples == pytest.approx([1e-6 / scores[0]])
    assert sampled.metrics["time"].samples == pytest.approx([1e-6 * scores[1]])
    directions = {name: metric.better for name, metric in throughput.metrics.items()}
    assert directions == {"time": "lower", "throughput": "higher", "gc.alloc.rate.norm": "lower"}


def test_pyperf_gives_one_sample_for_each_process():
    run = imported(CAPTURED / "pyperf.json")
    [case] = run.cases
    assert (case.name, run.members[0].name) == ("nap", "lab1")
    assert case.metrics["time"].samples == pytest.approx([0.0025, 0.0025], abs=0.0005)
    assert run.details["imported"]["dated_by"] == "content"


def test_asv_has_failures_skips_and_a_metric_for_each_kind():
    run = imported(CAPTURED / "asv.json")
    assert {case.name: (case.status, case.primary) for case in run.cases} == {
        "codec.time_broken": ("failed", None),
        "codec.Codec.time_encode(2, 'a')": ("passed", "time"),
        "codec.Codec.time_encode(3, 'a')": ("skipped", None),
        "codec.Codec.time_encode(4, 'a')": ("failed", None),
        "codec.peakmem_list": ("passed", "peak_memory"),
        "codec.track_count": ("passed", "value"),
    }
    assert run.revision.startswith("ad31fbc9")


def test_the_task_stores_each_format(user):
    libtest = user.write("bench.txt", "test a::b ... bench:   1,234.50 ns/iter (+/- 7.25)\n")
    user("results.import", libtest, CAPTURED / "vitest.json", CAPTURED / "llama-bench.jsonl")
    records = [json.loads(path.read_text()) for path in user.folder.glob("results/*/run.json")]
    first_cases = {record["suite"]: record["cases"][0] for record in records}
    assert sorted(first_cases) == ["libtest", "llama-bench", "vitest"]
    time = first_cases["libtest"]["metrics"]["time"]
    assert [*time["samples"], time["resolution"]] == pytest.approx(
        [1.2345e-6, 1e-11], rel=1e-6, abs=0
    )


def test_go_output_that_a_benchmarks_own_printing_splits():
    text = "BenchmarkA-8   \tparsing 12 files\n       3\t  17.5 ns/op\nPASS\n"
    [case] = go.read_output(text).as_run("go", Path()).run.cases
    assert (case.name, case.metrics["time"].samples) == ("BenchmarkA", [pytest.approx(17.5e-9)])


def test_go_tells_a_names_own_number_from_gomaxprocs():
    text = "".join(f"{name}\n{name}-2 \t 1\t 5 ns/op\n" for name in ("BenchmarkA", "BenchmarkA-2"))
    assert [case.name for case in go.read_output(text).as_run("go", Path()).run.cases] == [
        "BenchmarkA",
        "BenchmarkA-2",
    ]


def damaged(value, draw):
    """The same JSON with one value somewhere in it replaced."""
    if not value or not isinstance(value, dict | list) or draw(st.integers(0, 7)) == 0:
        return draw(st.sampled_from([None, "", "x", -1, 0, 1e400, [], {}, [[]], True]))
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    value[key] = damaged(value[key], draw)
    return value


@settings(max_examples=300)
@given(st.sampled_from(sorted(CAPTURED.glob("*.json*"))), st.data())
def test_a_damaged_file_is_read_or_refused_as_bad_input(tmp_path_factory, original, data):
    text = original.read_text()
    if original.suffix == ".jsonl":
        text = f"[{','.join(text.splitlines())}]"
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(damaged(json.loads(text), data.draw)))
    with suppress(BadInput):
        assert imported(path).cases
