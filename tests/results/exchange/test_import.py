import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.errors import BadInput
from benchlab.results.importing.reading import unique
from benchlab.results.importing.sources import read_sources
from benchlab.results.importing.storing import Facts, completed
from benchlab.suites.fpga import legacy
from tests.support import need_programs, samples, shared

GOOGLE = Path(__file__).with_name("google-benchmark-1.7.json")
HYPERFINE = {
    "results": [
        {"command": "make", "times": [1.5, 2.5], "exit_codes": [0, 0], "memory_usage_byte": [9, 8]}
    ]
}
VMB = {
    "run": {
        "start_time": "2024-05-01T12:00:00.000000+0300",
        "panda_commit_hash": "abc",
        "branch": "main",
    },
    "machine": {"name": "arkts_device-jit", "devid": "K1"},
    "tests": [
        {
            "name": "ok",
            "execution_status": 0,
            "mem_bytes": -1,
            "execution_forks": [{"iterations": [2e9]}],
        },
        {"name": "broken", "compile_status": 1, "execution_status": None, "execution_forks": []},
        {"name": "crashed", "execution_status": 139, "execution_forks": [{"avg_time": 5}]},
        {
            "name": "silent",
            "execution_status": 0,
            "execution_forks": [{"avg_time": 0.0, "iterations": []}],
        },
        {"name": "not run", "execution_status": None, "execution_forks": []},
    ],
}


def imported(path):
    (source,) = read_sources(path, legacy)
    return completed(source, Facts())


@pytest.fixture
def read(user):
    return lambda content: imported(
        user.write("in", json.dumps(content) if isinstance(content, dict) else content)
    )


def test_a_file_from_the_real_hyperfine(user):
    need_programs("hyperfine")
    words = ["-N", "-i", "-r", "3", "-L", "n", "1,2", "test {n} = 1", "--export-json", "out.txt"]
    subprocess.run(["hyperfine", *words], cwd=user.folder, check=True, capture_output=True)
    os.utime(user.folder / "out.txt", (1_700_000_000, 1_700_000_000))
    user(
        "results.import",
        "out.txt",
        "--suite",
        "tests",
        "--machine",
        "lab1",
        "--revision",
        "abc",
        "--label",
        "a=b",
    )
    user("results.validate")
    record, theirs = user.record(), json.loads((user.folder / "out.txt").read_text())["results"]
    good, bad = record["cases"]
    assert (good["name"], good["params"], samples(good)) == (
        "test 1 = 1",
        {"n": 1},
        theirs[0]["times"],
    )
    assert (bad["status"], bad["metrics"]) == ("failed", {})
    assert [record[key] for key in ("suite", "status", "revision", "labels")] == [
        "tests",
        "failed",
        "abc",
        {"a": "b"},
    ]
    assert (record["started"], record["members"][0]["facts"]) == (
        "2023-11-14T22:13:20.000+00:00",
        {"machine": "lab1"},
    )


def test_vmb_reports_become_history_in_their_own_order(user):
    reports = [shared(f"data/ark/vmb_report_{name}.json") for name in "ba"]
    newer, older = user("results.import", *reports, "--format", "json").json()
    assert [row["id"] for row in user("results.list", "--format", "json").json()] == [
        older["id"],
        newer["id"],
    ]
    record = user.record(older["folder"])
    (case,) = record["cases"]
    assert record["started"] == "2026-12-25T10:29:16.322+00:00"
    assert samples(case, "time") == pytest.approx(
        [165.2236e-9, 160.3564e-9, 148.9117e-9], rel=1e-6, abs=0
    )
    assert samples(case, "peak_memory") == [49028 * 1024]
    history = user("results.history", "--format", "json").out
    assert history.index(older["id"]) < history.index(newer["id"])


def test_the_fpga_originals_folders(user):
    shutil.copytree(
        shared("data/xrt/thesis-u250-results/final_results"), user.folder / "fpga/final_results"
    )
    shutil.copytree(user.folder / "fpga/final_results", user.folder / "fpga/unopt_results")
    final, unopt = (
        user.record(row["folder"])
        for row in user("results.import", "fpga", "--format", "json").json()
    )
    (case,) = final["cases"]
    assert (final["suite"], case["name"], case["params"]["length"]) == ("fpga", "proteins.10MB", 8)
    assert samples(case, "kernel_time") == pytest.approx([0.0397059])
    assert unopt["cases"][0]["params"]["kernel"] == "unopt"
    assert imported(user.folder / "fpga/final_results/proteins.10MB.len8").id.endswith(
        final["id"][-12:]
    )


def test_nothing_is_stored_twice_or_overwritten(user):
    user("results.import", user.write("a.json", json.dumps(HYPERFINE)))
    folder, before = user.latest(), user.record()
    os.utime(user.write("copy.json", json.dumps(HYPERFINE, indent=1)), (0, 0))
    assert "already in" in user("results.import", "copy.json").out
    assert "never overwrites" in user("results.import", GOOGLE, "--out", folder, status=2).err
    assert (
        "bad.json is not valid JSON"
        in user("results.import", GOOGLE, user.write("bad.json", "{"), status=2).err
    )
    assert (list(folder.parent.iterdir()), user.record()) == ([folder], before)


