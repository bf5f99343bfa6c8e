"""`bench.ark` on devices: a real adbd, also behind a real sshd, and the stand-in for hdc."""

from tests.standins import ark as standin

ON_DEVICE = "--target", "device", "--bindir", "/data/ark/bin"


def install_on(device):
    standin.install_tools(device.path("/data/ark/bin"), seconds=7)
    standin.install_stdlib(device.path("/data/ark/lib/etsstdlib.abc"))


def test_the_original_flow_over_hdc_trusts_no_exit_status_of_hdc(ark, user, hdc):
    install_on(hdc)
    ark.add("good")
    ark.add("wrong", "returns 1")
    done = ark(
        *ON_DEVICE,
        "--libdir",
        "/data/ark/lib",
        "--host-builddir",
        "build",
        "--mode",
        "aot",
        status=1,
    )
    assert "TESTS 2 | FAILED (compile) 0 | FAILED (aot compile) 0 | FAILED (exec) 1" in done.out
    assert "self-check" in user.cases()["wrong"]["message"]
    assert (
        user.folder / "build/plugins/ets/tests/micro-benchmarks/good_aot_cpp/test.ark_out"
    ).read_text() == "7\n"
    assert "target:/data/ark/bin/ark" in user.record()["members"][0]["inputs"]
    assert not list(hdc.data.rglob("test.*"))


def test_tools_on_an_adb_device_behind_an_ssh_host(ark, user, adbd, sshd):
    install_on(adbd)
    ark.add("one")
    ark(*ON_DEVICE, "--on", f"{sshd.on}+{adbd.on}")
    assert user.cases()["one"]["metrics"]["time"]["samples"] == [7]


def test_a_local_build_is_pushed_with_its_libraries(ark, user, adbd):
    ark.add("one")
    assert "add --push" in ark("--target", "device", "--on", "adb", status=2).err
    (ark.bindir / "ark").chmod(0o644)
    ark("--target", "device", "--on", "adb", "--push", "--mode", "int,aot")
    assert [case["metrics"]["time"]["samples"] for case in user.record()["cases"]] == [[1.5], [1.5]]
