"""The user's build of Bolt: finding its programs and libraries, and running them."""

import filecmp
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, on_target
from benchlab.suites.base import Failure, Skip
from benchlab.suites.bolt import output
from benchlab.suites.bolt.calls import PROGRAMS
from benchlab.suites.bolt.options import BoltOptions
from benchlab.suites.build import Build, libraries_in, require_folder
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome

IN_KIT = ("hdr", "benchmark")
PROBE, *PROBE_ARGUMENTS = "test_mmm", "16", "16", "16"
"""Every version takes this small call, and the style of its answer tells the version."""
_LINKER_ERRORS = ("loading shared libraries", "CANNOT LINK")


class Rejected(Failure):
    """A program refused its arguments, which may be another version's."""


@dataclass(frozen=True)
class Bolt:
    build: Build

    def require(self, site: Site, name: str) -> None:
        """Skip a program that this version of Bolt has dropped. Fail if any other is missing."""
        paths = self.build.install(site).paths
        if name in paths:
            return
        if not paths:
            raise self.nothing_found()
        gone_since = _gone_since(name)
        if gone_since and PROBE in paths:
            version = site.once("version", partial(self._version, site))
            if version >= gone_since:
                raise Skip(f"Bolt has had no {name} since v{gone_since[0]}.{gone_since[1]}.")
        site.steps.clear()  # Keeps the probe's output out of this program's failure.
        places = " or ".join(self.build.files[name])
        flag = "--kit" if name in IN_KIT else "--test"
        raise Failure(f"There is no {places}. Build it, or give its folder with {flag}.")

    def nothing_found(self) -> BadInput:
        places = [place for each in self.build.files.values() for place in each]
        folders = " or ".join(dict.fromkeys(map(os.path.dirname, places)))
        names = ", ".join(self.build.files)
        return BadInput(
            f"Found none of {names} in {folders}. Give the programs' folder with --test."
        )

    def run(
        self, site: Site, name: str, arguments: Sequence[object], *, stage: str = "run"
    ) -> Outcome:
        """Run a program, which must exit 0 and report no error."""
        installed = self.build.install(site)
        argv = [installed.paths[name], *map(str, arguments)]
        outcome = site.run(argv, stage=stage, env=installed.env, check=False)
        error = output.first_error(outcome.lines())
        if error and not outcome.timed_out:
            if "requirement mismatch" in error:
                raise Rejected(f"{name} reported: {error}.")
            raise Failure(f"{name} reported: {error}.")
        if outcome.status and any(text in outcome.tail for text in _LINKER_ERRORS):
            raise Failure(
                f"{name} lacks a library. "
                "Give Bolt's own with --lib, and others with --third-party."
            )
        site.check(outcome)
        return outcome

    def _version(self, site: Site) -> output.Version:
        outcome = self.run(site, PROBE, PROBE_ARGUMENTS, stage="probe")
        for line in output.result_lines(outcome.lines()):
            return line.version
        return 0, 0


def find_bolt(options: BoltOptions, names: Iterable[str]) -> Bolt:
    """The build that the options name, as far as these programs need it."""
    if not options.dry_run:
        require_folder("--test", options.test)
        require_folder("--kit", options.kit)
        require_folder("--lib", options.lib)
        require_folder("--third-party", options.third_party)
    tests = options.test or options.kit or f"{ON_TARGET}BUILD/tests"
    kits = list(dict.fromkeys([options.kit or tests, tests]))
    wanted = list(names)
    if any(map(_gone_since, wanted)):
        wanted.append(PROBE)
    files = {}
    for name in wanted:
        folders = kits if name in IN_KIT else [tests]
        files[name] = [f"{folder}/{name}" for folder in folders]
    bolt = Bolt(Build("bolt", files, _libraries(options)))
    if not options.dry_run and all(map(bolt.build.surely_lacks, files)):
        raise bolt.nothing_found()
    return bolt


def _gone_since(name: str) -> output.Version | None:
    return PROGRAMS[name].gone_since if name in PROGRAMS else None


def _libraries(options: BoltOptions) -> list[str]:
    """All libraries go into one folder on a device, so a name must stand for one file."""
    own = _find_libraries("--lib", options.lib, "*", dry_run=options.dry_run)
    others = _find_libraries("--third-party", options.third_party, "**/*", dry_run=options.dry_run)
    chosen = {_library_name(place): place for place in own}
    for place in others:
        first = chosen.setdefault(_library_name(place), place)
        if first != place and first not in own and not filecmp.cmp(first, place, shallow=False):
            raise BadInput(
                f"--third-party holds both {first} and {place}. Name the folder of one platform."
            )
    return list(chosen.values())


def _library_name(place: str) -> str:
    return place if on_target(place) else os.path.basename(place)


def _find_libraries(flag: str, folder: str | None, pattern: str, *, dry_run: bool) -> list[str]:
    if not folder:
        return []
    found = libraries_in(folder, pattern)
    if not found and not dry_run:
        raise BadInput(
            f"{flag}: {folder} holds no shared library. Leave the flag out for a static build."
        )
    return found
