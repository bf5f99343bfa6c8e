"""From sources to bytecode with `ark_asm` or `es2panda`, and on to machine code with `ark_aot`."""

import os
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET
from benchlab.suites.ark import assembly, cache, commands, es2panda, output
from benchlab.suites.ark.arguments import IGNORE_FAILURES, Configuration, setting
from benchlab.suites.ark.arkts import ArkTsBenchmark
from benchlab.suites.ark.assembly import AssemblyBenchmark
from benchlab.suites.ark.options import ArkOptions
from benchlab.suites.ark.program import Executable, Listing
from benchlab.suites.ark.toolchain import Tools
from benchlab.suites.base import Failure, Measurement
from benchlab.suites.build import Build, existing
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome


@dataclass(frozen=True)
class Compiled:
    executable: Executable
    metrics: Mapping[str, Measurement]


def assemble(site: Site, tools: Tools, benchmark: AssemblyBenchmark, *, plain: bool) -> Compiled:
    """Assemble with the driver where that can be done, and else with the wrapper as it is."""
    folder = _folder(site, benchmark.name)
    bytecode = f"{folder}/test.abc"

    def attempt(listing: Listing) -> Outcome:
        copy = site.log("test.pa")
        copy.write_bytes(listing.content)

        def work() -> Outcome:
            site.put({f"{folder}/test.pa": copy})
            argv = [tools.ark_asm, f"{folder}/test.pa", bytecode]
            return commands.run(site, "compile", argv, tools.assembler_env)

        outcome = site.once((folder, listing.content), work)
        commands.share_logs(site, "compile", outcome)
        return outcome

    obstacle = _driver_obstacle(tools, benchmark, plain=plain)
    if not obstacle:
        outcome = attempt(benchmark.with_driver(assembly.LIBRARIES[tools.runtime]))
        error = output.source_error(outcome.lines())
        if outcome.status and error:
            obstacle = f"it does not assemble with benchlab's driver ({error.message.rstrip('.')})"
    if obstacle:
        listing = benchmark.without_driver()
        outcome = attempt(listing)
        error = output.source_error(outcome.lines())
        if outcome.status and error:
            path, line = listing.origin(error.line)
            message = f"{path}, line {line}, column {error.column}: {error.message}"
            if path != benchmark.body.path:
                message += " A body defines A, B, prolog, test_1, test_2 and epilog."
            raise Failure(message)
    commands.check(site, outcome)

    loop = "benchlab_pass" if benchmark.loop == "main" and not obstacle else benchmark.loop
    executable = Executable(
        benchmark=benchmark,
        bytecode=bytecode,
        loop=loop and f"_GLOBAL::{loop}",
        methods=["_GLOBAL::test_1", "_GLOBAL::test_2"],
        obstacle=obstacle,
        allocates=benchmark.allocates,
    )
    return Compiled(executable, _metrics(site, outcome.wall_time, bytecode))


def compile_arkts(
    site: Site, compiler: Build, benchmark: ArkTsBenchmark, options: ArkOptions
) -> Compiled:
    program = benchmark.program
    site.log("test.ets").write_bytes(program.listing.content)
    # Files in different folders may have the same name.
    folder = _folder(site, f"{program.path.name}-{zlib.crc32(bytes(program.path)):08x}")
    work = partial(es2panda.compile_program, site, compiler, program, folder, options)
    bytecode, seconds = site.once(folder, work)
    executable = Executable(
        benchmark=benchmark,
        bytecode=bytecode[0],
        modules=bytecode[1:],
        loop=f"benchlab_Case{benchmark.index}::loop",
        methods=[f"{benchmark.class_name}::{benchmark.method.name}"],
        allocates=True,
    )
    return Compiled(executable, _metrics(site, seconds, bytecode[0]))


