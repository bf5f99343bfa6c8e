"""Brings the files that a case's `artifacts` name back into the run's folder."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from benchlab.results.store import ARTIFACTS
from benchlab.suites.custom.runner import Runner

MAX_FILES = 1000

_WILDCARD = re.compile(r"(\*|\?|\[[\w!.-]+\])")


def fetch(runner: Runner, globs: Sequence[str]) -> None:
    """Each sample's files replace those of the sample before."""
    site = runner.site
    if not globs or site.dry:
        return
    folder = site.log(ARTIFACTS)
    for glob in globs:
        names = _matches(runner, glob)
        if not names:
            site.warn(f"artifacts: nothing matches {glob}.")
        if len(names) > MAX_FILES:
            site.warn(f"artifacts: only the first {MAX_FILES:,} files that match {glob} are kept.")
        for name in names[:MAX_FILES]:
            # A path that leads out of the command's folder must not lead out of the run's.
            parts = [part for part in PurePosixPath(name).parts if part not in ("/", "//", "..")]
            destination = folder.joinpath(*parts)
            destination.parent.mkdir(parents=True, exist_ok=True)
            site.get(posixpath.join(runner.cwd, name), destination)


def _matches(runner: Runner, glob: str) -> list[str]:
    """The target's shell expands a glob. It has no `**`, so `find` lists what lies below one."""
    start, recursive, _ = glob.partition("**")
    if recursive:
        listing = f"find {_shell_glob(posixpath.dirname(start) or '.')} -type f 2>/dev/null"
    else:
        listing = (
            f'for name in {_shell_glob(glob)}; do [ -e "$name" ] && printf "%s\\n" "$name"; done'
        )
    output = runner.site.shell(f"cd {shlex.quote(runner.cwd)} 2>/dev/null && {listing}; true")
    names = [posixpath.normpath(name) for name in output.split("\n") if name]
    if not recursive:
        return names
    pattern = posixpath.normpath(glob)
    return [
        name
        for name in names
        if fnmatchcase(name, pattern) or fnmatchcase(name, pattern.replace("**/", ""))
    ]


def _shell_glob(glob: str) -> str:
    """The glob with all but its wildcards quoted."""
    pieces = _WILDCARD.split(posixpath.join(".", glob))
    return "".join(
        piece if _WILDCARD.fullmatch(piece) else shlex.quote(piece) for piece in pieces if piece
    )
