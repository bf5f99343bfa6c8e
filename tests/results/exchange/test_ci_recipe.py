"""The script in docs/ci.md, run as CI services run it."""

import os
import re
import shlex
import subprocess
import sys

import pytest
from junitparser import JUnitXml

from tests.support import ROOT, need_programs

SUITE = """
vars = { program = "true" }
[[cases]]
name = "size"
command = "{program}"
metrics.size = { pattern = '(\\d+)', unit = "B", primary = true }
"""


def run_recipe(user):
    need_programs("bash", "git")
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[1]
    python = shlex.quote(sys.executable)
    user.write("bin/benchlab", f'#!/bin/sh\nexec {python} -m benchlab "$@"\n', executable=True)
    user.write("bin/pip", "#!/bin/sh\n", executable=True)  # benchlab is already installed.
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], [*identity, "commit", "--allow-empty", "-m", "Start"]):
        subprocess.run(["git", *words], cwd=user.folder, check=True, capture_output=True)
    environment = os.environ | {
        "PATH": f"{user.folder / 'bin'}:{os.environ['PATH']}",
        "GITHUB_STEP_SUMMARY": str(user.folder / "step.md"),
    }
    argv = ["bash", "-e", "-o", "pipefail", "-c", script]
    return subprocess.run(argv, cwd=user.folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(("size", "status"), [(100, 0), (200, 1)])
def test_the_recipe_exports_and_keeps_the_gates_status(user, size, status):
    user.write("suite.toml", SUITE)
    user.write("old/tool", "#!/bin/sh\necho 100\n", executable=True)
    user.write("new/tool", f"#!/bin/sh\necho {size}\n", executable=True)
    done = run_recipe(user)
    assert done.returncode == status, done.stderr
    assert JUnitXml.fromfile(str(user.folder / "junit.xml")).failures == status
    assert "size" in (user.folder / "step.md").read_text()
    assert list((user.folder / "run").glob("*.html"))
