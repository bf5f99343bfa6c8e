"""Tells which stretches of a process were timed, from the order in which it called its markers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchlab.suites.base import Region

ITERATIONS_DETAIL = "counted_iterations"
"""In a counted launch's result: its timed iterations, where the harness chose their number."""


@dataclass(frozen=True, kw_only=True)
class Stopwatch:
    """The functions that start, stop and reset a timer. One function may have several roles."""

    starts: Sequence[str]
    stops: Sequence[str]
    resets: Sequence[str]

    def region(self, what: str) -> Region:
        markers = list(dict.fromkeys([*self.starts, *self.stops, *self.resets]))
        return Region(what, markers=markers, timed=self.timed)

    def timed(self, calls: Sequence[str]) -> list[int]:
        """The calls before which the timer ran, since it was last reset."""
        timed, is_running = [], False
        for index, call in enumerate(calls):
            if is_running:
                timed.append(index)
            if call in self.resets:
                timed = []
            is_running = call not in self.stops if is_running else call in self.starts
        return timed


PYTHON_TIMER = replace(
    Stopwatch(starts=["ctermid"], stops=["ctermid"], resets=["getloadavg"]).region(
        "what time.perf_counter times"
    ),
    frame=r"(^|[;.])(runner \(fixture\.py\)|task_func \(_runner\.py\)|inner \(<\S*timeit\S*>\))",
    starts_counter=True,
)
"""The region that `TIMER_HOOK` marks."""
TIMER_HOOK = Path(__file__).with_name("timer_hook.py")
