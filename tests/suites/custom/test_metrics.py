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
        metrics.Pattern("t", metrics.compile_pattern(pattern), "s", "lower", last)
        .measure(outcome, 60)
        .value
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


@pytest.mark.parametrize(
    ("text", "pattern", "value"),
    [
        ("\x1b[1;32m57\x1b[0m ms", r"(\d+)", 57),
        ("\x1b[32m57\x1b[0m", r"\x1b\[32m(\d+)", 57),
        ("took 12.5 ms", r"(\d+) ms", 12.5),
        ("took 12.5 ms", r".*(\d+) ms", 12.5),
        ("took 12.5 ms", r"took (\d+)", 12.5),
        ("took 1.5e-3 s", r"took ([\d.]+)", 0.0015),
        ("1,234,567 ops", r"(\d+) ops", 1234567),
        ("delta -4", r"(\d+)", -4),
        ("run-4", r"(\d+)", 4),
        ("from 3-4.", r"-(\d+)", 4),
        ("12,345,6", r"^(\d+),", 12),
        ("12,345,6", r"^\d+,(\d+),", 345),
        ("12, 345", r"(\d+)", 12),
        ("3.11.7", r"\d+\.(\d+)\.", 11),
        ("wait...5", r"(\d+)", 5),
    ],
)
def test_a_pattern_gets_a_whole_number_and_no_colour(tmp_path, text, pattern, value):
    assert measure(tmp_path, text, pattern) == value


@pytest.mark.parametrize("pattern", [r"ops: (\d+)", r"(\d+) done"])
@pytest.mark.parametrize("number", ["7,125", "7,5", "7'125", "7\u202f125"])
def test_a_part_of_an_ambiguous_number_fails(tmp_path, pattern, number):
    with pytest.raises(Failure, match="not a number"):
        measure(tmp_path, f"ops: {number} done", pattern)


@pytest.mark.parametrize(("text", "step"), [("3", 1), ("0.250", 0.001), ("1.2e3", 100)])
def test_the_resolution_is_the_last_printed_digit(tmp_path, text, step):
    (tmp_path / "out").write_text(text)
    pattern = metrics.Pattern("t", metrics.compile_pattern(".+"), "msec", "lower", last=False)
    assert pattern.measure(Outcome(0, 0, tmp_path / "out", tmp_path / "err"), 60).resolution == step


def read_with_unit(folder, text, unit):
    (folder / "out").write_text(text)
    expression = metrics.compile_pattern(r"([\d.]+) ?(?P<unit>[^\d\s]*)$")
    pattern = metrics.Pattern("t", expression, unit, "lower", last=False)
    return pattern.measure(Outcome(0, 0, folder / "out", folder / "err"), 60)


@pytest.mark.parametrize(
    ("text", "declared", "value", "unit", "step"),
    [
        ("1.17s", "ms", 1170, "ms", 10),
        ("980ms", "ms", 980, "ms", 1),
        ("980", "ms", 980, "ms", 1),
        ("980 µs", "", 0.00098, "s", 1e-6),
        ("real 0m1.5s", "s", 1.5, "s", 0.1),
        ("1.5m", "s", 90, "s", 6),
        ("2 seconds", "ms", 2000, "ms", 1000),
        ("1.5MiB", "B", 1572864, "B", 104857.6),
        ("4K", "B", 4096, "B", 1024),
        ("2 GB/s", "MB/s", 2000, "MB/s", 1000),
        ("3 us/op", "ns/op", 3000, "ns/op", 1000),
        ("1.2k", "req/s", 1200, "req/s", 100),
        ("7 keys", "", 7, "keys", 1),
    ],
)
def test_a_group_named_unit_gives_each_reading_its_unit(
    tmp_path, text, declared, value, unit, step
):
    found = read_with_unit(tmp_path, text, declared)
    assert (found.value, found.unit, found.resolution) == (value, unit, pytest.approx(step))


@pytest.mark.parametrize(
    ("text", "cause"), [("3 MB", "cannot be turned into 'ms'"), ("1m30s", "only one part")]
)
def test_a_reading_that_its_unit_would_make_wrong_fails(tmp_path, text, cause):
    with pytest.raises(Failure, match=cause):
        read_with_unit(tmp_path, text, "ms")
