"""Chooses how long a harness measures each benchmark, so that a short sample tells the truth.

A harness discards its first iterations and spreads a benchmark's set-up over many more. Asked for
20 ms, it may report a table that is built at first use as the time of every iteration. So a
benchmark is measured for the shortest of three durations whose result agrees with a longer one.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from benchlab.results.record import label
from benchlab.results.sample import Result
from benchlab.suites.harnesses.base import Names
from benchlab.suites.harnesses.launcher import Launcher

LONGER = 10
"""The second duration as a multiple of the first. The third is the harness's own."""

AGREEING_RATIOS = (0.5, 1.25)
"""The range of a sample over its reference. Noise slows a long run more often than a short one."""

RETRIES = 2
"""How often a sample that disagrees is taken again, to rule out noise."""

_OWN_TIME = 2

Taken = list[tuple[str, Result]]
"""The results of a launch, each with the harness's own name for its benchmark."""

Launch = Callable[[Names, float | None, bool], Taken]
"""Runs the named benchmarks for so many seconds each. The flag says that it is only a check."""


@dataclass
class _Decisions:
    """How a case's benchmarks are launched. Both sides share this, and so any bias."""

    levels: dict[str, int] = field(default_factory=dict)
    fastest: dict[str, float] = field(default_factory=dict)
    """The best result so far, by label."""
    slow: set[str] = field(default_factory=set)
    """The benchmarks whose first iteration has filled a short sample, as building a table does."""
    company: set[str] = field(default_factory=set)
    """The slow benchmarks that run in every launch, because a later one is slow without them."""


class Durations:
    """The durations of one case's benchmarks. A level is an index into the three durations."""

    def __init__(self, launcher: Launcher, launch: Launch) -> None:
        site = launcher.site
        self._start = launch
        self._known = launcher.known_names
        self._longer = site.sample_seconds * LONGER
        self._seconds = (site.sample_seconds, self._longer, None)
        self._shortest = site.sample_seconds
        key = "durations", site.name
        self._decided: _Decisions = site.shared.both_sides.setdefault(key, _Decisions())
        self._levels = self._decided.levels
        self._references: dict[str, tuple[int, Result]] = launcher.once("references", dict)
        """The level and result of this side's latest longer launch, by label."""
        self._checked: set[tuple[int, tuple[str, ...]]] = launcher.once("checked groups", set)

    def sample(self, names: Names, first: Taken | None) -> Taken:
        """Take a sample with one launch for each duration. `first` is a short launch of all."""
        taken: Taken = []
        self._note(first or [])
        for level, seconds in enumerate(self._seconds):
            group = self._at_level(names, level)
            if not group:
                continue
            found = first if first and level == 0 else self._launch(group, seconds, False)
            # In another group, another benchmark may be the first to need a shared table.
            if level != _OWN_TIME and (level, tuple(group)) not in self._checked:
                for name in self._disagreeing(group, level, found):
                    self._levels[name] = level + 1
                ran = group if found is not first else [name for name, _ in found]
                self._checked.add((level, tuple(ran)))
            staying = set(self._at_level(group, level))
            # A name that is new, such as that of a test which fails only now, is kept too.
            others = (set(self._known) | {name for name, _ in taken}) - staying
            taken += [(name, result) for name, result in found if name not in others]
        positions = {name: position for position, name in enumerate(self._known)}
        return sorted(taken, key=lambda each: positions.get(each[0], len(positions)))

    def _launch(self, names: Names, seconds: float | None, is_check: bool) -> Taken:
        """Launch some benchmarks. One that then has to build another's table gets it as company."""
        launched = self._with_company(names)
        found = self._start(launched, seconds, is_check)
        slowed = self._note(found).intersection(names)
        last = max((index for index, name in enumerate(self._known) if name in slowed), default=0)
        absent = self._decided.slow.intersection(self._known[:last]).difference(launched)
        if not absent:
            return found
        self._decided.company |= absent
        return self._launch(names, seconds, is_check)

    def _with_company(self, names: Names) -> list[str]:
        needed = self._decided.company.union(names)
        return [name for name in self._known if name in needed]

    def _note(self, found: Taken) -> set[str]:
        """Remember these results, and return the slow benchmarks that were far faster before."""
        slowed = set()
        for name, result in _measured(found):
            value, case = _primary(result), label(result.name, result.params)
            fastest = min(value, self._decided.fastest.get(case, value))
            self._decided.fastest[case] = fastest
            if value >= self._shortest:
                self._decided.slow.add(name)
                if value > 2 * fastest:
                    slowed.add(name)
        return slowed

    def _at_level(self, names: Iterable[str], level: int) -> list[str]:
        return [name for name in names if self._levels.get(name, 0) == level]

    def _disagreeing(self, group: Names, level: int, found: Taken) -> set[str]:
        members = set(group)
        doubtful = [each for each in self._doubtful(found, level) if each[0] in members]
        self._take_references(group, level, doubtful)
        names = {name for name, _ in self._doubtful(doubtful, level)}
        for _ in range(RETRIES):
            if names:
                again = self._launch(group, self._seconds[level], True)
                names &= {name for name, _ in self._doubtful(again, level)}
        return names

    def _take_references(self, group: Names, level: int, doubtful: Taken) -> None:
        """A slow result may be a first iteration in the second duration too, so it skips that."""
        levels = {name: level + 1 for name, _ in doubtful}
        for name, result in doubtful:
            if _primary(result) > self._longer / 4:
                levels[name] = _OWN_TIME
        for longer in sorted(set(levels.values())):
            names = [name for name in group if levels.get(name) == longer]
            for name, result in self._launch(names, self._seconds[longer], True):
                if levels.get(name) == longer:
                    self._references[label(result.name, result.params)] = longer, result

    def _doubtful(self, found: Taken, level: int) -> Taken:
        """The results that passed, but that no result of a longer launch bears out."""
        return [each for each in _measured(found) if not self._agrees(each[1], level)]

    def _agrees(self, result: Result, level: int) -> bool:
        its_level, reference = self._references.get(label(result.name, result.params), (0, result))
        if its_level <= level or reference.status != "passed" or not reference.metrics:
            return False
        low, high = sorted(ratio * _primary(reference) for ratio in AGREEING_RATIOS)
        return low <= _primary(result) <= high


def _measured(found: Taken) -> Taken:
    return [
        (name, result) for name, result in found if result.status == "passed" and result.metrics
    ]


def _primary(result: Result) -> float:
    return next(iter(result.metrics.values())).value
