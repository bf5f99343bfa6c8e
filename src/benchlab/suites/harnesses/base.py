"""What a harness's module declares. `sampling` and `importing` do the rest for all harnesses."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from benchlab.results.importing.reading import ImportedRun, SavedResults
from benchlab.results.importing.report import Report
from benchlab.suites.base import Region
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher

Names = Sequence[str]


class Tool(ABC):
    """A program whose saved results `results.import` reads."""

    title: str
    """The tool's name as its makers write it."""
    saves: str
    """What to import, for the list of known formats: `--export-json`, or `its output`."""

    @abstractmethod
    def read(self, saved: SavedResults) -> Iterable[ImportedRun]:
        """Yield the runs in a file or folder, or nothing if another tool wrote it."""


class Harness(Tool):
    """A tool that benchlab also runs. `sampling` calls these methods in the order given here."""

    usual_output: str
    """A regex for a line that the harness prints by itself, to notice a missing --harness."""
    lists_other_tests = False
    """Whether the listing also names tests that are no benchmarks, and so get no result."""
    takes_iterations = False
    """Whether `run` obeys `site.iterations`. Any harness with a `region` may take it as a hint."""
    region: Region | None = None
    """The calls by which --count tells the timed code from the rest."""

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        """Add the flags that both a listing and a launch need. Refuse others with `BadInput`."""
        return command

    def list_benchmarks(self, launcher: Launcher, command: HarnessCommand) -> list[str]:
        """The names that the command would run. Without any, the first launch supplies them."""
        return []

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        """A command that runs all the benchmarks in `kept`, and as few others as it can."""
        return command

    def shortens(self, launcher: Launcher, command: HarnessCommand) -> bool:
        """Whether `run` obeys `launcher.seconds`, so that `durations` must check its samples."""
        return False

    @abstractmethod
    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        """Add the flags for a short sample and for a report, and call `launcher.measure`."""


def escaped(name: str) -> str:
    """A regex for this text. POSIX allows fewer escapes than `re.escape` writes."""
    return re.sub(r"[.[\\()*+?{|^$]", r"\\\g<0>", name)


def exact_pattern(names: Iterable[str]) -> str:
    return f"^({'|'.join(map(escaped, dict.fromkeys(names)))})$"
