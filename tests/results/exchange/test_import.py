import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.errors import BadInput
from benchlab.results.importing.counters import direction
from benchlab.results.importing.reading import unique
from benchlab.results.importing.storing import Overrides, completed
from benchlab.suites.fpga import legacy
from benchlab.suites.harnesses.importing import read_runs
from tests.support import need_programs, samples, shared

INPUTS = Path(__file__).with_name("inputs")
GOOGLE = INPUTS / "google-benchmark-1.7.json"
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
    (source,) = read_runs(path, [legacy.import_results])
    return completed(source, Overrides())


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
        ({"schema_version": 3, "results": []}, "neither the number 1 nor 2"),
        ('Running ./bench\n{"context": {}, "benchmarks": []}', "text before its JSON"),
        ("Benchmark name,Time ns/op\n,5\n", "line 2: it has no benchmark name"),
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


def samples_by_case(run, metric):
    return {case.name: case.metrics[metric].samples for case in run.cases if metric in case.metrics}


@pytest.mark.parametrize(
    ("better", "names"),
    [
        (
            "higher",
            "frames_per_sec rows/s RowsPerSecond MB/s fps QPS GFLOPS FooRate hit_rate IPC",
        ),
        (
            "lower",
            "cache_miss_rate ErrorRate FooInvRate page-faults/s allocs_per_iter ns/op latency",
        ),
        (None, "buffers steps bytes_per_sample separate"),
    ],
)
def test_a_counters_name_gives_its_direction(better, names):
    assert {name: direction(name) for name in names.split()} == dict.fromkeys(names.split(), better)


def test_rate_counters_are_stored_with_their_direction():
    run = imported(INPUTS / "google-rates.json")
    directions = [metric.better for metric in run.cases[0].metrics.values()]
    assert (directions[2:], run.warnings) == (["higher", "higher", "lower"], [])


def test_an_unknown_direction_is_reported_and_can_be_given(user):
    assert "Lower is taken as better for buffers" in user("results.import", GOOGLE).err
    assert "buffers" not in user("results.import", GOOGLE, "--better", "buffers=higher").err
    assert user.record()["cases"][0]["metrics"]["buffers"]["better"] == "higher"
    assert (
        "mean 'buffers'" in user("results.import", GOOGLE, "--better=bufers=higher", status=2).err
    )
    assert "METRIC=higher" in user("results.import", GOOGLE, "--better", "a=up", status=2).err


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("aggregates", {"Fill/64": [100e-9, 110e-9, 120e-9]}),
        ("complexity", {"Scan/10": [30e-9], "Scan/100": [300e-9]}),
        ("percent", {"Scan/10": [30e-9], "Scan/100": [300e-9]}),
    ],
)
def test_old_google_benchmarks_aggregates_are_no_cases(name, expected):
    run = imported(INPUTS / f"google-old-{name}.json")
    assert (samples_by_case(run, "real_time"), run.status) == (expected, "passed")


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ([("a", 5), ("a_mean", 5)], ["a", "a_mean"]),
        ([("a_mean", 5), ("a_stddev", 7)], ["a_mean", "a_stddev"]),
        ([("a_mean", 5), ("a_stddev", 0)], ["a"]),
        (
            [("a", 5), ("a", 5), ("a_mean", 5), ("a_stddev", 5), ("a_max", 5), ("a_big", 2)],
            ["a", "a_big"],
        ),
    ],
)
def test_a_benchmark_that_is_only_named_like_an_aggregate_stays(read, rows, names):
    rows = [{"name": name, "iterations": n, "real_time": 1, "cpu_time": 1} for name, n in rows]
    assert [case.name for case in read({"context": {}, "benchmarks": rows}).cases] == names


def test_windows_dates_are_read_unless_ambiguous(read):
    text = (INPUTS / "google-windows-date.json").read_text()
    assert read(text).started == "2019-08-23T14:05:09.000+00:00"
    run = read(text.replace("08/23", "08/03"))
    assert run.details["imported"]["dated_by"] == "file time"
    assert "could be swapped" in run.warnings[0]
    assert "--date" in run.warnings[0]


def test_hyperfine_2():
    run = imported(INPUTS / "hyperfine-2.0.json")
    (case,) = run.cases
    assert (case.label, case.primary) == ("nap[t=0.02]", "wall_time")
    assert case.metrics["wall_time"].samples == pytest.approx([0.022896931, 0.022205609])
    assert case.metrics["peak_memory"].samples == [2_809_856] * 2
    assert run.started == "2026-12-25T19:47:03.000+00:00"


def test_hyperfine_2_with_a_failed_run_and_no_name(read):
    document = json.loads((INPUTS / "hyperfine-2.0.json").read_text())
    del document["results"][0]["name"]
    document["results"][0]["measurements"][0]["exit_code"] = 3
    (case,) = read(document).cases
    assert (case.name, case.status) == ("sleep 0.02", "failed")
    assert case.metrics["wall_time"].samples == [0.022205609]


def test_a_command_does_not_inherit_an_earlier_ones_memory():
    run = imported(INPUTS / "hyperfine-1.20-memory.json")
    assert list(samples_by_case(run, "peak_memory").values()) == [[52_150_272, 52_269_056]]
    assert "no peak_memory for 'sleep 0.01'" in run.warnings[0]


def test_vmbs_csv_without_a_memory_figure():
    run = imported(INPUTS / "vmb-no-memory.csv")
    assert samples_by_case(run, "time") == {"Text_join": [250.5 / 1e9], "Text_split": [410 / 1e9]}
    assert samples_by_case(run, "peak_memory") == {"Text_split": [30_720_000]}


def test_a_spreadsheets_total_is_no_benchmark(read):
    text = (INPUTS / "vmb-total-row.csv").read_text()
    run = read(text + "Average,330.25\n")
    assert [case.name for case in run.cases] == ["Text_join", "Text_split"]
    assert "'Total' is left out" in run.warnings[0]
    assert len(read(text.replace("Total", "Sum_total")).cases) == 3
    assert "Is it a summary?" in read(text.replace("660.5", "7")).warnings[0]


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
    "document",
    [
        HYPERFINE,
        VMB,
        *(
            json.loads(path.read_text())
            for path in (
                GOOGLE,
                INPUTS / "google-old-aggregates.json",
                INPUTS / "hyperfine-2.0.json",
            )
        ),
    ],
    ids=["hyperfine", "vmb", "google", "old google", "hyperfine 2"],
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
