"""Compiling ArkTS. `es2panda` reads the standard library's sources, so it runs where it lies."""

import json
import os
import shlex
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, on_target
from benchlab.suites.ark import cache, commands, output
from benchlab.suites.ark.arkts import ArkTsProgram
from benchlab.suites.ark.options import ArkOptions
from benchlab.suites.ark.program import DRIVERS, Listing
from benchlab.suites.ark.toolchain import absent
from benchlab.suites.base import Failure
from benchlab.suites.build import Build
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome

CONFIG = "arktsconfig.json"
TIMEOUT = 600.0
_PACKAGES = ("std", "escompat")
_OPTIONS = ("--extension=ets", "--opt-level=2")


def compile_program(
    site: Site, compiler: Build, program: ArkTsProgram, folder: str, options: ArkOptions
) -> tuple[list[str], float | None]:
    """The bytecode files in `folder` on the target, the program's first, and the seconds taken.

    There are no seconds if an earlier run has kept the files.
    """
    listings = _layout(program)
    names = ["test.abc", *(f"module{number}.abc" for number in range(1, len(listings)))]
    files = [f"{folder}/{name}" for name in names]
    inputs = [
        cache.tool_fingerprint(site, compiler, "es2panda"),
        None if program.imports_other_files else _library_fingerprint(site, compiler),
        *_OPTIONS,
    ]
    for name, listing in listings.items():
        inputs += [name, os.fsdecode(listing.content)]
    entry = cache.CacheEntry(site, files, inputs)
    if not options.measures_compilers and entry.restore():
        commands.empty_logs(site, "compile")
        return files, None
    seconds = _compile(site, compiler, listings, names, folder, options.timeout or TIMEOUT)
    for file in files:
        commands.file_size(site, file)
    entry.keep()
    return files, seconds


def _compile(
    site: Site,
    compiler: Build,
    listings: dict[str, Listing],
    names: Sequence[str],
    folder: str,
    timeout: float,
) -> float:
    """Compile each listing to the file of its name in `folder`. Returns the seconds taken."""
    [location] = compiler.files["es2panda"]
    on_site = bool(site.local or site.dry or on_target(location))
    seconds = 0.0
    with tempfile.TemporaryDirectory(prefix="benchlab-") as scratch:
        files = _write_sources(Path(scratch), listings, location)
        work = scratch
        if on_site:
            work = folder
            site.put({f"{folder}/{name}": Path(scratch, name) for name in files})

        # Modules come first, so that an error in one is not blamed on the file that imports it.
        for source, name in reversed(list(zip(listings, names, strict=True))):
            arguments = list(_OPTIONS)
            if CONFIG in files:
                arguments.append(f"--arktsconfig={work}/{CONFIG}")
            if name != "test.abc":
                arguments.append("--ets-module")
            arguments += [f"--output={work}/{name}", f"{work}/{source}"]
            if on_site:
                outcome = _run_on_target(site, compiler, arguments)
            else:
                outcome = _run_here(site, compiler, arguments, timeout)
            _check(outcome, listings, location)
            seconds += outcome.wall_time

        if not on_site:
            made = [name for name in names if Path(scratch, name).exists()]
            site.put({f"{folder}/{name}": Path(scratch, name) for name in made})
    return seconds


def _library_fingerprint(site: Site, compiler: Build) -> str | None:
    """The content of the standard library's sources, or None if they cannot be found."""
    [location] = compiler.files["es2panda"]

    def work() -> str | None:
        there = on_target(location)
        if not there:
            folders = [str(folder) for folder in standard_library(location).values()]
        else:
            config = shlex.quote(f"{os.path.dirname(there)}/{CONFIG}")
            library = _library_in(site.shell(f"cat {config} 2>/dev/null; true"))
            folders = [f"{ON_TARGET}{folder}" for folder in library.values()]
        return cache.fingerprint(site, folders) or None

    return site.once(("library fingerprint", location), work)


def standard_library(compiler: str) -> dict[str, Path]:
    """The folders of the standard library's packages on this machine, if they are known.

    An SDK has them, but no file that tells es2panda where. A build's file has whole paths, and
    the copy of a detached run has these below the folder that stands for the root.
    """
    bindir = Path(compiler).parent
    configured = _configured_library(compiler)
    for root in bindir.parents:
        moved = {name: Path(f"{root}/{place}").resolve() for name, place in configured.items()}
        if root != root.parent and moved and all(map(Path.is_dir, moved.values())):
            return moved
    sdk = bindir.parent.parent / "ets" / "stdlib"
    if sdk.is_dir() and not (bindir / CONFIG).exists():
        return {name: sdk / name for name in _PACKAGES}
    return configured


