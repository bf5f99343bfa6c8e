"""A repository's files, and what can be learnt from them about one set of benchmarks."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from benchlab.workflows.git import Checkout

MAX_SOURCE_BYTES = 2_000_000

_OTHERS_CODE = re.compile(
    r"(^|/)(vendor(ed)?|third[-_]?party|3rd[-_]?party|extern(al)?s?|_?deps|node_modules|testdata"
    r"|site-packages)/",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Found:
    """The benchmarks of one harness."""

    title: str
    harness: str
    files: Sequence[PurePosixPath]
    commands: Sequence[str]
    build: str = ""
    flags: Sequence[str] = ()
    install: str = ""
    """The line that gives a Python environment what the benchmarks need."""
    packages: str = ""
    """Debian's packages with the toolchain, for a CI job whose image lacks it."""
    doubt: str = ""
    """What was guessed, and so should be checked."""

    @property
    def task(self) -> str:
        return shlex.join(["bench.cmd", *self.commands, "--harness", self.harness, *self.flags])


@dataclass(frozen=True)
class Sources:
    repo: Checkout

    @property
    def top(self) -> Path:
        return self.repo.folder

    @cached_property
    def files(self) -> list[PurePosixPath]:
        """The project's own files that git does not ignore."""
        names = self.repo.entries("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        return sorted({PurePosixPath(name) for name in names if not _OTHERS_CODE.search(name)})

    def find(self, name: str, content: str = "") -> list[PurePosixPath]:
        """The files whose whole name matches one pattern, and whose text has the other."""
        named = (file for file in self.files if re.fullmatch(name, file.name))
        return [file for file in named if re.search(content, self.text(file), re.MULTILINE)]

    def text(self, file: PurePosixPath) -> str:
        path = self.top / file
        is_readable = path.is_file() and path.stat().st_size < MAX_SOURCE_BYTES
        return path.read_text(errors="replace") if is_readable else ""

    def above(self, file: PurePosixPath, *names: str) -> Iterator[PurePosixPath]:
        """The files of these names in the folders above a file, the nearest first."""
        candidates = (folder / name for folder in file.parents for name in names)
        return (each for each in candidates if (self.top / each).is_file())

    def by_nearest(
        self, files: Sequence[PurePosixPath], *names: str
    ) -> dict[PurePosixPath, list[PurePosixPath]]:
        """The files by the nearest manifest above them. A file without one is left out."""
        groups: dict[PurePosixPath, list[PurePosixPath]] = {}
        for file in files:
            if manifest := next(self.above(file, *names), None):
                groups.setdefault(manifest, []).append(file)
        return groups


def quoted(path: PurePosixPath) -> str:
    return shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))


def inside(folder: PurePosixPath, line: str) -> str:
    return f"cd {quoted(folder)} && {line}" if folder.parts else line
