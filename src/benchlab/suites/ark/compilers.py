"""From sources to bytecode with `ark_asm` or `es2panda`, and on to machine code with `ark_aot`."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import quote

from benchlab.errors import BadInput
from benchlab.suites.ark import arkts, assembly, commands, es2panda, output
from benchlab.suites.ark.arguments import IGNORE_FAILURES, Configuration, setting
from benchlab.suites.ark.arkts import ArkTsBenchmark
from benchlab.suites.ark.assembly import AssemblyBenchmark
from benchlab.suites.ark.program import Executable, Listing
from benchlab.suites.ark.toolchain import Tools
from benchlab.suites.base import Failure, Measurement
from benchlab.suites.build import Build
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

    entry_points = {
        key: [f"_GLOBAL::{'main' if obstacle else name}"]
        for key, name in assembly.ENTRY_POINTS.items()
    }
    executable = Executable(
        bytecode=bytecode,
        entry_points=entry_points,
        loop=benchmark.loop and f"_GLOBAL::{benchmark.loop}",
        methods=["_GLOBAL::test_1", "_GLOBAL::test_2"],
        has_driver=not obstacle,
        race=obstacle,
        allocates=benchmark.allocates,
    )
    return Compiled(executable, _metrics(site, outcome.wall_time, bytecode))


def compile_arkts(
    site: Site, compiler: Build, benchmark: ArkTsBenchmark, timeout: float
) -> Compiled:
    program = benchmark.program
    site.log("test.ets").write_bytes(program.listing.content)
    # Files in different folders may have the same name.
    folder = _folder(site, f"{program.path.name}-{zlib.crc32(bytes(program.path)):08x}")
    work = partial(es2panda.compile_program, site, compiler, program, folder, timeout)
    bytecode, seconds = site.once(folder, work)

    entry_points = {
        (jit, logged): [arkts.ENTRY_POINT, "--", str(benchmark.index), "jit" if jit else "no-jit"]
        for jit, logged in assembly.ENTRY_POINTS
    }
    executable = Executable(
        bytecode=bytecode[0],
        modules=bytecode[1:],
        entry_points=entry_points,
        loop=f"benchlab_Case{benchmark.index}::loop",
        methods=[f"{benchmark.class_name}::{benchmark.method.name}"],
        has_driver=True,
        race="-fi leaves out the warm-up" if benchmark.fixed_count else None,
        allocates=True,
    )
    return Compiled(executable, _metrics(site, seconds, bytecode[0]))


def compile_ahead(
    site: Site, tools: Tools, configuration: Configuration, executable: Executable
) -> Compiled:
    if "," in site.root:
        raise BadInput(
            f"ark_aot would split {site.root} at its comma. Name another folder with --workdir."
        )
    aot_file = executable.bytecode.removesuffix(".abc") + ".an"
    argv = configuration.aot_command(tools, executable.all_bytecode, aot_file)
    keep_files = bool(configuration.aot_options)
    outcome = commands.run_once(site, "aot", argv, tools.env, keep_files=keep_files)
    if outcome.status == 1 and not outcome.tail:
        raise Failure("ark_aot compiled no method. Check compiler-regex in --aot-options.")
    commands.check(site, outcome)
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
        commands.check(site, site.run(argv, stage="aot", env=tools.env, check=False))
        return aot_file

    return site.once(aot_file, work)


def measure_ark_aot(
    site: Site, tools: Tools, configuration: Configuration, executable: Executable
) -> dict[str, Measurement]:
    """Compile again, to a file that no sample uses."""
    folder = site.folder("inspection", clean=True)
    argv = configuration.aot_command(tools, executable.all_bytecode, f"{folder}/test.an")
    outcome = site.run(argv, stage="aot", env=tools.env, cwd=folder, check=False)
    commands.check(site, outcome)
    return _aot_metrics(site, outcome, f"{folder}/test.an")


def _aot_metrics(site: Site, outcome: Outcome, aot_file: str) -> dict[str, Measurement]:
    return {
        "aot_compile_time": Measurement(outcome.wall_time, "s"),
        "aot_code_size": commands.file_size(site, aot_file),
    }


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


def _metrics(site: Site, seconds: float, bytecode: str) -> dict[str, Measurement]:
    return {
        "compile_time": Measurement(seconds, "s"),
        "code_size": commands.file_size(site, bytecode),
    }
