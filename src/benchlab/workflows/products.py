"""Recognises what the user's own builds left in the checkout, where git does not ignore it."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path

from benchlab.results import journal, store

_MAGIC_NUMBERS = (b"\x7fELF", b"!<arch>\n", b"!<thin>\n", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
"""The starts of objects, programs and libraries on Linux and macOS, and of Java's classes."""
_NAME = re.compile(
    r"CMakeFiles|CMakeCache\.txt|config\.(status|cache)|\.ninja_(log|deps)|\.(deps|libs|gradle)"
    r"|__pycache__|node_modules|.*\.(egg-info|tsbuildinfo|gch|pch|lo|la)"
)
_FOLDER_MARKS = (
    *("CMakeCache.txt", "CACHEDIR.TAG", ".ninja_log", "meson-private", "config.status"),
    *("pyvenv.cfg", "conda-meta", "maven-status", "project.assets.json"),
    *(journal.NAME, store.JOB),
)
"""A folder that has one of these, and no tracked file, is a tool's own or a run's."""
_GENERATED = re.compile(rb"generated|do not edit", re.IGNORECASE)
_READ_BYTES = 1 << 16


def products_among(top: Path, untracked: Collection[str], tracked: Collection[str]) -> set[str]:
    """The untracked files that a build or a run made. A side must make its own."""
    source_folders = {parent for name in tracked for parent in Path(name).parents} | {Path()}

    @cache
    def is_tools_own(folder: Path) -> bool:
        if folder in source_folders:
            return False
        is_marked = any((top / folder / mark).exists() for mark in _FOLDER_MARKS)
        return is_marked or bool(_NAME.fullmatch(folder.name)) or is_tools_own(folder.parent)

    return {
        name for name in untracked if is_tools_own(Path(name).parent) or is_product(top, top / name)
    }


def is_product(top: Path, file: Path) -> bool:
    """Whether a file is compiled, or is generated and would lead a build back to the checkout."""
    if _NAME.fullmatch(file.name):
        return True
    if not file.is_file():
        return False
    with file.open("rb") as content:
        start = content.read(_READ_BYTES)
    is_generated = _GENERATED.search(start[:500]) and bytes(top) in start
    return bool(is_generated) or start.startswith(_MAGIC_NUMBERS)
