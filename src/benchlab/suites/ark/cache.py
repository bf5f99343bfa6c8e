"""Compiled files that are kept on this machine between runs, whichever target made them.

An entry is one zip file, named by the digest of all that the compiler read. It appears by a rename
and has checksums, so runs need no lock, and an entry that a crash has damaged is only a miss.
"""

import hashlib
import json
import os
import shlex
import tempfile
import time
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchlab.digests import digest
from benchlab.options import on_target
from benchlab.paths import cache_folder
from benchlab.suites.build import Build
from benchlab.suites.site import Site
from benchlab.targets.scripts import script_call

MAX_BYTES = 2_000_000_000
MAX_UNUSED_DAYS = 30
FINGERPRINT_TIMEOUT = 600.0


@dataclass(frozen=True)
class CacheEntry:
    """The place in the cache for the files that one compilation writes."""

    site: Site
    files: Sequence[str]
    """The files' paths on the target."""
    inputs: Sequence[str | None]
    """All that decides the files' content. If any part is unknown (None), nothing is kept."""

    def restore(self) -> bool:
        """Put the kept files on the target. Returns False if they must be compiled."""
        if not self._is_usable:
            return False
        try:
            with zipfile.ZipFile(self._path) as archive:
                old_root = archive.comment
                contents = [archive.read(str(index)) for index in range(len(self.files))]
        except (OSError, EOFError, KeyError, zipfile.BadZipFile):
            return False
        with suppress(OSError):  # The cache may be read-only.
            self._path.touch()
        with tempfile.TemporaryDirectory(prefix="benchlab-") as scratch:
            copies = {file: Path(scratch, str(index)) for index, file in enumerate(self.files)}
            for (file, copy), content in zip(copies.items(), contents, strict=True):
                is_aot_file = file.endswith(".an")
                copy.write_bytes(self._moved(content, old_root) if is_aot_file else content)
            self.site.put(copies)
        return True

    def keep(self) -> None:
        """Copy the files, which a compiler has just written, from the target to the cache."""
        if not self._is_usable:
            return
        with tempfile.TemporaryDirectory(prefix="benchlab-") as scratch:
            copies = [Path(scratch, str(index)) for index in range(len(self.files))]
            for file, copy in zip(self.files, copies, strict=True):
                self.site.get(file, copy)
            try:
                _write_entry(self._path, copies, os.fsencode(_real_root(self.site)))
            except OSError as error:
                self.site.warn(
                    f"Compiled files cannot be kept in {self._path.parent}: {error.strerror}. "
                    "Name another folder with BENCHLAB_CACHE."
                )
        prune(self._path.parent)

    @property
    def _is_usable(self) -> bool:
        return not self.site.dry and None not in self.inputs

    @property
    def _path(self) -> Path:
        """The entry's file. Of the run's folder, only the length counts: see `_moved`."""
        site = self.site
        parts = []
        for part in filter(None, self.inputs):
            real = _real_root(site)
            parts.append(part.replace(real, "\0" * len(os.fsencode(real))).replace(site.root, "\0"))
        key = json.dumps([parts, sorted(site.shared.options.env.items())])
        return cache_folder() / "ark" / f"{hashlib.sha256(key.encode()).hexdigest()}.zip"

    def _moved(self, aot_file: bytes, old_root: bytes) -> bytes:
        """An AOT file for this run's folder.

        The file names its bytecode by whole paths, and `ark` refuses any others. They are plain
        text that no checksum covers, so a path can be replaced by one of the same length.
        """
        root = os.fsencode(_real_root(self.site))
        if len(root) != len(old_root):
            return aot_file  # The key would differ if the bytecode lay in the run's folder.
        return aot_file.replace(old_root, root)


def tool_fingerprint(site: Site, build: Build, tool: str) -> str | None:
    """The content of a tool and its libraries, or None if ARK's libraries are not among them."""

    def work() -> str | None:
        text = fingerprint(site, [*build.files[tool], *build.libraries])
        return text if "libark" in text else None

    return site.once(("fingerprint", build.name, tool), work)


def fingerprint(site: Site, places: Sequence[str]) -> str:
    """The content of files and folders, each on this machine or at `target:/path`."""
    if site.dry:
        return ""
    here = [Path(place) for place in places if not on_target(place)]
    text = "".join(f"{digest(path)} {path.name}\n" for path in here)
    there = list(filter(None, map(on_target, places)))
    if there:
        text += site.shell(script_call("fingerprint", *there), timeout=FINGERPRINT_TIMEOUT)
    return text


def prune(folder: Path) -> None:
    """Remove what has long been unused, and then the least recently used down to the limit."""
    entries = []
    for path in (*folder.glob("*.zip"), *folder.glob("*.partial")):
        with suppress(OSError):  # Another run may have removed it.
            status = path.stat()
            entries.append((status.st_mtime, status.st_size, path))
    oldest = time.time() - MAX_UNUSED_DAYS * 86_400
    total = 0
    for used, size, path in sorted(entries, reverse=True):
        total += size
        if total > MAX_BYTES or used < oldest:
            with suppress(OSError):
                path.unlink()


def _write_entry(path: Path, files: Sequence[Path], root: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, unfinished = tempfile.mkstemp(".partial", dir=path.parent)
    try:
        with open(descriptor, "wb") as stream, zipfile.ZipFile(stream, "w") as archive:
            archive.comment = root
            for file in files:
                archive.writestr(file.name, file.read_bytes())
        os.replace(unfinished, path)
    finally:
        Path(unfinished).unlink(missing_ok=True)


def _real_root(site: Site) -> str:
    """The side's folder without symbolic links, as ARK's tools record it."""
    work = partial(site.shell, f"cd {shlex.quote(site.root)} && pwd -P")
    return site.once("real root", work).removesuffix("\n")
