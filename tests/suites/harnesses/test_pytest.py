"""The real pytest-benchmark, under the settings and layouts that projects have."""

import sys
from pathlib import Path

import pytest

PYTEST = [sys.executable, "-m", "pytest", "--benchmark-max-time=0.001", "--disable-plugin-autoload"]
PLUG_INS = ["-p", "pytest_benchmark.plugin", "-p", "xdist.plugin"]
QUICK_START = 'def pytest_benchmark_generate_machine_info(): return {"cpu": {}}'
TESTS = """
import pytest
def test_measured(benchmark): benchmark(int)
def test_forgetful(benchmark): pass
def test_other(): pass
@pytest.mark.skip
def test_skipped(benchmark): benchmark(int)
"""


def write(folder, files):
    for name, text in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def test_no_benchmark_is_lost_to_a_setting(sample):
    settings = "[pytest]\naddopts = -n 2 --junit-prefix=ci\nverbosity_test_cases = 1"
    optional = "import pytest; pytest.importorskip('no_such_module')"
    files = {"conftest.py": QUICK_START, "test_a.py": TESTS, "more/test_b.py": optional}
    write(sample.cwd, {"pytest.ini": settings, **files})
    results = sample("pytest", PYTEST + PLUG_INS)
    assert {name: result.status for name, result in results.items()} == {
        "test_a.py::test_measured": "passed",
        "test_a.py::test_forgetful": "failed",
        "test_a.py::test_skipped": "skipped",
        "more/test_b.py": "skipped",
    }


@pytest.mark.parametrize("has_root", [False, True])
def test_files_of_one_name_in_two_folders_stay_apart(sample, tmp_path, has_root):
    folders = {tmp_path / "checkout" / "api": 0.001, tmp_path / "checkout" / "web": 0.05}
    for folder, seconds in folders.items():
        test = f"import time\ndef test_start(benchmark): benchmark(time.sleep, {seconds})"
        write(folder, {"test_a.py": test, "conftest.py": QUICK_START})
    flags = ["--import-mode=importlib", *(["--rootdir=."] if has_root else [])]
    sample("pytest", [*PYTEST, *PLUG_INS[:2], *flags, *map(str, folders)])
    api, web = sample.results
    assert (api.status, web.status) == ("passed", "passed")
    assert api.metrics["time"].value < 0.05 <= web.metrics["time"].value
    if not has_root:
        assert (api.name, web.name) == ("api/test_a.py::test_start", "web/test_a.py::test_start")
