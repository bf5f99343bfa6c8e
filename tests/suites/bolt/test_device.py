"""`bench.bolt` on devices: a real adbd, and the stand-in for hdc."""

import os

from tests.standins import bolt as standin

ONCE = "--repeats", 1, "--warmup", 0


def test_the_original_command_line_spares_what_was_in_the_device_folder(user, adbd):
    tests = standin.install(
        user.folder / "tests", "0.3", libraries=["libtensor.so", "libjpeg.so.9"]
    )
    (user.folder / "kits").mkdir()
    (tests / "hdr").rename(user.folder / "kits/hdr")
    (tests / "test_convolution_bnn").write_text("#!/bin/sh\nkill -SEGV $$\n")
    user.write("lib/libtensor.so", "tensor")
    user.write("others/jpeg/lib/libjpeg.so.9", "jpeg")
    (folder := adbd.path("/data/local/tmp/my things")).mkdir()
    (folder / "test_mmm").write_text("mine")
    mask = 1 << min(os.sched_getaffinity(0))
    flags = f"-t tests -k kits -l lib --third-party others -d {adbd.serial} -g -c {mask:x}"
    user("bench.bolt", *flags.split(), "-p", "/data/local/tmp/my things", *ONCE, status=1)
    cases = user.record()["cases"]
    assert ["SIGSEGV" in case["message"] for case in cases if case["status"] != "passed"] == [
        True,
        True,
    ]
    assert len(cases) == 23
    assert (folder / "test_mmm").read_text() == "mine"
    assert [file.name for file in folder.iterdir() if "cache" not in file.name] == ["test_mmm"]


def test_the_only_device_is_taken_and_missing_parents_are_made(user, adbd):
    standin.install(user.folder / "tests", "1.5", bits=[32])
    user.write("net.bolt", "weights")
    work = "--shape", "test_mmm 1 2 3", "--model", "net.bolt"
    done = user("bench.bolt", "-t", "tests", *work, "-p", "/data/local/tmp/a/b", *ONCE)
    assert [case["name"] for case in user.record()["cases"]] == [*8 * ["test_mmm"], "benchmark"]
    assert "No CPU is chosen" in done.out


def test_one_of_several_devices_is_never_guessed(user, adbd, second_adbd):
    standin.install(user.folder / "tests", "1.5")
    done = user("bench.bolt", "-t", "tests", status=None)
    assert done.status in (2, 3)
    assert adbd.serial in done.err
    assert second_adbd.serial in done.err


def test_programs_that_are_already_on_an_hdc_device(user, hdc):
    standin.install(hdc.path("/data/bolt"), "1.5", bits=[32], libraries=["libtensor.so"])
    hdc.path("/data/bolt/libtensor.so").touch()
    there = "target:/data/bolt"
    user(
        "bench.bolt",
        "--on",
        "hdc",
        "-d",
        hdc.key,
        "-t",
        there,
        "-l",
        there,
        "--filter",
        "test_mmm*",
        *ONCE,
    )
    assert [case["status"] for case in user.record()["cases"]] == [*8 * ["passed"], "skipped"]
