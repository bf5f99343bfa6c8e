"""A project whose measured value is known at each commit, and stores of made-up runs."""

import hashlib
import os
import subprocess

from benchlab.results import store
from benchlab.results.record import MemberRecord, Provenance, Run
from tests.report.html.synthetic import failed, timed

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


def commit(number):
    """A made-up commit of the main branch."""
    own, parent = (hashlib.sha1(str(each).encode()).hexdigest() for each in (number, number - 1))
    return Provenance(
        *(own, f"2025-01-01T{number // 60:02}:{number % 60:02}:00+00:00", [parent], number + 1),
        branch="main",
        task="bench.run {worktree}/suite.toml",
        subject=f"Change {number}",
        author=f"Author {number} <a{number}@example.org>",
        forge="https://forge.example.org/team/tool",
    )


def fill(folder, *, start=0, commits=None, host="lab1", **cases):
    """Store a run for each commit. A case has its milliseconds there, "crash", or None."""
    places = []
    for at, levels in enumerate(zip(*cases.values(), strict=True)):
        own = commits[at] if commits else commit(start + at)
        place = keep(folder, start + at, host=host, revision=own.commit, provenance=own)
        run = store.load(place)
        run.cases = [
            failed(name) if level == "crash" else timed(name, level / 1000)
            for name, level in zip(cases, levels, strict=True)
            if level
        ]
        store.save(run, place)
        places.append(place)
    return places
