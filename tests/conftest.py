import os
import subprocess

import pytest
from hypothesis import HealthCheck, settings

from tests.support import ROOT, User

pytest.register_assert_rewrite("tests.campaign", "tests.rigs")
pytest_plugins = [
    f"tests.rigs.{path.stem}" for path in sorted((ROOT / "tests" / "rigs").glob("[a-z]*.py"))
]

SLOW_FIXTURES = {
    "user",
    "sample",
    "rig_folder",
    "chromium",
    "docker_engine",
    "slurm_cluster",
    "mindspore",
}

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_lab(tmp_path_factory, monkeypatch):
    """Keep each test from the developer's lab file, and from the leases of other tests and real runs."""
    folder = tmp_path_factory.mktemp("lab")
    (folder / "lab.toml").touch()
    monkeypatch.setenv("BENCHLAB_LAB", str(folder / "lab.toml"))
    monkeypatch.setenv("BENCHLAB_LEASES", str(folder / "leases"))
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "state"))
    # A pytest-benchmark that inherits this takes itself for a worker, and measures nothing.
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)


@pytest.fixture
def own_cache(tmp_path, tmp_path_factory, monkeypatch):
    """An empty BENCHLAB_CACHE, except for the nox sessions, which take as long as a run to make."""
    sessions, cache = tmp_path_factory.getbasetemp() / "sessions", tmp_path / "cache"
    sessions.mkdir(exist_ok=True)
    cache.mkdir()
    (cache / "sessions").symlink_to(sessions)
    monkeypatch.setenv("BENCHLAB_CACHE", str(cache))
    return cache


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path)
    yield user
    for process in user.started:
        if process.poll() is None:
            process.terminate()
            try:
                process.communicate(timeout=30)
            except subprocess.TimeoutExpired:
                process.kill()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is quick unless it is marked slow, starts benchlab as a user, or needs a rig."""
    for item in items:
        if not item.get_closest_marker("slow") and SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.quick)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    excused = (
        report.skipped
        and os.environ.get("BENCHLAB_WITHOUT_SHARED")
        and "../shared" in report.longrepr[2]
    )
    if report.skipped and os.environ.get("CI") and not excused:
        report.outcome, report.longrepr = (
            "failed",
            f"In CI a skip is a failure. {report.longrepr[2]}",
        )
    return report
