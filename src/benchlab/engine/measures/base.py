"""What a measure declares."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchlab.engine.methods.base import Instrument
from benchlab.engine.methods.profilers import Profiler
from benchlab.suites.base import Region
from benchlab.suites.site import Site, Wrapper
from benchlab.targets.base import Command

Counts = Mapping[str, float]
"""Numbers by metric."""

STRETCHES = "stretches"
"""Among the counts of a pass through a region: in how many pieces it was counted."""


class Counter(Instrument, ABC):
    """A tool that runs a command and counts something that it does."""

    units: Mapping[str, str]
    """The unit of each metric. The first metric gates.

    Counters that disagree need different units, because only equal units are compared.
    """

    def check(self, site: Site, command: Command) -> None:
        """Raise `BadInput` if the counter cannot see this command's work."""

    @abstractmethod
    def wrapper(self, stage: str, folder: str) -> Wrapper:
        """The wrapper that counts a command, and leaves its numbers in the folder."""

    @abstractmethod
    def read(self, site: Site, folder: str) -> Counts:
        """The sums over all wrapped commands. Raises `Failure` if they are missing or short."""


class RegionCounter(Counter):
    """A counter that can also count only what lies between a region's markers."""

    @abstractmethod
    def region_wrapper(self, stage: str, folder: str, region: Region) -> Wrapper: ...

    @abstractmethod
    def read_passes(self, site: Site, folder: str, region: Region) -> list[Counts]:
        """The counts of each pass through the region, in order."""


@dataclass(frozen=True, kw_only=True)
class Measure:
    """A choice of `--count`."""

    counters: Sequence[Counter]
    """The first one that is present on the target is used."""
    advice: str
    """Says how to get a counter, for a target that has none."""
    counter_detail: str
    """The key in a case's details that names the counter."""
    threshold: float
    """The default of `--threshold`, in percent."""
    profilers: Sequence[Profiler]
    """What `bench.explain` tries for a counted run, in order."""
    least_per_iteration: float = 0
    """An iteration that counts less has done no work, and its case fails."""
