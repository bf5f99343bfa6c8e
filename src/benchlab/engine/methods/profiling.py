"""Takes profiles in place of samples, in a run of their own."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from benchlab.engine.methods.base import Method, Sample, passed
from benchlab.engine.methods.profilers import Profile, Profiler
from benchlab.errors import BadInput
from benchlab.results.explanation import Stacks
from benchlab.results.record import Side
from benchlab.results.sample import Result
from benchlab.suites.base import Failure

ROUNDS = 5
"""The sides take turns, so that a drifting machine slows both."""
ROUND_SECONDS = 0.5
"""How long a sampling profiler watches each side in a round."""
MAX_LAUNCHES = 2
"""The most launches of a short command in one round."""

_PYTHON = re.compile(r"(.*/)?(python[\d.]*|pytest|.+\.py)")
# What may stand before a command's program: a launcher, its flags and numbers, and variables.
_BEFORE_PROGRAM = re.compile(
    r"(.*/)?(sh|bash|env|exec|nice|nohup|taskset|time|timeout|uv|poetry)|run|[-\d].*|\w+=.*"
)


@dataclass
class SideProfile:
    profiler: Profiler
    is_python: bool
    fills_time: bool
    launches: int = 0
    profile: Profile = field(default_factory=Profile)
    rounds: list[Stacks] = field(default_factory=list)
    """The part of `profile` that each round added. Their spread is the profile's noise."""
    start_up: Profile = field(default_factory=Profile)
    """Profile of short runs, subtracted to remove the harness's start-up."""


class Profiling(Method):
    takes_footprints = False

    def __init__(self, cases: Collection[str], profilers: Sequence[Profiler]) -> None:
        self._cases = cases
        self._profilers = profilers
        self.profiles: dict[tuple[str, str, Side | None, str], SideProfile] = {}
        """The profiles so far, by launch, case, side and member."""

    def measure(self, sample: Sample) -> list[Result]:
        """A plain launch comes first. It warms the caches, and shows what the command is."""
        results = sample.measure()
        cases = [case for case in passed(results) if case.name in self._cases]
        steps = sample.measured_steps
        if not cases:
            return results
        if not steps:
            raise Failure("It has no single command to profile.")
        if sample.launch.has_services:
            raise Failure("Its service does the work, and only its client could be profiled.")
        is_python = runs_python(steps[-1].command.argv)
        profiler = self._choose(sample, is_python=is_python)
        for case in cases:
            key = sample.group, case.name, sample.side, sample.site.shared.target.name
            empty = SideProfile(profiler, is_python, sample.launch.fills_time)
            side = self.profiles.setdefault(key, empty)
            if not (profiler.is_exact and side.launches):
                _profile(sample, case.name, side, steps[-1].outcome.wall_time)
        return results

    def _choose(self, sample: Sample, *, is_python: bool) -> Profiler:
        suitable = [each for each in self._profilers if is_python or not each.only_python]
        profilers = suitable or self._profilers  # The user may have asked for py-spy.
        region = sample.launch.marked_region
        if region and not sample.launch.fills_time:
            # A profile of the whole command would mostly show work that is not timed.
            profilers = [*filter(None, (each.within(region) for each in profilers)), *profilers]
        for profiler in profilers:
            if profiler.is_present(sample.site):
                return profiler
        names = " or ".join(dict.fromkeys(profiler.name for profiler in profilers))
        raise BadInput(
            f"A profile needs {names} on {sample.site.shared.target.name}. "
            "On Debian: apt install valgrind linux-perf, and for Python: pip install py-spy. "
            "perf also needs root, or kernel.perf_event_paranoid at 2 or less."
        )


def runs_python(argv: Sequence[str]) -> bool:
    """Whether the program is Python, or one of the programs of a shell line. Arguments are not."""
    for command in re.split(r"[;&|()\n]", " ".join(argv)):
        words = (word.strip("\"'") for word in command.split())
        program = next((word for word in words if not _BEFORE_PROGRAM.fullmatch(word)), "")
        if _PYTHON.fullmatch(program):
            return True
    return False


def _profile(sample: Sample, case: str, side: SideProfile, seconds: float) -> None:
    brief = sample.site.sample_seconds
    launches = 1
    if sample.launch.finds_cases:
        _launch(sample, case, side.profiler, side.start_up, seconds, brief)
        seconds = brief = ROUND_SECONDS
    elif not side.profiler.is_exact:
        launches = min(math.ceil(ROUND_SECONDS / max(seconds, 1e-3)), MAX_LAUNCHES)
    before = dict(side.profile.stacks)
    for _ in range(launches):
        _launch(sample, case, side.profiler, side.profile, seconds, brief)
        side.launches += 1
    side.rounds.append({it: cost - before.get(it, 0) for it, cost in side.profile.stacks.items()})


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
