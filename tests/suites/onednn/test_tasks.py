"""`onednn.breakdown` and `onednn.convert`, which need no benchdnn."""

import csv
import gzip
import json
import os
import shlex
import subprocess

import pytest

from tests.suites.mindspore.lines import PAIR
from tests.suites.onednn.samples import (
    INFERENCE_WITH_BIAS,
    MATMUL,
    NO_DRIVER,
    REORDER,
    SOFTMAX,
    line,
)
from tests.support import ENTRY_POINTS, shared

LOG = "".join(
    [
        line(MATMUL, 9, "create:cache_miss"),
        *(line(MATMUL, 2), line(REORDER, 1), "Epoch 1\n", line(SOFTMAX, 3), line(MATMUL, 4)),
        line(MATMUL)[:70],
    ]
)


def test_the_table_points_out_reference_kernels_reorders_and_unread_lines(user):
    done = user("onednn.breakdown", user.write("app.log", LOG), "--top", 2)
    assert done.out.splitlines()[1].split()[:8] == [
        "2",
        "6",
        "ms",
        "3",
        "ms",
        "60.0%",
        "60.0%",
        "matmul",
    ]
    assert "and 1 more" in done.out
    assert "Reorders, which only move data: 10.0% (1 call, 1 ms)." in done.out
    assert "30.0%  softmax ref:any 4x32" in done.out
    assert "1 line of" in done.err
    assert "line 7, it is cut off: onednn_verbose" in done.err


def test_json_from_compressed_standard_input(user):
    argv = [
        *ENTRY_POINTS["benchlab"]("onednn.breakdown"),
        "-",
        "--format",
        "json",
        "-k",
        "prim_kind",
    ]
    done = subprocess.run(argv, input=gzip.compress(LOG.encode()), capture_output=True, check=True)
    plain = user("onednn.breakdown", "-", "--format", "json", "-k", "prim_kind", stdin=LOG)
    found = plain.json()
    assert done.stdout.decode() == plain.out
    assert (found["calls"], found["total_ms"], found["unread_lines"]) == (4, 10, 1)
    assert [(row["prim_kind"], row["calls"], row["cumulative_share"]) for row in found["rows"]] == [
        ("matmul", 2, 0.6),
        ("softmax", 1, 0.9),
        ("reorder", 1, 1.0),
    ]


def test_csv_of_create_events_keeps_text_as_text(user):
    log = user.write("app.log", LOG.replace("gemm:jit:f32", "=1+1"))
    done = user(
        "onednn.breakdown",
        log,
        "--format",
        "csv",
        "-e",
        "create",
        "-k",
        "impl,engine",
        via="invoke",
    )
    [row] = csv.DictReader(done.out.splitlines())
    assert (row["impl"], row["engine"], row["calls"], row["total_ms"]) == ("'=1+1", "cpu", "1", "9")


def test_fused_partitions_are_not_counted_twice(user):
    log = shared("data/onednn/apps/torch-2.13.graph.profile-timestamp.log")
    found = user("onednn.breakdown", log, "--format", "json").json()
    assert (found["calls"], found["graph"]["calls"], found["version"]) == (28, 4, "3.12.0")


@pytest.mark.parametrize(
    ("log", "message"), [("app.log", "ONEDNN_VERBOSE=1"), ("absent.log", "Cannot read")]
)
def test_a_log_that_is_none(user, log, message):
    user.write("app.log", "Epoch 1\n")
    assert message in user("onednn.convert", log, "--out", "out", status=2).err
    assert not (user.folder / "out").exists()


