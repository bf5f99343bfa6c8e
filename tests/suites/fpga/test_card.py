"""The card flow, with a stand-in for the host program, its generator and XRT. No card is used."""

import json
import os

import pytest

from benchlab.suites.fpga.fmindex import fmfile, texts
from benchlab.suites.fpga.legacy import import_results
from tests.standins import vitis
from tests.support import ENTRY_POINTS, warnings_of

SMALL = ("-c", "20", "-m", "500", "-l", "4", "-d", "data", "-f", "dna", "-k", "final", "-n", "1")


class Project:
    """The original's folder layout, with the user in the folder where its script ran."""

    def __init__(self, user):
        self.user, self.root = user, user.folder / "my project"
        self.folder = user.folder = vitis.install(self.root)
        self.log = self.root / "launches"
        for name, make in texts.GENERATED.items():
            text = make(5000)
            fmfile.write(text, user.write(f"data/{name}", text.tobytes()).with_suffix(".fm"))

    def __call__(self, *flags, **options):
        env = f"--env=XILINX_XRT={self.root}/xrt", f"--env=STANDIN_LOG={self.log}"
        return self.user("bench.fpga", *flags, *env, **options)

    def launches(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def case(self):
        (case,) = self.user.record()["cases"]
        return case


@pytest.fixture
def project(user):
    return Project(user)


def medians(case):
    return {name: metric["samples"][0] for name, metric in case["metrics"].items()}


ON_A_CARD = pytest.approx(
    {
        "kernel_time": 4,
        "patterns_per_second": 5,
        "compute_unit_time": 3.9,
        "transfer_time": 0.05,
        "mean_power": 32.51,
        "energy": 130.04,
    }
)


@pytest.mark.parametrize("via", ENTRY_POINTS)
def test_the_originals_command_line(user, via):
    lists = (
        ["-l", "4,6,8", "-f", "dna,xml"]
        if via == "invoke"
        else ["-l", "4", "6", "8", "-f", "dna", "xml"]
    )
    flags = [
        "-n",
        "5",
        "-c",
        "7500",
        "-m",
        "900",
        "-d",
        "data",
        "-k",
        "final",
        "-t",
        "hw",
        "-s",
        "300",
        "-r",
        "1",
    ]
    out = user("bench.fpga", *flags, *lists, "--dry-run", via=via).out
    here, sample = user.folder, f"{user.folder}/results/RUN/work/sample"
    assert "5 measured rounds" in out
    assert (
        f"{here.parent}/generate_test_data {here}/data/xml {here}/data/xml.fm "
        f"{sample}/test.txt 7500 8 900\n" in out
    )
    host = f"{here}/benchmark {here}/data/dna.fm {here}/hw/final.xclbin {sample}/test.txt 1 300\n"
    assert out.count(f"env -uXCL_EMULATION_MODE {host}") == 3


def test_the_long_flags_and_the_default_target(user):
    flags = "--repeats 2 --count 9 --maxmatches 3 --lengths 4 --dir d --files f --kernel k"
    flags += " --localsize 0 --ndrange 0"
    out = user("bench.fpga", *flags.split(), "--dry-run").out
    assert "XCL_EMULATION_MODE=sw_emu" in out
    assert "/sw_emu/k.xclbin" in out


@pytest.mark.parametrize("version", vitis.RELEASES)
def test_a_card_is_measured_under_each_release(project, version):
    vitis.install(project.root, version)
    done = project(*SMALL, "-t", "hw", env={"XCL_EMULATION_MODE": "sw_emu"})
    assert medians(project.case()) == ON_A_CARD
    assert f"FPGA {vitis.USED}" in done.out
    assert not warnings_of(project.user.record())
    assert project.user.record()["details"]["xrt_version"] == version
    kept = project.user.latest() / next(
        log for log in project.case()["logs"] if log.endswith(".profile")
    )
    assert (kept / vitis.RELEASES[version][0]).read_text() == vitis.summary()


@pytest.mark.parametrize("target", ["sw_emu", "hw_emu"])
def test_emulation_is_never_shown_as_an_fpga(project, target):
    assert "on the CPU, not an FPGA" in project(*SMALL, "-t", target).out
    assert project.case()["params"]["device"] == target
    assert set(project.case()["metrics"]) == {
        "kernel_time",
        "patterns_per_second",
        "compute_unit_time",
    }


def test_patterns_are_fresh_each_repeat_and_the_same_on_both_sides(project):
    project(*SMALL, "-t", "hw", "-n", "3", "--versus", "kernel=unopt", "--tolerance=none")
    seen = {"final": [], "unopt": []}
    for launch in project.launches():
        seen[os.path.basename(launch["xclbin"]).removesuffix(".xclbin")].append(
            tuple(launch["patterns"])
        )
        assert launch["sizes"] == (["1", "300"] if "final" in launch["xclbin"] else ["0", "1"])
        assert launch["folder"] == ["test.txt", "xrt.ini"]
    assert seen["final"] == seen["unopt"]
    assert len(set(seen["final"])) == len(seen["final"]) >= 3


def test_our_generator_serves_a_host_program_too(project):
    (project.root / "generate_test_data").unlink()
    for _ in range(2):
        project(*SMALL, "--seeded-patterns", "--seed", "7")
    first, second = (launch["patterns"] for launch in project.launches())
    assert first == second
    assert len(first) == 20


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("silent", "left no profile summary"),
        ("crash", "exit status 1"),
        ("no-kernel", "no time for any kernel"),
        ("emulated", "of a sw_emu run"),
    ],
)
def test_a_launch_without_a_true_measurement_fails(project, fault, message):
    project.user.write("hw/profile_summary.csv", vitis.summary())
    project(*SMALL, "-t", "hw", f"--env=STANDIN_FAULT={fault}", status=1)
    assert message in project.case()["message"]
    assert project.case()["metrics"] == {}


