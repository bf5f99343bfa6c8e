"""Reading and comparing benchdnn's output, on captured runs and on damaged copies of them."""

from pathlib import Path

import pytest

from benchlab.suites.base import Failure
from benchlab.suites.onednn.benchdnn import BenchdnnRun
from benchlab.suites.onednn.roundtrip import round_trip
from benchlab.suites.onednn.transcript import Transcript
from benchlab.targets.base import Outcome
from tests.support import shared


def captured(name):
    return shared(f"data/onednn/{name}").read_text()


def run_of(text, status=0):
    return BenchdnnRun(Outcome(status, 0.0, Path(), Path()), Transcript(text.splitlines()))


def failure(driver, first, second):
    with pytest.raises(Failure) as caught:
        round_trip(driver, run_of(first), lambda batch: run_of(second))
    return str(caught.value), [tuple(each.values()) for each in caught.value.details["mismatches"]]


@pytest.mark.parametrize(
    ("driver", "cases", "lines"), [("bnorm", 5, 7), ("lrn", 3, 4), ("rnn", 6, 7), ("ip", 5, 5)]
)
def test_the_forward_call_of_a_backward_case_is_compared_but_not_converted(driver, cases, lines):
    first, batches = run_of(captured(f"drivers/{driver}.exec.log")), []
    result = round_trip(driver, first, lambda batch: batches.append(batch) or first)
    assert (len(batches[0].splitlines()), result.metrics["lines_compared"].value) == (cases, lines)


def test_every_mismatch_is_reported_by_case_and_field():
    log = captured("drivers/shuffle.exec.log")
    message, mismatches = failure(
        "shuffle", log, log.replace("data:u8", "data:s8").replace("group:4", "group:8")
    )
    assert message.startswith("3 of 3 cases came back different.")
    assert [each[1:] for each in mismatches] == [
        ("aux", "axis:1 group:4", "axis:1 group:8"),
        ("mds.data", "u8::blocked:acb::f0", "s8::blocked:acb::f0"),
        ("aux", "axis:1 group:4", "axis:1 group:8"),
    ]
    assert mismatches[1][0] == "--dt=u8 --tag=axb --group=2 --axis=2 2x16x8"


def test_missing_and_extra_lines_fail():
    log = captured("drivers/sum.exec.log")
    last = next(line for line in reversed(log.splitlines(keepends=True)) if ",exec," in line)
    [(_, field, _, computed)] = failure("sum", log, log.replace(last, ""))[1]
    assert (field, computed) == ("line", "(none)")
    [(_, field, reference, _)] = failure("sum", log, log.replace(last, last * 2))[1]
    assert (field, reference) == ("line", "(none)")


def test_a_second_run_that_stops_early_fails():
    log = captured("drivers/sum.exec.log")
    message, mismatches = failure("sum", log, log[: log.rindex("create: ")])
    assert "Second run: benchdnn printed no summary." in message
    assert [each[1] for each in mismatches] == ["status", "line"]


def test_a_summary_that_contradicts_the_cases_fails():
    log = captured("drivers/sum.exec.log")
    assert (
        "counts 3 tests and 1 failures"
        in failure("sum", log.replace("failed:0", "failed:1"), log)[0]
    )


@pytest.mark.parametrize(
    ("name", "status", "fault"),
    [
        ("unknown-driver", 0, "benchdnn ran no case. err: unknown driver"),
        ("missing-batch", 1, "benchdnn printed no summary. cannot open file no_such_file"),
        ("unknown-option", 2, "unknown option: conv '--cfg=f32'"),
        ("bad-descriptor", 1, "Unrecognized pattern in `mb2zz16`"),
        ("no-gpu", 2, "gpu device is available"),
    ],
)
def test_a_run_that_went_wrong_says_why(name, status, fault):
    text = "".join(
        path.read_text() for path in sorted(shared("data/onednn/outcomes").glob(f"{name}.*"))
    )
    assert fault in " ".join(run_of(text, status).faults())
