"""The tutorial's commands, in their order."""

import os
import re
import shutil
import subprocess
import sys

from tests.support import ROOT, need_programs

IDENTITY = {"NAME": "Test", "EMAIL": "test@example.org"}


def test_the_tutorials_commands_work(tmp_path):
    need_programs("git", "cmake", "g++", "valgrind")
    shutil.copytree(ROOT / "examples/tutorial", tmp_path / "benchlab/examples/tutorial")
    lines = re.findall(r"^\$ (.*)", (ROOT / "docs/tutorial.md").read_text(), re.M)
    script = "".join(f'{line}\necho "=== $?"\n' for line in lines)
    env = {
        f"GIT_{who}_{key}": it for who in ("AUTHOR", "COMMITTER") for key, it in IDENTITY.items()
    }
    env["PATH"] = f"{sys.prefix}/bin:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", script],
        cwd=tmp_path / "benchlab",
        env=os.environ | env,
        capture_output=True,
        text=True,
    )
    steps = re.findall(r"(.*?)^=== (\d+)\n", done.stdout, re.S | re.M)
    found = [step for line, step in zip(lines, steps, strict=True) if line.startswith("benchlab")]
    outputs, statuses = zip(*found, strict=True)
    assert statuses == ("0", "0", "1", "0", "0", "0"), done.stdout + done.stderr
    expected = (
        "Google Benchmark",
        "nothing was timed",
        "regressed",
        "hash_text",
        "collisions",
        "yml",
    )
    assert [
        word for word, output in zip(expected, outputs, strict=True) if word not in output
    ] == []
