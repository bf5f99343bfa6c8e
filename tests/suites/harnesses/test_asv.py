"""The real asv, on a small project."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchlab.errors import BadInput
from benchlab.suites.base import Failure
from benchlab.suites.harnesses.importing import read_runs
from tests.suites.harnesses.builds import PROGRAMS
from tests.suites.harnesses.test_captured import CAPTURED

pytestmark = pytest.mark.slow

ASV = [sys.executable, "-m", "asv"]
PLAIN = "codec.Codec.time_encode('plain', 1)"


@pytest.fixture
def project(sample):
    return Path(shutil.copytree(PROGRAMS / "asv", Path(sample.cwd, "a project")))


def test_each_benchmark_keeps_its_meaning_and_the_checkout_is_only_read(sample, project):
    before = set(project.rglob("*"))
    line = f"cd 'a project' && {shlex.join(ASV)} run"
    env = {"PYTHONPATH": ".", "HOME": str(project)}
    results = sample("asv", ["sh", "-c", line], **env)
    assert {name: (each.status, *each.metrics) for name, each in results.items()} == {
        PLAIN: ("passed", "time"),
        "codec.Codec.time_encode('absent', 1)": ("skipped",),
        "codec.Codec.time_encode('broken', 1)": ("failed",),
        "codec.Start.time_cold": ("passed", "time"),
        "codec.peakmem_buffer": ("passed", "peak_memory"),
        "codec.track_pause": ("passed", "value"),
    }
    message = results["codec.Codec.time_encode('broken', 1)"].message
    assert message == "It failed. AssertionError: bad input"
    assert 0.002 <= results[PLAIN].metrics["time"].value < 0.2
    assert results["codec.Start.time_cold"].metrics["time"].value >= 0.1
    assert results["codec.peakmem_buffer"].metrics["peak_memory"].value > 30e6
    assert results["codec.track_pause"].metrics["value"].unit == "B"
    assert len(results[PLAIN].details["origin"]["version"]) == 12
    assert all("__pycache__" in path.parts for path in set(project.rglob("*")) - before)


def test_our_filter_adds_to_the_users(sample, project):
    argv = [*ASV, "run", "--config", "a project/asv.conf.json", "-b", "encode", "--python=same"]
    results = sample(
        "asv", argv, lambda name: "plain" in name or "cold" in name, PYTHONPATH="a project"
    )
    assert list(results) == [PLAIN]


def test_commits_are_left_to_benchlab(sample, project):
    sample.cwd = str(project)
    with pytest.raises(BadInput, match=r"bench\.diff"):
        sample("asv", [*ASV, "continuous", "main", "HEAD"])
    with pytest.raises(Failure):
        sample("asv", [*ASV, "run", "main^!"])
    assert "Leave out the range" in sample.site.steps[-1].outcome.tail


def test_a_results_folder_gives_all_recorded_samples(project):
    conf = {"version": 1, "repo": ".", "branches": ["HEAD"], "environment_type": "existing"}
    (project / "asv.conf.json").write_text(json.dumps(conf))
    script = f"""
        git init -q; git -c user.name=a -c user.email=a@example.invalid commit -qm a --allow-empty
        export HOME=$PWD ASV_PYTHONPATH=$PWD
        echo '{{"version": 1, "lab1": {{"machine": "lab1"}}}}' > .asv-machine.json
        {shlex.join(ASV)} run --set-commit-hash HEAD --record-samples -b 'plain|track'
    """
    subprocess.run(["sh", "-ec", script], cwd=project, check=True)
    [path] = project.glob("results/lab1/*-*.json")
    document = json.loads(path.read_text())
    row = document["results"]["codec.Codec.time_encode"]
    recorded = row[document["result_columns"].index("samples")][0]
    assert len(recorded) == 10
    for place in (path, path.parent, path.parent.parent):
        [imported] = read_runs(place)
        cases = {case.name: case for case in imported.run.cases}
        assert cases[PLAIN].metrics["time"].samples == recorded
        assert cases["codec.track_pause"].metrics["value"].unit == "B"
    with pytest.raises(BadInput, match="whole results folder"):
        read_runs(path.with_name("machine.json"))
    path.write_text(path.read_text()[:-50])
    with pytest.raises(BadInput, match=f"{path.name} is not valid JSON"):
        read_runs(path.parent)


@pytest.mark.parametrize(("later_version", "change_points"), [("edited", 0), ("first", 1)])
def test_history_compares_only_one_version_of_a_benchmark(user, later_version, change_points):
    document = json.loads((CAPTURED / "asv.json").read_text())
    for day, seconds in enumerate([2, 2.004, 2.008, 8, 8.016, 8.032]):
        row = [[seconds], [], "first" if day < 3 else later_version]
        document |= {"commit_hash": str(day) * 40, "results": {"io.time_load": row}}
        document["date"] += 86_400_000
        user.write(f"asv/lab1/{day}.json", json.dumps(document))
    user.write("asv/lab1/machine.json", '{"version": 1}')
    user("results.import", "asv")
    assert user("results.history").out.count("  standing  ") == change_points
