"""The output and options of benchdnn 3.8 and later, which Debian does not have.

The lines and the stand-in follow the format strings in benchdnn's source.
"""

import pytest

from benchlab.suites.onednn.transcript import Transcript
from tests.suites.onednn.samples import INFERENCE_WITH_BIAS, line

SUMMARY = "tests:{} passed:1 skipped:0 mistrusted:0 unimplemented:0 invalid_arguments:0 failed:{}"

# Logs the application's call only when it is asked for inference with a bias.
STAND_IN = f"""#!/bin/sh
echo "run: problem"
case "$*" in
    *--mode=P*) echo "timed,brgemm:avx2,0.001,0.002,0.004,problem" ;;
    *--dir=FWD_I*--bia-dt=f32*) echo '{line(INFERENCE_WITH_BIAS)}0:EXECUTED (1 ms) __REPRO: p' ;;
esac
echo "{SUMMARY.format(1, 0)}"
"""


def outcomes(*lines):
    transcript = Transcript(lines)
    assert transcript.faults() == []
    return [
        (case.problem, case.status, case.detail, case.timing and case.timing.mean_ms)
        for case in transcript.cases
    ]


@pytest.mark.parametrize("announcement", ["run (just report, no exec): --mode=P b", "", "run: b"])
def test_a_skipped_case_does_not_take_the_place_of_the_one_before(announcement):
    assert outcomes(
        "run: --mode=P --matmul a",
        "timed,brg_matmul:avx2,1.344e-05,0.002,0.004,--mode=P --matmul a",
        announcement,
        "1:SKIPPED (Data type not supported) (0 ms) __REPRO: --mode=P --matmul b",
        "timed,,1.344e-05,0,0,--mode=P --matmul b",
        SUMMARY.format(2, 0),
    ) == [("a", "PASSED", None, 0.004), ("b", "SKIPPED", "Data type not supported", None)]


def test_the_closing_list_of_failures_does_not_fail_the_last_case():
    failure = "0:FAILED (errors:3 total:8) (12 ms) __REPRO: a"
    assert outcomes(
        "run: a", failure, "run: b", "1:EXECUTED (3 ms) __REPRO: b", failure, SUMMARY.format(2, 1)
    ) == [("a", "FAILED", "errors:3 total:8", None), ("b", "EXECUTED", None, None)]


def test_replay_asks_for_the_exact_bias(user):
    program = user.write("benchdnn", STAND_IN, executable=True)
    log = user.write("app.log", line(INFERENCE_WITH_BIAS))
    done = user("onednn.replay", log, "-b", program, "--repeats", 1)
    (case,) = user.cases().values()
    assert "--bia-dt=f32" in case["details"]["problem"]
    assert case["details"]["differences"] == []
    assert "without their bias" not in done.out
