import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.suites.base import Failure
from benchlab.suites.custom import metrics
from benchlab.targets.base import Outcome


def measure(folder, text, pattern=r"t=(\S+)", *, last=False):
    (folder / "out").write_text(text)
    outcome = Outcome(0, 0.0, folder / "out", folder / "err")
    return (
        metrics.Pattern("t", re.compile(pattern, re.M), "s", "lower", last).measure(outcome).value
    )


@pytest.mark.parametrize(
    ("text", "value"),
    [("12", 12), ("-1.5e-3", -0.0015), (".5", 0.5), ("1,234,567", 1234567), ("1,234.5", 1234.5)],
)
def test_numbers(tmp_path, text, value):
    assert measure(tmp_path, f"t={text}\r\n") == value


@pytest.mark.parametrize("text", ["nan", "inf", "1,234", "1,5", "1_0", "fast"])
def test_what_is_not_plainly_a_number_fails(tmp_path, text):
    with pytest.raises(Failure, match="not a number"):
        measure(tmp_path, f"t={text}")


@given(
    st.lists(st.tuples(st.integers(0, 70), st.integers(0, 10**6)), min_size=1, max_size=6),
    st.booleans(),
)
def test_matches_are_whole_across_blocks(tmp_path, monkeypatch, lines, last):
    monkeypatch.setattr(metrics, "BLOCK", 32)
    monkeypatch.setattr(metrics, "OVERLAP", 12)
    text = "".join(f"{'x' * padding}xt=9\nt={value}\n" for padding, value in lines)
    assert measure(tmp_path, text, r"^t=(\d+)$", last=last) == lines[-1 if last else 0][1]
