"""Digests of the files that a run depends on, which show whether any has changed."""

import hashlib
import os
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, on_target
from benchlab.results.journal import NAME as JOURNAL

MAX_HASHED_BYTES = 256_000_000
"""A larger file is known by its size, and on this machine also by its modification time."""

_IGNORED_FOLDERS = frozenset({".git", ".index", ".nox", ".venv", "__pycache__"})

_DIGEST_FUNCTION = f"""digest() {{
    case $1 in /*) file=$1 ;; *) file=$(command -v "$1") ;; esac
    case $file in /*) [ -f "$file" ] && [ -r "$file" ] ;; *) false ;; esac || {{ echo; return; }}
    if [ -n "$(find -L "$file" -size +{MAX_HASHED_BYTES // 1024}k)" ]; then
        set -- $(ls -nL "$file"); echo "size:$5"
    elif sum=$(sha256sum <"$file" 2>/dev/null); then echo "sha256:${{sum%% *}}"
    else set -- $(cksum <"$file"); echo "cksum:$1"
    fi
}}
"""


def host_digests(inputs: Iterable[str]) -> dict[str, str]:
    """The digests of those inputs that exist on this machine."""
    return {
        place: digest(Path(place))
        for place in inputs
        if on_target(place) is None and os.path.exists(place)
    }


def target_digests(
    inputs: Iterable[str], shell: Callable[[str], str], programs: str | None
) -> dict[str, str]:
    """The digests of those inputs that are files on the target where `shell` runs scripts.

    `programs` is a folder to search before the target's PATH.
    """
    places = [place for place in map(on_target, inputs) if place]
    if not places:
        return {}
    calls = "".join(f"digest {shlex.quote(place)}\n" for place in places)
    if programs:
        calls = f'PATH={shlex.quote(programs)}:"$PATH"\n{calls}'
    lines = shell(_DIGEST_FUNCTION + calls).splitlines()
    return {ON_TARGET + place: line for place, line in zip(places, lines, strict=False) if line}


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


def _changed(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    places = before.keys() | after.keys()
    return sorted(place for place in places if before.get(place) != after.get(place))


def change_warnings(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    """Commands use some inputs where they lie, so a rebuild during the run reaches them."""
    return [
        f"{place} changed during the run, so the samples may be of two versions of it. "
        "If that matters, measure again."
        for place in _changed(before, after)
    ]


def require_unchanged(before: Mapping[str, str], after: Mapping[str, str]) -> None:
    places = _changed(before, after)
    if places:
        raise BadInput(
            f"{places[0]} has changed since the run began. Put it back and run bench.resume, or "
            "start a new run."
        )


def require_sent_unchanged(before: Mapping[str, str], sent: Collection[Path]) -> None:
    """Check those inputs that are, hold or lie in one of the paths that were sent to a target."""
    folders = {folder for path in sent for folder in path.parents}
    paths = set(sent)
    affected = {}
    for place, known in before.items():
        path = Path(place)
        if path in paths or path in folders or not paths.isdisjoint(path.parents):
            affected[place] = known
    require_unchanged(affected, host_digests(affected))
