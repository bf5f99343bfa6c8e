"""Every capture of a real Bolt, replayed to the suite; and the stand-in beside those captures."""

import json
import re
import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.engine.request import make_request
from benchlab.errors import CheckFailed
from benchlab.lab.file import Lab
from benchlab.suites.base import Skip
from benchlab.suites.bolt import BoltSuite, output
from benchlab.suites.site import SharedState, Site
from benchlab.targets.base import Settings
from benchlab.targets.local import LocalTarget
from benchlab.tasks.preparser import parse
from benchlab.tasks.suite_tasks import suite_task
from tests.standins import bolt as standin
from tests.support import shared

FIVE = "1 96 27 27 256 96 5 5 2 0 1 256 12 12"
THREE = "1 128 28 28 256 128 3 3 1 1 1 256 28 28"
OTHER_SHAPE = "not the shape that was asked for"

# For each capture in order: the arguments to ask for, if benchlab refuses the capture's own; and
# either the milliseconds of each result, or a part of the reason why there is none.
EXPECTED = {
    "master-x86_64": [
        (None, [4.845, 4.833, 5.408, 5.976, 5.017, 5.006, 5.280, 5.677]),
        ("1 2 3", "printed no result"),
        (None, "requirement mismatch. Lists of 15 and 14 arguments were tried"),
        (None, "requirement mismatch"),
        (FIVE, "requirement mismatch"),
        (None, [2.160]),
        (None, [2.503]),
        (None, [1.472]),
        (None, [1.009, 0.055]),
        (THREE, "check failed"),
        (None, "skipped: The precision int8"),
        (None, "skipped: The precision bnn"),
        (None, [0.001]),
        ("1 1 1", OTHER_SHAPE),
        (None, [2.656982]),
        (None, "Cannot open bolt model file"),
        (None, "not support GPU"),
    ],
    "v0.3.0-aarch64": [
        ("1 2 3", "requirement mismatch"),
        (None, "requirement mismatch"),
        (None, [17.0955, 2.007853]),
        (None, [0.106323]),
        (None, [5976.67867, 191.898844, 1391.82666, 54.593994]),
        # These six echo the original script's impossible outputs, so their GFLOPS are wrong.
        *3 * [(FIVE, OTHER_SHAPE), (THREE, OTHER_SHAPE)],
        (None, [3668.305339, 639.516154]),
        (None, [7514.973307, 1154.244344]),
        (None, [167.385986]),
    ],
}


def captures(build):
    return [
        json.loads(line)
        for line in shared(f"data/bolt/bolt-{build}.jsonl").read_text().splitlines()
    ]


@pytest.fixture
def replay(user):
    """The results of one sample, when the program answers any call with this output."""
    target = LocalTarget("local", Settings("replay", user.folder / "work"))
    target.open()

    def run(program, arguments, stdout, status=0):
        user.write(
            program, f"#!/bin/sh\nprintf %s {shlex.quote(stdout)}\nexit {status}\n", executable=True
        )
        asked = (
            ["--model", "target:/m.bolt"]
            if program == "benchmark"
            else ["--shape", f"{program} {arguments}"]
        )
        suite = BoltSuite()
        values = make_request(
            suite, parse(suite_task(suite), ["-t", str(user.folder), *asked]), Lab()
        ).options
        launch = suite.plan(values).launches[-1]
        ground = SharedState(
            target, values, target.workdir, (user.folder / "out", user.folder / "err"), print, print
        )
        return list(
            launch.measure(Site(ground, name="case", logs=f"{user.folder}/logs", timeout=60), 0)
        )

    yield run
    target.close()


@pytest.mark.parametrize("build", EXPECTED)
def test_every_capture_gives_the_right_outcome(replay, build):
    for capture, (asked, expected) in zip(captures(build), EXPECTED[build], strict=True):
        program, *arguments = capture["argv"]
        try:
            results = replay(
                program, asked or " ".join(arguments), capture["stdout"], capture["rc"]
            )
        except CheckFailed as error:
            outcome = f"{'skipped' if isinstance(error, Skip) else 'failed'}: {error}"
        else:
            outcome = [round(result.metrics["time"].value * 1000, 6) for result in results]
        if isinstance(expected, str):
            assert expected in outcome, capture["argv"]
            assert outcome.startswith("skipped") == expected.startswith("skipped")
        else:
            assert outcome == expected


