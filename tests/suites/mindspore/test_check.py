import gzip

import pytest

from tests.suites.mindspore.lines import PAIR, marker, trace
from tests.support import shared

LOG = "\n".join([*PAIR, marker("begin", tid="7f02")]) + "\n"


def check(user, name, *words, status=0):
    return user(
        "mindspore.check", shared(f"data/mindspore/{name}"), *words, "--format=json", status=status
    ).json()


@pytest.mark.parametrize(
    ("name", "threads"),
    [
        ("graph-debug.log", {(14641, "7f0d37c67b80"): 29, (14641, "7f0d0829f6c0"): 8}),
        ("kernel-only-verbose.log", {(20162, "7f4444dfcb80"): 29, (20162, "7f441529f6c0"): 8}),
        (
            "two-processes.log",
            {
                (pid, tid): n
                for pid in (28742, 28743)
                for tid, n in (("7f80693d8b80", 18), ("7f8039bc76c0", 4))
            },
        ),
    ],
)
def test_captured_logs_give_their_counts(user, name, threads):
    found = check(user, name)
    assert {
        (thread["pid"], thread["tid"]): thread["pairs"] for thread in found["threads"]
    } == threads
    assert (found["pairs"], found["open"], found["unread_lines"]) == (sum(threads.values()), [], 0)


def test_a_killed_workload_leaves_its_call_open(user):
    found = check(user, "killed-mid-call.log", status=1)
    (call,) = found["open"]
    assert found["pairs"] == 28
    assert [call[key] for key in ("pid", "tid", "label", "line")] == [
        23375,
        "7f8c71231b80",
        "primitive::execute",
        63,
    ]


@pytest.mark.parametrize("name", ["maxpool3d-no-calls.log", "onednn-verbose.txt"])
def test_a_log_without_calls_fails(user, name):
    found = check(user, name, status=1)
    assert found["pairs"] == 0
    assert "MS_SUBMODULE_LOG_v" in found["faults"][0]


def test_the_trace_names_each_execution(user):
    found = check(user, "kernel-only-verbose.log")
    named = [call for thread in found["threads"] for call in thread["calls"] if "operator" in call]
    slow = next(call for call in named if call["line"] == 54)
    assert len(named) == 6
    assert (slow["ms"], slow["operator"], slow["shape"]) == (154.174, "matmul", "64x64:64x64")


def test_a_trace_that_was_kept_apart_is_joined(user):
    found = check(user, "graph-debug.log", "--trace", shared("data/mindspore/onednn-verbose.txt"))
    assert [(row["operator"], row["calls"]) for row in found["operators"]] == [
        ("matmul", 3),
        ("convolution", 3),
    ]
    assert found["operators"][0]["total_ms"] == pytest.approx(218.391 + 3.02002 + 3.53589, abs=1)


def test_another_runs_trace_is_refused(user):
    user.write("out.txt", f"{trace('1x1', 1)}\n" * 2)
    done = user("mindspore.check", user.write("a.log", LOG), "--trace", "out.txt", status=2)
    assert "2 executions, but the log has 1" in done.err


@pytest.mark.parametrize(
    "content",
    [
        LOG.replace("\n", "\r\n").encode("utf-16"),
        LOG.encode("utf-8-sig") + b"\xff\0",
        gzip.compress(LOG.encode()),
    ],
    ids=["utf-16", "stray bytes", "gzip"],
)
def test_logs_as_people_save_them(user, content):
    user.write("a.log", content)
    assert user("mindspore.check", "a.log", status=1).out.splitlines()[-2:] == [
        "primitive::execute began and never ended: process 7, thread 7f02, line 3 of a.log.",
        "Failed: 1 pair on 2 threads, 1 open call.",
    ]


def test_standard_input_is_split_by_thread(user):
    user("mindspore.check", "-", "--thread-logs", "threads", stdin=LOG, status=1)
    assert (user.folder / "threads/onednn_dfx-7f01.log").read_text().splitlines() == PAIR


def test_unreadable_files_are_bad_input(user):
    user.write("cut.gz", gzip.compress(LOG.encode())[:-20])
    assert "damaged gzip" in user("mindspore.check", "cut.gz", status=2).err
    assert "Cannot read absent.log" in user("mindspore.check", "absent.log", status=2).err


@pytest.mark.parametrize("pid", ["5120", ""], ids=["MinGW", "MSVC"])
def test_a_windows_log_has_a_clock_of_whole_seconds(user, pid):
    record = (
        f"[DEBUG] KERNEL({pid},1,?):2023-2-3 {{}} [mkldnn\\mkl_cpu_kernel.cc:200] Run] {{}}\r\n"
    )
    text = record.format("8:9:59", "begin to invoke f") + record.format("8:10:1", "end to invoke f")
    done = user("mindspore.check", user.write("a.log", text), "--format=json")
    assert (done.json()["pairs"], done.json()["total_ms"]) == (1, 2000)
    assert "has whole seconds" in done.err


def test_a_clock_that_was_set_back_is_named(user):
    done = user("mindspore.check", "-", stdin=f"{marker('begin', ms=9)}\n{marker('end')}\n")
    assert "The clock was set back before line 2" in done.err


def test_colour_codes_are_no_part_of_a_record(user):
    end = PAIR[1].replace("[DEBUG]", "\x1b[1m[DEBUG]\x1b[0m")
    text = f"\x1b[32m{PAIR[0]}\x1b[0m\n{end}\n"
    assert "Passed: 1 pair" in user("mindspore.check", "-", stdin=text).out


@pytest.mark.parametrize("filler", ["#", "10%\r"])
def test_a_very_long_line_is_one_line_and_keeps_its_marker(user, filler):
    start = filler * (1_999_900 // len(filler))
    done = user("mindspore.check", user.write("a.log", start + LOG), "--format=json", status=1)
    assert (done.json()["pairs"], done.json()["open"][0]["line"]) == (1, 3)
