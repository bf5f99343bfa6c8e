"""`--count instructions`: by the processor's counters, or else by valgrind."""

import shlex

from benchlab.engine.measures.base import Counter, Counts, Measure
from benchlab.engine.methods import valgrind
from benchlab.engine.methods.base import works
from benchlab.engine.methods.profilers import Callgrind, Perf, PySpy
from benchlab.suites.base import Failure
from benchlab.suites.site import Site, Wrapper

METRIC = "instructions"


class PerfCounter(Counter):
    name = "hardware"

    def __init__(self, event: str = "instructions:u") -> None:
        self.units = {METRIC: "retired instructions"}
        self._words = ["perf", "stat", "-x,", "--no-scale", "-e", event]

    def is_present(self, site: Site) -> bool:
        return works(site, f"{shlex.join(self._words)} true 2>&1 | grep '^[1-9][0-9]*,'")

    def wrapper(self, stage: str, folder: str) -> Wrapper:
        words = [*self._words, "--append", "-o", f"{folder}/counts", "--"]
        return Wrapper(stage, words, {"PYTHONHASHSEED": "0"})

    def read(self, site: Site, folder: str) -> Counts:
        text = site.shell(f"cat {shlex.quote(folder)}/counts 2>/dev/null; true")
        rows = [line.split(",") for line in text.splitlines() if line[:1].isdecimal()]
        if not rows:
            raise Failure("perf left no result.")
        # A processor with two kinds of core has a row for each, and they share the time.
        if sum(float(row[4]) for row in rows) < 99:
            raise Failure("Another profiler shared the hardware counters, so the count is short.")
        return {METRIC: sum(int(row[0]) for row in rows)}


class ValgrindCounter(Counter):
    name = "valgrind"

    def __init__(self) -> None:
        self.units = {METRIC: "instructions"}

    def is_present(self, site: Site) -> bool:
        return valgrind.is_present(site)

    def wrapper(self, stage: str, folder: str) -> Wrapper:
        return valgrind.wrapper(stage, folder)

    def read(self, site: Site, folder: str) -> Counts:
        files = f"find {shlex.quote(folder)} -type f -exec cat {{}} +"
        totals = site.shell(f"{files} | sed -n 's/^totals: //p'").split()
        if not totals:
            raise Failure("valgrind left no result.")
        return {METRIC: sum(map(int, totals))}


MEASURE = Measure(
    counters=[PerfCounter(), ValgrindCounter()],
    if_missing="valgrind, or perf with hardware counters. On Debian: apt install valgrind.",
    counter_detail="instruction_counter",
    threshold=0.5,
    profilers=[PySpy(), Callgrind(), Perf()],
    least_per_iteration=0.5,
)
