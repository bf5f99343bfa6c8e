"""A measure is one file and one registry line."""

import shutil

import pytest

from benchlab.engine.methods.profilers import language_of
from benchlab.paths import PACKAGE
from tests.support import ROOT, gating

TOY = '''
"""`--count letters`: the bytes and lines that a command prints."""

from benchlab.engine.measures.base import Counter, Measure
from benchlab.engine.methods.profilers import Profiler
from benchlab.suites.site import Wrapper


class Toy:
    name, probe = "wc", "command -v wc"

    def wrapper(self, stage, folder):
        return Wrapper(stage, ["sh", "-c", '"$@" >"$0/out"', folder])


class LetterCounter(Toy, Counter):
    units = {"letters": "B", "lines": "count"}

    def read(self, site, folder):
        lines, letters = site.shell(f"wc -lc <{folder}/out").split()
        return {"letters": int(letters), "lines": int(lines)}


class LetterProfiler(Toy, Profiler):
    unit, is_exact = "B", True

    def wrap(self, sample, stage, folder, seconds):
        return self.wrapper(stage, folder)

    def read(self, site, folder, profile):
        for line in site.shell(f"cat {folder}/out").split():
            profile.add((f"{len(line)} digits",), len(line) + 1)


MEASURE = Measure(
    counters=[LetterCounter()],
    advice="Install wc.",
    counter_detail="letter_counter",
    threshold=0.25,
    profilers=[LetterProfiler()],
)
'''


def test_a_new_measure_is_one_file_and_one_registry_line(user):
    package = shutil.copytree(PACKAGE, user.folder / "copy" / "src" / "benchlab")
    for data in ("remote", "schemas"):
        (user.folder / "copy" / data).symlink_to(ROOT / data)
    (package / "engine" / "measures" / "letters.py").write_text(TOY)
    registry = package / "run_options.py"
    registry.write_text(registry.read_text().replace("MEASURES = (", 'MEASURES = ("letters", '))
    env = {"PYTHONPATH": package.parent}

    sides = ("--set", "n=999", "--versus", "n=1002")
    done = user("bench.cmd", "seq {n}", *sides, "--count=letters", "--explain", env=env, status=1)

    [finding] = gating(user)
    assert (finding["metric"], finding["verdict"]) == ("letters", "regressed")
    assert finding["ratio"] == pytest.approx(3903 / 3888)
    case = user.record()["cases"][0]
    assert list(case["metrics"])[:3] == ["letters", "lines", "wall_time"]
    assert case["details"]["letter_counter"] == "wc"
    assert "4 digits" in done.out
    # A stored run is judged without its measure's file.
    assert user("results.compare", "latest", "--format=json", status=1).json()["threshold"] == 0.25


@pytest.mark.parametrize(
    ("argv", "expected"),
    [
        (["python3.11", "-m", "tool"], True),
        (["/venv/bin/pytest", "-q"], True),
        (["./tool.py", "data"], True),
        (["sh", "-c", "cd sub && A=1 timeout 5 './tool.py' data"], True),
        (["uv", "run", "tool.py"], True),
        (["sh", "-c", 'exec "$@" 2>&1', "sh", "python", "net.py"], True),
        (["./linter", "x.py"], False),
        (["sh", "-c", "env A=1 ./linter --language python x.py | wc"], False),
    ],
)
def test_only_a_python_program_selects_py_spy(argv, expected):
    assert (language_of(argv) == "python") is expected
