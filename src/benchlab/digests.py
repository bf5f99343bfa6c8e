"""The digest of a file or folder on this machine."""

import hashlib
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.results.journal import NAME as JOURNAL

MAX_HASHED_BYTES = 256_000_000
"""A larger file is known by its size, and on this machine also by its modification time."""

_IGNORED_FOLDERS = frozenset({".git", ".index", ".nox", ".venv", "__pycache__"})


def digest(path: Path) -> str:
    """The digest of a file, or of a folder's files apart from stored runs and caches."""
    try:
        if not path.is_dir():
            return _file_digest(path)
        total = hashlib.sha256()
        for file in _files_in(path):
            total.update(os.fsencode(f"{file.relative_to(path)}\0{_file_digest(file)}\0"))
        return f"sha256:{total.hexdigest()}"
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from error


def _files_in(top: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(
            name
            for name in folders
            if name not in _IGNORED_FOLDERS and not Path(folder, name, JOURNAL).exists()
        )
        yield from sorted(Path(folder, name) for name in files)


def _file_digest(path: Path) -> str:
    if not path.is_file():
        return "special"
    status = path.stat()
    if status.st_size > MAX_HASHED_BYTES:
        return f"size:{status.st_size},changed:{status.st_mtime_ns}"
    return _content_digest(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@cache
def _content_digest(path: Path, version: tuple[int, int, int]) -> str:
    """`version` only keys the cache, so that a file is read again when it may have changed."""
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"
