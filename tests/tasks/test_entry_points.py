import subprocess
import sys

import pytest

from benchlab.tasks.collection import all_tasks, tasks_for
from benchlab.tasks.preparser import parse
from tests.support import ENTRY_POINTS, ROOT, samples, suite_file


@pytest.mark.parametrize("via", ENTRY_POINTS)
def test_every_entry_point_reads_the_same_flags_and_gives_the_same_status(user, via):
    suite_file(user, top="vars = { v = 0 }", good="""test {v} = "it's, -c" """, bad="false")
    flags = ["--set", "v=it's, -c", "--repeats", "2", "--log_level=silence", "--out", "my run"]
    user("bench.run", "suite.toml", *flags, via=via, status=1)
    assert len(samples(user.cases("my run")["good"])) == 2
    assert "does not take '-c'" in user("bench.run", "suite.toml", "-c", "1", via=via, status=2).err


def test_invokes_own_dry_flag_runs_nothing(user):
    invoke = [
        sys.executable,
        "-m",
        "invoke",
        "-r",
        ROOT,
        "--dry",
        "bench.run",
        suite_file(user, a="sleep 300"),
    ]
    assert "sleep 300" in subprocess.check_output(invoke, cwd=user.folder, text=True)


def test_listing_the_tasks_imports_nothing_heavy():
    invoke = [sys.executable, "-X", "importtime", "-m", "invoke", "--list"]
    done = subprocess.run(invoke, cwd=ROOT, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert not imported & {
        "docker",
        "jinja2",
        "jsonschema",
        "jsonschema_rs",
        "nox",
        "numpy",
        "paramiko",
        "plotly",
        "rich",
    }
    assert {task.name for task in all_tasks()} <= set(done.stdout.split())


@pytest.mark.parametrize("task", list(all_tasks()), ids=lambda task: task.name)
def test_every_task_has_help_for_every_option(task):
    text = " ".join(task.help().split())
    assert task.summary in text
    assert all(option.help and option.spelling in text for option in task.flags)


def test_a_command_line_gets_each_task_that_it_names_and_not_all():
    names = [task.name for task in all_tasks()]
    for name in names:
        declared = [task.name for task in tasks_for(["lab.check", "--on", "local", name])]
        assert name in declared
        assert len(declared) < len(names)


def test_an_unknown_task_gets_the_nearest(user):
    assert "Did you mean 'bench.ark'?" in user("bench.akr", via="invoke", status=2).err


@pytest.mark.parametrize(
    ("task", "words", "expected"),
    [
        (
            "toolchain.run",
            ["ark", "--network", "host", "make -j2"],
            {"name": "ark", "command": ["make -j2"]},
        ),
        ("results.report", ["one", "--against", "old", "two"], {"run": ["one", "two"]}),
        (
            "lab.run",
            ["--on", "adb", "ls", "--timeout=5", "--", "-l"],
            {"command": ["ls"], "rest": ["-l"]},
        ),
    ],
)
def test_flags_may_stand_between_other_words(task, words, expected):
    (task,) = (each for each in all_tasks() if each.name == task)
    assert expected.items() <= parse(task, words).items()
