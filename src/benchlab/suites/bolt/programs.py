"""The user's build of Bolt: finding its programs and libraries, and running them."""

import filecmp
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, Values, on_target
from benchlab.suites.base import Failure, Skip
from benchlab.suites.bolt import output
from benchlab.suites.bolt.calls import CPU_CALLS, PROGRAMS
from benchlab.suites.build import Build, libraries_in
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome

IN_KIT = ("hdr", "benchmark")
PROBE, *PROBE_ARGUMENTS = CPU_CALLS[0].split()
"""Every version takes this call, and the style of its answer tells the version."""


class Rejected(Failure):
    """A program refused its arguments, which may be another version's."""


@dataclass(frozen=True)
class Bolt:
    build: Build

    def require(self, site: Site, name: str) -> None:
        """Skip a program that this version of Bolt no longer has, and fail for any other that is missing."""
        paths = self.build.install(site).paths
        if name in paths:
            return
        if not paths:
            raise self.nothing_found()
        gone_since = PROGRAMS[name].gone_since if name in PROGRAMS else None
        if (
            gone_since
            and PROBE in paths
            and site.once("version", partial(self._version, site)) >= gone_since
        ):
            raise Skip(f"Bolt has had no {name} since v{gone_since[0]}.{gone_since[1]}.")
        site.steps.clear()  # What the probe printed is no evidence about this program.
        flag = "--kit" if name in IN_KIT else "--test"
        raise Failure(
            f"There is no {' or '.join(self.build.files[name])}. Build it, or give its folder with {flag}."
        )

    def nothing_found(self) -> BadInput:
        folders = dict.fromkeys(
            os.path.dirname(place) for places in self.build.files.values() for place in places
        )
        names = ", ".join(self.build.files)
        return BadInput(
            f"Found none of {names} in {' or '.join(folders)}. Give the programs' folder with --test."
        )

    def run(
        self, site: Site, name: str, arguments: Sequence[object], *, stage: str = "run"
    ) -> Outcome:
        """Run a program, which must end well and report no error."""
        installed = self.build.install(site)
        outcome = site.run(
            [installed.paths[name], *map(str, arguments)],
            stage=stage,
            env=installed.env,
            check=False,
        )
        if not outcome.timed_out and (error := output.first_error(outcome.lines())):
            raise (Rejected if "requirement mismatch" in error else Failure)(
                f"{name} reported: {error}."
            )
        if outcome.status and any(
            sign in outcome.tail for sign in ("loading shared libraries", "CANNOT LINK")
        ):
            raise Failure(
                f"{name} lacks a library. Give Bolt's own with --lib, and others with --third-party."
            )
        site.check(outcome)
        return outcome

    def _version(self, site: Site) -> output.Version:
        lines = output.result_lines(self.run(site, PROBE, PROBE_ARGUMENTS, stage="probe").lines())
        return next((line.version for line in lines), (0, 0))


def find_bolt(values: Values, names: Iterable[str]) -> Bolt:
    """The build that the flags name, as far as these programs need it."""
    for key in () if values["dry_run"] else ("test", "kit", "lib", "third_party"):
        if (folder := values[key]) and not on_target(folder) and not os.path.isdir(folder):
            flag = f"--{key.replace('_', '-')}"
            raise BadInput(
                f"{flag}: {folder} is no folder on this machine. For one on the target, write target:PATH."
            )
    tests = values["test"] or values["kit"] or f"{ON_TARGET}BUILD/tests"
    kits = list(dict.fromkeys([values["kit"] or tests, tests]))
    wanted = dict.fromkeys(names)
    if any(PROGRAMS[name].gone_since for name in wanted if name in PROGRAMS):
        wanted[PROBE] = None
    files = {
        name: [f"{folder}/{name}" for folder in (kits if name in IN_KIT else [tests])]
        for name in wanted
    }
    bolt = Bolt(Build("bolt", files, _libraries(values)))
    if not values["dry_run"] and all(map(bolt.build.surely_lacks, files)):
        raise bolt.nothing_found()
    return bolt


def _libraries(values: Values) -> list[str]:
    """They all go into one folder on a device, so each name must stand for one file."""
    own, others = _libraries_of(values, "lib", "*"), _libraries_of(values, "third_party", "**/*")
    chosen = {place if on_target(place) else os.path.basename(place): place for place in own}
    for place in others:
        first = chosen.setdefault(place if on_target(place) else os.path.basename(place), place)
        if first != place and first not in own and not filecmp.cmp(first, place, shallow=False):
            raise BadInput(
                f"--third-party holds both {first} and {place}. Name the folder of one platform."
            )
    return list(chosen.values())


def _libraries_of(values: Values, key: str, pattern: str) -> list[str]:
    found = libraries_in(values[key], pattern) if values[key] else []
    if values[key] and not found and not values["dry_run"]:
        flag = f"--{key.replace('_', '-')}"
        raise BadInput(
            f"{flag}: {values[key]} holds no shared library. Leave the flag out for a static build."
        )
    return found
