"""Takes profiles in place of samples, in a run of their own."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field

from benchlab.engine.methods.base import Method, Sample, passed
from benchlab.engine.methods.profilers import PROFILERS, Profile, Profiler
from benchlab.errors import BadInput
from benchlab.results.record import Side
from benchlab.results.sample import Result
from benchlab.suites.base import Failure

ROUNDS = 3
"""The sides take turns, so that a drifting machine slows both."""
ROUND_SECONDS = 0.7
"""How long a sampling profiler watches each side in a round."""
MAX_LAUNCHES = 4
"""Of a short command in one round."""

_PYTHON = re.compile(r"(^|[\s/;&|])(python[\d.]*|pytest|\S+\.py)($|[\s;&|])")


@dataclass
class SideProfile:
    profiler: Profiler
    is_python: bool
    fills_time: bool
    launches: int = 0
    profile: Profile = field(default_factory=Profile)
    start_up: Profile = field(default_factory=Profile)
    """Of a harness: as many launches again, in which the benchmark ran only briefly."""


class Profiling(Method):
    def __init__(self, cases: Collection[str], preferred: str | None, *, counted: bool) -> None:
        self._cases = cases
        self._preferred = preferred
        self._counted = counted
        self.profiles: dict[tuple[str, str, Side | None, str], SideProfile] = {}
        """By launch, case, side and member."""

    def measure(self, sample: Sample) -> list[Result]:
        """A plain launch comes first. It warms the caches, and shows what the command is."""
        results = sample.measure()
        cases = [case for case in passed(results) if case.name in self._cases]
        steps = sample.measured_steps
        if not cases:
            return results
        if not steps:
            raise Failure("It has no single command to profile.")
        is_python = bool(_PYTHON.search(" ".join(steps[-1].command.argv)))
        profiler = self._choose(sample, is_python=is_python)
        for case in cases:
            key = sample.group, case.name, sample.side, sample.site.shared.target.name
            empty = SideProfile(profiler, is_python, sample.launch.fills_time)
            side = self.profiles.setdefault(key, empty)
            if not (profiler.is_exact and side.launches):
                _profile(sample, case.name, side, steps[-1].outcome.wall_time)
        return results

    def _choose(self, sample: Sample, *, is_python: bool) -> Profiler:
        names = ["valgrind", "perf"] if self._counted else ["perf", "valgrind"]
        if is_python:
            names.insert(0, "py-spy")
        if self._preferred:
            names = [self._preferred]
        for name in names:
            if PROFILERS[name].is_present(sample.site):
                return PROFILERS[name]
        raise BadInput(
            f"A profile needs {' or '.join(names)} on {sample.site.shared.target.name}. "
            "On Debian: apt install valgrind linux-perf, and for Python: pip install py-spy. "
            "perf also needs root, or kernel.perf_event_paranoid at 2 or less."
        )


def _profile(sample: Sample, case: str, side: SideProfile, seconds: float) -> None:
    brief = sample.site.sample_seconds
    launches = 1
    if sample.launch.finds_cases:
        _launch(sample, case, side.profiler, side.start_up, seconds, brief)
        seconds = brief = ROUND_SECONDS
    elif not side.profiler.is_exact:
        launches = min(math.ceil(ROUND_SECONDS / max(seconds, 1e-3)), MAX_LAUNCHES)
    for _ in range(launches):
        _launch(sample, case, side.profiler, side.profile, seconds, brief)
        side.launches += 1


def _launch(
    sample: Sample,
    case: str,
    profiler: Profiler,
    profile: Profile,
    seconds: float,
    sample_seconds: float,
) -> None:
    folder = sample.scratch_folder()
    wrapper = profiler.wrapper(sample.launch.measured_stage, folder, seconds)
    with sample.wrapped(wrapper, "profiled", case) as profiled:
        profiled.site.sample_seconds = sample_seconds
        for result in profiled.measure():
            if result.name == case and result.status != "passed":
                raise Failure(f"It failed under {profiler.name}. {result.message}")
        profiler.read(profiled.site, folder, profile)
