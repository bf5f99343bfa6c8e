"""The sweep without a card, on PoCL and in NumPy."""

import sys
from pathlib import Path

import pytest

from benchlab.suites.fpga import SESSION
from benchlab.suites.fpga.worker import PROGRAM
from tests.support import ROOT, need

SMALL = ("--text-mb", "0.02", "-c", "100", "-n", "1")
ONE_CASE = (*SMALL, "-l", "5", "--filter", "english*")


@pytest.fixture
def pocl():
    need(Path("/etc/OpenCL/vendors/pocl.icd").exists(), "pocl-opencl-icd is not installed")


@pytest.fixture
def no_opencl(tmp_path):
    (tmp_path / "no-vendors").mkdir()
    return {"OCL_ICD_VENDORS": tmp_path / "no-vendors"}


def test_without_opencl_numpy_searches_and_the_table_says_so(user, no_opencl):
    done = user("bench.fpga", *SMALL, "-l", "4", "6", env=no_opencl)
    assert "through NumPy; not an FPGA" in done.out
    cases = user.record()["cases"]
    assert [(case["name"], case["params"]) for case in cases] == [
        (name, {"length": length, "device": "cpu-numpy"})
        for name in ("dna.0.02MB", "english.0.02MB")
        for length in (4, 6)
    ]
    for case in cases:
        (seconds,), (rate,) = (
            case["metrics"][name]["samples"] for name in ("kernel_time", "patterns_per_second")
        )
        assert seconds * rate == pytest.approx(100)
        assert case["details"]["checked"] >= 100


def test_a_task_and_an_ndrange_get_the_same_patterns_on_pocl(user, pocl):
    user(
        "bench.fpga", *ONE_CASE, "--device", "cpu", "-s", "7", "--versus", "ndrange=0", status=None
    )
    base, changed = user.record()["cases"]
    assert (base["status"], changed["status"], base["params"]["device"]) == (
        "passed",
        "passed",
        "cpu-opencl",
    )
    assert "Portable Computing Language" in base["details"]["device"]
    assert ["--localsize=7" in case["commands"][-1] for case in (base, changed)] == [True, False]
    assert base["details"]["checked"] == changed["details"]["checked"]
    assert {"count_time", "locate_time", "transfer_time"} < set(base["metrics"])


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("= high - low;", "= high - low + (which == 99);", "but the search counted"),
        ("match < counts[which]", "match < counts[which] - (which == 99)", "is not at position -1"),
        ("int low = 0,", "int low = ,", "OpenCL failed"),
    ],
)
def test_a_wrong_kernel_fails_its_case(user, pocl, right, wrong, message):
    user.write("wrong.cl", (PROGRAM / "search.cl").read_text().replace(right, wrong))
    user("bench.fpga", *ONE_CASE, "--device", "cpu", "--opencl-source", "wrong.cl", status=1)
    (case,) = user.record()["cases"]
    assert (case["status"], case["metrics"], case["params"]["device"]) == (
        "failed",
        {},
        "cpu-opencl",
    )
    assert message in case["message"]


def test_a_device_that_cannot_build_is_passed_over(user, pocl):
    done = user("bench.fpga", *ONE_CASE, env={"POCL_EXTRA_BUILD_FLAGS": "-Drank=;"})
    assert "No OpenCL device passed a trial build" in done.out
    assert user.record()["cases"][0]["params"]["device"] == "cpu-numpy"


def test_a_device_that_was_asked_for_is_never_replaced(user, no_opencl):
    assert (
        "No OpenCL GPU device"
        in user("bench.fpga", *ONE_CASE, "--device", "gpu", status=2, env=no_opencl).err
    )


def test_only_the_case_for_which_no_pattern_exists_fails(user):
    user.write("my texts/ab $x", "ab" * 50 + "$c")
    user(
        "bench.fpga",
        "-d",
        "my texts",
        "-n",
        "1",
        "-m",
        "1",
        "-l",
        "2,200",
        "--device",
        "numpy",
        status=1,
    )
    short, long = user.record()["cases"]
    assert (short["name"], short["status"], short["details"]["checked"]) == (
        "ab $x",
        "passed",
        2000,
    )
    assert "fewer than a pattern" in long["message"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-f", "absent"], "There is no file"),
        (["-d", "absent"], "There is no folder"),
        (["--legacy-results", "."], "is for a card"),
        (["--text-mb", "0"], "--text-mb takes"),
        (["--python", sys.executable, "--env", "PYTHONPATH={folder}"], "lacks pydivsufsort"),
    ],
)
def test_bad_input_is_refused(user, flags, message):
    user.write("pydivsufsort.py", "raise ModuleNotFoundError(name='pydivsufsort')")
    flags = [flag.format(folder=user.folder) for flag in flags]
    assert (
        message
        in user("bench.fpga", "--env", f"BENCHLAB_CACHE={user.folder}", *flags, status=2).err
    )


def test_the_image_has_the_sessions_packages():
    assert " ".join(SESSION.requirements) in (ROOT / "docker/fpga/Dockerfile").read_text()


def test_over_ssh_any_python_with_the_packages_will_do(user, sshd):
    assert "needs Python on" in user("bench.fpga", *ONE_CASE, "--on", sshd.on, status=2).err
    user("bench.fpga", *ONE_CASE, "--device", "numpy", "--on", sshd.on, "--python", sys.executable)
    assert user.record()["cases"][0]["details"]["checked"] >= 100
    assert len(list(sshd.home.glob(".cache/benchlab/fm-index/*.npz"))) == 1


def test_an_empty_text_is_bad_input(user):
    assert "is empty" in user("bench.fpga", "-f", user.write("nothing", ""), status=2).err
