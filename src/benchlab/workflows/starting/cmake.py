"""Finds the programs of Google Benchmark and Catch2 in a CMake project.

Only CMake can say which target a source belongs to, and where its program will be. So a copy of
the project is configured, and CMake's file API is read.
"""

import json
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from benchlab.workflows.starting.sources import Found, Sources, quoted

CONFIGURE_TIMEOUT = 300.0

_SOURCE = r".*\.(cc|cpp|cxx|c\+\+|cu)"
_HARNESSES = {
    "google": (
        "Google Benchmark",
        r"\bbenchmark::State\b|^\s*BENCHMARK\w*\(\w",
        "libbenchmark-dev",
    ),
    "catch2": ("Catch2", r'\bBENCHMARK(_ADVANCED)?\(\s*"', "catch2"),
}
"""Each harness's title, the pattern of a source with its benchmarks, and its Debian package."""
_OPTION = re.compile(r"^\s*(?:\w+_)?option\s*\(\s*(\w+)", re.IGNORECASE | re.MULTILINE)
_OTHER_OPTION = re.compile(r"^BENCHMARK_|(^|_)(NO|DISABLE|SKIP|INSTALL|DOWNLOAD|SYSTEM|FUZZ)", re.I)


@dataclass(frozen=True)
class _Program:
    target: str
    path: PurePosixPath
    sources: Sequence[PurePosixPath]


def cmake(sources: Sources) -> Iterator[Found]:
    for harness, (title, pattern, package) in _HARNESSES.items():
        files = sources.find(_SOURCE, pattern)
        manifests = list(sources.above(files[0], "CMakeLists.txt")) if files else []
        if not manifests:
            continue
        settings, programs, doubt = _search(sources, manifests[-1].parent, files)
        configure = ["cmake", "-S", str(manifests[-1].parent), "-B", "build", *settings]
        build = ["cmake", "--build", "build", "--parallel", "2"]
        build += [] if doubt else ["--target", *(each.target for each in programs)]
        commands = []
        for program in programs:
            is_hidden = any("[!benchmark]" in sources.text(file) for file in program.sources)
            commands.append(f"./{quoted(program.path)}" + " '[!benchmark]'" * is_hidden)
        line = f"{shlex.join(configure)} && {shlex.join(build)}"
        yield Found(title, harness, files, commands, line, packages=f"cmake {package}", doubt=doubt)


def _search(
    sources: Sources, folder: PurePosixPath, files: Sequence[PurePosixPath]
) -> tuple[list[str], list[_Program], str]:
    """The settings that make the benchmarks, their programs, and what is doubtful about that."""
    texts = map(sources.text, sources.find(r"CMakeLists\.txt|.*\.cmake"))
    options = sorted({name for text in texts for name in _OPTION.findall(text)})
    cause = "no target has these sources"
    attempts = [_settings(options, words) for words in ("BENCH", "BENCH|TEST")]
    for settings in dict.fromkeys(attempts):
        try:
            programs = _programs(sources, folder, settings)
        except subprocess.CalledProcessError as error:
            cause = " ".join(error.stderr.split())[:300]
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            cause = str(error)
        else:
            if own := [each for each in programs if set(each.sources).intersection(files)]:
                return list(settings), own, ""
    guess = _Program("", "build" / files[0].relative_to(folder).with_suffix(""), files)
    return list(attempts[0]), [guess], f"The program's path is a guess. CMake: {cause}"


def _settings(options: Sequence[str], words: str) -> tuple[str, ...]:
    wanted = [name for name in options if re.search(words, name, re.IGNORECASE)]
    switches = (f"-D{name}=ON" for name in wanted if not _OTHER_OPTION.search(name))
    return "-DCMAKE_BUILD_TYPE=Release", *switches


def _programs(sources: Sources, folder: PurePosixPath, settings: Sequence[str]) -> list[_Program]:
    with TemporaryDirectory() as temporary:
        top = Path(temporary).resolve()
        _copy(sources, top)
        api = top / "build/.cmake/api/v1"
        (api / "query").mkdir(parents=True)
        (api / "query/codemodel-v2").touch()
        subprocess.run(
            ["cmake", "-S", str(folder), "-B", "build", *settings],
            cwd=top,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=CONFIGURE_TIMEOUT,
            check=True,
        )
        targets = [json.loads(file.read_bytes()) for file in sorted(api.glob("reply/target-*"))]

    def from_top(start: PurePosixPath, path: str) -> PurePosixPath:
        """The API gives a path whole if it lies outside the source or the build folder."""
        return (
            start / path
            if not path.startswith("/")
            else PurePosixPath(path.removeprefix(f"{top}/"))
        )

    return [
        _Program(
            target["name"],
            from_top(PurePosixPath("build"), target["artifacts"][0]["path"]),
            [from_top(folder, source["path"]) for source in target["sources"]],
        )
        for target in targets
        if target["type"] == "EXECUTABLE"
    ]


def _copy(sources: Sources, top: Path) -> None:
    """A project may write into its sources while it is configured."""
    names = sources.repo.entries("ls-files", "-z", "--recurse-submodules")
    for name in {*names, *map(str, sources.files)}:
        source = sources.top / name
        if (source.is_file() or source.is_symlink()) and not name.startswith("build/CMake"):
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, top / name, follow_symlinks=False)
