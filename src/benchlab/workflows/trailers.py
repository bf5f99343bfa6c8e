"""Reads the slowdowns that commits accept."""

from collections.abc import Callable, Iterator

from benchlab.acceptance import TRAILER, Acceptance, trailers_in
from benchlab.workflows.git import Checkout


def accepted_in(
    repo: Checkout, revisions: list[str], say: Callable[[str], None]
) -> Iterator[tuple[str, Acceptance]]:
    """Each acceptance with its commit's hash, in what `git log` lists for these revisions.

    A trailer that cannot be read is only a warning, because a merged commit cannot be corrected.
    """
    log = ["log", "-z", "--no-show-signature", "--format=%H%n%B", "-i", f"--grep=^{TRAILER}"]
    for entry in repo.entries(*log, "--end-of-options", *revisions, "--"):
        commit, _, message = entry.partition("\n")
        for text in trailers_in(message):
            try:
                yield commit, Acceptance.parse(text)
            except ValueError as error:
                say(f"warning: {commit[:10]}: {TRAILER} takes {error}. '{text}' accepts nothing.")
