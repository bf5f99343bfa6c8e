"""The real pyperf."""

import sys
from pathlib import Path

import pytest

from benchlab.suites.base import Failure
from benchlab.suites.harnesses.sampling import recognise
from tests.suites.harnesses.builds import PROGRAMS

SCRIPT = [sys.executable, str(PROGRAMS / "pyperf_codec.py")]


def test_workers_get_the_sides_variables_and_a_users_file_is_kept(sample):
    baseline = Path(sample.cwd, "baseline.json")
    baseline.write_text("kept")
    results = sample("pyperf", [*SCRIPT, "-o", baseline.name], MILLISECONDS="50")
    assert list(results) == ["encode", "parse text"]
    assert 0.05 <= results["encode"].metrics["time"].value < 5
    assert 0.004 <= results["parse text"].metrics["time"].value < 0.4
    assert baseline.read_text() == "kept"
    assert recognise(sample.last.outcome) == "pyperf"

    assert sample("pyperf", SCRIPT, FAULT="0")["parse text"].status == "failed"
    with pytest.raises(Failure, match="exit status 1"):
        sample("pyperf", SCRIPT, FAULT="1")


def test_flags_do_not_go_to_the_program_of_pyperf_command(sample):
    argv = [sys.executable, "-m", "pyperf", "command", "-l1", "-n1", "-p1", "sleep", "0.01"]
    assert sample("pyperf", argv)["command"].metrics["time"].value >= 0.01