def _configured_library(compiler: str) -> dict[str, Path]:
    """The folders that arktsconfig.json names. If the file is broken, es2panda will say how."""
    with suppress(OSError):
        return _library_in(Path(compiler).with_name(CONFIG).read_bytes())
    return {}


def _library_in(config: str | bytes) -> dict[str, Path]:
    with suppress(ValueError, LookupError, TypeError):
        paths = json.loads(config)["compilerOptions"]["paths"]
        found = {name: Path(paths[name][0]) for name in _PACKAGES}
        if all(map(Path.is_absolute, found.values())):
            return found
    return {}


def files_beside(compiler: Build) -> list[str]:
    """What es2panda reads apart from the program."""
    [location] = compiler.files["es2panda"]
    files = [Path(location).with_name(CONFIG), *standard_library(location).values()]
    return [] if on_target(location) else list(map(str, files))


def _layout(program: ArkTsProgram) -> dict[str, Listing]:
    """The program and its modules by relative paths, under which their imports still hold."""
    listings = {program.path: program.listing}
    for module in program.modules:
        listings.setdefault(module.path, Listing([module]))
    root = os.path.commonpath([path.parent for path in listings])
    return {f"src/{path.relative_to(root)}": listing for path, listing in listings.items()}


def _write_sources(folder: Path, listings: dict[str, Listing], compiler: str) -> list[str]:
    contents = {name: listing.content for name, listing in listings.items()}
    library = standard_library(compiler)
    if library != _configured_library(compiler):
        paths = {name: [str(place)] for name, place in library.items()}
        config = {"compilerOptions": {"baseUrl": str(library["std"].parent), "paths": paths}}
        contents[CONFIG] = json.dumps(config, ensure_ascii=False).encode()
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return list(contents)


def _run_on_target(site: Site, compiler: Build, arguments: Sequence[str]) -> Outcome:
    installed = compiler.install(site)
    if "es2panda" not in installed.paths:
        raise absent(compiler, "es2panda")
    return commands.run(site, "compile", [installed.paths["es2panda"], *arguments], installed.env)


def _run_here(site: Site, compiler: Build, arguments: Sequence[str], timeout: float) -> Outcome:
    [program] = compiler.files["es2panda"]
    env = dict(os.environ)
    if compiler.libraries:
        folders = [os.path.dirname(compiler.libraries[0]), env.get("LD_LIBRARY_PATH")]
        env["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
    stdout, stderr = map(site.log, commands.log_names("compile"))
    start = time.monotonic()
    with stdout.open("wb") as out, stderr.open("wb") as err:
        try:
            status = subprocess.run(
                [program, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                env=env,
                timeout=timeout,
            ).returncode
        except subprocess.TimeoutExpired:
            return Outcome(1, timeout, stdout, stderr, timed_out=True)
        except OSError as error:
            raise _cannot_start(program, str(error.strerror)) from error
    if status < 0:
        status = 128 - status
    return Outcome(status, time.monotonic() - start, stdout, stderr)


def _check(outcome: Outcome, listings: dict[str, Listing], compiler: str) -> None:
    if outcome.timed_out:
        raise Failure("es2panda was killed at the deadline.", stage="compile", timed_out=True)
    if outcome.status in (126, 127):
        raise _cannot_start(compiler, outcome.tail or outcome.ending)
    if not outcome.status:
        return
    error = output.es2panda_error(outcome.lines())
    if error:
        raise Failure(_located(error, listings), stage="compile")
    uncaught = output.es2panda_abort(outcome.lines())
    if uncaught:
        path = next(iter(listings.values())).sources[0].path
        message = f"{path}, or a file that it imports: {uncaught}. es2panda aborted with no line."
        raise Failure(message, stage="compile")
    message = f"es2panda ended with {outcome.ending}."
    raise Failure(commands.with_cause(message, outcome.tail[:300]), stage="compile")


def _located(error: output.SourceError, listings: dict[str, Listing]) -> str:
    """es2panda's error, with the place in the user's own file."""
    for name, listing in listings.items():
        if os.path.basename(name) != os.path.basename(error.file):
            continue
        path, line = listing.origin(error.line)
        if path.parent == DRIVERS:
            return (
                f"benchlab's driver does not compile behind {listing.sources[0].path}: "
                f"{error.message}. Check the file for an unclosed bracket, and that es2panda "
                "is of OpenHarmony 5.0."
            )
        return f"{path}, line {line}: {error.message}"
    return f"{error.file}, line {error.line}: {error.message}"


def _cannot_start(compiler: str, cause: str) -> BadInput:
    return BadInput(
        f"{compiler} cannot start: {cause}. Name an ArkTS compiler for this machine with "
        "--es2panda, or one on the target with --es2panda target:/path."
    )
