"""Tar files, in which many files travel to or from another machine at once."""

import gzip
import os
import shlex
import shutil
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path, PurePosixPath

from benchlab.errors import LabFault
from benchlab.targets.hops.base import Hop


@contextmanager
def packed(
    files: Mapping[str, Path],
    folders: Iterable[str] = (),
    *,
    compressed: bool = False,
    scratch: Path | None = None,
) -> Iterator[Path]:
    """A temporary tar file in `scratch` with these files by name, and with these folders.

    Links are followed. The entries keep their time and permissions, but name no owner.
    """
    with tempfile.NamedTemporaryFile(dir=scratch) as bundle:
        with (
            gzip.open(bundle, "wb", compresslevel=1) if compressed else nullcontext(bundle) as sink,
            # Old busybox and toybox read GNU's long names, but no pax headers.
            tarfile.open(fileobj=sink, mode="w", format=tarfile.GNU_FORMAT) as archive,
        ):
            for name in sorted(folders):
                member = tarfile.TarInfo(name)
                member.type, member.mode = tarfile.DIRTYPE, 0o755
                archive.addfile(member)
            for name, path in files.items():
                _add_file(archive, name, path)
        bundle.flush()
        yield Path(bundle.name).absolute()


def _add_file(archive: tarfile.TarFile, name: str, path: Path) -> None:
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        member = tarfile.TarInfo(name)
        member.size, member.mtime = status.st_size, int(status.st_mtime)
        member.mode = status.st_mode & 0o755 | 0o600
        archive.addfile(member, file)


def fetch(hop: Hop, listing: str, folder: Path) -> None:
    """Unpack a hop's tar file here, and delete it there. `listing` has its path and its size."""
    path, size = listing.splitlines()
    with tempfile.NamedTemporaryFile() as copy:
        hop.download(path, Path(copy.name))
        hop.check(shlex.join(["rm", path]))
        if Path(copy.name).stat().st_size != int(size):
            raise LabFault(f"Only part of the files came from {hop.name}. Try again.")
        unpack(Path(copy.name), folder)


def unpack(bundle: Path, folder: Path) -> None:
    """Extract only files and folders, and only into this folder, whatever the archive holds."""
    with tarfile.open(bundle, "r:") as archive:
        for member in archive:
            if member.name.startswith("/") or ".." in PurePosixPath(member.name).parts:
                continue
            path = folder / member.name
            if member.isdir():
                path.mkdir(parents=True, exist_ok=True)
                continue
            try:
                content = archive.extractfile(member)
            except (KeyError, RecursionError):  # A link that leads out of the archive, or nowhere.
                continue
            if content:
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                executable = member.mode & 0o111 and not member.issym()
                path.chmod(0o755 if executable else 0o644)
