"""Takes profiles in place of samples, in a run of their own."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from benchlab.engine.methods.base import Method, Sample, passed
from benchlab.engine.methods.counting import COUNTED_SECONDS, FEW_ITERATIONS
from benchlab.engine.methods.profilers import TIMED_STACKS, language_of, programs_of
from benchlab.engine.methods.profilers.base import Profile, Profiler
from benchlab.engine.methods.profilers.python import PySpy
from benchlab.errors import BadInput
from benchlab.results.explanation import Stacks
from benchlab.results.record import Side
from benchlab.results.sample import Result
from benchlab.suites.base import Failure
from benchlab.suites.site import Step
from benchlab.suites.stopwatch import ITERATIONS_DETAIL

ROUNDS = 5
"""The sides take turns, so that a drifting machine slows both."""
ROUND_SECONDS = 0.5
"""How long a sampling profiler watches each side in a round."""
MAX_LAUNCHES = 2
"""The most launches of a short command in one round."""

MAX_COUNTED_SECONDS = 2.0
"""A command that takes longer would take minutes under valgrind."""

_RUNTIMES = ("python", "javascript", "java")
"""The languages of which a native profiler sees only the interpreter."""


@dataclass
class SideProfile:
    profiler: Profiler
    language: str
    fills_time: bool
    is_service: bool
    seconds: float
    """The time of a plain launch."""
    can_be_counted: bool
    """Whether valgrind could profile just the timed work, in a bearable time."""
    frame: str
    """A pattern that tells the folded stacks of the timed work, if the profile shows them."""
    launches: int = 0
    iterations: int = 0
    """The iterations that the profile holds, if they are known."""
    profile: Profile = field(default_factory=Profile)
    rounds: list[Stacks] = field(default_factory=list)
    """The part of `profile` that each round added. Their spread is the profile's noise."""
    start_up: Profile = field(default_factory=Profile)
    """Profile of short runs, subtracted to remove the harness's start-up."""

    @property
    def has_runtime(self) -> bool:
        return self.language in _RUNTIMES

    @property
    def is_exact(self) -> bool:
        """A count of a launch that fills its time depends on how many iterations fitted."""
        return self.profiler.is_exact and bool(self.iterations or not self.fills_time)


class Profiling(Method):
    takes_footprints = False

    def __init__(self) -> None:
        self.wanted: dict[str, Sequence[Profiler]] = {}
        """The cases to profile by their names, each with the profilers to try."""
        self.profiles: dict[tuple[str, str, Side | None, str], dict[Profiler, SideProfile]] = {}
        """The profiles so far, by launch, case, side and member. The one last added to is last."""

    def measure(self, sample: Sample) -> list[Result]:
        """A plain launch comes first. It warms the caches, and shows what the command is."""
        results = sample.measure()
        cases = [case for case in passed(results) if case.name in self.wanted]
        if cases and not sample.measured_steps:
            raise Failure("It has no single command to profile.")
        for case in cases:
            language = _language(sample, case)
            chosen = self._choose(sample, self.wanted[case.name], language)
            key = sample.group, case.name, sample.side, sample.site.shared.target.name
            sides = self.profiles.setdefault(key, {})
            side = sides.pop(chosen) if chosen in sides else _empty(sample, case, chosen, language)
            sides[chosen] = side
            if not (side.is_exact and side.launches):
                _profile(sample, case, side)
        return results

    def _choose(self, sample: Sample, offered: Sequence[Profiler], language: str) -> Profiler:
        suitable = [it for it in offered if not it.languages or language in it.languages]
        profilers = suitable or offered  # The user may have asked for py-spy.
        if sample.launch.marked_region and not sample.launch.finds_cases:
            # A profile of the whole command would mostly show work that is not timed.
            region = sample.launch.marked_region
            profilers = sorted(profilers, key=lambda each: not each.within(region))
        for profiler in profilers:
            if profiler.is_ready(sample):
                return profiler
        names = " or ".join(dict.fromkeys(profiler.name for profiler in profilers))
        advice = " ".join(dict.fromkeys(profiler.advice for profiler in profilers))
        raise BadInput(f"A profile needs {names} on {sample.site.shared.target.name}. {advice}")


