"""A hop from another package. It is the example in docs/targets.md."""

import re
import subprocess
import sys

import pytest

from tests.support import ROOT, samples, suite_file

ENTRY_POINTS = """\
[benchlab.hops]
nice = nice_hop:NiceHop
broken = no_such_module:Hop
wrong = pathlib:Path
"""


@pytest.fixture
def installed(user, monkeypatch):
    manual = (ROOT / "docs" / "targets.md").read_text()
    user.write("site/nice_hop.py", re.search("```python\n(.*?)```", manual, re.DOTALL)[1])
    user.write("site/nice_hop-1.dist-info/METADATA", "Name: nice-hop\nVersion: 1\n")
    user.write("site/nice_hop-1.dist-info/entry_points.txt", ENTRY_POINTS)
    monkeypatch.setenv("PYTHONPATH", str(user.folder / "site"))


def test_a_suite_runs_through_it_in_a_chain(user, installed):
    user.write("data", "7\n")
    top = "files = ['data']\nmetrics.niceness.pattern = '\\d+'"
    file = suite_file(user, top=top, a="test -s data && nice")
    user("bench.run", file, "--on=nice:2+nice:3", "--repeats=2")
    own = int(subprocess.check_output(["nice"]))
    assert samples(user.cases()["a"], "niceness") == [min(own + 5, 19)] * 2
    assert user.record()["members"][0]["facts"]["niceness"] == "3"


def test_it_reads_its_own_settings_from_the_lab_file(user, installed):
    lab = user.write("lab.toml", "[targets.slow]\non = 'nice:2'\nhop = { program = 'absent-nice' }")
    done = user("lab.run", "--on=slow", "true", env={"BENCHLAB_LAB": lab}, status=3)
    assert "absent-nice" in done.err


@pytest.mark.parametrize(
    ("on", "message"),
    [
        ("nice", "Write nice:LEVEL"),
        ("nicer:1", "Did you mean 'nice'?"),
        ("broken", "No module named 'no_such_module'"),
        ("wrong", "not a subclass of benchlab.api.Hop"),
    ],
)
def test_mistakes_are_bad_input(user, installed, on, message):
    assert message in user("lab.run", "--on", on, "true", status=2).err


def test_listing_the_kinds_imports_no_hop(installed):
    script = (
        "import sys; from benchlab.targets.address import hop_kinds\n"
        "print(*hop_kinds()); print(*{'nice_hop', 'paramiko', 'docker'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output == "adb broken docker hdc local nice slurm ssh wrong\n\n"
