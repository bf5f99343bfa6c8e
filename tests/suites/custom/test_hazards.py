"""Suite files that could give a wrong number without a word."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.suites.custom import template
from tests.support import samples, shared, suite_file, warnings_of

MATRIX = """
files = ["given"]
setup = "echo 5 >common; echo 0 >built"
metrics.o.pattern = '\\d+'

[[cases]]
name = "variant"
setup = "echo {o} >built"
command = "test $(cat common given | wc -l) = 2 && cat built"
matrix.o = [11, 22, 33]

[[cases]]
name = "plain"
command = "cat built"
"""


@pytest.mark.parametrize("rig", ["local", "sshd", "adbd"])
def test_each_case_measures_what_its_own_setup_wrote(user, request, rig):
    on = rig if rig == "local" else request.getfixturevalue(rig).on
    user.write("given", "1\n")
    user("bench.run", user.write("suite.toml", MATRIX), "--repeats=2", "--on", on)
    values = [samples(case, "o") for case in user.record()["cases"]]
    assert values == [[11, 11], [22, 22], [33, 33], [0, 0]]


def test_cases_share_a_large_file_that_their_setups_left_alone(user):
    text = """
        setup = "truncate -s 70M large changed"
        metrics.links.pattern = '(?m)^(\\d) 1$'
        [[cases]]
        name = "a"
        setup = "echo {n} >>changed"
        command = "echo $(stat -c %h large changed)"
        matrix.n = [1, 2]
    """
    user("bench.run", user.write("suite.toml", text), "--repeats=1")
    assert [samples(case, "links") for case in user.record()["cases"]] == [[3], [3]]


def test_the_work_folders_of_both_sides_have_one_length(user):
    top = "vars.v = 1\nmetrics.length.pattern = '\\d+'"
    user("bench.run", suite_file(user, top=top, a="echo ${#PWD}"), "--versus=v=2", status=None)
    base, changed = user.record()["cases"]
    assert set(samples(base, "length")) == set(samples(changed, "length"))


@pytest.mark.parametrize("entry", ["*", ".", "**"])
def test_the_store_is_not_sent_as_an_input(user, entry):
    user.write("data", "")
    top = f"files = ['{entry}']\nrepeats = 1"
    file = suite_file(user, top=top, a="test -f data -a ! -e results -a ! -e other")
    user("bench.run", file, "--out=other")
    user("bench.run", file)
    user("bench.run", file)
    assert not any("changed" in warning for warning in user.record().get("warnings", ()))


def test_bashs_redirection_measures_the_tool(user):
    user("bench.run", shared("data/faults/suite/bash-redirect.toml"), "--repeats=1", "--warmup=0")
    assert all(samples(case)[0] >= 0.3 for case in user.cases().values())


@given(
    st.sampled_from(["&>", "&> ", " &>>"]),
    st.sampled_from(["log", "'l o&>g'", "$(echo log)", '"{v}"', "{v}.txt"]),
    st.sampled_from(["{}", "({})", "{};:", "{} && :", "x=$({})", "x=`{}`"]),
)
def test_a_redirection_of_both_streams_does_what_it_does_in_bash(tmp_path, operator, file, around):
    line = around.format(f"sh -c 'echo out; echo err >&2'{operator}{file}")
    for old in tmp_path.iterdir():
        old.unlink()
    done = subprocess.run(template.command(line, {"v": "name"}), cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["out\nerr\n"]


@pytest.mark.parametrize(
    ("top", "line", "status", "warning"),
    [
        ("", "false | cat", 0, "pipefail = true"),
        ("pipefail = true", "false | cat", 1, None),
        ("pipefail = true", "true | cat", 0, None),
        ("pipefail = false", "false | cat", 0, None),
        ("", "false || echo 'a|b'", 0, None),
        ("", "sleep 9 &", 0, "ends with &"),
    ],
)
def test_a_failure_that_the_shell_would_hide(user, top, line, status, warning):
    user("bench.run", suite_file(user, top=top, a=line), "--repeats=1", status=status)
    warnings = warnings_of(user.record())
    assert [warning in text for text in warnings] == ([True] if warning else [])


def test_a_tilde_in_env_is_the_home_folder(user):
    user.write("home/tools/tool", "#!/bin/sh\necho $PLAIN", executable=True)
    top = "env = { PATH = '/bin:~/tools', PLAIN = 'a~/7' }\nmetrics.n.pattern = 'a~/(7)'"
    env = {"HOME": user.folder / "home"}
    user("bench.run", suite_file(user, top=top, a="tool"), "--repeats=1", env=env)


def test_a_file_that_was_not_sent_is_named(user):
    user.write("tool", "#!/bin/sh", executable=True)
    user("bench.run", suite_file(user, a="./tool"), status=1)
    assert "list it under `files`" in user.cases()["a"]["message"]


def test_a_negative_time_fails_its_case(user):
    user("bench.run", shared("data/faults/suite/impossible-time.toml"), "--versus=t=-1", status=1)
    assert [case["status"] for case in user.record()["cases"]] == ["passed", "failed"]


def test_a_pattern_that_backtracks_ends_at_the_deadline(user):
    top = "timeout = 1\nmetrics.n.pattern = '^((\\d+)+)(\\d|\\2)*$'"
    user("bench.run", suite_file(user, top=top, a=f"echo {'1' * 3000}x"), status=1)
    assert "takes too long" in user.cases()["a"]["message"]


def test_a_closed_standard_output_loses_no_file(user):
    reader, writer = os.pipe()
    os.close(reader)
    cases = {f"case{number}": "true" for number in range(3)}
    file = suite_file(user, top="vars.v = 1", **cases)
    env = {"PYTHONUNBUFFERED": "1"}
    user.start("bench.run", file, "--versus=v=2", "--out=run", stdout=writer, env=env).communicate()
    os.close(writer)
    assert (user.folder / "run/comparison.json").exists()
