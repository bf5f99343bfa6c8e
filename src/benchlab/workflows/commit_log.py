"""What is known of commits: by the checkout if it has them, and else by the stored runs."""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from benchlab.acceptance import Acceptance
from benchlab.lab.file import Project
from benchlab.results.alerts import Span
from benchlab.results.index import StoreIndex
from benchlab.results.record import Provenance
from benchlab.workflows.git import Checkout
from benchlab.workflows.trailers import accepted_in

MAX_COMMITS = 200
"""An entry names the newest so many commits of its range."""


class CommitLog:
    def __init__(
        self,
        stored: StoreIndex,
        repo: Checkout | None,
        project: Project,
        say: Callable[[str], None],
    ) -> None:
        self._stored, self._repo, self._project, self._say = stored, repo, project, say
        self._accepted: dict[Span, list[Acceptance]] = {}

    def describe(self, names: Collection[str]) -> dict[str, Provenance]:
        """The checkout describes the commits whose runs stored no subject and no author."""
        found = self._stored.commits(names)
        missing = [name for name in names if name not in found]
        if self._repo and missing:
            for name, commit in self._repo.commits_among(missing).items():
                found[name] = replace(commit, forge=self._forge)
        return found

    def commits_in(self, span: Span, *flags: str) -> list[str] | None:
        """The span's commits, newest first, or None if the checkout does not have them all."""
        if not self._repo or not span.good or not all(map(_is_hash, (span.good, span.bad))):
            return None
        done = self._repo.attempt("rev-list", *flags, f"{span.good}..{span.bad}", "--")
        return done.stdout.split() or None

    def accepted_in(self, span: Span) -> Sequence[Acceptance]:
        """What the span's trailers accept, and what the project file accepts of its commits."""
        if span not in self._accepted:
            commits = self.commits_in(span)
            later = [
                acceptance
                for name, acceptances in self._project.accepted.items()
                if any(is_named(each, name) for each in commits or [span.bad])
                for acceptance in acceptances
            ]
            self._accepted[span] = [*later, *self._trailers(span, in_checkout=bool(commits))]
        return self._accepted[span]

    def _trailers(self, span: Span, *, in_checkout: bool) -> Iterable[Acceptance]:
        if self._repo and in_checkout:
            for _, each in accepted_in(self._repo, [f"{span.good}..{span.bad}"], self._say):
                yield each
        for commit in self._stored.commits([span.bad]).values():
            for text in commit.accepts:
                with suppress(ValueError):
                    yield Acceptance.parse(text)

    @cached_property
    def _forge(self) -> str:
        return self._repo.forge() if self._repo else ""


def is_named(revision: str, name: str) -> bool:
    """Whether a name is the revision, or the start of its hash."""
    return revision == name or (_is_hash(name.lower()) and revision.startswith(name.lower()))


def _is_hash(name: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{7,64}", name))