def _language(sample: Sample, case: Result) -> str:
    """A script without an ending tells its language in its first line."""
    if sample.launch.has_services:
        argv, harness = list(sample.launch.service_words), ""
    else:
        argv, harness = list(_step(sample).command.argv), str(case.details.get("harness", ""))
    if language := language_of(argv, harness):
        return language
    script = 'cd "$0"; for it; do head -c 100 "$(command -v "$it")" | grep -a "^#!"; done; true'
    words = ["sh", "-c", script, _step(sample).command.cwd or ".", *programs_of(argv)]
    lines = sample.site.once(tuple(words), lambda: sample.site.shell(shlex.join(words)))
    return language_of([lines.replace("#!", "")])


def _step(sample: Sample) -> Step:
    return sample.measured_steps[-1]


def _empty(sample: Sample, case: Result, profiler: Profiler, language: str) -> SideProfile:
    launch, region = sample.launch, sample.launch.marked_region
    inside = profiler.within(region) if region and not launch.has_services else None
    seconds = _step(sample).outcome.wall_time
    fills_time = launch.fills_time or launch.has_services
    is_bounded = bool(region) if fills_time else seconds <= MAX_COUNTED_SECONDS
    can_be_counted = is_bounded and language not in _RUNTIMES and not launch.has_services
    frame = region.frame if region and isinstance(profiler, PySpy) else ""
    frame = TIMED_STACKS.get((profiler.name, case.details.get("harness", "")), frame)
    kind = language, fills_time, launch.has_services
    return SideProfile(inside or profiler, *kind, seconds, can_be_counted, frame)


def _profile(sample: Sample, case: Result, side: SideProfile) -> None:
    launch, profiler = sample.launch, side.profiler
    before = dict(side.profile.stacks)
    if side.is_service:
        _launch(sample, case.name, side, side.profile)
    elif profiler.is_exact and (launch.takes_iterations or (profiler.region and launch.fills_time)):
        _count(sample, case, side)
    elif launch.finds_cases:
        if not side.frame:
            _launch(sample, case.name, side, side.start_up)
        _launch(
            sample, case.name, replace(side, seconds=ROUND_SECONDS), side.profile, ROUND_SECONDS
        )
    else:
        launches = min(math.ceil(ROUND_SECONDS / max(side.seconds, 1e-3)), MAX_LAUNCHES)
        for _ in range(0 if profiler.is_exact else launches - 1):
            _launch(sample, case.name, side, side.profile)
            side.launches += 1
        _launch(sample, case.name, side, side.profile)
    side.launches += 1
    side.rounds.append({it: cost - before.get(it, 0) for it, cost in side.profile.stacks.items()})


def _count(sample: Sample, case: Result, side: SideProfile) -> None:
    """Profile a fixed number of iterations: between markers, or as two launches' difference."""
    iterations = min(sample.launch.iterations_in(COUNTED_SECONDS, case), 10 * FEW_ITERATIONS)
    if side.profiler.region:
        side.iterations = _launch(sample, case.name, side, side.profile, iterations=iterations)
        return
    few = _launch(sample, case.name, side, side.start_up, iterations=iterations)
    many = _launch(sample, case.name, side, side.profile, iterations=2 * iterations)
    side.iterations = max(many - few, 0)


def _launch(
    sample: Sample,
    case: str,
    side: SideProfile,
    profile: Profile,
    sample_seconds: float | None = None,
    iterations: int | None = None,
) -> int:
    """Add one launch to a profile, and return the iterations that it timed."""
    folder, profiler = sample.scratch_folder(), side.profiler
    stage = "service" if side.is_service else sample.launch.measured_stage
    wrapper = profiler.wrap(sample, stage, folder, side.seconds)
    ran = iterations or 0
    with sample.wrapped(wrapper, "profiled", case) as profiled:
        site = profiled.site
        site.profiled = True
        site.sample_seconds = sample_seconds or site.sample_seconds
        if iterations:
            site.method, site.iterations = "count", iterations
        for result in (each for each in profiled.measure() if each.name == case):
            if result.status != "passed":
                raise Failure(f"It failed under {profiler.name}. {result.message}")
            ran = int(result.details.get(ITERATIONS_DETAIL) or ran)
        profile.compiled_code = sample.launch.compiled_code(site)
        profiler.read(site, folder, profile)
    return ran