def compile_ahead(
    site: Site,
    tools: Tools,
    configuration: Configuration,
    executable: Executable,
    *,
    recompile: bool,
) -> Compiled:
    if "," in site.root:
        raise BadInput(
            f"ark_aot would split {site.root} at its comma. Name another folder with --workdir."
        )
    aot_file = executable.bytecode.removesuffix(".abc") + ".an"
    argv = configuration.aot_command(tools, executable.all_bytecode, aot_file)

    def work() -> Outcome | None:
        entry = _aot_cache_entry(site, tools, argv)
        if not recompile and entry.restore():
            return None
        keep_files = bool(configuration.aot_options)
        outcome = commands.run(site, "aot", argv, tools.env, keep_files=keep_files)
        if outcome.status == 1 and not outcome.tail:
            raise Failure("ark_aot compiled no method. Check compiler-regex in --aot-options.")
        commands.check(site, outcome)
        commands.file_size(site, aot_file)
        # What the user's options print or write would be missing from a later run.
        if not outcome.tail and not Path(site.logs, commands.kept_files(site, "aot")).exists():
            entry.keep()
        return outcome

    outcome = site.once(tuple(argv), work)
    if outcome:
        commands.share_logs(site, "aot", outcome)
    else:
        commands.empty_logs(site, "aot")
    return Compiled(replace(executable, aot_file=aot_file), _aot_metrics(site, outcome, aot_file))


def compile_stdlib(site: Site, tools: Tools, configuration: Configuration) -> str | None:
    """The standard library's AOT file, without which ArkTS would call interpreted code."""
    if setting(configuration.runtime_options, "aot-files"):
        return None  # The user has compiled it.
    aot_file = f"{site.root}/stdlib.an"
    # The compiler does not take every method of the library.
    extra = [f"--{IGNORE_FAILURES}=true"]
    argv = configuration.aot_command(tools, [tools.stdlib], aot_file, extra)

    def work() -> str:
        entry = _aot_cache_entry(site, tools, argv)
        if not entry.restore():
            commands.check(site, site.run(argv, stage="aot", env=tools.env, check=False))
            commands.file_size(site, aot_file)
            entry.keep()
        return aot_file

    return site.once(aot_file, work)


def _aot_cache_entry(site: Site, tools: Tools, argv: Sequence[str]) -> cache.CacheEntry:
    """The entry for a command of `ark_aot`. Each file that its arguments name is an input."""
    _, *arguments, aot_file = argv
    paths = [tools.stdlib, *arguments[-2].split(",")]
    for argument in arguments:
        paths += filter(os.path.isabs, re.split("[=:]", argument))
    places = [ON_TARGET + path for path in dict.fromkeys(paths)]
    files = cache.fingerprint(site, existing(places, site))
    compiler = cache.tool_fingerprint(site, tools.build, "ark_aot")
    return cache.CacheEntry(site, [aot_file], [compiler, files, *arguments])


def measure_ark_aot(
    site: Site, tools: Tools, configuration: Configuration, executable: Executable
) -> dict[str, Measurement]:
    """Compile again, to a file that no sample uses."""
    folder = site.folder("inspection", clean=True)
    argv = configuration.aot_command(tools, executable.all_bytecode, f"{folder}/test.an")
    outcome = site.run(argv, stage="aot", env=tools.env, cwd=folder, check=False)
    commands.check(site, outcome)
    return _aot_metrics(site, outcome, f"{folder}/test.an")


def _aot_metrics(site: Site, outcome: Outcome | None, aot_file: str) -> dict[str, Measurement]:
    """The size, and the time if `ark_aot` ran in this run."""
    metrics = {"aot_compile_time": Measurement(outcome.wall_time, "s")} if outcome else {}
    return metrics | {"aot_code_size": commands.file_size(site, aot_file)}


def _driver_obstacle(tools: Tools, benchmark: AssemblyBenchmark, *, plain: bool) -> str | None:
    if plain:
        return "--plain-wrapper is given"
    if not tools.has_nano_clock:
        return "the standard library has no Chrono.nanoNow"
    if not benchmark.accepts_driver:
        return "its wrapper does not read one clock twice and print one number"
    return None


def _folder(site: Site, name: str) -> str:
    """ARK splits lists of files at commas and colons, hence the quoting."""
    return site.folder("benchmarks/" + quote(name, safe="", errors="replace"))


def _metrics(site: Site, seconds: float | None, bytecode: str) -> dict[str, Measurement]:
    metrics = {} if seconds is None else {"compile_time": Measurement(seconds, "s")}
    return metrics | {"code_size": commands.file_size(site, bytecode)}
