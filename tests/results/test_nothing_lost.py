"""Pruning, the site, `--out`, pushes and pulls lose neither a run nor a user's file."""

import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from benchlab.errors import BadInput
from benchlab.results import store
from benchlab.results.journal import Journal
from benchlab.workflows import pruning, website
from benchlab.workflows.catalog import Catalog
from benchlab.workflows.history import HistoryQuery
from benchlab.workflows.sharing import bundles
from benchlab.workflows.sharing.destinations import Folder
from tests.results.team import keep
from tests.results.test_release_2 import VERSUS


def catalog(folder):
    return Catalog(folder, print)


def files(folder):
    return {
        str(at.relative_to(folder)): at.read_bytes() for at in folder.rglob("*") if at.is_file()
    }


def test_pruning_keeps_artifacts(user):
    case = "name = 'a'\ncommand = 'echo log; echo kept >trace.bin'\nartifacts = ['trace.bin']"
    suite = user.write("suite.toml", f"python = 'caller'\n[[cases]]\n{case}")
    user("bench.run", suite, "--repeats=1", "--warmup=0")
    assert user("results.prune", "--older-than=0", "--format=json").json()["bytes"] == len("log\n")
    assert files(user.latest() / "logs") == {"a/artifacts/trace.bin": b"kept\n"}


def test_pruning_spares_a_run_that_is_being_extended(user):
    run = keep(user.folder / "results", 1)
    artifact = user.write(run / "logs/lab1/a/base/artifacts/work/trace", "kept")
    log = user.write(run / "logs/artifacts/measure-0.out", "a case of that name")

    def prune():
        return list(pruning.prune(run.parent, catalog(run.parent).runs(), 0, dry_run=False))

    with closing(Journal(run)):
        assert prune() == []
    assert prune() == [("run1", 19)]
    assert (artifact.exists(), log.exists(), prune()) == (True, False, [])


def build_site(folder, **flags):
    website.build(
        catalog(folder / "results"), HistoryQuery(folder=folder, **flags), folder / "site"
    )
    return sorted(page.name[0] for page in (folder / "site/cases").iterdir())


@pytest.mark.parametrize("has_site", [False, True])
@pytest.mark.parametrize("name", ["index.html", "report.css", "report.js", "plotly.min.js"])
def test_the_site_replaces_no_file_of_the_user(user, name, has_site):
    keep(user.folder / "results", 1)
    if has_site:
        build_site(user.folder)
    user.write(f"site/{name}", "mine")
    before = files(user.folder / "site")
    with pytest.raises(BadInput, match=f"did not write .*{name}"):
        build_site(user.folder)
    assert files(user.folder / "site") == before


@pytest.mark.parametrize("name", ["site.json", "cases"])
def test_the_site_needs_the_names_of_its_own_files(user, name):
    keep(user.folder / "results", 1)
    user.write(f"site/{name}", '{"title": "mine"}')
    with pytest.raises(BadInput, match="did not write"):
        build_site(user.folder)


def test_a_site_of_release_2_is_built_again(user):
    keep(user.folder / "results", 1)
    user.write("site/index.html", '<meta name="generator" content="benchlab 0.1.0">')
    user.write("site/site.json", "{}")
    user.write("site/report.css", "body {}")
    assert build_site(user.folder) == build_site(user.folder) == ["a"]


def test_a_page_goes_only_with_its_runs_and_never_with_a_filter(tmp_path):
    keep(tmp_path / "results", 1, names=["a"])
    gone = keep(tmp_path / "results", 2, names=["b"])
    assert build_site(tmp_path) == build_site(tmp_path, globs=["a"]) == ["a", "b"]
    shutil.rmtree(gone)
    assert build_site(tmp_path) == ["a"]


@pytest.mark.parametrize("name", ["comparison.json", "explanation.json", "logs/x", "duet/x"])
def test_a_run_takes_no_folder_whose_files_it_would_replace(user, name):
    user.write(f"out/{name}", "mine")
    with pytest.raises(BadInput, match="never overwrites"):
        store.claim(user.folder / "out")
    assert files(user.folder / "out") == {name: b"mine"}


