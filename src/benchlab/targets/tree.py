"""What copying some files and folders comes to, worked out the same way for every target."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath


@dataclass
class Tree:
    """Folders and files to make. Links are followed, except those that dangle or lead in a circle."""

    skipped: Path
    """The run's own folder, which may lie inside one that is sent."""
    folders: set[str] = field(default_factory=set)
    files: dict[str, Path] = field(default_factory=dict)

    def add(self, destination: str, source: Path, above: tuple[Path, ...] = ()) -> None:
        if not source.is_dir():
            self.folders.add(str(PurePosixPath(destination).parent))
            self.files[destination] = source
        elif (real := source.resolve()) not in above and not (above and real == self.skipped):
            self.folders.add(destination)
            for entry in source.iterdir():
                if entry.is_dir() or entry.is_file():
                    self.add(f"{destination}/{entry.name}", entry, (*above, real))
