"""Finding the tools and the standard library in a build tree, an SDK or a device's folders."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, Values, on_target
from benchlab.suites.ark.output import known_options, version
from benchlab.suites.build import Build, libraries_in
from benchlab.suites.site import Site

PROBE_TIMEOUT = 120.0

_STANDARD_LIBRARIES = {
    "ets": ("etsstdlib.abc", ("plugins/ets", "../ets", "lib")),
    "core": ("arkstdlib.abc", ("pandastdlib", "lib")),
}
"""By runtime: the file, and its folders as seen from the parent of `--bindir`."""

_ADVICE = {
    "ark": "Give its folder with --bindir.",
    "ark_asm": "An SDK has none: name one with --ark-asm.",
    "ark_aot": "Build it, or leave aot out of --mode.",
    "etsstdlib.abc": "Give its folder with --libdir, or add --runtime core for a VM without the ETS plugin.",
    "arkstdlib.abc": "Give its folder with --libdir.",
}


@dataclass(frozen=True)
class Tools:
    """The toolchain on the target."""

    ark: str
    ark_asm: str
    ark_aot: str
    stdlib: str
    env: Mapping[str, str]
    assembler_env: Mapping[str, str]
    known_options: frozenset[str] | None
    """What `ark --help` lists. Only the core runtime is asked."""


@dataclass(frozen=True)
class Toolchain:
    runtime: str
    vm: Build
    assembler: Build
    """The same build, unless `--ark-asm` names another, which then needs its own libraries."""

    @property
    def inputs(self) -> list[str]:
        return [*self.vm.inputs, *self.assembler.inputs]

    def require_local_files(self) -> None:
        for build in (self.vm, self.assembler):
            for name in filter(build.surely_lacks, build.files):
                raise _absent(build, name)

    def install(self, site: Site) -> Tools:
        return site.once("tools", partial(self._install, site))

    def _install(self, site: Site) -> Tools:
        vm, assembler = self.vm.install(site), self.assembler.install(site)
        paths = {**vm.paths, **assembler.paths}
        for build in (self.vm, self.assembler):
            for name in (name for name in build.files if name not in paths):
                raise _absent(build, name)
        if not site.dry and (
            found := version(_ask(site, [paths["ark_asm"], "--version"], assembler.env))
        ):
            site.record(**{f"version of {self.assembler.files['ark_asm'][0]}": found})
        known = (
            known_options(_ask(site, [paths["ark"], "--help"], vm.env))
            if self.runtime == "core"
            else None
        )
        stdlib = paths[_STANDARD_LIBRARIES[self.runtime][0]]
        return Tools(
            paths["ark"],
            paths["ark_asm"],
            paths.get("ark_aot", ""),
            stdlib,
            vm.env,
            assembler.env,
            known,
        )


def find_toolchain(values: Values, *, aot: bool) -> Toolchain:
    bindir, libdir = _bin_folder(values["bindir"] or f"{ON_TARGET}BUILD/bin"), values["libdir"]
    if not values["dry_run"]:
        _require_folder("--bindir", bindir)
        _require_folder("--libdir", libdir)
    stdlib, folders = _STANDARD_LIBRARIES[values["runtime"]]
    homes = dict.fromkeys(filter(None, [libdir, *(_beside(bindir, folder) for folder in folders)]))
    tools = ["ark", *([] if values["ark_asm"] else ["ark_asm"]), *(["ark_aot"] if aot else [])]
    files = {tool: [f"{bindir}/{tool}"] for tool in tools} | {
        stdlib: [f"{home}/{stdlib}" for home in homes]
    }
    vm = assembler = Build(
        "toolchain", files, (libdir and libraries_in(libdir)) or _own_libraries(bindir)
    )
    if other := values["ark_asm"]:
        assembler = Build("assembler", {"ark_asm": [other]}, _own_libraries(os.path.dirname(other)))
    return Toolchain(values["runtime"], vm, assembler)


def _bin_folder(given: str) -> str:
    """The folder of the tools, also when the user names the root of a build tree or an SDK."""
    inside = (
        folder
        for folder in ("", "/bin", "/linux_host_tools/bin")
        if os.path.isfile(f"{given}{folder}/ark")
    )
    return given.rstrip("/") + next(inside, "")


def _beside(bindir: str, folder: str) -> str:
    if there := on_target(bindir):
        return ON_TARGET + os.path.normpath(f"{there}/../{folder}")
    return os.path.realpath(f"{bindir}/../{folder}")


def _own_libraries(bindir: str) -> list[str]:
    """What is in `lib` beside the tools, unless that is a system's folder with nothing of ARK."""
    folder = _beside(bindir, "lib")
    return libraries_in(folder) if on_target(folder) or any(Path(folder).glob("libark*")) else []


def _require_folder(flag: str, folder: str | None) -> None:
    if folder and not on_target(folder) and not os.path.isdir(folder):
        raise BadInput(
            f"{flag}: {folder} is no folder on this machine. For one on the target, write target:{folder}."
        )


def _absent(build: Build, name: str) -> BadInput:
    places = build.files[name]
    pushing = (
        " To send a build from this machine, add --push."
        if name == "ark" and on_target(places[0])
        else ""
    )
    return BadInput(f"There is no {name} at {' or '.join(places)}. {_ADVICE[name]}{pushing}")


def _ask(site: Site, argv: list[str], env: Mapping[str, str]) -> list[str]:
    """A tool's answer to `--help` or `--version`, both of which exit 1."""
    outcome = site.run(argv, stage="probe", env=env, timeout=PROBE_TIMEOUT, check=False)
    if outcome.status in (126, 127):
        raise BadInput(
            f"{argv[0]} cannot start: {outcome.tail or outcome.ending}. "
            "Check that it is built for this target, and give its libraries with --libdir."
        )
    return list(outcome.lines())
