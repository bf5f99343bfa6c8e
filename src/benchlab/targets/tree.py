"""The list of folders and files that a copy must make. Every target uses the same rules."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath


@dataclass
class Tree:
    """Folders and files to make. Links are followed, unless they dangle or lead in a circle."""

    skipped: Path
    """The run's own folder, which may lie inside one that is sent."""
    folders: set[str] = field(default_factory=set)
    files: dict[str, Path] = field(default_factory=dict)
    """The source of each destination."""

    def add(self, destination: str, source: Path, ancestors: tuple[Path, ...] = ()) -> None:
        if not source.is_dir():
            self.folders.add(str(PurePosixPath(destination).parent))
            self.files[destination] = source
            return
        real = source.resolve()
        if real in ancestors or (ancestors and real == self.skipped):
            return
        self.folders.add(destination)
        for entry in source.iterdir():
            if entry.is_dir() or entry.is_file():
                self.add(f"{destination}/{entry.name}", entry, (*ancestors, real))
