"""`--count` and `--duet` measure only what a launch times. The counter is the real valgrind."""

import shutil
import sys

import pytest

from benchlab.engine.methods import valgrind
from benchlab.suites.base import Region
from tests.programs import build
from tests.standins import bolt as standin
from tests.support import ONE_ROUND, gating, need_programs, samples

COUNT = ("--count", "instructions")
PRODUCT = ("--shape", "test_mmm 4 5 6")
MODEL = ("--model", "net.bolt", "--filter", "benchmark")


def install(user, *flags):
    need_programs("valgrind")
    build(user, "bolt.c", *flags)
    user.write("net.bolt", "")
    (user.folder / "tests").mkdir()
    for name in ("test_mmm", "benchmark"):
        shutil.copy(user.folder / "work", user.folder / "tests" / name)


def bolt(user, *words, kernel=20_000, reference=2_000_000, **how):
    steps = ("--env", f"KERNEL={kernel}", "--env", f"REFERENCE={reference}")
    return user("bench.bolt", "--on", "local", "-t", "tests", *steps, *words, **how)


def counts(user):
    """The first count of each case, by side and variant."""
    return {
        (case.get("side"), case["params"].get("variant")): samples(case, "instructions")[0]
        for case in user.record()["cases"]
    }


def test_each_case_counts_one_call_of_its_kernel_even_in_a_stripped_program(user):
    install(user, "-s")
    sides = ("--versus", "env.KERNEL=21000", "--versus", "env.REFERENCE=1000000")
    bolt(user, *PRODUCT, *COUNT, *sides, "--repeats", "1", status=None)
    found = counts(user)
    assert 5 * 20_000 < found["base", "NN"] < 12 * 20_000
    assert found["base", "NT"] == pytest.approx(2 * found["base", "NN"], rel=0.001)
    for variant in ("NN", "NT"):
        assert found["changed", variant] == pytest.approx(1.05 * found["base", variant], rel=0.001)


def test_an_explanation_leaves_out_the_reference(user):
    install(user)
    sides = ("--versus", "env.KERNEL=21000", "--versus", "env.REFERENCE=900000")
    done = bolt(user, *PRODUCT, *COUNT, *sides, "--explain", reference=100_000, status=1)
    assert {finding["verdict"] for finding in gating(user)} == {"regressed"}
    assert "kernel" in done.out
    assert "reference" not in (user.latest() / "explanation.json").read_text()


def test_a_model_counts_one_inference(user):
    install(user)
    bolt(user, *MODEL, *COUNT, "--repeats", "1")
    assert 5 * 20_000 < counts(user)[None, None] < 12 * 20_000


def test_a_duet_of_a_model_leaves_out_its_start_up(user):
    install(user)
    sides = ("--versus", "env.REFERENCE=60000000", "--duet", "--repeats", "3", "--warmup", "0")
    bolt(user, *MODEL, *sides, kernel=1_000_000, reference=1, status=None)
    base, changed = (samples(case, "cpu_time") for case in user.record()["cases"])
    # The changed side's start-up costs as much as 60 inferences.
    assert sorted(changed)[1] == pytest.approx(sorted(base)[1], rel=0.5)
    assert max(base) < 0.05


def test_a_program_without_the_markers_is_refused(user):
    install(user, "-DNO_CLOCK")
    done = bolt(user, *PRODUCT, *COUNT, status=2)
    assert "cannot tell its kernel from the rest of test_mmm" in done.err


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["--duet", *PRODUCT], "times only its kernel, by the wall clock"),
        (["--duet", "--shape", "hdr 1 3 8 8"], "times only work on the GPU"),
        ([*COUNT, "--shape", "test_fully_connected_ocl 24 1 1 96"], "times only work on the GPU"),
    ],
)
def test_a_region_that_cannot_be_measured_alone_is_refused(user, words, reason):
    standin.install(user.folder / "tests", "1.0")
    assert reason in bolt(user, *words, "--versus", "env.SIDE=2", status=2).err


def test_a_count_of_the_fm_index_leaves_out_python_and_the_check(user):
    need_programs("valgrind")
    case = ("--text-mb", "0.02", "-c", "1000", "-l", "5", "--filter", "english*", *ONE_ROUND)
    flags = "--device=numpy", "--count-of=instructions", "--seed=1"
    user("bench.fpga", *case, *flags, "--versus=count=2000")
    base, changed = (samples(side, "instructions")[0] for side in user.record()["cases"])
    assert 1e5 < base < 5e7  # Python alone takes more than that to import NumPy.
    assert changed == pytest.approx(2 * base, rel=0.2)


def test_a_duet_of_the_fm_index_leaves_out_python_and_the_check(user):
    case = ("--text-mb", "0.02", "-c", "100", "-l", "5", "--filter", "english*", "-n", "1")
    user("bench.fpga", *case, "--device", "numpy", "--versus", "env.SIDE=2", "--duet")
    for side in user.record()["cases"]:
        assert list(side["metrics"]) == ["cpu_time", "peak_memory"]
        assert 0 < samples(side, "cpu_time")[0] < 0.03  # Importing NumPy alone takes longer.


@pytest.mark.parametrize("method", [COUNT, ("--duet", "--versus", "env.SIDE=2")])
def test_mindspore_is_refused(user, method):
    done = user("bench.mindspore", "--python", sys.executable, *method, status=2)
    assert "times only its calls of oneDNN" in done.err


def test_passes_follow_the_first_marker_that_one_thread_calls_in_pairs():
    calls = ["lone", "start-up", "mark", "fork", "mark", "mark", "mark", "other thread"]
    dumps = [
        valgrind.Dump(
            "", ("7", "2" if name == "other thread" else "1"), n, f"--dump-before={name}", n
        )
        for n, name in enumerate(calls)
    ]
    passes = valgrind.passes_through(Region("", markers=["absent", "lone", "mark"]), dumps)
    assert [[dump.number for dump in each] for each in passes] == [[3, 4], [6]]
