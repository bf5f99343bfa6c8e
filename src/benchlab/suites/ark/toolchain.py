"""Finding the tools and the standard library in a build tree, an SDK or a device's folders."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, on_target
from benchlab.suites.ark import output
from benchlab.suites.ark.options import ArkOptions
from benchlab.suites.build import Build, libraries_in, require_folder
from benchlab.suites.site import Site

PROBE_TIMEOUT = 120.0

_STDLIB_NAMES = {"ets": "etsstdlib.abc", "core": "arkstdlib.abc"}
_STDLIB_FOLDERS = {"ets": ("plugins/ets", "../ets", "lib"), "core": ("pandastdlib", "lib")}
"""Where the standard library may be, relative to the parent of `--bindir`."""

_ADVICE = {
    "ark": "Give its folder with --bindir.",
    "ark_asm": "An SDK has none: name one with --ark-asm, or add --language ets.",
    "ark_aot": "Build it, or leave aot out of --mode.",
    "es2panda": "Name the ArkTS compiler with --es2panda, or add --language pa.",
    "etsstdlib.abc": (
        "Give its folder with --libdir, or add --runtime core for a VM without the ETS plugin."
    ),
    "arkstdlib.abc": "Give its folder with --libdir.",
}


@dataclass(frozen=True, kw_only=True)
class Tools:
    """The toolchain on the target. A tool that the run does not need has an empty path."""

    runtime: str
    build: Build
    """Where `ark` and `ark_aot` came from."""
    ark: str
    ark_asm: str
    ark_aot: str
    stdlib: str
    env: Mapping[str, str]
    assembler_env: Mapping[str, str]
    has_nano_clock: bool
    known_options: frozenset[str] | None
    """What `ark --help` lists. Only the core runtime is asked."""

    def accepts(self, option: str) -> bool:
        return self.known_options is None or option in self.known_options


@dataclass(frozen=True)
class ArkToolchain:
    runtime: str
    vm: Build
    assembler: Build
    """The build of `ark_asm`: the VM's, unless `--ark-asm` names one with its own libraries."""
    es2panda: Build | None
    """The ArkTS compiler. It is never sent, because it reads the standard library's sources."""

    @property
    def inputs(self) -> list[str]:
        return [place for build in self._builds for place in build.inputs]

    @property
    def _builds(self) -> list[Build]:
        return [build for build in (self.vm, self.assembler, self.es2panda) if build]

    def require_local_files(self) -> None:
        for build in self._builds:
            for name in build.files:
                if build.surely_lacks(name):
                    raise absent(build, name)

    def install(self, site: Site) -> Tools:
        return site.once("tools", partial(self._install, site))

    def _install(self, site: Site) -> Tools:
        vm = self.vm.install(site)
        assembler = self.assembler.install(site)
        paths = {**vm.paths, **assembler.paths}
        for build in (self.vm, self.assembler):
            for name in build.files:
                if name not in paths:
                    raise absent(build, name)

        if "ark_asm" in paths:
            _record_version(site, self.assembler, "ark_asm")
        else:
            _record_version(site, self.vm, "ark")
        known_options = None
        if self.runtime == "core":
            known_options = output.known_options(_ask(site, [paths["ark"], "--help"], vm.env))
        stdlib = paths[_STDLIB_NAMES[self.runtime]]
        return Tools(
            runtime=self.runtime,
            build=self.vm,
            ark=paths["ark"],
            ark_asm=paths.get("ark_asm", ""),
            ark_aot=paths.get("ark_aot", ""),
            stdlib=stdlib,
            env=vm.env,
            assembler_env=assembler.env,
            has_nano_clock=self.runtime == "core" or _has_nano_clock(site, stdlib),
            known_options=known_options,
        )


