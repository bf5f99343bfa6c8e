import json

import pytest

from benchlab.results import comparison, store
from tests.analysis.runs import stored
from tests.support import shared


def hand_written(user, name, **cases):
    """A run with only the contract's keys. A case is a level, or a status."""

    def case(title, level):
        if isinstance(level, str):
            return {
                "name": title,
                "params": {},
                "status": level,
                "message": "why\x1b[2J",
                "metrics": {},
            }
        metric = {
            "unit": "s",
            "better": "lower",
            "samples": [level * (1 + at / 1000) for at in range(10)],
        }
        return {"name": title, "params": {}, "status": "passed", "metrics": {"time": metric}}

    document = {
        "format": 1,
        "suite": "s",
        "status": "passed",
        "cases": [case(*item) for item in cases.items()],
    }
    user.write(f"{name}/run.json", json.dumps(document))


def test_hand_written_runs_are_compared(user):
    hand_written(user, "a", slower=1, drifted=1, same=1, gone=1)
    hand_written(user, "b", slower=2, drifted=1.06, same=1, new=1)
    document = user(
        "results.compare", "a", "b", "--format", "json", "--out", "new/c.json", status=1
    ).json()
    verdicts = {case["name"]: case["verdict"] for case in document["cases"]}
    assert verdicts == {"slower": "regressed", "drifted": "inconclusive", "same": "unchanged"}
    assert {case["name"]: case["kind"] for case in document["unmatched"]} == {
        "gone": "removed",
        "new": "added",
    }
    assert comparison.to_json(comparison.load(user.folder / "new/c.json")) == document
    user("results.compare", "b", "a")
    user("results.compare", "b", "a", "--fail-on", "removed", status=1, via="invoke")


@pytest.mark.parametrize(("now", "status"), [("failed", 1), ("skipped", 1), ("error", 3)])
def test_a_case_that_is_no_longer_measured_fails_the_gate(user, now, status):
    hand_written(user, "a", kept=1, lost=1)
    hand_written(user, "b", kept=1, lost=now)
    out = user("results.compare", "a", "b", status=status).out
    assert ": lost.\n" in out
    assert "\x1b" not in out


def test_a_gate_that_compared_nothing_fails(user):
    hand_written(user, "a", one=1)
    hand_written(user, "b", other=1)
    assert "Nothing was measured on both sides" in user("results.compare", "a", "b", status=1).out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a"], "Name a second run"),
        (["a", "a", "--metric", "tim"], "Did you mean 'time'?"),
        (["a", "a", "--out", "a/run.json"], "would overwrite"),
    ],
)
def test_bad_input(user, words, message):
    hand_written(user, "a", one=1)
    assert message in user("results.compare", *words, status=2).err


@pytest.fixture
def _history(user):
    for at, level in enumerate([1] * 8 + [1.1] * 4):
        run = stored(
            {"steps": level, "flat": 1},
            name=f"run-{at:02}",
            revision=f"r{at}",
            started=f"2025-01-{at + 1:02}",
        )
        (folder := user.folder / "results" / run.id).mkdir(parents=True)
        store.save(run, folder)
    user.write("results/damaged/run.json", "{")


@pytest.mark.usefixtures("_history")
def test_the_stores_history_lets_a_small_change_be_called(user):
    done = user("results.compare", "run-07", "run-08", status=1)
    assert "comes from this machine's history" in done.out
    assert "damaged" in done.err


@pytest.mark.usefixtures("_history")
def test_history_names_the_revisions_around_a_change(user):
    out = user("results.history").out
    assert "1 change point.\nBetween r7 and r8\n  standing     steps m on lab1: " in out
    assert out.endswith("1 case has a standing regression.\n")
    (series,) = user(
        "results.history", "--filter", "fl*", "--threshold", "5", "--format", "json"
    ).json()["cases"]
    assert ([point["revision"] for point in series["points"]][::11], series["change_points"]) == (
        ["r0", "r11"],
        [],
    )
    assert "Did you mean 'steps'?" in user("results.history", "--filter", "step", status=2).err


def test_an_empty_store_has_no_history(user):
    assert "no measurements" in user("results.history").err


def test_two_kernels_are_paired_by_the_flag_that_the_message_names(user):
    for kernel in ("plain", "tuned"):
        user("results.import", shared(f"data/faults/xrt/two-kernels/{kernel}_results"))
    runs = sorted(
        (user.folder / "results").glob("*/run.json"),
        key=lambda path: store.load(path).cases[0].params["kernel"],
    )
    assert "add --ignore-param kernel." in user("results.compare", *runs, status=1).out
    done = user("results.compare", *runs, "--ignore-param", "kernel", "--format", "json")
    finding = next(case for case in done.json()["cases"] if case["metric"] == "kernel_time")
    assert finding["ratio"] == pytest.approx(0.25, rel=0.01)


def test_history_says_that_a_unit_changed(user):
    for at, unit in enumerate(["ms", "s"]):
        folder = user.folder / "results" / unit
        folder.mkdir(parents=True)
        store.save(stored({"case": 1}, name=unit, unit=unit, started=f"202{at}"), folder)
    out = user("results.history").out
    assert "in 's' (lower is better), and are not compared with those in 'ms'" in out