@pytest.mark.parametrize("name", [*store.RUN_FILES, store.JOB])
def test_out_replaces_no_file_of_a_run_even_through_a_link(user, name):
    run = keep(user.folder, 1)
    user.write(run / name, "the run's")
    (user.folder / "link").symlink_to(run / name)
    for out in (run / name, user.folder / "link"):
        with pytest.raises(BadInput, match="belongs to a run"):
            store.write_output(out, "other", [])
    assert (run / name).read_text() == "the run's"


def test_out_may_be_a_pipe():
    reader, writer = os.pipe()
    store.write_output(Path(f"/dev/fd/{writer}"), "text", [])
    os.close(writer)
    with os.fdopen(reader) as pipe:
        assert pipe.read() == "text"


def test_other_flags_do_not_replace_a_runs_verdict_nor_a_report_the_users_page(user):
    run = shutil.copytree(VERSUS, user.folder / "run")
    user.write("run/report.html", "<p>mine</p>")
    before = files(run)
    user("results.compare", "run", "--threshold=1", "--out=run", status=2)
    user("results.report", "run", status=2)
    assert files(run) == before


def test_two_pulls_at_once_store_each_run_once(tmp_path):
    for number in range(20):
        keep(tmp_path / "results", number)
    bundles.push(catalog(tmp_path / "results"), Folder(tmp_path / "shared"))
    both_began = threading.Barrier(2)

    class Shared(Folder):
        def names(self):
            both_began.wait(60)
            return super().names()

    def pull(_):
        return bundles.pull(catalog(tmp_path / "copy"), Shared(tmp_path / "shared"), print)

    with ThreadPoolExecutor() as pool:
        assert sorted(len(transfer.moved) for transfer in pool.map(pull, "12")) == [0, 20]
    assert len(catalog(tmp_path / "copy").runs()) == 20


def share(folder, source="results", *, pull_into="copy"):
    bundles.push(catalog(folder / source), Folder(folder / "shared"))
    return bundles.pull(catalog(folder / pull_into), Folder(folder / "shared"), print)


def test_the_form_with_more_samples_wins_whatever_the_clocks_say(tmp_path):
    place = keep(tmp_path / "results", 1)
    share(tmp_path)
    notes = tmp_path / "copy/run1/notes.txt"
    notes.write_text("mine")
    extended = store.load(place)
    extended.cases[0].metrics["time"].add(1.0, "confirm", 99)
    extended.finished = "2020-01-01T00:00:00+00:00"
    store.save(extended, place)
    for name in ("copy", "fresh"):
        assert share(tmp_path, pull_into=name).moved == ["run1"]
        assert share(tmp_path, pull_into=name).moved == []
        assert store.load(tmp_path / name / "run1") == extended
    assert notes.read_text() == "mine"


def test_two_runs_with_one_id_both_arrive(tmp_path):
    for number in (1, 2):
        keep(tmp_path / f"job{number}", number, id="nightly")
        share(tmp_path, f"job{number}")
    assert len(catalog(tmp_path / "copy").runs()) == 2


def test_a_run_that_is_extended_during_a_push_can_be_pulled(tmp_path):
    keep(tmp_path / "results", 1)

    class Slow(Folder):
        def names(self):
            keep(tmp_path / "results", 1, finished="2025-03-01")
            return set()

    bundles.push(catalog(tmp_path / "results"), Slow(tmp_path / "shared"))
    assert share(tmp_path) == bundles.Transfer(moved=["run1"])


def test_a_run_that_another_machine_pulled_meanwhile_is_stored_once(tmp_path):
    keep(tmp_path / "results", 1)
    share(tmp_path, pull_into="other")

    class Shared(Folder):
        def get(self, names, folder):
            shutil.copytree(tmp_path / "other/run1", tmp_path / "copy/run1")
            super().get(names, folder)

    bundles.pull(catalog(tmp_path / "copy"), Shared(tmp_path / "shared"), print)
    assert len(catalog(tmp_path / "copy").runs()) == 1
