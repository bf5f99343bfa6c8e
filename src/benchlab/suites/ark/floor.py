"""Telling when a time is no more than the loop's own, as when the compiler removed the work."""

from benchlab.suites.ark import arkts, commands, inspection, output
from benchlab.suites.ark.program import NANOSECONDS, Timing
from benchlab.suites.ark.sampling import Vm
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome
from benchlab.text import log_lines

CYCLE_NANOSECONDS = 1
"""The most that one turn of a compiled loop takes if it does nothing."""
MARGIN = 1.25
HIGHEST_FLOOR_NANOSECONDS = 2000
"""No VM takes this long for an empty call, so a slower benchmark needs no extra launch."""

_ADVICE = "Make each result depend on state that changes, or do more work in one call."


def check_assembly(site: Site, vm: Vm, outcome: Outcome) -> None:
    """Only a compiler removes work from assembly, and of an empty body it leaves only the loop."""
    seconds = output.times(log_lines(outcome.stdout))[-1] * commands.cpu_share(outcome)
    each = seconds * NANOSECONDS / vm.executable.benchmark.iterations_of_time
    if vm.configuration.mode != "int" and each < CYCLE_NANOSECONDS:
        _warn(site, vm, f"a round takes under {CYCLE_NANOSECONDS} ns, as in an empty loop")


def check_arkts(site: Site, vm: Vm, outcome: Outcome) -> None:
    """Compare with the driver's empty case, which runs in a launch of its own."""
    own = _fastest_operation(outcome)
    if own is None or own > HIGHEST_FLOOR_NANOSECONDS:
        return
    configuration, executable = vm.configuration.with_logging(), vm.executable
    timing = Timing(uses_jit=configuration.mode == "jit")
    argv = configuration.run_command(vm.tools, executable, timing)
    argv[-len(executable.entry_point(timing)) :] = arkts.empty_entry_point(timing)

    def measure_floor() -> float | None:
        folder = site.folder("inspection", clean=True)
        env = vm.tools.env
        empty = site.run(argv, stage=inspection.STAGE, env=env, cwd=folder, check=False)
        return _fastest_operation(empty)

    floor = site.once(tuple(argv), measure_floor)
    if floor is not None and own < MARGIN * floor + CYCLE_NANOSECONDS:
        times = f"{own:.3g} ns, and one that returns a constant {floor:.3g} ns"
        _warn(site, vm, f"a call takes {times}")


def _fastest_operation(outcome: Outcome) -> float | None:
    """The nanoseconds of one operation, without the waits for a core on a busy machine."""
    reports = output.reports(log_lines(outcome.stdout))
    if not all(map(reports.get, ("stop", "nanoseconds", "batch", "fastest_batch"))):
        return None
    mean = reports["nanoseconds"] / reports["stop"]
    return min(mean * commands.cpu_share(outcome), reports["fastest_batch"] / reports["batch"])


def _warn(site: Site, vm: Vm, evidence: str) -> None:
    name, mode = vm.executable.benchmark.name, vm.configuration.mode
    site.warn(
        f"The {mode} time of {name} is at the floor: {evidence}. A compiler may have removed its "
        f"work. {_ADVICE}"
    )
