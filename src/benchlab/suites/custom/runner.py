"""Runs a suite file's commands in their folder and environment."""

import os
import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchlab.suites import shell_syntax
from benchlab.suites.base import Failure
from benchlab.suites.custom import output, programs
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome
from benchlab.targets.scripts import script_call

_HOME_PREFIX = re.compile(r"(?<![^:])~(?=[/:]|$)")
_MISSING_MODULE = re.compile(r"No module named '?([\w.]+)")


class InPlace(NamedTuple):
    """A folder on this machine in which commands run. Only other targets get files sent."""

    folder: str
    worktree: str | None = None
    """A path that the commands may name, for which the work folder of another target stands."""


class Layout(NamedTuple):
    """Where a suite's files come from, and where its commands start."""

    folder: Path
    """The suite file's folder."""
    files: Mapping[str, str]
    """The source of each name in the work folder."""
    in_place: InPlace | None = None

    def root(self, site: Site) -> str:
        if self.in_place and site.local:
            return self.in_place.folder
        return site.root


class Context(NamedTuple):
    """What the file or a case says about how its commands run."""

    env: Mapping[str, str]
    cwd: str | None
    pipefail: bool

    @property
    def is_elsewhere(self) -> bool:
        """Whether `cwd` is outside the work folder."""
        return (self.cwd or "").startswith(("/", "~"))


class Runner:
    """Runs the commands of the file, or of one case."""

    def __init__(
        self, site: Site, layout: Layout, context: Context, own_folder: str | None = None
    ) -> None:
        self.site = site
        self._layout = layout
        self._context = context
        self.root = f"{site.root}/{own_folder}" if own_folder else layout.root(site)
        self.cwd = self.root
        if context.cwd:
            self.cwd = posixpath.join(self.root, self._expand(context.cwd))
        self.env: Mapping[str, str] = {
            name: self._expand(value) for name, value in context.env.items()
        }

    def run(
        self,
        argv: Sequence[str],
        stage: str,
        *,
        env: Mapping[str, str] | None = None,
        check: bool = True,
        cwd: str | None = None,
        timeout: float | None = None,
        scope: str | None = None,
    ) -> Outcome:
        outcome = self.site.run(
            self._with_pipefail([self._relocate(word) for word in argv]),
            stage=stage,
            env={**self.env, **(env or {})},
            cwd=cwd or self.cwd,
            timeout=timeout,
            check=False,
            scope=scope,
        )
        if check:
            try:
                self.site.check(outcome)
            except Failure as failure:
                raise self.with_hint(failure, argv) from None
        return outcome

    def run_setup(self, argv: Sequence[str]) -> None:
        """A setup may be what makes `cwd`, and then starts in the work folder."""
        self.run(argv, "setup", cwd=self.cwd if self._has_cwd() else self.root)

    def own_paths(self, argv: Sequence[str]) -> set[str]:
        """The paths that a command may print because of where it runs and what it was given."""
        shared, in_place = self.site.shared, self._layout.in_place
        folders = [self.root, shared.root, str(self._layout.folder), *(in_place or ())]
        folders.append(shared.session_variables.get("BENCHLAB_SESSION"))
        if tree := shared.options.worktree:
            folders += [str(tree.root), str(tree.repo)]
        given = [*map(self._relocate, argv), *self.env.values(), *shared.options.env.values()]
        own = {folder for folder in folders if folder and folder[1:] and folder.startswith("/")}
        return own | output.paths_in([*given, self.cwd])

    def with_hint(self, failure: Failure, argv: Sequence[str]) -> Failure:
        """The failure of the last command, with its likely cause where one is known."""
        hint = None if failure.timed_out or not self.site.steps else self._hint(argv)
        if not hint:
            return failure
        return Failure(f"{failure} {hint}", stage=failure.stage)

    def _hint(self, argv: Sequence[str]) -> str | None:
        if not self._has_cwd():
            return f"Its cwd, {self._context.cwd}, is no folder on the target."
        unsent = self._unsent_file(argv)
        if unsent:
            return (
                f"{unsent} lies beside the suite file, but commands run in a work folder. "
                "If the command needs it, list it under `files`."
            )
        missing = _MISSING_MODULE.search(self.site.steps[-1].outcome.tail)
        if missing and self.site.in_session:
            return (
                f"The suite's session has no module {missing[1]}. List its package under "
                '`requirements`, or set python = "caller" to use your own Python.'
            )
        return None

    def _has_cwd(self) -> bool:
        if not self._context.cwd or self.site.dry:
            return True
        return bool(self.site.shell(f"if [ -d {shlex.quote(self.cwd)} ]; then echo yes; fi"))

    def _unsent_file(self, argv: Sequence[str]) -> str | None:
        """A word of the command that names a file beside the suite file, which was not sent."""
        layout = self._layout
        if layout.in_place or self._context.cwd:
            return None
        for word in programs.words_of(argv):
            if os.path.isabs(word) or not os.path.isfile(layout.folder / word):
                continue
            path = Path(os.path.normpath(word))
            if layout.files.keys().isdisjoint(map(str, (path, *path.parents))):
                return word
        return None

    def _with_pipefail(self, argv: Sequence[str]) -> Sequence[str]:
        line = self._context.pipefail and shell_syntax.shell_line(argv)
        if not line or "|" not in line:
            return argv
        site = self.site
        script = script_call("cases", "find_pipefail_shell")
        shell = site.once("pipefail shell", lambda: site.shell(script).strip())
        if not shell and not site.dry:
            raise Failure(
                "pipefail needs a shell that has it, such as bash, and the target has none. "
                "Join the steps with && and a file."
            )
        return [shell or "sh", "-o", "pipefail", "-c", line]

    def _relocate(self, text: str) -> str:
        in_place = self._layout.in_place
        if in_place and in_place.worktree and not self.site.local:
            return text.replace(in_place.worktree, self.site.root)
        return text

    def _expand(self, value: str) -> str:
        """Replace `~` at the start or after a colon with the target's home, as a shell does."""
        site = self.site
        value = self._relocate(value)
        if not _HOME_PREFIX.search(value) or site.dry:
            return value
        home = site.once("home", lambda: site.shell('printf %s "$HOME"'))
        if not home:
            raise Failure(f"The target has no HOME for the ~ in '{value}'. Write the path out.")
        return _HOME_PREFIX.sub(lambda _: home, value)
