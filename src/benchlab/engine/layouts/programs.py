"""The programs and libraries that a run's launches use, each linked in the layouts that are due."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from benchlab.engine.layouts.binaries import Binary
from benchlab.engine.layouts.relinking import Link, NotRelinked
from benchlab.results.record import Case, Side
from benchlab.targets.local import remove_tree
from benchlab.worktree import Worktree

MAX_PARALLEL_LINKS = 4
"""A link can take gigabytes of memory."""


@dataclass(eq=False)
class Program:
    """A product of a side's build, with the link that made it."""

    path: Path
    binary: Binary
    link: Link
    folder: Path
    """Where its layouts go."""
    names: list[Path]
    """All its hard links. cargo would put back a program that differs from its twin."""
    layouts: dict[int, Path] = field(default_factory=dict)

    def relink(self, layout: int) -> None:
        try:
            made = self.link.relink(self.binary, layout, self.folder / str(layout))
        except NotRelinked as cause:
            raise NotRelinked(f"for {self.path.name}, {cause}") from None
        # Too little for make to build anew, but a kept build that a kill leaves so is not reused.
        date = self.path.stat().st_mtime_ns + 1000
        os.utime(made, ns=(date, date))
        self.layouts[layout] = made


class Programs:
    def __init__(self, trees: Mapping[Side | None, Worktree]) -> None:
        self._trees = trees
        self._by_file: dict[tuple[Side | None, int], Program | None] = {}
        self._by_launch: dict[tuple[str | None, Side | None], list[Program]] = {}
        self.close()  # A killed run may have left layouts.

    def of(self, launch: str, side: Side | None) -> list[Program]:
        return self._by_launch.get((launch, side), [])

    def prepare(self, cases: Collection[Case], layouts: Collection[int]) -> str:
        """Link what one launch's cases run, on each side. Returns the flag that would pin it."""
        try:
            found = self._find({case.side: case for case in cases})
            every = [program for programs in found.values() for program in programs]
            _link(every, sorted({0, *layouts}))
        except OSError as error:
            raise NotRelinked(f"linking again failed ({error})") from None
        launch = next(iter(cases)).launch
        self._by_launch |= {(launch, side): programs for side, programs in found.items()}
        return every[0].link.pinning_flag

    def close(self) -> None:
        for tree in self._trees.values():
            remove_tree(tree.links / "layouts")

    def _find(self, cases: Mapping[Side | None, Case]) -> dict[Side | None, list[Program]]:
        """A file that the build did not link, such as a wheel's, must be the same on both sides."""
        found: dict[Side | None, list[Program]] = {}
        unlinked: dict[Side | None, dict[str, str]] = {}
        for side, case in cases.items():
            found[side], unlinked[side] = [], {}
            for path in _products_of(self._trees[side], case):
                program = self._program(side, path)
                if program and program not in found[side]:
                    found[side].append(program)
                elif not program and (binary := Binary.read(path)):
                    unlinked[side][binary.code_digest] = path.name
        for side, names in unlinked.items():
            for digest, name in names.items():
                if not found[side] or not all(digest in other for other in unlinked.values()):
                    raise NotRelinked(f"benchlab did not see the build link {name}")
        if not all(found.values()):
            raise NotRelinked("it runs no program that --build linked on this machine")
        return found

    def _program(self, side: Side | None, path: Path) -> Program | None:
        tree, inode = self._trees[side], path.stat().st_ino
        if (side, inode) not in self._by_file:
            binary = Binary.read(path)
            link = binary and Link.that_made(binary, path.name, tree.links)
            self._by_file[side, inode] = None
            if binary and link:
                names = [each for each in _products(tree) if each.stat().st_ino == inode]
                folder = tree.links / "layouts" / str(inode)
                self._by_file[side, inode] = Program(path, binary, link, folder, names)
        return self._by_file[side, inode]


def _products(tree: Worktree) -> Iterator[Path]:
    built = tree.built()
    for name in sorted(built.products if built else ()):
        if (tree.root / name).is_file() and not (tree.root / name).is_symlink():
            yield tree.root / name


def _products_of(tree: Worktree, case: Case) -> list[Path]:
    """The products that a case runs. A copy in its work folder is known by its name."""
    if not case.footprint:
        return [path for path in _products(tree) if os.access(path, os.X_OK)]
    products = list(_products(tree))
    exact = {tree.root / name for name in case.footprint.binaries}
    copies = {path.name for path in exact.difference(products)}
    return [path for path in products if path in exact or path.name in copies]


def _link(programs: Iterable[Program], layouts: Iterable[int]) -> None:
    due = [(each, layout) for layout in layouts for each in programs if layout not in each.layouts]
    workers = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MAX_PARALLEL_LINKS))
    try:
        list(workers.map(lambda job: job[0].relink(job[1]), due))
    finally:
        workers.shutdown(cancel_futures=True)
