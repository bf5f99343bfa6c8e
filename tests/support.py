"""What tests of every part share."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"

ONE_ROUND = ("--repeats=1", "--warmup=0", "--budget=0.001", "--tolerance=none")
"""The flags of an A/B run whose verdict does not matter. It would go on until that is certain."""

ENTRY_POINTS = {
    "benchlab": lambda task: [sys.executable, "-m", "benchlab", task],
    "run": lambda task: [str(ROOT / "run"), task],
    "invoke": lambda task: [sys.executable, "-m", "invoke", "-r", str(ROOT), task],
    "nox": lambda task: [
        sys.executable,
        "-m",
        "nox",
        "-f",
        f"{ROOT}/noxfile.py",
        "--envdir",
        f"{os.environ['BENCHLAB_LEASES']}-nox",  # Tests run at the same time, and share none.
        "-s",
        task.split(".")[1],
        "--",
    ],
}


def need(present, reason):
    """Skip the test unless something is present. In CI, conftest.py makes that skip a failure."""
    if not present:
        pytest.skip(reason)


def need_programs(*names):
    for name in names:
        need(
            shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin"),
            f"{name} is not installed",
        )


def need_root(what):
    need(os.geteuid() == 0, f"{what} needs root")


def shared(relative):
    """A path in the reference material beside the checkout."""
    need((SHARED / relative).exists(), f"../shared/{relative} is absent")
    return SHARED / relative


def wait_until(condition, what, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def is_alive(pid):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True
    ).stdout.strip()
    return bool(state) and not state.startswith("Z")


@dataclass
class Done:
    """A command that has ended."""

    status: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


class User:
    """Uses benchlab from a folder of their own, as `user("bench.run", "suite.toml", status=1)`."""

    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def __call__(self, task, *words, status=0, via="benchlab", env=None, stdin=None):
        process = self.start(task, *words, via=via, env=env)
        out, err = process.communicate(stdin)
        assert "Traceback (most recent call last)" not in err, err
        assert status is None or process.returncode == status, (
            f"exit {process.returncode}\n{out}\n{err}"
        )
        return Done(process.returncode, out, err)

    def start(self, task, *words, via="benchlab", env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        argv = [*ENTRY_POINTS[via](task), *map(str, words)]
        environment = os.environ | {name: str(value) for name, value in (env or {}).items()}
        self.started.append(
            subprocess.Popen(
                argv, cwd=self.folder, env=environment, errors="replace", **pipes | options
            )
        )
        return self.started[-1]

    def write(self, name, content, *, executable=False):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(0o755 if executable else 0o644)
        return path

    def latest(self):
        """The folder of the newest run in the default store."""
        return max(
            (self.folder / "results").glob("*/run.json"), key=lambda path: path.stat().st_mtime_ns
        ).parent

    def record(self, folder=None):
        """The content of a run's run.json, by default the newest."""
        return json.loads(
            ((self.folder / folder if folder else self.latest()) / "run.json").read_text()
        )

    def cases(self, folder=None):
        """A run's cases by name."""
        return {case["name"]: case for case in self.record(folder)["cases"]}


def suite_file(user, *, top="", **commands):
    """Write suite.toml with one case for each keyword."""
    cases = "".join(
        f"[[cases]]\nname = '{name}'\ncommand = {json.dumps(line)}\n"
        for name, line in commands.items()
    )
    return user.write("suite.toml", f"{top}\n{cases}")


def costs_suite(user, *names):
    """Write suite.toml, whose cases print the variable `cost` as their exact, gating metric."""
    top = "vars.cost = 1000\nmetrics.cost = { pattern = '(\\d+)', primary = true }"
    return suite_file(user, top=top, **dict.fromkeys(names, "echo {cost}"))


def samples(case, metric="wall_time"):
    return case["metrics"].get(metric, {}).get("samples", [])


def journal(folder):
    """The whole events in a run's journal so far."""
    path = folder / "journal.jsonl"
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def sampled(folder):
    return [event for event in journal(folder) if event["event"] == "sample"]


def wheel(user, name, version, code=""):
    """Write the wheel of a package with one module, and return its path."""
    path = user.folder / f"{name}-{version}-py3-none-any.whl"
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}.py", code or f"print({version})")
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        archive.writestr(
            f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr(f"{info}/RECORD", "")
    return path


def plug_in(user, code, name="own"):
    """Install a module whose class `Own` is a suite. Returns the variables that make it visible."""
    user.write(f"site/{name}_suite.py", textwrap.dedent(code))
    user.write(f"site/{name}_suite-1.dist-info/METADATA", f"Name: {name}-suite\nVersion: 1\n")
    entry_point = f"[benchlab.suites]\n{name} = {name}_suite:Own\n"
    user.write(f"site/{name}_suite-1.dist-info/entry_points.txt", entry_point)
    return {"PYTHONPATH": user.folder / "site"}


def gating(user, folder=None):
    """The findings that decide the gate of a run, by default the newest."""
    path = (user.folder / folder if folder else user.latest()) / "comparison.json"
    return [finding for finding in json.loads(path.read_text())["cases"] if finding["gates"]]


def warnings_of(record):
    """A run's warnings, without those about noise, which other tests cause."""
    noise = re.compile("is busy: other work|fall into two groups")
    return [text for text in record.get("warnings", ()) if not noise.search(text)]
