"""benchlab on a fresh machine, and installed away from its checkout. These tests fetch packages."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.support import ROOT, need_programs, samples


def sh(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture
def clone(tmp_path):
    """The work tree's files as a repository of their own."""
    need_programs("git")
    ignored = shutil.ignore_patterns(".*", "__pycache__", "tests", "lab.toml", "2*")
    folder = shutil.copytree(ROOT, tmp_path / "a clone", ignore=ignored)
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-m."],
    ):
        sh("git", *words, cwd=folder)
    return folder


def install(folder, *requirements):
    sh(find_uv_bin(), "venv", "--python", sys.executable, folder)
    sh(
        find_uv_bin(),
        "pip",
        "install",
        "--python",
        folder,
        "-c",
        ROOT / "constraints.txt",
        *requirements,
    )


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_benchlab_measures_and_validates(user, clone, source):
    if source == "wheel":
        sh(find_uv_bin(), "build", "--out-dir", user.folder / "dist", clone)
    requirement = (
        next(user.folder.glob("dist/*.whl")) if source == "wheel" else f"git+{clone.as_uri()}"
    )
    install(user.folder / "env", requirement)
    shutil.rmtree(clone)
    benchlab = user.folder / "env/bin/benchlab"
    here = {"cwd": user.folder, "env": os.environ | {"XDG_CACHE_HOME": str(user.folder / "cache")}}
    sh(benchlab, "bench.run", "examples/compress.toml", "--repeats=2", **here)
    assert "is valid: 3 cases, passed" in sh(benchlab, "results.validate", "latest", **here).stdout
    assert user.record()["session"]["folder"].startswith(str(user.folder / "cache"))
    assert "ark_asm" in sh(benchlab, "bench.ark", "--dry-run", **here).stdout
    assert "onednn" in sh(benchlab, "toolchain.list", **here).stdout


def test_the_documented_plug_in_becomes_a_task(user):
    blocks = re.findall(r"```\w+\n# (\S+)\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.S)
    for name, text in blocks:
        user.write(f"plugin/{name}", text)
    sh(
        find_uv_bin(),
        "pip",
        "install",
        "--no-deps",
        "--target",
        user.folder / "site",
        user.folder / "plugin",
    )
    user(
        "bench.zeros", "--sizes", "1", "2", "--repeats=2", env={"PYTHONPATH": user.folder / "site"}
    )
    assert [len(samples(case, "speed")) for case in user.record()["cases"]] == [2, 2]
    (user.folder / "site/zeros.py").write_text("import absent")
    assert (
        "cannot be loaded"
        in user("bench.zeros", env={"PYTHONPATH": user.folder / "site"}, status=2).err
    )


@pytest.fixture
def bare_path(tmp_path):
    """A PATH with the system's programs but no Python, pip or uv."""
    folder = tmp_path / "bin"
    folder.mkdir()
    for place in ("/usr/bin", "/bin"):
        for name in os.listdir(place):
            if not name.startswith(("python", "pip", "uv")) and not os.path.lexists(folder / name):
                (folder / name).symlink_to(f"{place}/{name}")
    return folder


def test_run_sets_itself_up_without_pip_or_ensurepip(user, clone, bare_path):
    need_programs("apt-get")
    user.write("blocked/ensurepip.py", "raise SystemExit('ensurepip is not available')")
    sh(sys.executable, "-m", "venv", "--without-pip", user.folder / "bare")
    env = os.environ | {
        "PATH": f"{user.folder}/bare/bin:{bare_path}",
        "PYTHONPATH": str(user.folder / "blocked"),
    }
    first = sh(
        clone / "run", "bench.run", "examples/sort.toml", "--repeats=1", cwd=user.folder, env=env
    )
    assert "Setting up" in first.stderr
    assert user.record()["status"] == "passed"
    assert (
        sh(clone / "run", "results.list", cwd=user.folder, env=env | {"UV_OFFLINE": "1"}).stderr
        == ""
    )


def test_run_explains_a_python_that_is_too_old(user, clone, bare_path):
    user.write("bin/python3", "#!/bin/sh\necho 3.8", executable=True)
    done = subprocess.run(
        [clone / "run", "bench.all"], env={"PATH": bare_path}, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "needs Python 3.11 or newer, and python3 is Python 3.8" in done.stderr
