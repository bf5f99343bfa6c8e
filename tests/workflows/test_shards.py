"""`--shard` and `results.merge`."""

import json

from tests.programs import build
from tests.support import ONE_ROUND, costs_suite

NAMES = ("a", "b", "c", "d", "e")


def test_shards_cover_each_case_once_and_merge_into_one_verdict(user):
    suite = costs_suite(user, *NAMES)
    for number in (1, 2):
        flags = f"--shard={number}/2", f"--out=part{number}"
        user("bench.run", suite, "--versus=cost=2000", *flags, status=1)
    assert sorted([*user.cases("part1"), *user.cases("part2")]) == list(NAMES)
    user("results.merge", "part2", "part1", "--out=whole", status=1)
    findings = json.loads((user.folder / "whole/comparison.json").read_text())["cases"]
    assert [each["verdict"] for each in findings if each["gates"]] == ["regressed"] * 5
    user("results.validate", "whole")
    assert "2/2 is missing" in user("results.merge", "part1", status=2).err
    assert "results.merge" in user("results.comment", "part1", "--dry-run", status=2).err


def test_shards_of_different_runs_are_not_merged(user):
    suite = costs_suite(user, *NAMES)
    for number in (1, 2):
        flags = f"--shard={number}/2", f"--versus=cost=100{number}", f"--out=part{number}"
        user("bench.run", suite, *flags, *ONE_ROUND)
    assert "no parts of one run" in user("results.merge", "part1", "part2", status=2).err


def test_a_harness_is_split_by_its_benchmarks_even_over_too_many_shards(user):
    build(user, "work_test.go")
    parts = [f"part{number}" for number in (1, 2, 3)]
    for number, part in enumerate(parts, 1):
        flags = f"--shard={number}/3", f"--out={part}", "--repeats=1", "--warmup=0"
        user("bench.cmd", "./work", "--harness=go", "--env=STEPS=10", *flags)
    user("results.merge", *parts, "--out=whole")
    assert [case["status"] for case in user.record("whole")["cases"]] == ["passed"] * 2