def test_an_earlier_samples_profile_is_never_read_again(project):
    project(*SMALL, "-n", "2", "--env=STANDIN_FAULT=silent-later", status=1)
    assert len(project.case()["metrics"]["kernel_time"]["samples"]) == 1


def test_the_users_ini_is_kept_and_named_when_it_is_too_old(project):
    ini = project.user.write("hw/xrt.ini", "[Debug]\nprofile=true\n")
    assert "There is no energy figure" in project(*SMALL, "-t", "hw").out
    vitis.install(project.root, "2.14.354")
    assert f"Check that {ini} turns profiling on" in project(*SMALL, "-t", "hw", status=1).out


def test_a_generator_that_never_ends_is_killed(project):
    project(
        "-k", "final", "-d", "data", "-f", "dna", "-l", "1", "-m", "1", "--timeout", "1", status=1
    )
    assert project.case()["status"] == "timeout"
    assert "--maxmatches" in project.case()["message"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-t", "hw"], "needs a kernel"),
        (["-k", "final"], "Name them with -d"),
        ([*SMALL, "-k", "memory"], "sw_emu/memory.xclbin"),
        (
            [*SMALL, "--host-program", "target:/absent/fpga/host"],
            "no file target:/absent/generate_test_data",
        ),
    ],
)
def test_with_a_card_flag_nothing_falls_back_to_the_cpu(project, flags, message):
    assert message in project(*flags, status=2).err
    assert not list(project.folder.glob("results/*"))


def test_the_originals_result_files_are_added_to_earlier_ones(project):
    earlier = project.user.write("final_results/dna.len4/run0.json", "{}")
    done = project(*SMALL, "-t", "hw", "-n", "2", "--legacy-results", ".")
    assert "Wrote final_results/dna.len4/run1.json to run2.json" in done.out
    assert earlier.read_text() == "{}"
    document = json.loads(earlier.with_name("run2.json").read_text())
    assert document["timeline"] == {"START": "1000.0", "END": "5000.0"}
    assert document["power"][0] == {"timestamp": 0, "power": pytest.approx(30)}
    assert document["Kernel Execution"] == [{"kernel": "fmindex", "enqueues": 1, "time": 4000}]
    assert document["Compute Unit Utilization"][0] == {
        "cu": "fmindex_0",
        "kernel": "fmindex",
        "time": 3900,
    }
    (source,) = import_results(earlier.parents[1])
    (imported,), measured = source.run.cases, project.case()
    assert (imported.name, imported.params) == (measured["name"], measured["params"])
    del measured["metrics"]["patterns_per_second"]
    assert {name: metric.samples[0] for name, metric in imported.metrics.items()} == medians(
        measured
    )


def test_over_ssh_programs_and_companions_are_sent(project, sshd):
    project.user.write("notes/tables.bin", "")
    project(*SMALL, "-t", "hw_emu", "-n", "2", "--companions", "notes/tables.bin", "--on", sshd.on)
    first, second = project.launches()
    assert first["folder"] == ["emconfig.json", "tables.bin", "test.txt", "xrt.ini"]
    assert str(project.root) not in first["index"] + first["xclbin"]
    assert first["patterns"] != second["patterns"]
    assert project.case()["metrics"]["kernel_time"]["samples"] == [4, 4]
    assert len(list(project.user.latest().glob("logs/*/*.profile/profile_summary.csv"))) == 2


def test_over_ssh_a_project_on_the_target_is_used_where_it_lies(project, sshd, tmp_path):
    sshd.export(XCL_EMULATION_MODE="sw_emu")
    project.user.folder = tmp_path
    there = f"target:{project.folder}"
    project(
        *SMALL,
        "-t",
        "hw",
        "--host-program",
        f"{there}/benchmark",
        "-d",
        f"{there}/data",
        "--on",
        sshd.on,
    )
    (launch,) = project.launches()
    assert (launch["index"], launch["xclbin"]) == (
        f"{project.folder}/data/dna.fm",
        f"{project.folder}/hw/final.xclbin",
    )
    assert medians(project.case()) == ON_A_CARD


def test_over_ssh_a_huge_index_on_a_shared_disk_is_not_sent(project, sshd):
    os.truncate(project.folder / "data/dna.fm", 4_000_000_000)  # A sparse file.
    project(*SMALL, "--on", sshd.on)
    assert project.launches()[0]["index"] == f"{project.folder}/data/dna.fm"
