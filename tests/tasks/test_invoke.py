"""benchlab's tasks as invoke tasks: in a user's tasks.py, in chains, and under invoke's flags."""

import json
import subprocess
import sys
from collections import deque

import pytest
from hypothesis import given
from hypothesis import strategies as st
from invoke.parser import Parser, ParserContext

from benchlab.errors import BadInput
from benchlab.tasks.collection import all_tasks
from benchlab.tasks.invoke_task import InvokeTask, respell
from benchlab.tasks.preparser import CommandLine, parse, take_words
from tests.support import Done, samples, suite_file

TASKS = {task.name: task for task in all_tasks()}

USERS_TASKS = """
from invoke import call, task
from benchlab.tasks import namespace

@task
def build(context, what="all"):
    print("built", what)

@task(pre=[build, call(namespace["bench.run"], "suite.toml", repeats=2, label={"by": "pre"})])
def nightly(context):
    namespace["results.validate"](context, "latest")

namespace.add_task(build)
namespace.add_task(nightly)
"""


def invoke(user, *words, status=0):
    user.write("tasks.py", USERS_TASKS)
    argv = [sys.executable, "-m", "invoke", *map(str, words)]
    done = subprocess.run(argv, cwd=user.folder, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr[-2000:]
    return Done(done.returncode, done.stdout, done.stderr)


def test_a_users_task_has_ours_as_pre_task_and_three_tasks_chain(user):
    suite_file(user, a="true")
    out = invoke(user, "nightly", "results.show", "latest", "build", "--what", "results.list").out
    assert out.index("built all") < out.index("is valid") < out.index("built results.list")
    assert user.record()["labels"] == {"by": "pre"}
    assert len(samples(user.cases()["a"])) == 2


def test_a_failure_ends_the_chain_with_its_status_unless_warn_only_is_given(user):
    words = ["bench.run", suite_file(user, a="false"), "build"]
    assert "built" not in invoke(user, *words, status=1).out
    assert "built" in invoke(user, "--warn-only", *words).out


def test_a_mistake_in_a_later_task_stops_the_line_before_anything_runs(user):
    done = invoke(user, "bench.run", suite_file(user, a="true"), "results.list", "--nope", status=2)
    assert "results.list does not take '--nope'" in done.err
    assert not (user.folder / "results").exists()


def test_invokes_flags_reach_a_run(user):
    done = invoke(user, "--echo", "-T", "1", "bench.run", suite_file(user, a="sleep 60"), status=1)
    assert "$ cd " in done.err
    assert user.cases()["a"]["message"] == "Killed at the deadline of 1 s."


def test_importing_the_namespace_runs_nothing(user):
    code = "from benchlab.tasks import namespace; print(namespace['bench.run'].__doc__)"
    argv = [sys.executable, "-c", code, "bench.run", suite_file(user, a="true")]
    assert subprocess.check_output(argv, cwd=user.folder) == b"Run your own suite file.\n"
    assert not (user.folder / "results").exists()


def test_help_leads_with_an_example_and_the_tasks(user):
    out = user("--help").out
    assert out.index("benchlab bench.run") < out.index("bench.ark") < out.index("--echo")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("bench.", "bench.ark"),
        ("bench.fpga -l 4 6 --", "--lengths"),
        ("bench.ark --mode", "jit"),
        ("bench.ark --on", "phone"),
        ("bench.ark --on ss", "ssh"),
        ("bench.bisect --task", "bench.onednn"),
    ],
)
def test_completion_covers_tasks_flags_suites_and_targets(user, line, expected):
    lab = user.write("lab.toml", 'targets.phone.on = "adb:A"')
    done = user("--complete", "--", "benchlab", *line.split(), env={"BENCHLAB_LAB": lab})
    assert expected in done.out.split()


@pytest.mark.parametrize(
    ("task", "line", "expected"),
    [
        ("bench.fpga", "-l 4 6 8 -n3 -c=5", {"lengths": [4, 6, 8], "repeats": 3, "count": 5}),
        ("bench.fpga", "--text_mb 2 --text-mb 3 --dry_run", {"text_mb": 3, "dry_run": True}),
        ("bench.bisect", "--build=--good --good -1", {"build": "--good", "good": "-1"}),
        ("results.show", "-- -odd", {"run": "-odd"}),
    ],
)
def test_spellings_that_invoke_lacks(task, line, expected):
    assert parse(TASKS[task], line.split()) == expected


@given(st.lists(st.text("-=ab '\\,", min_size=1).map("k={}".format), min_size=1), st.text("-=a "))
def test_any_value_passes_through_invokes_parser_unchanged(filters, revision):
    words = [f"--revision={revision}", *(word for each in filters for word in ("--filter", each))]
    task = TASKS["bench.run"]
    respelled = respell(take_words(task, deque(words), [], CommandLine()))
    context = ParserContext(args=InvokeTask(task).get_arguments())
    (parsed,) = Parser(initial=context).parse_argv(respelled)
    (settings,) = map(json.loads, parsed.as_kwargs.values())
    assert task.read(settings) == {"filter": filters, "revision": revision}


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("--repeats", "--repeats needs a value"),
        ("a.toml b.toml", "does not take 'b.toml'"),
        ("--each=no", "--each takes no value"),
        ("--versus n=1 --versus n=2", "--versus gives 'n' twice"),
    ],
)
def test_a_misused_flag_is_named(line, complaint):
    with pytest.raises(BadInput, match=complaint):
        parse(TASKS["bench.run"], line.split())
