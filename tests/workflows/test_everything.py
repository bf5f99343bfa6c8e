"""`bench.all`."""

import json
from pathlib import Path

import pytest

from benchlab.errors import LabFault
from benchlab.suites.base import Suite
from benchlab.suites.custom import CustomSuite
from benchlab.tasks import program
from benchlab.workflows import every_suite


@pytest.fixture
def bare_machine(tmp_path):
    """One with no Docker engine and no session yet."""
    return {"BENCHLAB_CACHE": tmp_path / "cache", "DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}


def test_it_runs_what_it_can_and_ends_with_one_report(user, browse, bare_machine):
    done = user("bench.all", env=bare_machine)
    assert done.out.splitlines()[-1] == "The report is in results/report.html"
    (sort,) = user.folder.glob("results/*-sort-*")
    comparison = json.loads((sort / "comparison.json").read_text())
    gating = [case for case in comparison["cases"] if case["gates"]]
    assert len(gating) == 3
    assert all(case["ratio"] < 1 and case["verdict"] != "regressed" for case in gating)

    report = browse(user.folder / "results/report.html", width=360)
    assert report.text("h1").startswith("Nothing")
    assert report.texts("h2") == ["compress", "startup", "sort", "fpga"]
    assert report.texts(".absent > span") == [
        "bench.ark",
        "bench.bolt",
        "bench.onednn",
        "bench.mindspore",
    ]
    assert "bench.all --download" in report.texts(".absent")[-1]
    assert "not an FPGA" in report.texts(".byline")[-1]
    assert len(report.rows("ratios")) == 3
    assert report.fits()


def test_a_dry_run_writes_nothing(user, bare_machine):
    summary = user("bench.all", "--dry-run", "--format=json", env=bare_machine).json()
    assert summary["report"] is None
    assert [stop["status"] for stop in summary["suites"]] == [0] * 8
    assert not (user.folder / "results").exists()


class Unreachable(Suite):
    name, summary = "far", "Never starts."

    def plan(self, values):
        raise LabFault("The card is unplugged.")


def test_a_suite_that_cannot_start_fails_the_report_too(tmp_path, browse, monkeypatch, capsys):
    monkeypatch.setattr(every_suite, "all_suites", lambda: [Unreachable(), CustomSuite()])
    monkeypatch.setattr(every_suite, "EXAMPLES", {"startup": {}})
    assert (
        program.run(
            ["bench.all", "--repeats=1", "--warmup=0", "--format=json", f"--out={tmp_path}/all"]
        )
        == 3
    )
    summary = json.loads(capsys.readouterr().out)
    assert (
        Path(summary["report"])
        == tmp_path / "all/report.html"
        == Path(summary["suites"][1]["run"]).parent / "report.html"
    )
    report = browse(Path(summary["report"]))
    assert report.text("h1") == "1 could not start"
    assert report.text(".runs .bad") == "bench.farCould not start. The card is unplugged."
