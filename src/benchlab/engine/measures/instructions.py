"""`--count instructions`: by the processor's counters, or else by valgrind."""

import shlex

from benchlab.engine.measures.base import STRETCHES, Counter, Counts, Measure, RegionCounter
from benchlab.engine.methods import valgrind
from benchlab.engine.methods.profilers.native import Callgrind, Perf
from benchlab.engine.methods.profilers.python import PySpy
from benchlab.suites.base import Failure, Region
from benchlab.suites.site import Site, Wrapper

METRIC = "instructions"

_KEEP_STATUS = ("sh", "-c", '(exec "$@"); exit $?', "sh")
"""perf stat exits 0 when its child dies of a signal, and a shell between them does not."""


class PerfCounter(Counter):
    name = "hardware"

    def __init__(self, event: str = "instructions:u") -> None:
        self.units = {METRIC: "retired instructions"}
        self._words = ["perf", "stat", "-x,", "--no-scale", "-e", event]
        self.probe = f"{shlex.join(self._words)} true 2>&1 | grep '^[1-9][0-9]*,'"

    def wrapper(self, stage: str, folder: str) -> Wrapper:
        words = [*self._words, "--append", "-o", f"{folder}/counts", "--", *_KEEP_STATUS]
        return Wrapper(stage, words, {"PYTHONHASHSEED": "0"})

    def read(self, site: Site, folder: str) -> Counts:
        """The count without that of the wrapper's own shells, of which each command had one."""
        report = site.shell(f"cat {shlex.quote(folder)}/counts 2>/dev/null; true")
        bare_shell = f"{shlex.join([*self._words, '--', *_KEEP_STATUS])} 2>&1"
        overhead = site.once(bare_shell, lambda: _perf_total(site.shell(bare_shell)))
        return {METRIC: _perf_total(report) - overhead * report.count("# started on")}


def _perf_total(report: str) -> int:
    rows = [line.split(",") for line in report.splitlines() if line[:1].isdecimal()]
    if not rows:
        raise Failure("perf left no result.")
    # A processor with two kinds of core has a row for each, and they share the time.
    if sum(float(row[4]) for row in rows) < 99:
        raise Failure("Another profiler shared the hardware counters, so the count is short.")
    return sum(int(row[0]) for row in rows)


class ValgrindCounter(RegionCounter):
    name = "valgrind"
    probe = valgrind.PROBE

    def __init__(self) -> None:
        self.units = {METRIC: "instructions"}

    def wrapper(self, stage: str, folder: str) -> Wrapper:
        return valgrind.wrapper(stage, folder)

    def read(self, site: Site, folder: str) -> Counts:
        dumps = valgrind.read_dumps(site, folder)
        if not dumps:
            raise Failure("valgrind left no result.")
        return _total(dumps)

    def region_wrapper(self, stage: str, folder: str, region: Region) -> Wrapper:
        return valgrind.wrapper(stage, folder, region=region)

    def read_passes(self, site: Site, folder: str, region: Region) -> list[Counts]:
        passes = valgrind.passes_through(region, valgrind.read_dumps(site, folder, region))
        return [_total(dumps) for dumps in passes]


def _total(dumps: list[valgrind.Dump]) -> Counts:
    return {METRIC: sum(dump.instructions for dump in dumps), STRETCHES: len(dumps)}


MEASURE = Measure(
    counters=[PerfCounter(), ValgrindCounter()],
    advice="On Debian: apt install valgrind.",
    counter_detail="instruction_counter",
    threshold=0.5,
    profilers=[PySpy(), Callgrind(), Perf()],
    least_per_iteration=0.5,
)
