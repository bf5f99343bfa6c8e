"""Builds the programs in programs/ with the real harnesses. Builds are kept in the user's cache."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

from tests.support import need, need_programs

PROGRAMS = Path(__file__).parent / "programs"
CACHE = Path.home() / ".cache" / "benchlab-tests" / "harnesses"
DEBIAN_CRATES = Path("/usr/share/cargo/registry")

CARGO_ENV = {"RUSTC_BOOTSTRAP": "1"}
"""Lets a stable compiler build `#[bench]`."""

_CARGO_BUILD = f"""
mkdir -p .cargo
printf '%s\\n' '[source.crates-io]' 'replace-with = "debian"' \
    '[source.debian]' 'directory = "{DEBIAN_CRATES}"' > .cargo/config.toml
cargo bench --offline --bench codec --no-run 2> log || {{ cat log; exit 1; }}
cp "$(sed -n 's/.*Executable.*(\\(.*\\))/\\1/p' log)" bench
"""

_CONFTEST = 'def pytest_benchmark_generate_machine_info(): return {"cpu": {}}'
"""Saves the second that pytest-benchmark spends on describing the processor at every launch."""

# Each harness's source, a file that shows the harness to be installed, its compiler and its build.
_BUILDS = {
    "google": (
        "google.cc",
        "/usr/include/benchmark/benchmark.h",
        "g++",
        "g++ google.cc -o bench -lbenchmark -lpthread",
    ),
    "awkward": (
        "awkward.cc",
        "/usr/include/benchmark/benchmark.h",
        "g++",
        "g++ awkward.cc -o bench -lbenchmark -lpthread",
    ),
    "counted": (
        "counted.cc",
        "/usr/include/benchmark/benchmark.h",
        "g++",
        "g++ -O1 counted.cc -o bench -lbenchmark -lpthread",
    ),
    "awkward-go": ("awkward", "/", "go", "CGO_ENABLED=0 go test -c -o bench"),
    "catch2": ("catch2.cc", "/usr/include/catch2/catch.hpp", "g++", "g++ -O1 catch2.cc -o bench"),
    "go": ("go", "/", "go", "CGO_ENABLED=0 go test -c -o bench"),
    "criterion": ("criterion", DEBIAN_CRATES / "criterion-0.3.6", "cargo", _CARGO_BUILD),
    "libtest": ("libtest", DEBIAN_CRATES, "cargo", _CARGO_BUILD),
}


def command(harness):
    """The words that a user types to run this harness's program."""
    if harness == "pytest":
        program = str(built("pytest") / "bench_codec.py")
        only_its_plug_in = ["--disable-plugin-autoload", "-p", "pytest_benchmark.plugin"]
        return [sys.executable, "-m", "pytest", *only_its_plug_in, program]
    return [str(built(harness) / "bench")]


@cache
def built(harness):
    """The folder with a copy of the harness's source, and its program `bench`."""
    if harness == "pytest":  # A copy, so that this project's own configuration does not apply.
        return _build(harness, PROGRAMS / "bench_codec.py", f"echo '{_CONFTEST}' > conftest.py")
    source, installed, compiler, script = _BUILDS[harness]
    need(Path(installed).exists(), f"{installed} is absent")
    need_programs(compiler)
    return _build(harness, PROGRAMS / source, script)


def _build(harness, source, script):
    files = [source, *sorted(source.rglob("*"))]
    content = b"".join(path.read_bytes() for path in files if path.is_file())
    digest = hashlib.sha256(content + script.encode()).hexdigest()
    folder = CACHE / harness
    folder.mkdir(parents=True, exist_ok=True)
    stamp = folder / "digest"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if stamp.exists() and stamp.read_text() == digest:
            return folder
        if source.is_dir():
            shutil.copytree(source, folder, copy_function=shutil.copy, dirs_exist_ok=True)
        else:
            shutil.copy(source, folder)
        subprocess.run(["sh", "-ec", script], cwd=folder, env=os.environ | CARGO_ENV, check=True)
        stamp.write_text(digest)
    return folder
