import pytest

from benchlab.errors import BadInput
from benchlab.suites.custom.file import read_suite_file
from benchlab.suites.custom.options import CustomOptions
from benchlab.suites.custom.plan import make_plan
from tests.support import ROOT, need_programs, samples

CASE = '[[cases]]\nname = "a"\ncommand = "true"\n'

EVERYTHING = r"""
name = "whole"
files = ["data/*.txt", "tool.sh"]
vars = { word = "one" }
env = { GREETING = "hello {word}" }
setup = ["cat data/a.txt data/b.txt > joined", "echo >> setups"]
repeats = 2
warmup = 0
metrics.setups = { pattern = 'setups +(\d+)' }

[[cases]]
name = "size-{n}"
command = "./tool.sh {n} {word}"
matrix = { n = [1, 2], fast = [true] }
env = { FAST = "{fast}" }
metrics.rate = { pattern = 'rate (\S+)', unit = "op/s", better = "higher" }
primary = "rate"
"""
TOOL = """#!/bin/sh
test "$GREETING $FAST $(cat joined)" = "hello $2 true AB" || exit
echo "setups $(wc -l < setups)"; echo "rate $1.5" >&2; echo spoiled > data/a.txt
"""


def test_every_feature_of_a_suite_file(user):
    user.write("bench/data/a.txt", "A")
    user.write("bench/data/b.txt", "B")
    user.write("bench/tool.sh", TOOL, executable=True)
    user("bench.run", user.write("bench/suite.toml", EVERYTHING), "--set", "word=two; words")
    case = user.cases()["size-2"]
    assert (case["params"], case["primary"]) == ({"n": 2, "fast": True}, "rate")
    assert (samples(case, "rate"), samples(case, "setups")) == ([2.5, 2.5], [1, 1])
    assert case["metrics"]["rate"]["better"] == "higher"
    assert len(samples(case)) == 2
    assert (user.folder / "bench/data/a.txt").read_text() == "A"


@pytest.mark.parametrize(
    "example", sorted(path.name for path in (ROOT / "examples").glob("*.toml"))
)
def test_the_examples_run_as_they_are(user, example):
    if example == "redis.toml":
        need_programs("redis-server", "redis-benchmark")
    user("bench.run", f"examples/{example}", "--repeats=1", "--warmup=0")
    assert all(samples(case)[0] > 0 for case in user.cases().values())


def plan(folder, content):
    (folder / "s.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return make_plan(read_suite_file(str(folder / "s.toml")), CustomOptions())


def test_a_file_reads_the_same_however_it_was_saved(tmp_path):
    text = '\n  [[Cases]]  \nNAME = " a "\n\nCommand = "echo 1 "\nmetrics.N = { Pattern = "1", better = "Higher " }\n'
    (launch,) = plan(tmp_path, text.replace("\n", "\r\n").encode("utf-16")).launches
    assert (launch.name, launch.argv) == ("a", ["echo", "1"])
    assert (launch.patterns[0].name, launch.patterns[0].better) == ("N", "higher")


WIDE = ", ".join(f"k{key} = [1, 2, 3, 4]" for key in range(40))
MISTAKES = {
    "$.cases[0]: unknown key 'comand'. Did you mean 'command'?": CASE.replace("command", "comand"),
    "$.cases[0].metrics.m: unknown key 'units'. Did you mean 'unit'?": CASE
    + "metrics.m = {pattern='1', units=''}",
    "$.cases[0].metrics.m.pattern: this is not a regular expression": CASE
    + "metrics.m.pattern = '('",
    "benchlab measures wall_time itself": CASE + "metrics.wall_time.pattern = '1'",
    "no metric 'wall'. Did you mean 'wall_time'?": CASE + "primary = 'wall'",
    "$.cases[0].matrix.n: [] should be non-empty": CASE + "matrix.n = []",
    "$.cases[0].matrix.n[0]: NaN": CASE + "matrix.n = [nan]",
    "$.cases[0].matrix.n[0]: datetime.date": CASE + "matrix.n = [2026-01-01]",
    "$.files[0]: there is no file 'gone'": "files = ['gone']\n" + CASE,
    "$.requirements[0]: '--index-url=x' is not valid": "requirements = ['--index-url=x']\n" + CASE,
    "'A B' is not a variable's name": CASE + "env = {'A B' = 1}",
    "'cases' is a required property": "",
    "(at line 1, column 7). The line is 'name =\\xa01'": "name =\xa01",
    "a string holds a NUL": CASE.replace("true", "a\\u0000"),
    "the limit is 100,000": CASE + f"matrix = {{ {WIDE} }}",
    "larger than the limit of 4 MB": CASE + "#" * 4_000_000,
    "nested deeper than the limit of 32": "a = " + "[" * 5000,
    "deeper than the limit": "a." * 500_000 + "a = 1",
}


@pytest.mark.parametrize("complaint", MISTAKES)
def test_a_mistake_names_the_file_the_key_and_the_cure(tmp_path, complaint):
    with pytest.raises(BadInput) as refusal:
        plan(tmp_path, MISTAKES[complaint])
    assert complaint in str(refusal.value)
    assert str(tmp_path / "s.toml") in str(refusal.value)
