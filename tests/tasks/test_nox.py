"""The suites as nox sessions."""

import subprocess
import sys

from tests.support import ROOT, plug_in, samples, suite_file, wheel


def nox(user, *words):
    argv = [sys.executable, "-m", "nox", "-f", ROOT / "noxfile.py", "--envdir", user.folder / "nox"]
    return subprocess.run([*argv, *words], cwd=user.folder, capture_output=True, text=True)


def test_install_only_makes_the_session_and_measures_nothing(user, monkeypatch):
    monkeypatch.setenv("BENCHLAB_CACHE", str(user.folder / "cache"))
    top = f"requirements = ['{wheel(user, 'marker', 4)}']\nmetrics.version.pattern = '\\d'"
    suite_file(user, top=top, a="python -c 'import marker'")
    assert nox(user, "-s", "run", "--install-only", "--", "suite.toml").returncode == 0
    assert list(user.folder.glob("nox/run/lib/*/site-packages/marker.py"))
    assert not (user.folder / "results").exists()

    done = nox(user, "-s", "run", "--", "suite.toml", "--repeats=1")
    assert done.returncode == 0
    assert "pip install" not in done.stderr
    assert user.record()["session"]["folder"] == str(user.folder / "nox/run")
    assert samples(user.cases()["a"], "version") == [4]

    suite_file(user, a="python -c 'import marker'")
    assert nox(user, "-s", "run", "--", "suite.toml").returncode == 1, "an old requirement stayed"


FAULTY = """
    from benchlab.api import LabFault, Suite

    class Own(Suite):
        name, summary = "far", "Never starts."

        def plan(self, values):
            raise LabFault("The card is unplugged.")
"""
FINE = """
    from benchlab.api import Launch, Plan, Result, Suite, usage

    class Nothing(Launch):
        def measure(self, site, seed):
            yield Result(usage(site.run(["true"])))

    class Own(Suite):
        name, summary = "near", "Passes."

        def plan(self, values):
            return Plan([Nothing(name="nothing")])
"""


def test_a_failing_session_drops_no_other_and_the_worst_status_counts(user, monkeypatch):
    plug_in(user, FAULTY, "far")
    monkeypatch.setenv("PYTHONPATH", str(plug_in(user, FINE, "near")["PYTHONPATH"]))
    done = nox(user, "-s", "ark", "far", "near")
    assert done.returncode == 3
    for line in ("* ark: failed", "* far: failed", "* near: success"):
        assert line in done.stderr
    assert user.record()["status"] == "passed"

    stopped = nox(user, "--stop-on-first-error", "-s", "far", "near")
    assert stopped.returncode == 3
    assert "session near" not in stopped.stderr