@pytest.mark.parametrize("build", EXPECTED)
def test_every_result_line_is_read(build):
    for capture in captures(build):
        lines = list(output.result_lines(capture["stdout"].splitlines()))
        assert len(lines) == capture["stdout"].count("GFLOPS")
        assert {line.version for line in lines} <= {
            (1, 5) if build.startswith("master") else (0, 2)
        }


def test_a_time_of_zero_or_an_error_with_exit_0_never_passes(replay):
    line = "[INFO] thread 1: 32bit, MatrixMultiply, N(1 1)+N(1 1)=(1 1),\tTIME {}ms,\tGFLOPS {}\n"
    assert [
        result.status for result in replay("test_mmm", "1 1 1", line.format("0.000", "inf"))
    ] == ["failed"]
    for stdout in ("[ERROR] thread 1 not match\n" + line.format("1.000", "2.000"), ""):
        with pytest.raises(CheckFailed) as caught:
            replay("test_mmm", "1 1 1", stdout)
        assert not isinstance(caught.value, Skip)


@pytest.mark.parametrize(
    ("build", "version", "bits"),
    [("master-x86_64", "1.5", [32]), ("v0.3.0-aarch64", "0.3", [16, 32, 8])],
)
def test_the_stand_in_answers_as_the_real_programs_did(tmp_path, build, version, bits):
    def without_figures(text):
        return re.sub(r"thread \d+|(?<=TIME) *[\d.]+|(?<=GFLOPS) *\S+|(?<=\.cpp) \w+", "", text)

    standin.install(tmp_path, version, bits=bits)
    for capture in (capture for capture in captures(build) if capture["argv"][0] != "benchmark"):
        done = subprocess.run(
            [tmp_path / capture["argv"][0], *capture["argv"][1:]], capture_output=True, text=True
        )
        assert (done.returncode, without_figures(done.stdout)) == (
            capture["rc"],
            without_figures(capture["stdout"]),
        )


STYLES = {
    (0, 2): "{}bit, {:>20}, {:>80},\tTIME {:10.6f}ms,\tGFLOPS {:10.6f}",
    (1, 0): "[INFO] thread 12 {}bit, {:>20}, {:>80},\tTIME {:10.6f}ms,\tGFLOPS {:10.6f}\r",
    (1, 2): "[INFO] thread 12 {:2}bit, {:>20}, {:>80},\tTIME {:8.3f}ms,\tGFLOPS {:8.3f}",
    (1, 5): (
        "[INFO] thread 12 file a/ut_util.h line 9: "
        "{:2}bit, {:>20}, {:>80},\tTIME {:8.3f}ms,\tGFLOPS {:8.3f}"
    ),
}


@given(
    st.sampled_from(list(STYLES)), st.sampled_from([8, 16, 32]), st.integers(1, 10**9), st.text()
)
def test_a_line_of_any_version_is_read_among_noise(version, bits, microseconds, noise):
    text = STYLES[version].format(
        bits, "BNN Convolution", "(1 2)+(2 3)=(1 3)", microseconds / 1000, 2.5
    )
    [line] = output.result_lines([noise, text])
    assert line.time.value == pytest.approx(microseconds / 1e6)
    assert (line.bits, line.operator, line.shape) == (bits, "BNN Convolution", "(1 2)+(2 3)=(1 3)")
    assert (line.gflops.value, line.version) == (2.5, version)


def test_a_time_has_the_resolution_of_its_printed_digits(replay):
    line = "32bit, MatrixMultiply, (1 1)+(1 1)=(1 1),\tTIME 0.030ms,\tGFLOPS 2.00\n"
    [result] = replay("test_mmm", "1 1 1", line)
    assert [each.resolution for each in result.metrics.values()] == pytest.approx([1e-6, 0.01])
    [result] = replay("benchmark", "", "run avg_time:3.5ms/data\n")
    assert result.metrics["time"].resolution == pytest.approx(1e-4)
