"""The benchmarks and their wrapper, and the lists that name benchmarks."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import Values, on_target
from benchlab.text import read_entries, read_text, suggestion

SHIPPED = Path(__file__).with_name("corpus")
IN_TREE = Path("plugins/ets/tests/micro-benchmarks")
"""Where a source tree keeps the benchmarks, and a build tree their logs."""

MAX_SOURCE_BYTES = 64_000_000
USUAL_ROUNDS = 5_000_000


@dataclass(frozen=True)
class Source:
    """A file of Panda assembly."""

    path: Path
    text: str

    @classmethod
    def read(cls, path: Path) -> "Source":
        text = read_text(path, limit=MAX_SOURCE_BYTES, errors="surrogateescape")
        return cls(path, text if text.endswith("\n") else text + "\n")

    @cached_property
    def code(self) -> str:
        """The text without comments."""
        return re.sub("#.*", "", self.text)


@dataclass(frozen=True)
class Program:
    """A wrapper, which owns `main` and the clock, followed by one benchmark's body."""

    wrapper: Source
    body: Source

    @property
    def content(self) -> bytes:
        return (self.wrapper.text + self.body.text).encode(errors="surrogateescape")

    @property
    def rounds(self) -> int:
        """The number of timed rounds, which is the wrapper's largest constant."""
        constants = re.findall(r"\bmovi\s+v\d+\s*,\s*([1-9][0-9]{1,17})\b", self.wrapper.code)
        return max(map(int, constants), default=USUAL_ROUNDS)

    @property
    def counts_milliseconds(self) -> bool:
        return "nano" not in self.wrapper.code.lower()

    def origin(self, line: int) -> tuple[Source, int]:
        """Where a line of the whole program was written."""
        length = self.wrapper.text.count("\n")
        return (self.wrapper, line) if line <= length else (self.body, line - length)


def find_programs(values: Values) -> dict[str, Program]:
    """The chosen benchmarks by name."""
    for key in ("sourcedir", "host_builddir", "wrapper", "test_list", "skiplist_dir"):
        if on_target(values[key] or ""):
            raise BadInput(
                f"--{key.replace('_', '-')} must be on this machine, not at {values[key]}."
            )
    tree = next(_source_trees(values), None) if values["runtime"] == "ets" else None
    folder = SHIPPED if values["shipped"] else Path(values["sourcedir"] or tree or SHIPPED)
    wrapper = _wrapper(values, [at for at in (folder, tree) if at and at != SHIPPED])
    bodies, programs = _bodies(folder), {}
    for place, name in _wanted(values, bodies):
        if file := _lookup(name, bodies):
            programs[file.stem] = Program(wrapper, Source.read(file))
        elif values["dry_run"] and folder == SHIPPED:  # It may be in a build tree that is not here.
            programs[name] = Program(wrapper, Source(folder / name, ""))
        else:
            raise BadInput(
                f"{place}: {folder} has no benchmark '{name}'. {suggestion(name, bodies)}"
            )
    return programs


def read_skiplist(path: Path) -> set[str]:
    """The benchmarks that are expected to fail, by their `plain` names."""
    return {plain(name) for _, name in read_entries(path)} if path.exists() else set()


def plain(name: str) -> str:
    return name.strip().lower().removesuffix(".pa")


def _source_trees(values: Values) -> Iterator[Path]:
    """Folders of benchmarks in the sources that a build was made from."""
    bindir = None if on_target(values["bindir"] or "") else values["bindir"]
    for start in filter(None, (values["host_builddir"], bindir)):
        build = Path(start).resolve()
        for root in (*_configured_from(build), *_configured_from(build.parent), *build.parents[:3]):
            for folder in (root / IN_TREE, root / "static_core" / IN_TREE):
                if (folder / "wrapper").is_dir():
                    yield folder


def _configured_from(build: Path) -> list[Path]:
    if not (cache := build / "CMakeCache.txt").is_file():
        return []
    entries = re.findall(
        r"(?m)^(?:PANDA_SOURCE_DIR|CMAKE_HOME_DIRECTORY):\w+=(.+)",
        read_text(cache, errors="replace"),
    )
    return [Path(entry.strip()) for entry in entries]


def _wrapper(values: Values, folders: list[Path]) -> Source:
    """A corpus's own wrapper comes first: what it calls differs between versions of the standard library."""
    if values["wrapper"]:
        return Source.read(Path(values["wrapper"]))
    for file in filter(
        Path.is_file, (folder / "wrapper" / "test_wrapper.pa" for folder in folders)
    ):
        source = Source.read(file)
        if values["runtime"] == "ets" or not re.search(r"\.language\s+eTS", source.code):
            return source
    return Source.read(SHIPPED / "wrapper" / f"{values['runtime']}.pa")


def _bodies(folder: Path) -> dict[str, Path]:
    files = [
        file
        for file in sorted(folder.glob("*.[pP][aA]"))
        if file.is_file() and not file.name.startswith(".")
    ]
    if not files:
        problem = "holds no .pa file" if folder.is_dir() else "is no folder"
        raise BadInput(f"{folder} {problem}. Give the folder of the benchmarks with --sourcedir.")
    return {file.stem: file for file in files}


def _wanted(values: Values, bodies: Mapping[str, Path]) -> list[tuple[str, str]]:
    """Each name that the user asks for, after the place where they do."""
    if values["test_name"] is not None:
        return [("--test-name", values["test_name"])]
    if not (listing := values["test_list"]):
        return [("--sourcedir", name) for name in bodies]
    if names := [
        (f"{listing}, line {number}", name) for number, name in read_entries(Path(listing))
    ]:
        return names
    raise BadInput(f"{listing} names no benchmark. Write one name a line.")


def _lookup(name: str, bodies: Mapping[str, Path]) -> Path | None:
    return bodies.get(name) or next(
        (file for stem, file in bodies.items() if plain(stem) == plain(name)), None
    )
