import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchlab.suites.custom.template import command, fill

VALUES = st.text(st.sampled_from(list(" \t\n'\"\\$`;&|<>(){}*?#~=!é-av")), max_size=8)


@pytest.mark.parametrize(
    "template",
    [
        "printf [%s] {v}",
        "printf '[%s]' {v}",
        "printf '[%s]' '{v}'",
        'printf "[%s]" "{v}"',
        "true; printf '[%s]' {v} # it's {v}",
        ": a#b $# ${#}; printf '[%s]' {v}",
        "# it's\nprintf '[%s]' {v}",
        'printf %s "$(printf "[%s]" {v})"',
        ": \\' $((1 << 2)); printf '[%s]' {v}",
    ],
)
@settings(max_examples=25)
@given(VALUES)
def test_a_value_is_one_word_wherever_it_stands(template, value):
    assert subprocess.check_output(command(template, {"v": value})).decode() == f"[{value}]"


@pytest.mark.parametrize("template", ["echo `echo {v}`", "cat <<E\n{v}\nE", "echo $(({v} + 1))"])
def test_a_value_that_cannot_be_quoted_is_refused(template):
    assert "7" in command(template, {"v": "7"})[2]
    with pytest.raises(ValueError, match="cannot be quoted"):
        command(template, {"v": "$(id)"})


def test_only_declared_names_are_replaced():
    template = "awk '{print $1}' ${HOME} ${v} {other} {{v}}"
    assert fill(template, {"v": "x", "HOME": "no"}) == "awk '{print $1}' ${HOME} ${v} {other} {x}"
    assert (
        command(template, {"v": "x", "HOME": "no"})[2]
        == "awk '{print $1}' ${HOME} ${v} {other} {x}"
    )


@pytest.mark.parametrize(
    "line", ["a | b", "a $X", "a *.txt", "X=1 a", "exit 3", "a > f", 'a "$X"', "a\nb", "~/a"]
)
def test_shell_syntax_gets_a_shell(line):
    assert command(line, {}) == ["sh", "-c", line]


def test_a_plain_command_gets_no_shell():
    assert command("python3 -c 'print(1; $x)' --n={v}", {"v": "a b"}) == [
        "python3",
        "-c",
        "print(1; $x)",
        "--n=a b",
    ]