def test_a_date_can_be_given(user):
    user("results.import", GOOGLE, "--date", "2020-02-03T01:00+02:00")
    assert user.record()["started"] == "2020-02-02T23:00:00.000+00:00"
    assert (
        "--date takes a date"
        in user("results.import", GOOGLE, "--date", "03/02/2020", status=2).err
    )


def test_google_benchmark_without_its_aggregates():
    run, rows = imported(GOOGLE), json.loads(GOOGLE.read_text())["benchmarks"]
    small, _, broken = run.cases
    assert (run.suite, run.started, run.members[0].name) == (
        "copy_bench",
        "2026-12-25T12:29:51.000+00:00",
        "lab1",
    )
    assert small.metrics["real_time"].samples == [row["real_time"] / 1e9 for row in rows[:2]]
    assert {name: metric.better for name, metric in small.metrics.items()} == {
        **dict.fromkeys(("real_time", "cpu_time", "buffers"), "lower"),
        "bytes_per_second": "higher",
    }
    assert (broken.status, broken.message, broken.metrics) == ("failed", "no input file", {})
    assert "misses" in run.warnings[0]


def test_google_benchmarks_other_rows(read):
    times = {"real_time": 2, "cpu_time": 1, "time_unit": "ms"}
    rows = [
        {"name": f"a_{kind}", "run_name": "a", "aggregate_name": kind, **times}
        for kind in ("mean", "median")
    ]
    rows += [
        {"name": "b", "skipped": True, "skip_message": "no GPU"},
        {"name": "c", "real_time": float("nan")},
    ]
    run = read({"context": {"date": "01/02/19 10:00:00"}, "benchmarks": rows})
    assert [case.status for case in run.cases] == ["passed", "skipped", "failed"]
    assert run.cases[0].metrics["real_time"].samples == [0.002]
    assert "only aggregates" in run.warnings[0]
    assert run.details["imported"]["dated_by"] == "file time"


def test_vmbs_failures_stay_failures(read):
    run = read(VMB)
    assert [case.status for case in run.cases] == [
        "passed",
        "failed",
        "failed",
        "failed",
        "skipped",
    ]
    assert [list(case.metrics) for case in run.cases] == [["time"], [], [], [], []]
    assert (run.started, run.revision, run.labels) == (
        "2024-05-01T09:00:00.000+00:00",
        "abc",
        {"branch": "main"},
    )


@pytest.mark.parametrize(
    "content",
    [
        "Benchmark name,Time ns/op,RSS max KB\nSum,158.5,2\n",
        "Our report\r\n\r\nRSS max KB; time ns/op ;Benchmark name\r\n2;158,5; Sum \r\n;;\r\n".encode(
            "utf-16"
        ),
    ],
)
def test_vmbs_csv_as_a_spreadsheet_saves_it(read, content):
    (case,) = read(content).cases
    assert (case.name, [metric.samples for metric in case.metrics.values()]) == (
        "Sum",
        [[158.5 / 1e9], [2048]],
    )


def test_a_command_that_stands_twice_keeps_both_cases(read):
    run = read(json.dumps({"results": HYPERFINE["results"] * 2}).encode("utf-16"))
    assert [(case.name, case.metrics["peak_memory"].samples) for case in run.cases] == [
        ("make", [9, 8]),
        ("make #2", [9, 8]),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("command,mean\nls,1\n", "--export-json"),
        ({"results": []}, "holds no benchmark"),
        ({"results": [{"command": "a"}]}, r"results\[0\] lacks 'times'"),
        ({"results": [{"command": "a", "times": [-1]}]}, "-1 is no time"),
        ({"results": [{"command": "a", "times": [1], "exit_codes": ["0"]}]}, "'0' is not a number"),
        (
            {"tests": [{"name": "a", "compile_status": "0", "execution_forks": []}]},
            "'0' is not a number",
        ),
        ({"format_version": "2", "tests": [{"name": "a", "execution_time": 1}]}, "no known format"),
        ({"format": 1, "cases": []}, "benchlab's own"),
        ("Benchmark name;Time ns/op\na;1.234\n", "line 2: 1.234 may hold thousands"),
        ('{"a":' * 100_000, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_be_imported_is_explained(read, content, message):
    with pytest.raises(BadInput, match=message):
        read(content)


def damaged(value):
    """The document with one of its values replaced."""
    junk = st.sampled_from(
        [None, "", "x", -1, 1e308, 10**400, float("nan"), True, [], [None], {}, {"a": []}]
    )
    if not value or not isinstance(value, dict | list):
        return junk

    def replaced(key):
        def put(new):
            copy = value.copy()
            copy[key] = new
            return copy

        return (damaged(value[key]) | junk).map(put)

    return st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))).flatmap(
        replaced
    )


@pytest.mark.parametrize(
    "document", [HYPERFINE, VMB, json.loads(GOOGLE.read_text())], ids=["hf", "vmb", "google"]
)
@given(data=st.data())
def test_a_damaged_source_is_read_or_refused(read, document, data):
    try:
        outcome = read(data.draw(damaged(document))).status
    except BadInput:
        outcome = "refused"
    assert outcome in ("passed", "failed", "refused")


@given(st.lists(st.sampled_from(["a", "a #2", "a #3", "b"])))
def test_unique_names_are_unique(names):
    assert len(set(unique(names))) == len(names)
