"""`--budget` and `bench.extend`, on commands that print seeded noise."""

import signal
from types import SimpleNamespace

from benchlab.engine.methods.activity import CoreWaits
from benchlab.results.sample import Measurement, Result
from tests.support import gating, journal, sampled, samples, suite_file, wait_until

# Prints LEVEL with up to NOISE percent added. Launches with other arguments do not move its seeds.
NOISY = """#!/bin/sh
echo >>"$0.$1-$2.seeds"
seed=$(echo "$1 $2 $(wc -l <"$0.$1-$2.seeds")" | sha256sum | cut -c1-4)
awk "BEGIN { printf \\"cost %.4f\\", $1 * (1 + $2 * $((0x$seed)) / 65536 / 100) }"
"""
CASE = """
[[cases]]
name = "{name}"
command = "{folder}/noisy {arguments}"
metrics.cost = {{ pattern = 'cost (\\S+)', primary = true }}
"""


SEEDED = "--seed=1"
"""Equal sides share their seeds, so the order of the sides decides which gets which value."""


def noisy_suite(user, **cases):
    user.write("noisy", NOISY, executable=True)
    tables = [CASE.format(name=name, folder=user.folder, arguments=cases[name]) for name in cases]
    return user.write("suite.toml", "vars.level = 100\n" + "".join(tables))


def verdicts(user):
    return {each["name"]: (each["verdict"], each["base"]["samples"]) for each in gating(user)}


def test_a_budget_goes_to_the_open_cases_and_the_run_ends_when_they_are_settled(user):
    suite = noisy_suite(user, quiet="100 0.1", slower="{level} 30")
    user("bench.run", suite, "--versus", "level=108", "--budget", "500", SEEDED, status=1)
    found = verdicts(user)
    assert (found["quiet"][0], found["slower"][0]) == ("unchanged", "regressed")
    # The real clock may make the quiet case's times look changed, which costs it a few rounds.
    assert 8 <= found["quiet"][1] < found["slower"][1] / 2
    user("results.validate", "latest")
    assert "regressed" in user("results.compare", "latest", status=1).out


def test_a_budget_stops_a_run_between_pairs(user):
    suite = suite_file(user, nap="sleep 0.2")
    user(
        "bench.run", suite, "--versus", "env.SIDE=2", "--repeats", "500", "--budget", "2", status=3
    )
    base, changed = (len(samples(case)) for case in user.record()["cases"])
    assert 1 <= base == changed <= 4


def test_a_budget_that_is_too_small_still_measures_every_case_and_says_so(user):
    user("bench.run", suite_file(user, one="sleep 0.3", two="sleep 0.3"), "--budget", "0.1")
    assert [len(samples(case)) for case in user.cases().values()] == [1, 1]
    assert "longer than its --budget" in " ".join(user.record()["warnings"])


def test_extend_settles_what_was_open_and_keeps_every_sample(user):
    suite = noisy_suite(user, slower="{level} 5")
    user("bench.run", suite, "--versus", "level=130", "--budget", "0.1", status=3)
    assert verdicts(user) == {"slower": ("inconclusive", 1)}
    user("results.compare", "latest", status=3)
    user("results.compare", "latest", "--tolerance", "none")
    before = samples(user.record()["cases"][0], "cost")
    user("bench.extend", "latest", status=1)
    assert verdicts(user)["slower"][0] == "regressed"
    assert samples(user.record()["cases"][0], "cost")[:1] == before
    user("results.validate", "latest")

    events = journal(user.latest())
    assert "No case is open" in user("bench.extend", "latest", status=1).err
    assert journal(user.latest()) == events


def test_extend_can_be_repeated_and_leaves_settled_cases_alone(user):
    suite = noisy_suite(user, quiet="100 0.1", wild="{level} 2000")
    user("bench.run", suite, "--versus", "level=100.0", "--repeats=5", "--tolerance=none", SEEDED)
    quiet, counts = verdicts(user)["quiet"], [verdicts(user)["wild"][1]]
    for _ in range(2):
        user("bench.extend")
        counts.append(verdicts(user)["wild"][1])
    assert counts == sorted(set(counts))
    assert verdicts(user)["quiet"] == quiet
    rounds = user.record()["cases"][-1]["metrics"]["cost"]["rounds"]
    assert rounds == sorted(set(rounds))


def test_an_interrupted_extension_is_resumed(user):
    user(
        "bench.run",
        noisy_suite(user, wild="100 2000"),
        "--versus",
        "level=1",
        "--tolerance=none",
        SEEDED,
    )
    folder = user.latest()
    before = len(sampled(folder))
    process = user.start("bench.extend", "--budget", "500")
    wait_until(lambda: len(sampled(folder)) > before + 4, "added samples")
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert "bench.resume" in user("bench.extend", status=2).err
    user("bench.resume")
    assert verdicts(user)["wild"][1] >= before / 2 + 1


def test_extend_refuses_a_run_with_one_side_or_a_changed_program(user):
    suite = noisy_suite(user, wild="100 50")
    user("bench.run", suite, "--repeats", "1")
    assert "no two sides" in user("bench.extend", status=2).err
    user("bench.run", suite, "--versus", "level=1", "--tolerance", "none", SEEDED)
    before = user.record()
    user.write("noisy", NOISY + "\n", executable=True)
    assert "has changed" in user("bench.extend", status=2).err
    assert user.record() | {"added_from": None} == before | {"added_from": None}


def test_a_printed_time_is_never_replaced_by_the_cpu_time_of_the_whole_process():
    """The timed part may be too small to move the process's CPU time."""
    outcome = SimpleNamespace(wall_time=2.0, cpu_time=1.0, only_waited_for_core=True)
    sample = SimpleNamespace(
        group="a",
        side=None,
        launch=SimpleNamespace(has_services=False),
        measured_steps=[SimpleNamespace(outcome=outcome)],
    )
    printed, of_a_harness = (
        Result(name="a", metrics={"time": Measurement(0.1, "s"), "cpu_time": Measurement(cpu, "s")})
        for cpu in (1.0, 0.09)
    )
    CoreWaits().mark(sample, [printed, of_a_harness], may_watch=False)
    assert (printed.details, of_a_harness.details) == ({}, {"only_waited_for_core": True})
