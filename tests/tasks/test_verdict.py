import json

import pytest

from benchlab.results import comparison

SUITE = """
vars = { size = 100, score = 50, status = 0, pause = 0 }
metrics.size = { pattern = 'size (\\d+)', unit = "B", better = "lower", primary = true }
metrics.score = { pattern = 'score (\\d+)', unit = "", better = "higher" }

[[cases]]
name = "varies"
command = "sleep {pause}; echo size {size} score {score}; exit {status}"

[[cases]]
name = "steady"
command = "echo size 100 score 50"
"""


def run(user, *flags, status=0):
    user.write("suite.toml", SUITE)
    done = user("bench.run", "suite.toml", *flags, status=status)
    return done, json.loads(
        (user.latest() / "comparison.json").read_text()
    ) if status != 2 else None


def verdicts(document, metric):
    return {case["name"]: case["verdict"] for case in document["cases"] if case["metric"] == metric}


@pytest.mark.quick
def test_a_confirmed_regression_exits_1(user):
    done, document = run(user, "--versus", "size=130", status=1)
    assert verdicts(document, "size") == {"varies": "regressed", "steady": "unchanged"}
    assert (document["cases"][0]["ratio"], document["cases"][0]["interval"]) == (1.3, [1.3, 1.3])
    assert "Regressed: varies." in done.out
    assert "confirm" in user.cases()["varies"]["metrics"]["size"]["phases"]
    assert comparison.to_json(comparison.load(user.latest())) == document


def test_a_real_slowdown_is_confirmed(user):
    _, document = run(
        user, "--versus", "pause=0.1", "--metric", "wall_time", "--filter", "varies", status=1
    )
    assert verdicts(document, "wall_time") == {"varies": "regressed"}


def test_other_metrics_are_judged_but_gate_only_when_named(user):
    done, document = run(user, "--versus", "score=40")
    assert verdicts(document, "score")["varies"] == "regressed"
    assert "does not gate" in done.out
    assert (
        "Regressed: varies." in user("results.compare", "latest", "--metric", "score", status=1).out
    )
    user("results.compare", "latest", "--metric", "score", "--threshold", "25")


def test_a_run_that_ends_early_is_undecided_unless_there_is_no_tolerance(user):
    flags = "--versus", "size=130", "--budget", "0.1"
    done, document = run(user, *flags, status=3)
    assert "size seems larger by 30%" in done.out
    assert "passes" not in done.out
    assert document["undecided"]
    run(user, *flags, "--tolerance", "none")
    run(user, *flags, "--fail-on", "inconclusive", status=1)


def test_a_new_failure_is_listed_and_json_stays_clean(user):
    done, document = run(user, "--versus", "status=4", "--format", "json", status=1)
    assert [(case["name"], case["kind"]) for case in document["unmatched"]] == [
        ("varies", "newly_failing")
    ]
    assert done.json()["status"] == "failed"


def test_an_unknown_metric_is_refused_and_loses_no_sample(user):
    done, _ = run(user, "--versus", "size=130", "--metric", "sise", status=2)
    assert "Did you mean 'size'?" in done.err
    assert user.record()["status"] == "passed"
    user("results.compare", "latest", "--metric", "size", status=1)


def test_the_gate_fails_when_its_only_metric_is_on_one_side(user):
    case = "[[cases]]\nname = 'a'\ncommand = 'echo 1'\n"
    with_metric = user.write("base.toml", case + "metrics.n = { pattern = '1', primary = true }")
    done = user(
        "bench.run", with_metric, "--versus", f"file={user.write('changed.toml', case)}", status=1
    )
    assert "Nothing was measured on both sides" in done.out


def test_every_view_of_a_regressed_run_says_that_it_failed(user):
    run(user, "--versus", "size=130", status=1)
    for _ in ("with comparison.json", "without it"):
        (listed,) = user("results.list", "--format", "json").json()
        assert (listed["status"], listed["message"]) == ("failed", "Regressed: varies.")
        shown = user("results.show").out
        assert "The gate fails. Regressed: varies." in shown
        assert "passed" not in shown
        (user.latest() / "comparison.json").unlink(missing_ok=True)
    assert user("results.show", "--format", "json").json()["status"] == "failed"


def test_a_case_that_fails_only_on_the_base_fails_the_gate(user):
    done, document = run(user, "--set", "status=4", "--versus", "status=0", status=1)
    assert document["failures"] == ["Failed on the base: varies."]
    assert "The gate fails." in done.out


def test_memory_that_grows_from_under_the_floor_regresses(user):
    case = "[[cases]]\nname = 'buffer'\ncommand = 'dd if=/dev/zero of=/dev/null bs={mb}M count=1'"
    suite = user.write("memory.toml", f"vars = {{ mb = 1 }}\n{case}")
    user("bench.run", suite, "--versus", "mb=80", "--metric", "peak_memory", status=1)
    (finding,) = comparison.load(user.latest()).gating
    assert finding.verdict == "regressed"
    assert finding.ratio > 4


def test_a_cache_that_the_base_leaves_behind_is_no_improvement(user):
    last = user.write("last", "")
    command = f"if [ $(cat {last}){{side}} = ab ]; then echo 80.0; else echo 100.0; fi"
    suite = f"""
vars = {{ side = "a" }}
metrics.time = {{ pattern = '(.+)', unit = "ms", primary = true }}
[[cases]]
name = "cached"
command = "{command}; echo {{side}} >{last}"
"""
    done = user("bench.run", user.write("cache.toml", suite), "--versus=side=b", "--seed=1")
    (finding,) = comparison.load(user.latest()).gating
    assert finding.verdict == "inconclusive"
    assert "the order of the sides matters" in done.out
