"""Histories in commit order, and the sweep that fills them."""

import shlex
import signal

import pytest

from benchlab.results.record import Provenance
from benchlab.workflows.sweep import coarse_to_fine
from tests.results.team import git, keep, project
from tests.support import wait_until

SIZES = [1000] * 3 + [2000] * 3


@pytest.fixture(autouse=True)
def _own_builds(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("BENCHLAB_CACHE", str(tmp_path_factory.getbasetemp() / "series-cache"))


def only_series(user, *flags):
    (series,) = user("results.history", "--format=json", *flags).json()["cases"]
    return series


def test_shuffled_commits_on_two_hosts_give_one_series(user, rig_folder):
    commits = project(user.folder, SIZES)
    uname = rig_folder / "bin/uname"
    for turn, at in enumerate([4, 0, 5, 2, 1, 3, 0]):
        uname.write_text(f"#!/bin/sh\necho runner{turn % 2}\n")
        uname.chmod(0o755)
        git(user.folder, "checkout", "-q", commits[at])
        user("bench.run", "suite.toml", "--machine=ci")
    assert user.record()["members"][0]["facts"]["machine"] == "runner0"
    series = only_series(user)
    assert [point["revision"] for point in series["points"]] == commits
    assert [len(point["runs"]) for point in series["points"]] == [2, 1, 1, 1, 1, 1]
    (change,) = series["change_points"]
    assert (change["previous_revision"], change["revision"]) == (commits[2], commits[3])
    assert (series["machine"], change["verdict"], change["also_changed"]) == ("ci", "regressed", [])
    assert len(only_series(user, "--branch", commits[1])["points"]) == 2
    assert user(*shlex.split(change["bisect"]), "--format=json").json()["commit"] == commits[3]


def test_a_run_records_its_commit_and_uncommitted_changes_stand_apart(user):
    (commit,) = project(user.folder, [1000])
    user("bench.run", "suite.toml")
    provenance = user.record()["provenance"]
    assert (user.record()["revision"], provenance["branch"]) == (commit, "main")
    assert (provenance["time"], provenance["dirty"]) == ("2025-01-01T00:00:00+00:00", False)
    user.write("value", "5000")
    user("bench.run", "suite.toml")
    points = only_series(user)["points"]
    assert [(point["value"], point["dirty"]) for point in points] == [(1000, False), (5000, True)]
    assert ".index" not in git(user.folder, "status", "--porcelain", "-uall")


def test_shallow_clones_are_ordered_by_their_parents(user):
    for number, at in enumerate([2, 0, 3, 1]):
        commit = Provenance(f"c{at}", "2025-01-01T00:00:00+00:00", [f"c{at - 1}"])
        keep(user.folder / "results", number, revision=f"c{at}", provenance=commit)
    assert [point["revision"] for point in only_series(user)["points"]] == ["c0", "c1", "c2", "c3"]


def test_runs_with_only_a_revision_are_placed_by_the_checkout(user):
    commits = [commit[:8] for commit in project(user.folder, [1, 2, 3])]
    for number, revision in enumerate([commits[2], commits[0], "abcdef12", commits[1], commits[0]]):
        keep(user.folder / "results", number, revision=revision)
    assert [point["revision"] for point in only_series(user)["points"]] == [*commits, "abcdef12"]


def test_each_side_is_filed_under_its_own_revision(user):
    old, new = project(user.folder, [1000, 2000])
    user("bench.diff", old, new, "--task", "bench.run suite.toml", status=1)
    points = only_series(user)["points"]
    assert [(point["revision"], point["value"]) for point in points] == [(old, 1000), (new, 2000)]
    assert user("results.list", "--format=json").json()[0]["verdict"] == "regressed"

    user.write(
        "suite.toml", (user.folder / "suite.toml").read_text().replace("cat value", "echo $N")
    )
    sides = ["--env=N=1", "--versus=env.N=9", "--revision=new", "--store=other"]
    user("bench.run", "suite.toml", *sides, status=1)
    (point,) = only_series(user, "--store=other")["points"]
    assert (point["revision"], point["value"]) == ("new", 9)


def test_another_cpu_is_marked_and_is_no_regression(user):
    for number in range(12):
        cpu, seconds = ("A", 1) if number < 6 else ("B", 2)
        keep(user.folder / "results", number, seconds, cpu=cpu, host=f"vm{number}", machine="ci")
    series = only_series(user)
    assert (series["cpu_changes"], series["change_points"]) == ([6], [])
    assert "new CPU" in user("results.history").out
    assert "the CPU differs too" in user("results.compare", "run5", "run6", status=3).out


def test_a_change_point_names_options_and_packages_that_changed_with_it(user):
    for number in range(12):
        level = 1 + (number >= 6)
        settings = {"options": {"level": level}, "session": {"packages": {"numpy": f"{level}.0"}}}
        keep(user.folder / "results", number, level, **settings)
    assert only_series(user)["change_points"][0]["also_changed"] == [
        "The options changed there too: --level 1 -> 2.",
        "The toolchain changed there too: packages numpy 1.0 -> 2.0.",
    ]


def test_a_run_of_some_cases_does_not_stand_for_the_whole_task(user):
    commits = project(user.folder, [1, 2])
    user("bench.run", "suite.toml", "--filter=size")
    words = ["bench.sweep", f"{commits[0]}..main", "--task", "bench.run suite.toml"]
    assert user(*words, "--format=json").json()["commits"][0]["outcome"] == "measured"


def test_a_sweep_goes_from_coarse_to_fine():
    assert "".join(coarse_to_fine("abcdefghi")) == "iaecgbdfh"
    assert ["".join(coarse_to_fine(items)) for items in ("a", "ab")] == ["a", "ba"]


def test_a_sweep_skips_what_is_stored_or_broken_and_can_be_resumed(user, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside")
    commits = project(user.folder, [1, *SIZES[:2], "broken", *SIZES[3:]])
    user("bench.run", "suite.toml")
    build = f"! grep broken value && [ -f {outside}/go -o $(cat value) = 1000 ] || "
    build += f"{{ grep broken value && exit 1; touch {outside}/stuck; sleep 300; }}"
    words = [
        "bench.sweep",
        f"{commits[0]}..main",
        "--build",
        build,
        "--task",
        "bench.run suite.toml",
    ]
    process = user.start(*words)
    wait_until((outside / "stuck").exists, "a slow build")
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    (outside / "go").touch()
    outcomes = {
        step["hash"]: step["outcome"] for step in user(*words, "--format=json").json()["commits"]
    }
    assert [outcomes[commit] for commit in commits[1:]] == [
        *("stored", "stored", "does not build", "measured", "measured", "stored")
    ]
    series = only_series(user)
    assert [point["value"] for point in series["points"]] == [1000, 1000, 2000, 2000, 2000]
    harmless = ["--fail-on=skipped", "--metric=size", "--label=by=me", "--threshold=9"]
    assert "stored: 5, does not build: 1" in user(*words, *harmless).out
    assert "needs two sides" in user(*words, "--duet", status=2).err
    words[1] = "main~..main"
    assert "measured: 1" in user(*words, "--env=FAST=1").out
    assert "measured: 1" in user(*words, "--env=FAST=1", "--build=true").out
    assert "no range" in user("bench.sweep", "main", "--task", "bench.run suite.toml", status=2).err
