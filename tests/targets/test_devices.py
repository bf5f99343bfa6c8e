"""Where real phones and boards differ from a Linux host."""

import subprocess
from types import SimpleNamespace

import pytest

from benchlab.errors import LabFault
from benchlab.targets.facts import machine_facts
from tests.targets.places import Bench

pytestmark = pytest.mark.slow

COMMANDS = b"\ntouch /data/ran\n" * 3 + b"touch /data/ran"


def test_files_arrive_where_head_cannot_count_bytes(adbd, tmp_path):
    adbd.replace_tool("head", "echo 'head: Unknown option c' >&2; exit 1")
    with Bench(adbd.on, tmp_path) as bench:
        bench.target.put({f"{bench.target.workdir}/text": bench.write("text", COMMANDS)})
        bench.run("cat", "text")
        assert bench.out == COMMANDS
    assert not adbd.path("/data/ran").exists()


def test_the_rest_of_a_broken_upload_is_not_run(adbd, tmp_path):
    adbd.replace_tool("head", '[ -f /data/broken ] || exec /usr/bin/toybox head "$@"')
    with Bench(adbd.on, tmp_path) as bench:
        adbd.path("/data/broken").touch()
        with pytest.raises(LabFault, match="cut off"):
            bench.target.put({f"{bench.target.workdir}/text": bench.write("text", COMMANDS)})
        assert bench.run("true").status == 0
    assert not adbd.path("/data/ran").exists()


@pytest.mark.parametrize("has_serial_number", [True, False])
def test_an_openharmony_board_has_a_name_of_its_own(hdc, tmp_path, has_serial_number):
    hdc.replace_tool("uname", "echo localhost")
    answer = "echo '7001005458323933 '" if has_serial_number else "false"
    failure = r'echo "Get parameter \"$2\" fail! errNum is:106!"'
    hdc.replace_tool("param", f'[ "$2" = ohos.boot.sn ] && {answer} || {failure}')
    with Bench(hdc.on, tmp_path) as bench:
        facts = bench.target.facts()
    assert facts["machine"] == ("7001005458323933" if has_serial_number else facts["serial"])
    assert "fail!" not in str(facts)


def core(number, part, name=""):
    return f"processor\t: {number}\n{name}BogoMIPS\t: 48.00\nCPU part\t: {part}\n\n"


ARM = "model name\t: ARMv8 Processor rev 0 (v8l)\n"


@pytest.mark.parametrize(
    ("cpuinfo", "cpu"),
    [
        (
            core(0, "0xd05", ARM) + core(1, "0xd05", ARM) + "Hardware\t: RK3568 EVB1\n",
            "RK3568 EVB1",
        ),
        (core(0, "0xd05", ARM) + core(1, "0xd0b", ARM), "0xd05 0xd0b"),
        ("Processor\t: AArch64 Processor rev 0 (aarch64)\n" + core(0, "0xd0c") * 2, "0xd0c"),
        ("processor\t: 0\nmodel name\t: AMD EPYC\n" * 2, "AMD EPYC"),
    ],
)
def test_the_cpu_is_named_by_what_tells_chips_apart(tmp_path, cpuinfo, cpu):
    def shell(script):
        script = script.replace("/proc/cpuinfo", str(tmp_path / "cpuinfo"))
        return subprocess.check_output(["sh", "-c", script], text=True)

    (tmp_path / "cpuinfo").write_text(cpuinfo)
    facts = machine_facts(SimpleNamespace(shell=shell))
    assert (facts["cpu"], facts["cpu_count"]) == (cpu, 2)
