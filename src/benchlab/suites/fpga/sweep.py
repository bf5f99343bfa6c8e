"""What a sweep is with a card and without: texts, lengths, and the files that must be there."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, Values, on_target
from benchlab.suites.fpga import uses_card
from benchlab.suites.site import Site

MAX_COUNT = 10_000_000
MAX_LENGTH = 10_000
LARGE_BYTES = 100_000_000


@dataclass(frozen=True)
class Query:
    """The patterns of one case."""

    count: int
    length: int
    maxmatches: int


def defaults(values: Values) -> dict[str, object]:
    """The texts, pinned now so that a resumed run finds the same ones from any folder."""
    if values["files"]:
        return {"dir": values["dir"] or os.getcwd()}
    return {"files": _listed(values["dir"], indexed=uses_card(values))} if values["dir"] else {}


def texts(values: Values) -> Iterator[tuple[str, str]]:
    """Each text's name as a case, and its location."""
    for name in values["files"]:
        whole = on_target(name) or os.path.expanduser(name)
        yield (os.path.basename(whole) if os.path.isabs(whole) else name), join(values["dir"], name)


def queries(values: Values) -> list[Query]:
    if values["count"] > MAX_COUNT or max(values["lengths"]) > MAX_LENGTH:
        raise BadInput(
            f"--count is limited to {MAX_COUNT:,} patterns, and --lengths to {MAX_LENGTH:,} bytes."
        )
    return [Query(values["count"], length, values["maxmatches"]) for length in values["lengths"]]


def join(folder: str, name: str) -> str:
    """A location in a folder, which may be on the target."""
    if on_target(name):
        return name
    there = on_target(folder)
    path = os.path.normpath(
        os.path.join(there or folder, name if there else os.path.expanduser(name))
    )
    return ON_TARGET + path if there else path


def require_here(needed: Mapping[str, str]) -> None:
    """Refuse unless those locations that are on this machine are files. Each comes with what to do if not."""
    _refuse(
        {
            at: advice
            for at, advice in needed.items()
            if not on_target(at) and not os.path.isfile(at)
        }
    )


def require_content(locations: Iterable[str]) -> None:
    for location in locations:
        if os.path.isfile(location) and not os.path.getsize(location):
            raise BadInput(f"{location} is empty. Name a text with at least one byte.")


def require_there(site: Site, needed: Mapping[str, str]) -> None:
    """The same for those that are on the target."""
    present = existing(site, list(needed))
    _refuse({at: advice for at, advice in needed.items() if at not in present})


def existing(site: Site, locations: list[str]) -> list[str]:
    """The locations, without those that name nothing on the target."""
    tests = [
        f"[ -e {shlex.quote(there)} ] || echo {n};"
        for n, at in enumerate(locations)
        if (there := on_target(at))
    ]
    absent = site.shell(" ".join(tests)).split() if tests else []
    return [at for n, at in enumerate(locations) if str(n) not in absent]


def stage_data(site: Site, location: str) -> str:
    """Like `Site.stage`, but a large file that the target sees too, as on a shared disk, is used where it lies."""
    if (
        site.local
        or site.dry
        or on_target(location)
        or (status := os.stat(location)).st_size < LARGE_BYTES
    ):
        return site.stage(location)
    seen = site.shell(f"stat -L -c '%s %Y' {shlex.quote(location)} 2>/dev/null || true").split()
    if seen == [str(status.st_size), str(int(status.st_mtime))]:
        return location
    site.warn(
        "Large files had to be sent to the target. Keep them there, and name their folder as -d target:/path."
    )
    return site.stage(location)


def _refuse(missing: Mapping[str, str]) -> None:
    if missing:
        raise BadInput(
            "\n".join(f"There is no file {at}. {advice}" for at, advice in missing.items())
        )


def _listed(folder: str, *, indexed: bool) -> list[str]:
    if on_target(folder):
        raise BadInput(f"Name the texts in {folder} with -f.")
    if not os.path.isdir(folder):
        raise BadInput(f"There is no folder {folder}. -d names the folder of the texts.")
    names = {
        path.name
        for path in Path(folder).iterdir()
        if path.is_file() and not path.name.startswith(".")
    }
    found = sorted(
        name for name in names if (f"{name}.fm" in names if indexed else not name.endswith(".fm"))
    )
    if not found:
        raise BadInput(
            f"{folder} holds no text{' with a .fm file beside it' if indexed else ''}. Name one with -f."
        )
    return found