def find_toolchain(options: ArkOptions, *, aot: bool, assembly: bool, arkts: bool) -> ArkToolchain:
    """The tools for these kinds of work."""
    bindir = bin_folder(options)
    if not options.dry_run:
        require_folder("--bindir", bindir)
        require_folder("--libdir", options.libdir)

    files = {"ark": [f"{bindir}/ark"]}
    if assembly and not options.ark_asm:
        files["ark_asm"] = [f"{bindir}/ark_asm"]
    if aot:
        files["ark_aot"] = [f"{bindir}/ark_aot"]
    folders = [_beside(bindir, folder) for folder in _STDLIB_FOLDERS[options.runtime]]
    libraries = []
    if options.libdir:
        folders.insert(0, options.libdir)
        libraries = libraries_in(options.libdir)
    stdlib = _STDLIB_NAMES[options.runtime]
    files[stdlib] = [f"{folder}/{stdlib}" for folder in dict.fromkeys(folders)]
    vm = Build("toolchain", files, libraries or _own_libraries(bindir))

    assembler = vm
    if assembly and options.ark_asm:
        assembler = _single_tool("assembler", "ark_asm", options.ark_asm)
    es2panda = None
    if arkts:
        es2panda = _single_tool("es2panda", "es2panda", options.es2panda or f"{bindir}/es2panda")
    return ArkToolchain(options.runtime, vm, assembler, es2panda)


def bin_folder(options: ArkOptions) -> str:
    """The folder of the tools, also when the user names the root of a build tree or an SDK."""
    given = (options.bindir or f"{ON_TARGET}BUILD/bin").rstrip("/")
    for folder in (given, f"{given}/bin", f"{given}/linux_host_tools/bin"):
        if os.path.isfile(f"{folder}/ark"):
            return folder
    return given


def compiles_only_arkts(options: ArkOptions) -> bool:
    """Whether the toolchain is like an SDK, which has es2panda but no assembler."""
    bindir = bin_folder(options)
    if options.ark_asm or os.path.isfile(f"{bindir}/ark_asm"):
        return False
    return os.path.isfile(f"{bindir}/es2panda")


def absent(build: Build, name: str) -> BadInput:
    places = build.files[name]
    message = f"There is no {name} at {' or '.join(places)}. {_ADVICE[name]}"
    if name == "ark" and on_target(places[0]):
        message += " To send a build from this machine, add --push."
    return BadInput(message)


def _single_tool(build_name: str, tool: str, location: str) -> Build:
    return Build(build_name, {tool: [location]}, _own_libraries(os.path.dirname(location)))


def _beside(bindir: str, folder: str) -> str:
    target_path = on_target(bindir)
    if target_path:
        return ON_TARGET + os.path.normpath(f"{target_path}/../{folder}")
    return os.path.realpath(f"{bindir}/../{folder}")


def _own_libraries(bindir: str) -> list[str]:
    """What is in `lib` beside the tools, unless that is a system's folder with nothing of ARK."""
    folder = _beside(bindir, "lib")
    if on_target(folder) or any(Path(folder).glob("libark*")):
        return libraries_in(folder)
    return []


def _has_nano_clock(site: Site, stdlib: str) -> bool:
    """Whether the library has `nanoNow`, which bytecode holds as plain text. This needs grep."""
    script = f"if grep -q nanoNow {shlex.quote(stdlib)}; then echo yes; fi"
    return site.dry or site.shell(script).strip() == "yes"


def _record_version(site: Site, build: Build, tool: str) -> None:
    if site.dry:
        return
    installed = build.install(site)
    version = output.version(_ask(site, [installed.paths[tool], "--version"], installed.env))
    if version:
        site.record(**{f"version of {build.files[tool][0]}": version})


def _ask(site: Site, argv: list[str], env: Mapping[str, str]) -> list[str]:
    """A tool's answer to `--help` or `--version`, both of which exit 1."""
    outcome = site.run(argv, stage="probe", env=env, timeout=PROBE_TIMEOUT, check=False)
    if outcome.status in (126, 127):
        raise BadInput(
            f"{argv[0]} cannot start: {outcome.tail or outcome.ending}. "
            "Check that it is built for this target, and give its libraries with --libdir."
        )
    return list(outcome.lines())
