"""Digests of the files that a run depends on, which show whether any has changed."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

from benchlab.digests import MAX_HASHED_BYTES, digest
from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, on_target
from benchlab.targets.scripts import script_call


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
    script = script_call("digest", MAX_HASHED_BYTES // 1024, programs or "", *places)
    lines = shell(script).splitlines()
    return {ON_TARGET + place: line for place, line in zip(places, lines, strict=False) if line}


def changed_places(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    places = before.keys() | after.keys()
    return sorted(place for place in places if before.get(place) != after.get(place))


def change_warnings(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    return list(map(change_warning, changed_places(before, after)))


def change_warning(place: str) -> str:
    """Commands use some inputs where they lie, so a rebuild during the run reaches them."""
    return (
        f"{place} changed during the run, so the samples may be of two versions of it. "
        "If that matters, measure again."
    )


def require_unchanged(before: Mapping[str, str], after: Mapping[str, str]) -> None:
    places = changed_places(before, after)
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
