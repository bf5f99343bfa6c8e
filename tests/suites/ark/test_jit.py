"""The proof that a `jit` sample ran as compiled code."""

from pathlib import Path

import pytest

from benchlab.suites.ark import jit
from benchlab.suites.ark.assembly import AssemblyBenchmark
from benchlab.suites.ark.program import SENTINEL, Executable, SourceText
from benchlab.suites.base import Failure

NOTHING = SourceText(Path("one.pa"), "")
EXECUTABLE = Executable(
    benchmark=AssemblyBenchmark(name="one", wrapper=NOTHING, body=NOTHING),
    bytecode="test.abc",
    loop="_GLOBAL::loop",
    methods=["_GLOBAL::test"],
    allocates=False,
)
LINES = {
    "begin": "[TID 0007d1] I/compiler: Compile method: _GLOBAL::{} (/data/test.abc)",
    "osr": "[TID 0007d1] I/compiler: Compile method(OSR): _GLOBAL::{} (/data/test.abc)",
    "install": (
        "[TID 0007d1] I/compiler: Compiled code for '_GLOBAL::{}' has been installed to "
        "0x7f4e405a0010, code size 538"
    ),
    "deopt": "[TID 0007cc] I/interop: Deoptimize frame: _GLOBAL::{}, pc=4",
    "start": "benchlab: start 1",
}


def doubt(events):
    """`events` are such as `begin:loop`. A bare name is a whole compilation."""
    lines = []
    for event in events.replace("sentinel", SENTINEL).split():
        kind, _, method = event.partition(":")
        if kind in LINES:
            lines.append(LINES[kind].format(method))
        else:
            lines += [LINES["begin"].format(kind), LINES["install"].format(kind)]
    return jit.doubt(jit.read_log(lines), EXECUTABLE, has_regex=False, deoptimizes=False)


@pytest.mark.parametrize(
    "events",
    [
        "test loop sentinel start",
        "loop sentinel start",
        "loop sentinel start helper deopt:helper",
        "loop osr:loop install:loop sentinel start",
        "loop deopt:loop loop sentinel start",
    ],
)
def test_code_that_was_in_use_before_the_mark_is_proof(events):
    assert doubt(events) is None


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        ("test sentinel start loop", "had not compiled _GLOBAL::loop"),
        ("test sentinel begin:loop start install:loop", "had not compiled _GLOBAL::loop"),
        # The line is logged before the entry point is set.
        ("test sentinel loop start", "had not compiled _GLOBAL::loop"),
        ("loop sentinel start test", "had not compiled _GLOBAL::test"),
        ("loop sentinel start loop", "had not compiled _GLOBAL::loop"),
        ("loop sentinel start osr:loop install:loop", "had not compiled _GLOBAL::loop"),
        ("test begin:loop sentinel start", "had not compiled _GLOBAL::loop"),
        ("test osr:loop install:loop sentinel start", "did not compile _GLOBAL::loop"),
        ("sentinel start", "compiled none of"),
        ("loop sentinel start deopt:loop", "deoptimized _GLOBAL::loop"),
        ("loop sentinel", "did not mark"),
    ],
)
def test_anything_else_is_in_doubt(events, reason):
    assert reason in doubt(events)


def test_a_wait_that_ran_out_is_not_tried_again():
    with pytest.raises(Failure, match="wait ran out"):
        doubt("loop begin:sentinel start install:sentinel")


def test_attempts_are_bounded_and_give_no_time(ark, user):
    ark.add("hangs", "jit hangs")
    ark.add("late", "jit late")
    ark.add("never", "jit never")
    ark("--mode", "jit", status=1)
    hangs, late, never = user.record()["cases"]
    assert len(ark.calls("ark")) == 1 + 2 + jit.MAX_ATTEMPTS
    assert late["metrics"]["retakes"]["samples"] == [1]
    assert (hangs["metrics"], never["metrics"]) == ({}, {})
    assert "In none of 5 attempts did the timed loop start as compiled code" in never["message"]


def test_a_case_without_proof_fails(ark, user):
    ark.add("falls", "deoptimizes _GLOBAL::test_1")
    ark.add("silent", "log none")
    ark("--mode", "jit,aot", status=1)
    reasons = ["the VM deoptimized _GLOBAL::test_1"] * 2 + ["ark wrote no log"] * 2
    for case, reason in zip(user.record()["cases"], reasons, strict=True):
        assert case["message"].startswith(f"The time may be the interpreter's: {reason}")
        assert case["metrics"] == {}


def test_a_benchmark_that_may_deoptimize_is_measured_without_logging_that(ark):
    ark.add("one", "deoptimizes _GLOBAL::test_1")
    done = ark("--mode", "jit", "--repeats", 2, "--allow-interpreted")
    assert "the VM deoptimized _GLOBAL::test_1 in the timed loop, twice in a row" in done.out
    assert ["interop" in " ".join(call) for call in ark.calls("ark")] == [True, True, False, False]
