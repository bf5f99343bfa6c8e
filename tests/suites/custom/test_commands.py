"""`bench.cmd`."""

import random

import pytest

from benchlab.analysis.ranking import rank
from benchlab.errors import BadInput
from benchlab.results.record import Case, Metric, Run
from benchlab.suites.custom import CommandSuite
from benchlab.suites.custom.options import CommandOptions
from tests.support import ONE_ROUND, samples


def test_commands_run_in_the_callers_folder_and_are_ranked(user):
    user.write("data", "")
    commands = ["sleep 0.4", 'test -f data -a "$MINE" = 1 -a -z "$BENCHLAB_SESSION"']
    steps = ["--setup", "echo >>setups", "--before-each", "echo >>samples"]
    done = user("bench.cmd", *commands, *steps, "--repeats=6", env={"MINE": 1})
    assert list(user.cases()) == commands
    assert [len((user.folder / name).read_text()) for name in ("setups", "samples")] == [1, 14]
    assert "fastest" in done.out
    (ranking,) = user("results.show", "--format=json").json()["rankings"]
    assert [(case["name"], case["standing"]) for case in ranking["cases"]] == [
        (commands[1], "fastest"),
        (commands[0], "slower"),
    ]


def test_another_target_gets_the_files_that_a_command_names(user, sshd):
    user.write("build/tool", '#!/bin/sh\ncat "$1" extra', executable=True)
    user.write("my data", "")
    user.write("extra", "")
    user("bench.cmd", "build/tool 'my data'", "--files=extra", "--on", sshd.on, "--repeats=1")


def test_versus_changes_a_value_or_the_command(user):
    user("bench.cmd", "sleep {t}", "--set=t=0", "--versus=t=0.2", "--repeats=5", status=1)
    assert [case["name"] for case in user.record()["cases"]] == ["sleep {t}"] * 2
    user("bench.cmd", "true", "--versus=command=sleep 0.2", *ONE_ROUND)
    assert samples(user.record()["cases"][1])[0] >= 0.2


def plan(*commands, **options):
    return CommandSuite().plan(CommandOptions(command=list(commands), **options))


@pytest.mark.parametrize(
    ("scan", "names"),
    [
        ("1..5:2", ["a 1", "a 3", "a 5"]),
        ("0.1..0.3:0.1", ["a 0.1", "a 0.2", "a 0.3"]),
        ("007, x y", ["a 007", "a x y"]),
    ],
)
def test_a_scan_makes_a_case_for_each_value(scan, names):
    launches = plan("a {n}", "b", "b", scan={"n": scan}).launches
    assert [launch.name for launch in launches] == [*names, "b", "b (2)"]


@pytest.mark.parametrize(
    ("scan", "complaint"),
    [
        ({"m": "1"}, "No command has {m}"),
        ({"n": "5..1"}, "upwards"),
        ({"n": "1..999999999"}, "fewer"),
    ],
)
def test_a_wrong_scan_is_refused(scan, complaint):
    with pytest.raises(BadInput, match=complaint):
        plan("a {n}", scan=scan)


def test_scanned_setups_that_share_the_folder_get_a_warning():
    assert "run in one folder" in plan("a", setup=["make N={n}"], scan={"n": "1,2"}).warnings[0]


def test_equal_commands_are_called_a_tie():
    generator = random.Random(1)

    def standings(factors):
        times = [
            [factor * generator.lognormvariate(0, 0.1) for _ in range(10)] for factor in factors
        ]
        cases = [
            Case(str(i), metrics={"t": Metric("s", "lower", row)}) for i, row in enumerate(times)
        ]
        return [case.standing for case in rank(Run("cmd", cases=cases), 2)[0].cases]

    results = [standings([1, 1, 1, 3]) for _ in range(200)]
    assert all(result[3] == "slower" for result in results)
    assert sum(result[1:3] == ["tie", "tie"] for result in results) >= 190
