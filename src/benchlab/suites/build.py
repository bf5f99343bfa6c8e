"""A user's programs and shared libraries: used where they lie, or sent in one transfer."""

import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import on_target
from benchlab.suites.site import Site

_LIBRARY = re.compile(r".+\.so(\.[0-9.]+)?")


@dataclass(frozen=True)
class Installed:
    """A build as commands on the target see it."""

    paths: Mapping[str, str]
    """Each file's path, by its name. A file that is nowhere is left out."""
    env: Mapping[str, str]


@dataclass(frozen=True)
class Build:
    """Each location is a path on this machine, or `target:/path`."""

    name: str
    files: Mapping[str, Sequence[str]]
    """The locations where each file may be, by its name. The first that exists counts."""
    libraries: Sequence[str] = ()
    """Files on this machine, and folders on the target."""

    @property
    def inputs(self) -> list[str]:
        return [*(place for places in self.files.values() for place in places), *self.libraries]

    def surely_lacks(self, name: str) -> bool:
        """Whether a file is known to be missing, without asking the target."""
        return not any(on_target(place) or os.path.isfile(place) for place in self.files[name])

    def install(self, site: Site) -> Installed:
        return site.once(("build", self.name), partial(self._install, site))

    def _install(self, site: Site) -> Installed:
        found = self._find(site)
        moved = {}
        for place in (*found.values(), *self.libraries):
            if not site.local and not on_target(place):
                moved[place] = f"{site.root}/{self.name}/{os.path.basename(place)}"
        if moved:
            site.put({there: Path(place) for place, there in moved.items()})
        # Archives and Windows drives lose the exec bit.
        programs = [place for place in found.values() if place in moved]
        not_executable = [moved[place] for place in programs if not os.access(place, os.X_OK)]
        if not_executable:
            site.shell(shlex.join(["chmod", "+x", *not_executable]))
        folders = [
            on_target(place) or os.path.dirname(moved.get(place, place)) for place in self.libraries
        ]
        paths = {name: on_target(place) or moved.get(place, place) for name, place in found.items()}
        return Installed(paths, _search_path(folders, site))

    def _find(self, site: Site) -> dict[str, str]:
        present = existing([place for places in self.files.values() for place in places], site)
        found = {}
        for name, places in self.files.items():
            usable = [place for place in places if place in present]
            if usable:
                found[name] = usable[0]
            elif site.dry and places:
                found[name] = places[0]
        return found


def libraries_in(folder: str, pattern: str = "*") -> list[str]:
    """A folder's shared libraries, in the form of `Build.libraries`."""
    if on_target(folder):
        return [folder]
    return sorted(
        str(file)
        for file in Path(folder).glob(pattern)
        if _LIBRARY.fullmatch(file.name) and file.is_file()
    )


def existing(locations: Sequence[str], site: Site, *, test: str = "-f") -> list[str]:
    """The locations that are files. `test` is the shell's check for those on the target."""
    script = ""
    for index, location in enumerate(locations):
        path = on_target(location)
        if path:
            script += f"[ {test} {shlex.quote(path)} ] || echo {index}\n"
    absent = site.shell(script).split() if script else []
    return [
        location
        for index, location in enumerate(locations)
        if str(index) not in absent and (on_target(location) or os.path.isfile(location))
    ]


def require_folder(flag: str, folder: str | None) -> None:
    if folder and not on_target(folder) and not os.path.isdir(folder):
        raise BadInput(
            f"{flag}: {folder} is no folder on this machine. "
            f"For one on the target, write target:{folder}."
        )


def _search_path(folders: Iterable[str], site: Site) -> dict[str, str]:
    """LD_LIBRARY_PATH, because a copied build's RUNPATH leads to the original's libraries."""
    own = list(dict.fromkeys(folders))
    if not own:
        return {}
    inherited = os.environ.get("LD_LIBRARY_PATH") if site.local else None
    return {"LD_LIBRARY_PATH": ":".join([*own, inherited] if inherited else own)}
