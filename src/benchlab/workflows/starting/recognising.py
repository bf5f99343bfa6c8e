"""Finds each harness's benchmarks in a repository, and how to build and run them."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import PurePosixPath

from benchlab.workflows.starting.cmake import cmake
from benchlab.workflows.starting.sources import Found, Sources, inside, quoted

MAX_NAMED_FILES = 4

_NODE_INSTALLS = {
    "package-lock.json": "npm ci",
    "pnpm-lock.yaml": "npx --yes pnpm install --frozen-lockfile",
    "yarn.lock": "npx --yes yarn install --frozen-lockfile",
}
_PNPM = r'"packageManager"\s*:\s*"(pnpm@[\d.]+)'


def recognise(sources: Sources) -> list[Found]:
    finders = _go, _cargo, _pytest, _asv, cmake, _vitest, _jmh
    return [found for finder in finders for found in finder(sources)]


def _go(sources: Sources) -> Iterator[Found]:
    benchmarks = sources.find(r".*_test\.go", r"^func Benchmark\w*\(")
    for manifest, files in sources.by_nearest(benchmarks, "go.mod").items():
        packages = {file.parent.relative_to(manifest.parent) for file in files}
        # Go links every named package at each launch, also one without benchmarks.
        named = (
            "./..." if len(packages) > 1 else shlex.quote(f"./{min(packages)}".removesuffix("/."))
        )
        command = inside(manifest.parent, f"go test {named}")
        build = inside(manifest.parent, f"go test -run '^$' {named}")
        yield Found("Go", "go", files, [command], build, packages="golang-go")


def _cargo(sources: Sources) -> Iterator[Found]:
    patterns = {"criterion": r"\bcriterion_main!|\bconfigure_from_args\b", "libtest": r"#\[bench\]"}
    for harness, pattern in patterns.items():
        crates = sources.by_nearest(sources.find(r".*\.rs", pattern), "Cargo.toml")
        for manifest, files in crates.items():
            command = "cargo bench"
            if manifest.parent.parts:
                command += f" --manifest-path {quoted(manifest)}"
            # `#[bench]` needs a nightly compiler, or a stable one that is told to act as one.
            variable = "RUSTC_BOOTSTRAP=1" if harness == "libtest" else ""
            build = f"{variable} {command} --no-run".strip()
            flags = ["--env", variable] if variable else []
            yield Found(harness, harness, files, [command], build, flags, packages="cargo")


def _pytest(sources: Sources) -> Iterator[Found]:
    files = sources.find(r".*\.py", r"^\s*(async )?def test\w*\([^)]*\bbenchmark\b")
    if not files:
        return
    places = files
    # In a folder, pytest collects only the files with its usual names.
    if len(files) > MAX_NAMED_FILES and all(re.search(r"^test_|_test$", it.stem) for it in files):
        places = [PurePosixPath(os.path.commonpath([file.parent for file in files]))]
    command = f"python3 -m pytest {' '.join(map(quoted, places))}"
    install = _pip(sources, "pytest-benchmark")
    yield Found("pytest-benchmark", "pytest", files, [command], install=install)


def _asv(sources: Sources) -> Iterator[Found]:
    for file in sources.find(r"asv\.conf\.jsonc?"):
        command = f"asv run --config {quoted(file)}" if file.parent.parts else "asv run"
        yield Found("asv", "asv", [file], [command], install=_pip(sources, "asv"))


def _pip(sources: Sources, tool: str) -> str:
    is_package = any((sources.top / name).exists() for name in ("pyproject.toml", "setup.py"))
    return f"pip install {tool} -e ." if is_package else f"pip install {tool}"


def _vitest(sources: Sources) -> Iterator[Found]:
    benchmarks = sources.find(r".*\.bench(mark)?\.[cm]?[jt]sx?", r"\bbench\b")
    for manifest, files in sources.by_nearest(benchmarks, "package.json").items():
        if any('"vitest"' in sources.text(it) for it in sources.above(manifest, "package.json")):
            lock = next(sources.above(manifest, *_NODE_INSTALLS), None)
            build = inside(manifest.parent, "npm install")
            if lock:
                pinned = re.search(_PNPM, sources.text(lock.with_name("package.json")))
                line = _NODE_INSTALLS[lock.name].replace("pnpm", pinned[1] if pinned else "pnpm")
                build = inside(lock.parent, line)
            if re.search(r'"build"\s*:\s*"', sources.text(manifest)):  # They may import its output.
                build = f"({build})" if build.startswith("cd ") else build
                build += f" && npm --prefix {quoted(manifest.parent)} run build"
            command = inside(manifest.parent, "npx vitest bench")
            yield Found("vitest", "vitest", files, [command], build, packages="npm")


def _jmh(sources: Sources) -> Iterator[Found]:
    benchmarks = sources.find(r".*\.(java|kt)", r"(?s)org\.openjdk\.jmh.*@Benchmark\b")
    manifests = "pom.xml", "build.gradle", "build.gradle.kts"
    for manifest, files in sources.by_nearest(benchmarks, *manifests).items():
        text, folder = sources.text(manifest), manifest.parent
        if manifest.name == "pom.xml":
            named = re.search(r"<(?:uberjar\.name|finalName)>([\w.-]+)<", text)
            jar = quoted(folder / "target" / f"{named[1] if named else 'benchmarks'}.jar")
            is_module = f"<module>{folder}</module>" in sources.text(PurePosixPath("pom.xml"))
            where = f"-pl {quoted(folder)} -am" if is_module else f"-f {quoted(manifest)}"
            build, is_sure = f"mvn -B -q {where} -DskipTests package", bool(named)
        else:
            jar = f"{quoted(folder / 'build/libs')}/*-jmh.jar"
            gradle = "./gradlew" if (sources.top / "gradlew").exists() else "gradle"
            build, is_sure = f"{gradle} -p {quoted(folder)} jmhJar", "champeau" in text
        doubt = "" if is_sure else f"The build must leave JMH and the benchmarks in {jar}."
        command, packages = f"java -jar {jar}", "default-jdk-headless maven"
        yield Found("JMH", "jmh", files, [command], build, packages=packages, doubt=doubt)
