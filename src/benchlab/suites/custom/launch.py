"""Prepares and measures one case of a suite file."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import on_target
from benchlab.suites.base import Failure, Launch, Measurement, Result, usage
from benchlab.suites.custom import programs
from benchlab.suites.custom.metrics import Pattern
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome
from benchlab.text import log_lines

CASE_FOLDERS = ".cases"
"""Holds the private folder of each case that has a setup."""

_COPY_TIMEOUT = 3600.0

_COPY_WORK_FOLDER = f"""
rm -rf "$own" && mkdir -p "$own" || exit
for name in * .[!.]* ..?*; do
    if [ "$name" = {CASE_FOLDERS} ]; then :
    elif [ -S "$name" ] || [ -p "$name" ]; then ln -s "$PWD/$name" "$own/$name" || exit
    elif [ -e "$name" ] || [ -L "$name" ]; then cp -pPR "./$name" "$own/" || exit
    fi
done
"""

# A matrix would otherwise hold a copy of a large input for each of its cases. Where hard links
# are not allowed, as on Android, the copies stay.
_SHARE_LARGE_FILES = """
find . -type f -size +131072 | while IFS= read -r name; do
    cmp -s "$name" "$root/$name" && ln "$root/$name" "$name.$$" && mv -f "$name.$$" "$name"
done 2>/dev/null
true
"""

_FIND_PIPEFAIL_SHELL = """
for shell in sh bash ksh mksh zsh; do
    if "$shell" -o pipefail -c : 2>/dev/null; then echo "$shell"; break; fi
done
"""

_HOME_PREFIX = re.compile(r"(?<![^:])~(?=[/:]|$)")


@dataclass(frozen=True, kw_only=True)
class SuiteSetup:
    """What all of a file's cases need first."""

    folder: Path
    """The suite file's folder."""
    files: Mapping[str, str]
    """The source of each name in the work folder."""
    commands: Sequence[Sequence[str]]
    env: Mapping[str, str]
    pipefail: bool
    needs_python: bool

    def run(self, site: Site) -> None:
        if self.needs_python:
            site.python()
        to_copy = {}
        for name, source in self.files.items():
            if not on_target(source):
                to_copy[f"{site.root}/{name}"] = Path(source)
        site.put(to_copy)
        for name, source in self.files.items():
            there = on_target(source)
            if there:
                _link(site, there, name)
        runner = _Runner(site, self, self.env, site.root, self.pipefail)
        for argv in self.commands:
            runner.run(argv, "setup")


@dataclass(frozen=True, kw_only=True)
class CustomLaunch(Launch):
    suite_setup: SuiteSetup
    own_folder: str | None
    """Under the work folder: the copy of it in which this case's setup and command run."""
    setup: Sequence[Sequence[str]]
    argv: Sequence[str]
    env: Mapping[str, str]
    pipefail: bool
    patterns: Sequence[Pattern]
    primary: str

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        site.once("suite setup", partial(self.suite_setup.run, site))
        if not self.setup:
            return {}
        runner = self._runner(site)
        root, own = shlex.quote(site.root), shlex.quote(runner.cwd)
        if self.own_folder:
            site.shell(f"own={own}; cd {root} || exit{_COPY_WORK_FOLDER}", timeout=_COPY_TIMEOUT)
        for argv in self.setup:
            runner.run(argv, "setup")
        if self.own_folder:
            site.shell(f"root={root}; cd {own} || exit{_SHARE_LARGE_FILES}", timeout=_COPY_TIMEOUT)
        return {}

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        outcome = self._runner(site).run(self.argv, "run")
        if programs.hides_failures(self.argv):
            error = programs.shell_error(log_lines(outcome.stderr))
            if error:
                raise Failure(f"A program in the pipeline failed: {error}")
        metrics = usage(outcome)
        for pattern in self.patterns:
            metrics[pattern.name] = pattern.measure(outcome, site.timeout)
        if self.primary not in metrics:
            raise Failure(
                f"The primary metric, {self.primary}, cannot be measured for this command here."
            )
        yield Result({self.primary: metrics[self.primary], **metrics})

    def _runner(self, site: Site) -> "_Runner":
        cwd = f"{site.root}/{self.own_folder}" if self.own_folder else site.root
        return _Runner(site, self.suite_setup, self.env, cwd, self.pipefail)


@dataclass(slots=True)
class _Runner:
    """Runs the commands of the file's setup, or of one case."""

    site: Site
    suite_setup: SuiteSetup
    env: Mapping[str, str]
    cwd: str
    pipefail: bool

    def run(self, argv: Sequence[str], stage: str) -> Outcome:
        env = {name: self._expand_home(value) for name, value in self.env.items()}
        try:
            return self.site.run(self._with_pipefail(argv), stage=stage, env=env, cwd=self.cwd)
        except Failure as failure:
            unsent = None if failure.timed_out else self._unsent_file(argv)
            if not unsent:
                raise
            raise Failure(
                f"{failure} {unsent} lies beside the suite file, but commands run in a work "
                "folder. If the command needs it, list it under `files`."
            ) from failure

    def _with_pipefail(self, argv: Sequence[str]) -> Sequence[str]:
        line = self.pipefail and programs.shell_line(argv)
        if not line or "|" not in line:
            return argv
        site = self.site
        shell = site.once("pipefail shell", lambda: site.shell(_FIND_PIPEFAIL_SHELL).strip())
        if not shell and not site.dry:
            raise Failure(
                "pipefail needs a shell that has it, such as bash, and the target has none. "
                "Join the steps with && and a file."
            )
        return [shell or "sh", "-o", "pipefail", "-c", line]

    def _expand_home(self, value: str) -> str:
        """As in a shell's assignment: `~` at the start or after a colon is the target's home."""
        site = self.site
        if not _HOME_PREFIX.search(value) or site.dry:
            return value
        home = site.once("home", lambda: site.shell('printf %s "$HOME"'))
        if not home:
            raise Failure(
                f"env: the target has no HOME for the ~ in '{value}'. Write the path out."
            )
        return _HOME_PREFIX.sub(lambda _: home, value)

    def _unsent_file(self, argv: Sequence[str]) -> str | None:
        """A word of the command that names a file beside the suite file, which was not sent."""
        setup = self.suite_setup
        for word in programs.words_of(argv):
            if os.path.isabs(word) or not os.path.isfile(setup.folder / word):
                continue
            path = Path(os.path.normpath(word))
            if setup.files.keys().isdisjoint(map(str, (path, *path.parents))):
                return word
        return None


def _link(site: Site, there: str, name: str) -> None:
    link = shlex.join(["ln", "-s", there, f"{site.root}/{name}"])
    if site.shell(f"if [ -e {shlex.quote(there)} ]; then {link}; else echo missing; fi"):
        raise BadInput(f"files: there is no {there} on the target.")
