"""Every task finds a stored run in one way, and gives it one verdict."""

import json
import shutil
from dataclasses import replace

import pytest

from benchlab.errors import BadInput
from benchlab.results import store
from benchlab.results.record import Case
from benchlab.workflows.stored_run import StoredRun
from tests.results.team import keep
from tests.results.test_release_2 import DIFF, PLAIN, VERSUS


def copy(user, folder):
    return shutil.copytree(folder, user.folder / "results" / folder.name)


def test_a_run_is_judged_by_its_own_rule_unless_a_flag_says_otherwise(user):
    """The run changed by 20%, and has a threshold of 50%."""
    copy(user, VERSUS)
    assert user("results.compare", "latest", "--format=json").json()["threshold"] == 50
    assert (
        user("results.compare", "latest", "--metric=n", "--format=json").json()["threshold"] == 50
    )
    user("results.compare", "latest", "--threshold=2", "--fail-on=inconclusive", status=1)


def test_two_runs_are_judged_by_the_rule_of_the_second(user):
    keep(user.folder / "results", 1)
    keep(user.folder / "results", 2, 2, options={"threshold": 500})
    assert user("results.compare", "run1", "run2", "--format=json").json()["threshold"] == 500


def test_a_run_that_lost_its_comparison_fails_everywhere(user):
    (copy(user, DIFF) / "comparison.json").unlink()
    user("results.compare", "latest", status=1)
    assert user("results.show", "--format=json").json()["status"] == "failed"
    assert 'type="regressed"' in user("results.export", "--format=junit").out
    assert user("results.export", "--format=markdown").out.startswith("### `suite` failed")


def test_a_skip_that_fails_the_run_fails_its_record():
    run = StoredRun.load(PLAIN).run
    stored = StoredRun(PLAIN, replace(run, cases=[*run.cases, Case("b", status="skipped")]))
    assert stored.judged.status == "passed"
    assert stored.with_flags({"fail_on": ["skipped"]}).judged.status == "failed"


def test_a_run_whose_metric_does_not_exist_has_not_passed():
    stored = StoredRun.load(VERSUS).with_flags({"metric": ["m"], "threshold": None})
    assert (stored.comparison, stored.judged.status) == (None, "failed")
    assert "no case has the metric 'm'" in stored.judged.message


def test_a_detached_run_is_found_before_it_has_a_record(tmp_path):
    run = keep(tmp_path, 1)
    (tmp_path / "home").mkdir()
    (tmp_path / "home/job.json").write_text(json.dumps({"id": "job7", "submitted": "2026-01-01"}))
    either = store.RECORD, store.JOB
    assert store.find("latest", tmp_path) == run
    assert store.find("latest", tmp_path, either) == tmp_path / "home"
    assert store.find("job", tmp_path, either) == tmp_path / "home"
    with pytest.raises(BadInput, match="no run 'run1'"):
        store.find("run1", tmp_path, [store.JOB])
