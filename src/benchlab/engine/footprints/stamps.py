"""Digests of a side's files that leave out where, when and from which commit they were built."""

import hashlib
import io
import os
import re
import time
import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from benchlab import elf
from benchlab.digests import MAX_HASHED_BYTES
from benchlab.worktree import Worktree

_NOT_RUN = re.compile(
    r"\.z?debug.*|\.gnu_debug(alt)?link|\.gdb_index|\.(sym|str|shstr)tab"
    r"|\.note\.(gnu\.build-id|go\.buildid)"
)
"""The sections that only describe a program."""

_TIME_FORMATS = ("%Y%m%d%H%M%S", "%H:%M:%S", "%a %b %e", "%b %e %Y", "%Y-%m-%d")
"""Go's pseudo-versions, C's __TIME__, __TIMESTAMP__ and __DATE__, and the output of date(1)."""

_MAX_BUILD_SECONDS = 6 * 3600


class Stamps:
    """What one build may have written into its products, although the source does not have it."""

    def __init__(self, tree: Worktree, commit_time: str | None) -> None:
        self.tree = tree
        self.root = os.path.realpath(tree.root)
        self._commit_time = commit_time
        self.built = tree.built()
        self.products = self.built.products if self.built else frozenset()
        self._product_names = set(map(os.path.basename, self.products))
        self._digests: dict[tuple[str, bool, int, int], str] = {}

    def digest(self, path: str, *, is_run: bool) -> str:
        """A program that is only read is data, of which every byte counts."""
        status = os.stat(path)
        key = path, is_run, status.st_ino, status.st_ctime_ns
        if key not in self._digests:
            with open(path, "rb") as file:
                if status.st_size > MAX_HASHED_BYTES and not is_run:
                    total = hashlib.file_digest(file, "sha256")
                else:
                    total = hashlib.sha256()
                    for part in self._parts(os.path.basename(path), file.read(), is_run):
                        total.update(len(part).to_bytes(8) + part)
            self._digests[key] = total.hexdigest()
        return self._digests[key]

    def _parts(self, name: str, data: bytes, is_run: bool) -> Iterator[bytes]:
        # A product is known by its name, because a suite file's commands use copies.
        if name not in self._product_names:
            yield self._without_root(data)
        elif is_run and data.startswith(elf.MAGIC) and (sections := elf.sections(data)):
            for section in sections:
                if not _NOT_RUN.fullmatch(section.name):
                    yield f"{section.name} {section.address} {section.size}".encode()
                    yield self._without_stamps(section.content)
        else:
            yield from map(self._without_stamps, _members(data) or [data])

    def _without_root(self, data: bytes) -> bytes:
        return data.replace(os.fsencode(self.tree.root), b"{root}")

    def _without_stamps(self, data: bytes) -> bytes:
        data = self._without_root(data)
        commit = self.tree.revision.partition("-")[0].encode()
        data, commits = re.subn(re.escape(commit[:7]) + rb"[0-9a-f]{0,57}", b"{commit}", data)
        if commits:  # `git describe` also counts the commits since a tag.
            data = re.sub(rb"-\d+-g\{commit\}", b"{commit}", data)
        for pattern, stamps in self._times:
            data = _blanked(data, pattern, stamps)
        return data

    @cached_property
    def _times(self) -> list[tuple[re.Pattern[bytes], set[bytes]]]:
        """For each format, a pattern that finds its candidates, and the build's own times in it."""
        seconds: list[int] = []
        if self.built:
            end = self.built.ended // 10**9
            seconds += range(max(self.built.started // 10**9, end - _MAX_BUILD_SECONDS), end + 1)
        if self._commit_time:
            seconds.append(int(datetime.fromisoformat(self._commit_time).timestamp()))
        moments = [zone(second) for second in seconds for zone in (time.gmtime, time.localtime)]
        texts = [{time.strftime(form, moment) for moment in moments} for form in _TIME_FORMATS]
        found = []
        for stamps in (set(map(str, seconds)), *texts):
            # A pattern that starts with plain text is searched many times as fast.
            for start, rest in {(stamp[:3], len(stamp) - 3) for stamp in stamps}:
                pattern = re.compile(f"{re.escape(start)}(?=(.{{{rest}}}))".encode())
                found.append((pattern, {stamp.encode() for stamp in stamps}))
        return found


def _blanked(data: bytes, pattern: re.Pattern[bytes], stamps: set[bytes]) -> bytes:
    parts, end = [], 0
    for match in pattern.finditer(data):
        if match.start() >= end and match[0] + match[1] in stamps:
            parts.append(data[end : match.start()])
            end = match.end(1)
    return b"{time}".join([*parts, data[end:]])


def _members(data: bytes) -> list[bytes]:
    """The names and contents in a zip archive, such as a jar, without their dates."""
    if not data.startswith(b"PK\3\4"):
        return []
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_HASHED_BYTES:
                return []
            names = sorted(archive.namelist())
            return [part for name in names for part in (name.encode(), archive.read(name))]
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError):
        return []
