"""From the flags to launches."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.suites.ark import es2panda, sampling
from benchlab.suites.ark.arguments import (
    INTERPRETER,
    JIT,
    Configuration,
    boolean,
    setting,
    split_options,
)
from benchlab.suites.ark.arkts import ArkTsBenchmark
from benchlab.suites.ark.assembly import LIBRARIES, AssemblyBenchmark
from benchlab.suites.ark.launch import ArkLaunch
from benchlab.suites.ark.options import INTERPRETERS, ArkOptions
from benchlab.suites.ark.program import Benchmark
from benchlab.suites.ark.sources import find_benchmarks, is_listed, read_skiplist
from benchlab.suites.ark.toolchain import find_toolchain
from benchlab.suites.base import Plan, Region
from benchlab.text import suggestion


def make_plan(options: ArkOptions) -> Plan:
    runtime_options = split_options(options.runtime_options)
    modes = _modes(options, runtime_options)
    interpreters = _interpreters(options, runtime_options)
    aot_options = split_options(options.aot_options)
    configurations = [
        Configuration(mode, interpreter, runtime_options, aot_options)
        for mode in modes
        for interpreter in interpreters
    ]
    benchmarks = find_benchmarks(options)
    toolchain = find_toolchain(
        options,
        aot="aot" in modes,
        assembly=any(isinstance(each, AssemblyBenchmark) for each in benchmarks),
        arkts=any(isinstance(each, ArkTsBenchmark) for each in benchmarks),
    )
    if not options.dry_run:
        toolchain.require_local_files()
    skiplists = [_skiplist(Path(options.skiplist_dir), each) for each in configurations]
    launches = [
        ArkLaunch(
            name=benchmark.name,
            params={
                **benchmark.params,
                "mode": configuration.mode,
                "interpreter": configuration.interpreter,
            },
            expected_to_fail=is_listed(benchmark, skiplist),
            measured_stage=sampling.STAGE,
            fills_time=_has_driver(options, benchmark),
            takes_iterations=_takes_iterations(options, benchmark),
            region=_region(options, benchmark),
            benchmark=benchmark,
            toolchain=toolchain,
            configuration=configuration,
            options=options,
        )
        for benchmark in benchmarks
        for configuration, skiplist in zip(configurations, skiplists, strict=True)
    ]
    sources = dict.fromkeys(str(file) for benchmark in benchmarks for file in benchmark.files)
    warnings = list(_warnings(options, modes, interpreters))
    others = [str(file) for file in Path(options.skiplist_dir).glob("skiplist*")]
    if toolchain.es2panda:
        others += es2panda.files_beside(toolchain.es2panda)
    inputs = [*toolchain.inputs, *sources]
    return Plan(launches, inputs=inputs, warnings=warnings, other_files=others)


def _has_driver(options: ArkOptions, benchmark: Benchmark) -> bool:
    return not (options.plain_wrapper and isinstance(benchmark, AssemblyBenchmark))


def _takes_iterations(options: ArkOptions, benchmark: Benchmark) -> bool:
    if isinstance(benchmark, AssemblyBenchmark):
        return not options.plain_wrapper and benchmark.takes_rounds
    return True


def _region(options: ArkOptions, benchmark: Benchmark) -> Region | None:
    """What `--count` and `--duet` measure. With `--plain-wrapper`, that is the whole launch."""
    if not _has_driver(options, benchmark):
        return None
    if not _takes_iterations(options, benchmark):
        return Region("a loop whose rounds the driver cannot set in this --wrapper")
    markers = LIBRARIES[options.runtime].markers
    return Region("its timed loop", markers=markers, one_thread=True, has_cpu_clock=True)


def _modes(options: ArkOptions, runtime_options: Sequence[str]) -> list[str]:
    """The modes to run. `--runtime-options` can turn the JIT on, as in the original script."""
    uses_jit = boolean(runtime_options, JIT)
    if uses_jit:
        return ["jit"]
    if uses_jit is False and "jit" in options.mode:
        raise BadInput(
            f"--mode jit conflicts with {JIT}=false in --runtime-options. "
            "To see the JIT beside the interpreter, give only --mode int,jit."
        )
    if "aot" in options.mode and boolean(runtime_options, "no-async-jit"):
        raise BadInput("ark refuses no-async-jit with an AOT file. Leave it out, or --mode aot.")
    return list(dict.fromkeys(options.mode))


def _interpreters(options: ArkOptions, runtime_options: Sequence[str]) -> list[str]:
    """The interpreters to use. `--runtime-options` has the last word, as in the original script."""
    interpreter = setting(runtime_options, INTERPRETER)
    if interpreter is None:
        return list(dict.fromkeys(options.interpreter_type))
    if interpreter not in INTERPRETERS:
        hint = suggestion(interpreter, INTERPRETERS)
        raise BadInput(f"--runtime-options: {INTERPRETER} cannot be '{interpreter}'. {hint}")
    return [interpreter]


def _warnings(options: ArkOptions, modes: list[str], interpreters: list[str]) -> Iterator[str]:
    for flag, given, default, used in (
        ("--mode", options.mode, "int", modes),
        ("--interpreter-type", options.interpreter_type, "cpp", interpreters),
    ):
        if given != [default] and set(given) != set(used):
            yield f"--runtime-options selects {used[0]}, which overrules {flag} {','.join(given)}."
    for kind in ("jit", "aot"):
        if kind in options.stats and kind not in modes:
            yield f"--stats {kind} adds nothing without --mode {kind}."


def _skiplist(folder: Path, configuration: Configuration) -> set[str]:
    if not folder.is_dir():
        raise BadInput(
            f"--skiplist-dir: {folder} is no folder. "
            "Give the one that holds the skiplist_*.txt files."
        )
    return read_skiplist(folder / f"skiplist_{configuration.mode}_{configuration.interpreter}.txt")
