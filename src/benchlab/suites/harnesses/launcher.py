"""What a harness's module uses to start the user's command and to fetch its report."""

import os
import posixpath
import re
import shlex
import tempfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from benchlab.errors import BadInput
from benchlab.results.importing.reading import read_report
from benchlab.results.importing.report import Report
from benchlab.results.importing.values import Malformed, at
from benchlab.suites.base import Failure
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.site import Site
from benchlab.suites.stopwatch import TIMER_HOOK
from benchlab.targets.base import Outcome

if TYPE_CHECKING:
    from benchlab.suites.custom.runner import Runner

T = TypeVar("T")

_CHECK_SLOWDOWN = 10
"""The factor by which the deadline grows for a check, which measures for longer."""


@dataclass
class Launcher:
    """Starts a harness with the environment, folder and deadline of its case."""

    runner: "Runner"
    before_each: Callable[[], None]
    """Runs the case's `before_each`. The caller has done so for the first command."""
    seconds: float | None
    """How long the harness is to measure each benchmark. None leaves it its own time."""
    is_check: bool = False
    """Whether the launch only checks a sample, and gives none."""
    _has_run: bool = False

    @property
    def is_shortest(self) -> bool:
        """For a harness that cannot take any number of seconds: whether to be brief."""
        return self.seconds == self.site.sample_seconds

    @property
    def site(self) -> Site:
        return self.runner.site

    @property
    def known_names(self) -> list[str]:
        """All the command's benchmarks, from the harness's listing or else its first launch."""
        return self.once("benchmarks", list)

    def once(self, key: str, work: Callable[[], T]) -> T:
        """Do work once for this case and side, and keep its result for later samples."""
        return self.site.once((key, self.site.name), work)

    def ask(
        self,
        command: HarnessCommand,
        stage: str = "list",
        *,
        check: bool = True,
        env: Mapping[str, str] | None = None,
    ) -> Outcome:
        """Run a command that measures nothing, such as a listing."""
        self._reset()
        return self.runner.run(command.argv, stage, env=env, check=check)

    def measure(
        self,
        command: HarnessCommand,
        read: Callable[[Outcome], Report],
        env: Mapping[str, str] | None = None,
    ) -> Report:
        """Run the benchmarks and read their report. Raises `Failure` unless they ran to the end."""
        self._reset()
        stage, timeout = "run", self.site.timeout
        if self.is_check:
            stage, timeout = "check", timeout * _CHECK_SLOWDOWN
        wrapper = self.site.wrapper
        if wrapper and wrapper.stage == stage and command.has_runner:
            env = {**(env or {}), "BENCHLAB_WRAPPER": shlex.join(wrapper.words)}
            self.site.wrapper = replace(wrapper, words=())
        try:
            outcome = self.runner.run(command.argv, stage, env=env, check=False, timeout=timeout)
        finally:
            self.site.wrapper = wrapper
        if outcome.timed_out or outcome.status > 128:
            self.site.check(outcome)
        try:
            with at("the report"):
                report = read(outcome)
        except (BadInput, Malformed) as error:
            self.site.check(outcome)
            raise Failure(f"Its report cannot be read: {str(error).rstrip('.')}.") from error
        if report.fault or not report.has_failures:  # A failed benchmark explains a bad status.
            self.site.check(outcome)
        if report.fault:
            raise Failure(report.fault)
        return report

    def _reset(self) -> None:
        if self._has_run:
            self.before_each()
        self._has_run = True

    def mark_python_timer(self) -> None:
        """Have the Python of a counted launch load `timer_hook`."""
        site = self.site
        assert site.wrapper
        site.wrapper = site.with_python_hook(site.wrapper, TIMER_HOOK)

    def empty_folder(self) -> str:
        """An empty folder on the target, so that no file of an earlier sample can be read."""
        return self.site.folder(f".harness/{self.site.name}", clean=True)

    def with_report_file(
        self, command: HarnessCommand, folder: str, flag: str, *aliases: str
    ) -> tuple[HarnessCommand, str]:
        """The command with the flag that names its report, and that file's path on the target.

        A file that the user named is emptied first, so that an old report is never read.
        """
        given = command.value(flag, *aliases)
        if given is None:
            path = f"{folder}/{flag.lstrip('-')}"
            return command.plus(f"{flag}={path}"), path
        changes_folder = command.before and not given.startswith("/")
        if changes_folder or (command.before is not None and re.search(r"[$`~]", given)):
            raise BadInput(
                f"benchlab must read the file of {flag}, and only the shell knows where {given} "
                f"is. Give an absolute path, or leave {flag} out."
            )
        path = posixpath.join(self.runner.cwd, given)
        quoted = shlex.quote(path)
        self.site.shell(f"if [ -f {quoted} ]; then : > {quoted}; fi")
        return command, path

    def is_set(self, variable: str) -> bool:
        """Whether the user gave the harness this environment variable."""
        if variable in self.runner.env or variable in self.site.shared.options.env:
            return True
        return self.site.local and variable in os.environ

    def fetch_text(self, path: str) -> str:
        """The text of a file on the target. It is empty if there is no such file."""
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "report")
            try:
                self.site.get(path, copy)
            except FileNotFoundError:
                return ""
            return text_of(copy)


def text_of(path: Path) -> str:
    """The text of a file on this machine. Empty output has no file."""
    if not path.exists():
        return ""
    return read_report(path, errors="replace")


def require(command: HarnessCommand, flags: Collection[str], *values: str) -> None:
    """Refuse a command that asks for a format which benchlab does not read."""
    given = command.value(*flags)
    if given is not None and given.lower() not in values:
        raise BadInput(
            f"benchlab reads this harness's {values[0]}, and the command asks for {given}. "
            f"Leave out {' and '.join(flags)}."
        )
