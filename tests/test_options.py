from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.errors import BadInput
from benchlab.options import (
    Option,
    Options,
    cpu_list,
    option,
    path,
    positive,
    seconds,
)

BASE = Path("/base")


@given(st.sets(st.integers(0, 200), min_size=1))
def test_a_cpu_list_reads_back(cpus):
    assert cpu_list(" , ".join(map(str, cpus))) == sorted(cpus)


def test_cpu_ranges():
    assert cpu_list("0-3,6") == [0, 1, 2, 3, 6]


@pytest.mark.parametrize(
    ("kind", "word"),
    [
        *((cpu_list, word) for word in ("", "3-1", "0x3", "1,,2", "0-99999999999")),
        *((seconds, word) for word in ("nan", "inf", "0", "-1", "soon")),
        *((positive, word) for word in ("0", "1.5", "9" * 5000)),
    ],
)
def test_a_bad_value_names_the_flag_and_what_it_takes(kind, word):
    with pytest.raises(BadInput, match=r"--flag takes a .*, not"):
        Option("flag", "", kind).convert([word], BASE)


def test_only_lists_split_on_commas():
    assert Option("x", "", many="list").convert(["a, b", "c"], BASE) == ["a", "b", "c"]
    assert Option("x", "", many="repeated").convert(["a,b"], BASE) == ["a,b"]
    assert Option("x", "", many="pairs").convert(["K=a,b=c"], BASE) == {"K": "a,b=c"}


def test_paths_start_at_the_base_unless_they_are_on_the_target():
    assert Option("x", "", path).convert(["a/../b"], BASE) == "/base/b"
    assert Option("x", "", path).convert(["target:/data/b"], BASE) == "target:/data/b"


def test_choices_ignore_letter_case_and_suggest_the_nearest():
    mode = Option("mode", "", choices=("int", "jit"))
    assert mode.convert([" JIT"], BASE) == "jit"
    with pytest.raises(BadInput, match="Did you mean 'jit'"):
        mode.convert(["jitt"], BASE)


def test_a_subclass_lists_its_own_flags_first():
    @dataclass(frozen=True, kw_only=True)
    class Base(Options):
        size: int = option("A size.", positive, 3)
        name: str = "a"

    @dataclass(frozen=True, kw_only=True)
    class PlugIn(Base):
        one_more: int = option("More.", positive, 1)

    assert [flag.name for flag in PlugIn.flags()] == ["one-more", "size"]
    assert PlugIn(size=4).to_values() == {"size": 4, "name": "a", "one_more": 1}
