"""The plain way to take a sample, and what the other ways share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from benchlab.engine import checking
from benchlab.results.record import Side
from benchlab.results.sample import Result
from benchlab.suites.base import Launch
from benchlab.suites.site import Selection, Site, Step, Wrapper


@dataclass(slots=True)
class Sample:
    """One launch on one side, ready to be started."""

    group: str
    side: Side | None
    launch: Launch
    site: Site
    seed: int

    def measure(self) -> list[Result]:
        return checking.case_results(self.launch, self.launch.measure(self.site, self.seed))

    @property
    def measured_steps(self) -> list[Step]:
        """The commands of the launch's measured stage, so far."""
        return [step for step in self.site.steps if step.stage == self.launch.measured_stage]

    @contextmanager
    def wrapped(self, wrapper: Wrapper, name: str, case: str | None = None) -> Iterator["Sample"]:
        """A further start under a wrapper, perhaps of one case. Its logs get `name` in theirs."""
        site = self.site
        own = replace(site, wrapper=wrapper, sample=f"{site.sample}-{name}", steps=[], kept=[])
        if case and self.launch.finds_cases:
            own.selection = Selection(names={case})
        try:
            yield replace(self, site=own)
        finally:
            site.steps += own.steps
            site.kept += own.kept

    def scratch_folder(self) -> str:
        """An empty folder on the target, for the files of a wrapper."""
        return self.site.folder(".wrapper", clean=True)


class Method:
    """Starts the launch once, and takes its results as they are."""

    takes_footprints = True

    def check(self, launch: Launch) -> None:
        """Raise `BadInput` if this method cannot measure the launch."""

    def measure(self, sample: Sample) -> list[Result]:
        return sample.measure()


def passed(results: list[Result]) -> list[Result]:
    return [result for result in results if result.status == "passed"]


class Instrument:
    """A counter or a profiler, which a target may lack."""

    name: str
    probe: str
    """A shell line that succeeds where the tool works. It runs once for each connection."""

    def is_present(self, site: Site) -> bool:
        script = f"if {{ {self.probe}; }} >/dev/null 2>&1; then echo yes; fi"
        return site.once(script, lambda: bool(site.shell(script)))
