"""`bench.bolt` on this machine, against the stand-in."""

import os
from collections import Counter

import pytest

from tests.standins import bolt as standin


@pytest.fixture
def bolt(user):
    def run(*words, **how):
        usual = ["--on", "local", "-t", "tests", "--repeats", 1, "--warmup", 0]
        user("bench.bolt", *usual, *words, env={"STANDIN_CALLS": user.folder / "calls.txt"}, **how)
        return user.record()["cases"]

    return run


def not_passed(cases):
    return {
        case["name"]: (case["status"], case["message"])
        for case in cases
        if case["status"] != "passed"
    }


@pytest.mark.parametrize(
    ("version", "passed", "gone"),
    [("0.3", 23, []), ("1.0", 23, []), ("1.2", 21, ["hdr"]), ("1.5", 44, ["test_mmm_int8", "hdr"])],
)
def test_every_case_runs_on_every_version(bolt, user, version, passed, gone):
    standin.install(user.folder / "tests", version)
    cases = bolt("-g")
    assert Counter(case["status"] for case in cases)["passed"] == passed
    assert {name: status for name, (status, _) in not_passed(cases).items()} == dict.fromkeys(
        gone, "skipped"
    )
    times = {"fp32": 0.002, "fp16": 0.001, "int8": 0.0005, "bnn": 0.0005}
    for case in (case for case in cases if case["name"] not in ("hdr", *gone)):
        time, gflops = case["metrics"]["time"], case["metrics"]["gflops"]
        assert (time["samples"], time["unit"], case["primary"]) == (
            [times[case["params"]["precision"]]],
            "s",
            "time",
        )
        assert (gflops["samples"], gflops["better"]) == (
            [pytest.approx(0.1 / time["samples"][0])],
            "higher",
        )
    if "hdr" not in gone:
        assert [case["metrics"]["time"]["samples"] for case in cases if case["name"] == "hdr"] == [
            [0.02],
            [0.02],
        ]


def test_the_old_argument_list_is_found_once_and_is_consistent(bolt, user):
    standin.install(user.folder / "tests", "0.3")
    bolt("--filter", "test_convolution", "--repeats", 2)
    calls = [
        line.split(maxsplit=1)[1] for line in (user.folder / "calls.txt").read_text().splitlines()
    ]
    assert len(calls[0].split()) == 15
    assert Counter(calls[1:]) == {
        "1 3 227 227 96 3 11 11 4 0 1 96 55 55": 2,
        "1 96 27 27 256 96 5 5 2 0 1 256 12 12": 2,
        "1 128 28 28 256 128 3 3 1 1 1 256 28 28": 2,
    }


def test_an_old_and_a_new_build_can_be_compared(bolt, user):
    standin.install(user.folder / "tests", "0.3")
    standin.install(user.folder / "new", "1.5")
    cases = bolt("--versus", "test=new", "--filter", "test_convolution[[]*5x5*", "--repeats", 10)
    sides = [
        [case["params"] for case in cases if case["side"] == side] for side in ("base", "changed")
    ]
    assert sides == 2 * [
        [{"shape": "96x27x27-256x5x5-s2p0", "precision": bits} for bits in ("fp16", "fp32")]
    ]


def test_what_is_not_compiled_in_is_skipped_and_what_is_missing_fails(bolt, user):
    tests = standin.install(user.folder / "tests", "0.3", bits=[32], debug=False)
    for name in ("test_mmm_int8", "test_depthwise_convolution", "hdr"):
        (tests / name).unlink()
    cases = bolt("--gpu", status=1)
    found = not_passed(cases)
    assert found["test_convolution_int8"] == (
        "skipped",
        "The precision int8 is not compiled into this Bolt.",
    )
    assert found["test_convolution_bnn"] == (
        "skipped",
        "The precision bnn is not compiled into this Bolt.",
    )
    for name, advice in {
        "test_mmm_int8": "--test",
        "test_depthwise_convolution": "--test",
        "hdr": "--kit",
        "test_convolution_ocl": "only in a debug build",
    }.items():
        assert found[name][0] == "failed"
        assert advice in found[name][1]
    assert sum(case["status"] == "passed" for case in cases) == 4


def test_a_run_of_only_skips_fails(bolt, user):
    standin.install(user.folder / "tests", "1.5", bits=[32])
    assert {case["status"] for case in bolt("--filter", "*int8", status=1)} == {"skipped"}
    calls = (user.folder / "calls.txt").read_text().splitlines()
    assert [call for call in calls if call.startswith("test_mmm")] == ["test_mmm 16 16 16"]


def test_own_shapes_replace_the_usual_ones_in_either_version_s_words(bolt, user):
    standin.install(user.folder / "tests", "0.3", bits=[32])
    lines = "# mine\r\n\r\n Test_Convolution\t1 8 9 9 16 8 3 3 1 2 1 1 16 5 5 \r\nmmm 4 5 6\r\n"
    user.write("shapes.txt", lines.encode("utf-16"))
    grouped = "convolution 1 8 9 9 16 4 3 3 2 1 0 1 16 7 7"
    cases = bolt(
        "--shape", "test_mmm 4 5 6", "--shapes", "shapes.txt", "--shape", grouped, status=1
    )
    assert [(case["params"]["shape"], case["status"]) for case in cases] == [
        ("4x5x6", "passed"),
        ("8x9x9-16x3x3-s1p0g2", "failed"),
        ("8x9x9-16x3x3-s2p1", "passed"),
    ]


@pytest.mark.parametrize(("version", "metrics"), [("1.0", 1), ("1.5", 5)])
def test_a_model_runs_on_the_chosen_cpus(user, version, metrics):
    standin.install(user.folder / "kit", version)
    model = user.write("net_f16.bolt", "weights")
    mask = f"{1 << min(os.sched_getaffinity(0)):x}"
    flags = f"--on local -k kit --model net_f16.bolt --loops 5 --threads 2 -c {mask} --repeats 1"
    user("bench.bolt", *flags.split())
    [case] = user.record()["cases"]
    assert case["params"] == {"model": "net_f16", "precision": "fp16", "processor": "cpu"}
    assert (case["metrics"]["time"]["samples"], len(case["metrics"])) == ([0.004], metrics)
    assert case["commands"][0].endswith(
        f"taskset {mask} {user.folder}/kit/benchmark -m {model} -a CPU -t 2 -l 5"
    )


def test_shared_libraries_are_found_at_any_depth_of_the_third_party_folder(bolt, user):
    standin.install(user.folder / "tests", "0.3", libraries=["libtensor.so", "libjpeg.so.9"])
    user.write("lib/libtensor.so", "")
    user.write("others/jpeg/lib/libjpeg.so.9", "")
    [case] = bolt("--filter", "test_mmm", "-l", "lib", status=1)
    assert "--third-party" in case["message"]
    assert not not_passed(bolt("--filter", "test_mmm", "-l", "lib", "--third-party", "others"))
