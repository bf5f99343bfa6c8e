import shlex
import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from benchlab.suites import shell_syntax

SPECIAL = "ab1-= \t'\"\\$`|&;<>()#*\n{}é"
TEXTS = st.text(st.sampled_from(SPECIAL), min_size=1, max_size=4)
PARTS = st.one_of(
    TEXTS.map(shlex.quote),
    st.text(st.sampled_from("a '|&;<>()#*\n{}"), max_size=4).map('"{}"'.format),
    st.sampled_from(SPECIAL.replace("\n", "")).map("\\{}".format),
    st.sampled_from(["a#", "x2"]),
)
WORDS = st.lists(PARTS, min_size=1, max_size=3).map("".join)
GAPS = st.sampled_from([" ", "\t ", " \\\n ", " 2>&1 ", " < /dev/null "])
ENDS = st.sampled_from([";", " && ", "\n", " # it's | (no) `code`\n"])
COMMANDS = st.tuples(st.lists(st.tuples(GAPS, WORDS), min_size=1, max_size=3), ENDS)


@settings(max_examples=60, derandomize=True)
@given(st.lists(COMMANDS, min_size=1, max_size=3))
def test_the_words_are_those_that_the_shell_sees(commands):
    line = "".join(f"show{''.join(map(''.join, words))}{end}" for words, end in commands) + "show"
    printed = subprocess.check_output(
        ["sh", "-c", f"show() {{ printf '%s\\0' show \"$@\"; }}\n{line}"]
    )
    words = [token.word for token in shell_syntax.tokens(line) if token.kind == "word"]
    assert words == printed.decode().split("\0")[:-1]


@settings(derandomize=True)
@given(st.text(st.sampled_from(SPECIAL), max_size=20))
def test_any_line_is_read_whole_and_in_order(line):
    assert "".join(piece.text for piece in shell_syntax.pieces(line)) == line
    position = 0
    for token in shell_syntax.tokens(line):
        assert token.start >= position
        assert line.startswith(token.text, token.start)
        position = token.start + len(token.text)


def test_a_substitution_is_one_word_however_deep():
    line = "a $(b $(c | d) ')') \"`e; f`\" $((1 + (2 << 1))) >'o t'"
    tokens = list(shell_syntax.tokens(line))
    assert [token.kind for token in tokens] == [*["word"] * 4, "redirection"]
    assert tokens[-1].word == "o t"
    assert list(shell_syntax.substitutions(line)) == ["b $(c | d) ')'", "e; f"]
