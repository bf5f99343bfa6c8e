"""What release 2 stored opens whole. It wrote `release-2/`, whose files must never be edited.

Only the folder and the machine were replaced, by `/project` and `MACHINE`.
"""

import json
import shutil
import socket
from pathlib import Path

import pytest

from benchlab.results import comparison, store
from benchlab.results.record import to_json
from benchlab.workflows.stored_run import StoredRun
from tests.support import gating, sampled, samples

STORED = Path(__file__).with_name("release-2")
PLAIN, VERSUS, DIFF = sorted((STORED / "results").iterdir())
DIFF_ID = "20261230-001024-suite-c4e4"


@pytest.mark.parametrize("folder", [PLAIN, VERSUS, DIFF], ids=["plain", "versus", "diff"])
def test_a_run_opens_whole(folder):
    store.check_journal(folder)
    assert to_json(StoredRun.load(folder).run) == json.loads((folder / "run.json").read_text())


@pytest.mark.parametrize(
    ("folder", "verdict", "status"),
    [(VERSUS, "unchanged", "passed"), (DIFF, "regressed", "failed")],
    ids=["versus", "diff"],
)
def test_a_comparison_opens_whole_and_keeps_its_verdict(folder, verdict, status):
    stored = StoredRun.load(folder)
    assert (stored.comparison.gating[0].verdict, stored.judged.status) == (verdict, status)
    written = json.loads((folder / "comparison.json").read_text())
    opened = comparison.to_json(stored.comparison)
    for before, after in zip(written.pop("cases"), opened["cases"], strict=True):
        assert before.items() <= after.items()
    assert written.items() <= opened.items()


@pytest.mark.parametrize("name", [DIFF.name, DIFF.name[:-2], DIFF_ID, DIFF_ID[:-2], "latest"])
def test_a_diff_opens_by_its_id_and_by_its_folder(name):
    assert StoredRun.find(name, STORED / "results").folder == DIFF


def test_a_pushed_run_is_pulled_with_its_verdict_and_not_pushed_again(user):
    shutil.copytree(STORED / "pushed", user.folder / "shared")
    user("results.pull", "shared")
    pulled, original = StoredRun.load(user.latest()), StoredRun.load(VERSUS)
    assert (pulled.run, pulled.comparison) == (original.run, original.comparison)
    assert "Pushed 0 runs. Already there: 1." in user("results.push", "shared").out


def test_an_unfinished_run_is_finished(user):
    for name in ("suite.toml", "offset", "run/run.json", "run/journal.jsonl"):
        text = (STORED / "unfinished" / Path(name).name).read_text()
        text = text.replace("/project", str(user.folder))
        user.write(name, text.replace("MACHINE", socket.gethostname()))
    before = sampled(user.folder / "run")
    assert before
    user("bench.resume", "run", status=1)
    assert sampled(user.folder / "run")[: len(before)] == before
    record = user.record("run")
    assert [set(samples(case, "n")) for case in record["cases"]] == [{150}, {180}]
    assert "superseded" not in record
    assert [finding["ratio"] for finding in gating(user, "run")] == [1.2]
