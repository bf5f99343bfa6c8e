"""A project whose measured value is known at each commit, and stores of made-up runs."""

import os
import subprocess

from benchlab.results import store
from benchlab.results.record import MemberRecord, Run
from tests.report.html.synthetic import timed

SUITE = """
name = "sizes"
files = ["value"]
repeats = 2
warmup = 0
[[cases]]
name = "size"
command = "cat value"
metrics.size = { pattern = '(\\d+)', unit = "B", better = "lower" }
primary = "size"
"""


def git(folder, *words, date="2025-01-01T00:00:00Z"):
    identity = ["-c", "user.name=tester", "-c", "user.email=tester@localhost"]
    env = os.environ | {"GIT_COMMITTER_DATE": date}
    return subprocess.check_output(
        ["git", *identity, *words], cwd=folder, env=env, text=True
    ).strip()


def project(folder, values):
    """Returns the commits. All have one commit time, as after a rebase."""
    git(folder, "init", "-q", "-b", "main")
    (folder / "suite.toml").write_text(SUITE)
    commits = []
    for value in values:
        (folder / "value").write_text(str(value))
        git(folder, "add", "suite.toml", "value")
        git(folder, "commit", "-q", "--allow-empty", "-m", f"Size {value}")
        commits.append(git(folder, "rev-parse", "HEAD"))
    return commits


def keep(folder, number, seconds=1, *, names=("a",), host="lab1", cpu="A", **fields):
    """Store a finished run."""
    time = f"2025-01-01T{number // 60:02}:{number % 60:02}:00+00:00"
    members = [MemberRecord("local", {"machine": host, "cpu": cpu})]
    cases = [timed(name, seconds + number % 3 / 500) for name in names]
    fields = {"id": f"run{number}", "started": time, "finished": time, **fields}
    run = Run("demo", "passed", members=members, cases=cases, **fields)
    place = folder / f"run{number}"
    place.mkdir(parents=True, exist_ok=True)
    store.save(run, place)
    return place
