import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.errors import BadInput
from benchlab.text import log_lines, log_tail, printable, read_entries, read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_lists_read_the_same_however_they_were_saved(tmp_path, encoding, newline):
    (tmp_path / "list").write_bytes(
        " é#1 \n\n# note\nb\t# why\n".replace("\n", newline).encode(encoding)
    )
    assert list(read_entries(tmp_path / "list")) == [(1, "é#1"), (4, "b")]


def test_another_encoding_is_refused_with_its_line(tmp_path):
    (tmp_path / "file").write_bytes("a\né\n".encode("latin-1"))
    with pytest.raises(BadInput, match="line 2: this is not UTF-8"):
        read_text(tmp_path / "file")


def test_logs_may_hold_any_bytes_or_be_absent(tmp_path):
    (tmp_path / "log").write_bytes(b"x" * 10_000 + b"\n\xff\x00end\r\n")
    assert list(log_lines(tmp_path / "log"))[1] == "\ufffd\x00end"
    assert len(log_tail(tmp_path / "log")) <= 4000
    assert (list(log_lines(tmp_path / "none")), log_tail(tmp_path / "none")) == ([], "")


@given(st.text(st.characters()))
def test_printable_text_cannot_steer_a_terminal(text):
    shown = printable(text)
    assert not set(shown) & set("\x1b\r\x07\x00\x9b\u202e")
    assert shown.encode().decode() == shown


def test_a_tail_keeps_the_first_error_that_it_would_cut_off(tmp_path):
    log = tmp_path / "log"
    log.write_text("start\nmain.c:3: error: no such type\n" + "note: here\n" * 50)
    assert log_tail(log, lines=1) == "main.c:3: error: no such type\n[...]\nnote: here"
    log.write_text("start\nValueError: late\n")
    assert log_tail(log, lines=1) == "ValueError: late"
