"""Compares a launch's footprints on two revisions."""

import os
import re
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from benchlab import elf
from benchlab.engine.footprints.footprint import SYSTEM_FOLDERS, Footprint, is_within, version_of
from benchlab.engine.footprints.stamps import Stamps

_DOCUMENT = re.compile(
    r"\{\w+\}/(\.github|\.git|benchlab\.toml|docs?|[^/]*\.(md|rst|adoc))(/.*)?"
    r"|.*/(README|CHANGELOG|CHANGES|NEWS|LICENSE|COPYING|CONTRIBUTING|AUTHORS)(\.\w+)?"
)
"""Interpreters and test runners list these and ask for their status. They count only when read."""


class SideFootprint:
    """A footprint in terms that two sides share. It is made at once, as files may change later."""

    def __init__(self, footprint: Footprint, stamps: Stamps) -> None:
        self.footprint = footprint
        self.stamps = stamps
        self.commands = {line.replace(stamps.root, "{root}") for line in footprint.commands}
        self.own = dict(self._own_entries())
        """What it found at each place in its root and its work folder."""
        self.shared = {
            path
            for path in footprint.inputs
            if not self.is_own(path) and not path.startswith(SYSTEM_FOLDERS)
        }
        """Its other inputs. The system's files can differ only because something else does."""

    def is_own(self, path: str) -> bool:
        return self.place(path) != path

    def place(self, path: str) -> str:
        for name, folder in ("{work}", self.footprint.work), ("{root}", self.stamps.root):
            if is_within(path, folder):
                return name + path.removeprefix(folder)
        return path

    @cached_property
    def own_binaries(self) -> list[str]:
        return [path for path in self.footprint.programs if self.is_own(path) and elf.is_elf(path)]

    def content(self, path: str) -> str:
        """A file that the launch has changed since it read it is like no other."""
        try:
            if version_of(path) == self.footprint.inputs[path]:
                return self.stamps.digest(path, is_run=path in self.footprint.programs)
        except OSError:
            pass
        return f"unknown in {self.stamps.root}"

    def _own_entries(self) -> Iterator[tuple[str, str]]:
        footprint = self.footprint
        for path, (mode, size, _) in footprint.looked_at.items():
            if self._counts(path) and path not in footprint.inputs:
                yield self.place(path), f"{mode:o} {size if stat.S_ISREG(mode) else ''}"
        for path in filter(self._counts, footprint.listed):
            yield f"{self.place(path)}/", "/".join(self._listing(path))
        for path in filter(self.is_own, footprint.inputs):
            yield self.place(path), f"{footprint.inputs[path][0]:o} {self.content(path)}"
        for link in filter(self._counts, footprint.links):
            yield f"{self.place(link)} (a link)", self.place(footprint.links[link])

    def _listing(self, folder: str) -> Iterator[str]:
        for name in sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else ():
            path = f"{folder}/{name}"
            if self._counts(path) and path not in self.footprint.made and name != "__pycache__":
                yield name

    def _counts(self, path: str) -> bool:
        return self.is_own(path) and not _DOCUMENT.fullmatch(self.place(path))


@dataclass
class Pair:
    """One launch on both sides."""

    name: str
    base: SideFootprint
    changed: SideFootprint

    @property
    def unseen(self) -> str:
        return self.base.footprint.unseen or self.changed.footprint.unseen

    @property
    def is_same(self) -> bool:
        same_commands = self.base.commands == self.changed.commands
        return not self.unseen and same_commands and not self.changed_files

    @cached_property
    def changed_files(self) -> list[str]:
        """The files in which the footprints differ. A side's own are named from its top."""
        base, changed = self.base.own, self.changed.own
        places = [place for place in base | changed if base.get(place) != changed.get(place)]
        own = {place.partition("/")[2] or "./" for place in places}
        return sorted(own) + self._changed_elsewhere()

    @property
    def runs_changed_binary(self) -> bool:
        """Whether it runs compiled code that differs, or compiles some from files that do."""
        footprint = self.changed.footprint
        for path in footprint.programs:
            place = self.changed.place(path)
            if path in footprint.made:  # It may be gone, as the programs of `go test` are.
                differs = bool(self.changed_files) and (elf.is_elf(path) or not version_of(path))
            else:
                is_new = self.base.own.get(place) != self.changed.own.get(place)
                differs = (is_new or path in self.changed_files) and elf.is_elf(path)
            if differs:
                return True
        return False

    def _changed_elsewhere(self) -> list[str]:
        """A tool may keep a side's files outside it, in a folder that is named after the root."""
        only_base, only_changed = (
            {path: side.content(path) for path in side.shared - other.shared - other.footprint.made}
            for side, other in ((self.base, self.changed), (self.changed, self.base))
        )
        common = set(only_base.values()) & set(only_changed.values())
        changed = [path for path, it in (only_base | only_changed).items() if it not in common]
        for path in self.base.shared & self.changed.shared:  # One may have been replaced between.
            if self.base.footprint.inputs[path] != self.changed.footprint.inputs[path]:
                changed.append(path)
        return sorted(changed)
