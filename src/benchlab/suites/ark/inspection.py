"""A launch that is not timed, with the VM's logs on: what was compiled, and what the GC did."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.suites.ark import commands, output
from benchlab.suites.ark.arguments import Configuration
from benchlab.suites.ark.program import SENTINEL, Executable, Timing
from benchlab.suites.ark.toolchain import Tools
from benchlab.suites.base import Failure, Measurement
from benchlab.suites.site import Site

STAGE = "inspect"
MANY_COLLECTIONS = 10


@dataclass(frozen=True)
class Inspection:
    problem: str | None
    """Why the launch failed, if it did."""
    log: output.VmLog
    jit_methods: Sequence[output.JitMethod] | None
    """What the JIT compiled, or None if the VM wrote no statistics."""
    operations: float
    """What the timed loop did, in the units of work that `time` is for."""


def inspect(
    site: Site, tools: Tools, configuration: Configuration, executable: Executable
) -> Inspection:
    folder = site.folder("inspection", clean=True)
    # Exceptions are logged under `runtime`, and deoptimizations under `interop`.
    options = ["--log-level=info", "--log-components=gc:AOT:runtime:interop"]
    if configuration.mode == "jit":
        options.append("--compiler-dump-jit-stats-csv=jit.csv")
    timing = Timing(uses_jit=configuration.mode == "jit", is_inspected=True)
    argv = configuration.with_logging(*options).run_command(tools, executable, timing)
    outcome = site.run(
        [*commands.MERGE_STREAMS, *argv],
        stage=STAGE,
        env=tools.env,
        cwd=folder,
        check=False,
        logs=("inspection.out", "inspection.err"),
    )
    if outcome.timed_out:
        site.check(outcome)
    problem = output.aot_refusal(outcome.lines())
    if outcome.status:
        problem = output.complaint(outcome.lines()) or f"ark ended with {outcome.ending}"
    jit_methods = None
    if configuration.mode == "jit":
        lines = _read_lines(site, f"{folder}/jit.csv")
        if lines is not None:
            jit_methods = output.jit_methods(lines)
    return Inspection(
        problem=problem,
        log=output.vm_log(outcome.lines(), has_marks=executable.has_driver),
        jit_methods=jit_methods,
        operations=output.reports(outcome.lines()).get("stop") or 1,
    )


def check_aot(inspection: Inspection, executable: Executable) -> str | None:
    """Fail if none of the timed code is in the AOT file. Returns why some may be interpreted."""
    if inspection.problem:
        return f"the launch that checks what was compiled failed ({inspection.problem})"
    if not inspection.log.is_visible:
        return "ark wrote no log, which would tell what was compiled"
    methods = executable.timed_methods
    lacking = [method for method in methods if method not in inspection.log.aot_methods]
    if lacking == methods:
        raise Failure(
            f"The AOT file has no code for {', '.join(lacking)}, so the time would be the "
            "interpreter's. Check --aot-options."
        )
    # A method that is deoptimized goes on in the interpreter until it returns.
    deoptimized = [method for method in methods if method in inspection.log.deoptimized]
    if deoptimized:
        return f"the VM deoptimized {', '.join(deoptimized)} in the timed loop"
    if lacking:
        return f"the AOT file has no code for {', '.join(lacking)}"
    return None


def suffers_from_gc_trigger(inspection: Inspection, configuration: Configuration) -> bool:
    """Whether the VM's default trigger, which is meant for tests, kept the collector busy."""
    return (
        not configuration.chooses_gc_trigger
        and inspection.log.triggered_collections >= MANY_COLLECTIONS
    )


def gc_metrics(inspection: Inspection) -> dict[str, Measurement]:
    """The count and the total are for the same work as `time`, so that both sides compare."""
    if not inspection.log.is_visible:
        raise Failure("--stats gc: ark wrote no log to its standard error.")
    pauses = inspection.log.pauses
    return {
        "gc_pauses": Measurement(len(pauses) / inspection.operations, "count"),
        "gc_pause_total": Measurement(sum(pauses) / inspection.operations, "s"),
        "gc_pause_max": Measurement(max(pauses, default=0.0), "s"),
    }


def jit_metrics(inspection: Inspection) -> dict[str, Measurement]:
    if inspection.jit_methods is None:
        raise Failure("--stats jit: ark wrote no statistics of the JIT.")
    methods = [method for method in inspection.jit_methods if not _is_driver(method.name)]
    return {
        "jit_methods": Measurement(len(methods), "count"),
        "jit_compile_time": Measurement(sum(method.seconds for method in methods), "s"),
        "jit_code_size": Measurement(sum(method.code_size for method in methods), "B"),
    }


def count_aot_methods(
    site: Site, tools: Tools, configuration: Configuration, executable: Executable
) -> Measurement:
    folder = site.folder("inspection", clean=True)
    argv = configuration.aot_command(
        tools, executable.all_bytecode, f"{folder}/test.an", ["--paoc-dump-stats-csv=aot.csv"]
    )
    site.run(argv, stage=STAGE, env=tools.env, cwd=folder)
    lines = _read_lines(site, f"{folder}/aot.csv")
    if lines is None:
        raise Failure("--stats aot: ark_aot wrote no statistics.")
    return Measurement(len(output.aot_methods(lines)), "count")


def _is_driver(method: str) -> bool:
    return method.endswith(SENTINEL) or "benchlab_Driver::" in method


def _read_lines(site: Site, file: str) -> list[str] | None:
    quoted = shlex.quote(file)
    lines = site.shell(f"if [ -f {quoted} ]; then echo found; cat {quoted}; fi").splitlines()
    if not lines:
        return None
    return lines[1:]
