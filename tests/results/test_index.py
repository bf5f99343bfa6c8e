"""The index is only a cache: whatever happens to it or to the folders, answers follow the folders."""

import shutil
import subprocess

import pytest

from benchlab.results import index
from tests import support
from tests.results.team import keep
from tests.support import ROOT, need_programs, need_root, wait_until


def listed(user, *flags):
    return [run["id"] for run in user("results.list", "--format=json", *flags).json()]


def values(user):
    (series,) = user("results.history", "--format=json").json()["cases"]
    return [round(point["value"]) for point in series["points"]]


def index_file(user):
    return user.folder / "results" / index.FOLDER / index.FILE


def test_runs_that_are_copied_in_changed_or_deleted_are_noticed(user):
    results = user.folder / "results"
    first, _ = keep(results, 1, 1), keep(results, 2, 2)
    assert values(user) == [1, 2]
    shutil.copytree(keep(user.folder / "other", 0, 7), results / "copied é\\n")
    keep(results, 2, 5)
    shutil.rmtree(first)
    assert (listed(user), values(user)) == (["run0", "run2"], [7, 5])
    (results / "run2/run.json").write_text("{")
    for _ in range(2):
        assert "not valid JSON" in user("results.history").err
    assert listed(user, "--status=unreadable") == ["run2"]


def test_a_changed_or_deleted_comparison_is_noticed(user):
    def verdict():
        return user("results.list", "--format=json").json()[0]["verdict"]

    user("bench.cmd", "true {n}", "--set=n=1", "--versus=n=2", "--repeats=2")
    file = user.latest() / "comparison.json"
    assert verdict() == "inconclusive"
    file.write_text(file.read_text().replace('"inconclusive"', '"improved"'))
    assert verdict() == "improved"
    file.unlink()
    assert verdict() == "inconclusive"


@pytest.mark.parametrize(
    "damage", [lambda data: b"text", lambda data: data[:5000] + b"\xff" * 99999]
)
def test_a_damaged_index_is_made_again(user, damage):
    keep(user.folder / "results", 1, 3)
    assert values(user) == [3]
    index_file(user).write_bytes(damage(index_file(user).read_bytes()))
    assert values(user) == [3]
    assert index_file(user).read_bytes().startswith(b"SQLite")


def test_several_writers_and_a_kill_leave_each_run_once(user):
    for number in range(300):
        keep(user.folder / "results", number)
    killed, *others = [user.start("results.list") for _ in range(3)]
    wait_until(lambda: index_file(user).exists() and index_file(user).stat().st_size, "the index")
    killed.kill()
    assert [len(each.communicate()[0].splitlines()) for each in others] == [301, 301]
    assert len(values(user)) == 300


@pytest.mark.parametrize("has_old_index", [False, True])
def test_a_read_only_store_is_read_whole(user, monkeypatch, has_old_index):
    need_root("a mount namespace")
    need_programs("unshare")
    keep(user.folder / "results", 1, 1)
    if has_old_index:
        listed(user)
    keep(user.folder / "results", 2, 2)
    enter = ["unshare", "-m", "sh", "-c", 'mount --bind -o ro results results && exec "$@"', "sh"]
    plain = support.ENTRY_POINTS["benchlab"]
    monkeypatch.setitem(support.ENTRY_POINTS, "benchlab", lambda task: [*enter, *plain(task)])
    assert values(user) == [1, 2]
    assert index_file(user).exists() == has_old_index


def test_the_list_is_filtered(user):
    keep(user.folder / "results", 1, revision="abc1", labels={"job": "nightly"})
    keep(user.folder / "results", 2, revision="def2", machine="runners")
    assert listed(user, "--revision=abc") == listed(user, "--label=job=nightly") == ["run1"]
    assert listed(user, "--machine=runners", "--suite=demo", "--status=passed") == ["run2"]
    assert "None of the 2 runs" in user("results.list", "--status=regressed").err


def test_a_store_of_release_1_opens_whole_and_is_not_rewritten(user):
    records = list((ROOT / "tests/results/format-1").rglob("run.json"))
    for number, record in enumerate(records):
        shutil.copytree(record.parent, user.folder / "results" / f"run{number}")
    shutil.copytree(user.folder / "results", user.folder / "before")
    statuses = [run["status"] for run in user("results.list", "--format=json").json()]
    assert len(statuses) == len(records) > 0
    assert "unreadable" not in statuses
    assert user("results.history", "--format=json").json()["cases"]
    user("results.site")
    user("results.push", "shared")
    subprocess.run(
        ["diff", "-r", "-x", index.FOLDER, "before", "results"], cwd=user.folder, check=True
    )


def test_pruning_frees_logs_and_keeps_samples(user):
    old, new = (
        keep(user.folder / "results", 1),
        keep(user.folder / "results", 2, finished="2999-01-01"),
    )
    for place in (old, new):
        user.write(place / "logs/a.out", "x" * 2048)
    (old / "work").symlink_to(user.write("mine/file", "kept").parent)
    assert "Would free 2 KiB" in user("results.prune", "--older-than=30", "--dry-run").out
    assert (old / "logs").exists()
    assert "Freed 2 KiB" in user("results.prune", "--older-than=30").out
    assert [(place / "logs").exists() for place in (old, new)] == [False, True]
    assert (user.folder / "mine/file").exists()
    assert len(values(user)) == 2


def test_a_folder_whose_name_is_not_utf8_is_listed_and_forgotten(user):
    results = user.folder / "results"
    folder = keep(results, 1, 1).rename(results / "caf\udce9")
    assert listed(user) == listed(user) == ["run1"]
    shutil.rmtree(folder)
    assert listed(user) == []
