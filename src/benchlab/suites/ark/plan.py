"""From the flags to launches."""

from collections.abc import Sequence
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import Values
from benchlab.suites.ark import INTERPRETERS
from benchlab.suites.ark.arguments import INTERPRETER, JIT, Configuration, setting, split_options
from benchlab.suites.ark.launch import ArkLaunch
from benchlab.suites.ark.sources import find_programs, plain, read_skiplist
from benchlab.suites.ark.toolchain import find_toolchain
from benchlab.suites.base import Plan
from benchlab.text import suggestion


def make_plan(values: Values) -> Plan:
    configurations, warnings = _configurations(values)
    toolchain = find_toolchain(values, aot=any(each.mode == "aot" for each in configurations))
    if not values["dry_run"]:
        toolchain.require_local_files()
    programs = find_programs(values)
    skiplists = [_skiplist(Path(values["skiplist_dir"]), each) for each in configurations]
    launches = [
        ArkLaunch(
            name=name,
            params={"mode": configuration.mode, "interpreter": configuration.interpreter},
            expected_to_fail=plain(name) in skiplist,
            program=program,
            toolchain=toolchain,
            configuration=configuration,
        )
        for name, program in programs.items()
        for configuration, skiplist in zip(configurations, skiplists, strict=True)
    ]
    sources = (
        str(source.path)
        for program in programs.values()
        for source in (program.wrapper, program.body)
    )
    return Plan(launches, inputs=[*toolchain.inputs, *sources], warnings=warnings)


def _configurations(values: Values) -> tuple[list[Configuration], list[str]]:
    """Every mode with every interpreter, and warnings. As in the original, `--runtime-options` has the last word."""
    options, aot_options = (
        split_options(values["runtime_options"]),
        split_options(values["aot_options"]),
    )
    interpreter = setting(options, INTERPRETER)
    if interpreter not in (None, *INTERPRETERS):
        hint = suggestion(interpreter or "", INTERPRETERS)
        raise BadInput(f"--runtime-options: {INTERPRETER} cannot be '{interpreter}'. {hint}")
    mode = "jit" if setting(options, JIT) == "true" else None
    modes = [mode] if mode else dict.fromkeys(values["mode"])
    interpreters = [interpreter] if interpreter else dict.fromkeys(values["interpreter_type"])
    warnings = _overruled("--mode", values["mode"], "int", mode)
    warnings += _overruled("--interpreter-type", values["interpreter_type"], "cpp", interpreter)
    return [
        Configuration(m, i, options, aot_options) for m in modes for i in interpreters
    ], warnings


def _overruled(flag: str, given: Sequence[str], default: str, inferred: str | None) -> list[str]:
    if inferred is None or list(given) in ([default], [inferred]):
        return []
    return [f"--runtime-options selects {inferred}, which overrules {flag} {','.join(given)}."]


def _skiplist(folder: Path, configuration: Configuration) -> set[str]:
    if not folder.is_dir():
        raise BadInput(
            f"--skiplist-dir: {folder} is no folder. Give the one that holds the skiplist_*.txt files."
        )
    return read_skiplist(folder / f"skiplist_{configuration.mode}_{configuration.interpreter}.txt")
