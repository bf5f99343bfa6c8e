"""What a search needs with and without a card: texts, pattern lengths, and checks for files."""

import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, on_target
from benchlab.suites.build import existing
from benchlab.suites.fpga.options import FpgaOptions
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

    def flags(self, seed: int) -> list[str]:
        """The flags with which the program in `fmindex/` draws these patterns."""
        return [*(f"--{name}={value}" for name, value in asdict(self).items()), f"--seed={seed}"]


def with_texts(options: FpgaOptions) -> FpgaOptions:
    """Fill in `dir` and `files`, so that a resumed run finds the same texts from any folder."""
    if options.files:
        return replace(options, dir=options.dir or os.getcwd())
    if options.dir:
        return replace(options, files=_list_texts(options.dir, indexed=options.uses_card))
    return options


def texts(options: FpgaOptions) -> Iterator[tuple[str, str]]:
    """Each text's name as a case, and its location."""
    for name in options.files:
        location = join(options.dir or os.getcwd(), name)
        path = on_target(name) or os.path.expanduser(name)
        if os.path.isabs(path):
            yield os.path.basename(path), location
        else:
            yield name, location


def queries(options: FpgaOptions) -> list[Query]:
    if options.count > MAX_COUNT or max(options.lengths) > MAX_LENGTH:
        raise BadInput(
            f"--count is limited to {MAX_COUNT:,} patterns, and --lengths to {MAX_LENGTH:,} bytes."
        )
    return [Query(options.count, length, options.maxmatches) for length in options.lengths]


def join(folder: str, name: str) -> str:
    """A location in a folder, which may be on the target."""
    if on_target(name):
        return name
    remote_folder = on_target(folder)
    if remote_folder:
        return ON_TARGET + os.path.normpath(os.path.join(remote_folder, name))
    return os.path.normpath(os.path.join(folder, os.path.expanduser(name)))


def require_local(needed: Mapping[str, str]) -> None:
    """Check the locations on this machine. `needed` maps each to the advice if it is missing."""
    local = [location for location in needed if not on_target(location)]
    _refuse_missing([location for location in local if not os.path.isfile(location)], needed)


def require_on_target(site: Site, needed: Mapping[str, str]) -> None:
    """Like `require_local`, for the `target:` locations."""
    remote = list(filter(on_target, needed))
    present = existing(remote, site, test="-e")
    _refuse_missing([location for location in remote if location not in present], needed)


def stage_data(site: Site, location: str) -> str:
    """Like `Site.stage`, but a large file on a disk that the target shares is not sent."""
    if site.local or site.dry or on_target(location):
        return site.stage(location)
    status = os.stat(location)
    if status.st_size < LARGE_BYTES:
        return site.stage(location)
    seen = site.shell(f"stat -L -c '%s %Y' {shlex.quote(location)} 2>/dev/null || true").split()
    if seen == [str(status.st_size), str(int(status.st_mtime))]:
        return location
    site.warn(
        "Large files had to be sent to the target. "
        "Keep them there, and name their folder as -d target:/path."
    )
    return site.stage(location)


def _refuse_missing(missing: list[str], advice: Mapping[str, str]) -> None:
    if missing:
        raise BadInput("\n".join(f"There is no file {each}. {advice[each]}" for each in missing))


def _list_texts(folder: str, *, indexed: bool) -> list[str]:
    if on_target(folder):
        raise BadInput(f"Name the texts in {folder} with -f.")
    if not os.path.isdir(folder):
        raise BadInput(f"There is no folder {folder}. -d names the folder of the texts.")
    files = [path for path in Path(folder).iterdir() if path.is_file()]
    names = {path.name for path in files if not path.name.startswith(".")}
    if indexed:
        wanted = "text with a .fm file beside it"
        found = [name for name in names if f"{name}.fm" in names]
    else:
        wanted = "text"
        found = [name for name in names if not name.endswith(".fm")]
    if not found:
        raise BadInput(f"{folder} holds no {wanted}. Name one with -f.")
    return sorted(found)
