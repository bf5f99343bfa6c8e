import re
import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchlab.errors import BadInput
from benchlab.suites.harnesses.base import exact_pattern
from benchlab.suites.harnesses.command import HarnessCommand

words = st.text(st.sampled_from("ab-= '\"\\$`|&;<>()#*\n{}[].^+?é"), max_size=6)


def shell(line):
    return HarnessCommand.parse(["sh", "-c", line])


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("cd a && ./b $X", "cd a && ./b $X --ours"),
        ("a | c; N=1 ./b 'x | y' 2>&1 >log;\n", "a | c; N=1 ./b 'x | y' --ours 2>&1 >log"),
        ("./b $(nproc | cut -c1) # a | b", "./b $(nproc | cut -c1) --ours"),
        ("./b \\\n  -x", "./b -x --ours"),
    ],
)
def test_flags_go_to_the_last_simple_command(line, expected):
    assert shell(line).plus("--ours").argv == ["sh", "-c", expected]


@pytest.mark.parametrize(
    "line",
    ["./b | tee log", "./b &", "(./b)", "./b || true", "if a; then ./b; fi", "./b 'open", "# b"],
)
def test_a_line_that_cannot_take_flags_is_refused(line):
    with pytest.raises(BadInput, match="cannot be added"):
        shell(line)


@settings(max_examples=40)
@given(st.lists(words, max_size=3), words)
def test_the_shell_gets_the_users_words_and_ours_unchanged(theirs, ours):
    command = shell(f"true && printf '%s\\0' {shlex.join(theirs)}")
    assert command.words[2:] == theirs
    printed = subprocess.check_output(command.plus(ours).argv).decode()
    assert printed.split("\0")[:-1] == [*theirs, ours]


@given(st.lists(words, min_size=1), words)
def test_a_filter_matches_exactly_its_names(names, other):
    pattern = exact_pattern(names)
    assert all(re.fullmatch(pattern, name) for name in names)
    assert bool(re.fullmatch(pattern, other)) == (other in names)