def test_convert_writes_a_batch_for_each_driver_and_names_what_it_left_out(user):
    log = user.write(
        "app.log", line(NO_DRIVER, 10) + line(MATMUL.replace("8x16:", "4x16:"), 5) + LOG
    )
    done = user("onednn.convert", log, "--out", "out")
    assert sorted(os.listdir(user.folder / "out")) == [
        "matmul.batch",
        "reorder.batch",
        "softmax.batch",
    ]
    assert (user.folder / "out/matmul.batch").read_text().splitlines()[2:] == [
        "# 2 calls, 6 ms, gemm:jit:f32",
        "--reset --dt=f32:f32:f32 --stag=ab --wtag=ab --dtag=ab 8x16:16x32",
        "",
        "# 1 call, 5 ms, gemm:jit:f32",
        "--reset --dt=f32:f32:f32 --stag=ab --wtag=ab --dtag=ab 4x16:16x32",
    ]
    assert "Left out: benchdnn has no driver for sdpa" in done.out
    assert "(1 call, 40.0% of the time).\n  sdpa 8x16:16x32" in done.out

    again = user(
        "onednn.convert",
        "-",
        "--out",
        "out",
        "--format",
        "json",
        stdin=line(NO_DRIVER),
        status=1,
    )
    assert [each["driver"] for each in again.json()["inexpressible"]] == ["sdpa"]
    assert "out/matmul.batch is from an earlier conversion" in again.err


def test_convert_overwrites_only_its_own_files(user):
    mine = user.write("out/matmul.batch", "64x64:64x64\n")
    assert (
        "did not write it" in user("onednn.convert", "-", "--out", "out", stdin=LOG, status=2).err
    )
    assert (os.listdir(mine.parent), mine.read_text()) == (["matmul.batch"], "64x64:64x64\n")


def test_a_last_line_without_its_end_counts_and_is_doubted(user):
    whole = user("onednn.breakdown", user.write("whole.log", line(MATMUL, 79.1)))
    cut = user("onednn.breakdown", user.write("cut.log", line(MATMUL, 79.1).strip()))
    assert (cut.out, whole.err) == (whole.out, "")
    assert "its time may be cut short" in cut.err


def test_calls_on_different_engines_stay_apart(user):
    log = user.write("app.log", line(MATMUL) + line(MATMUL.replace("cpu", "gpu:0")))
    done = user("onednn.convert", log, "--format=json")
    assert [problem["calls"] for problem in done.json()["problems"]] == [1, 1]
    assert "mixes calls" in done.err


@pytest.mark.parametrize(
    ("name", "calls", "total_ms"),
    [
        ("decimal-comma", 3, 14.875),
        ("gemm-api", 3, 8),
        ("acl-remarks", 2, 2),
        ("debuginfo", 1, 0.125),
    ],
)
def test_logs_in_the_forms_of_public_reports(user, name, calls, total_ms):
    found = user(
        "onednn.breakdown", shared(f"data/faults/onednn/{name}.log"), "--format=json"
    ).json()
    assert (found["calls"], found["total_ms"], found["unread_lines"]) == (calls, total_ms, 0)


def test_inference_with_bias_reaches_the_batch(user):
    log = user.write("app.log", line(INFERENCE_WITH_BIAS))
    batch = user.folder / "batches/ip.batch"
    assert "--benchdnn-version 3.8" in user("onednn.convert", log).out
    assert "# Note: inference with bias runs without the bias" in batch.read_text()
    assert "--reset --dir=FWD_I --dt=f32:f32:f32 --stag" in batch.read_text()

    assert "without the bias" not in user("onednn.convert", log, "--benchdnn-version", "3.10.1").out
    assert "--reset --dir=FWD_I --dt=f32:f32:f32 --bia-dt=f32 --stag" in batch.read_text()


@pytest.mark.parametrize("task", ["onednn.breakdown", "mindspore.check"])
def test_a_line_that_is_larger_than_the_memory_limit(user, task):
    text = "\n".join([*PAIR, line(MATMUL)])
    limited = f"ulimit -v 200000; exec {shlex.join(ENTRY_POINTS['benchlab'](task))} - --format json"
    script = f"(echo Start; head -c 250000000 /dev/zero; cat) | ({limited})"
    done = subprocess.run(["sh", "-c", script], input=text, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["total_ms"] == (1 if task == "onednn.breakdown" else 5)
