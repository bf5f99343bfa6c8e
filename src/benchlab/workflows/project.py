"""The project file as each revision has it, and what a change does to it."""

from collections.abc import Iterator
from typing import Any

from benchlab.errors import BadInput
from benchlab.lab.file import PROJECT_FILE, Project, find_project, parse_project
from benchlab.workflows.git import Checkout


def project_at(repo: Checkout, revision: str) -> Project | None:
    """A revision's own project file. One with uncommitted changes has that of the checkout."""
    if "-dirty-" in revision:
        project = find_project(repo.folder)
        return project if project.path else None
    done = repo.attempt("cat-file", "blob", f"{revision}:{PROJECT_FILE}")
    if done.returncode:
        return None
    try:
        return parse_project(done.stdout.removeprefix("\ufeff"), repo.folder / PROJECT_FILE)
    except BadInput as error:
        raise BadInput(f"In {revision[:10]}: {error}") from error


def readable_project_at(repo: Checkout, revision: str) -> Project | None:
    """As `project_at`, but a mistake in an earlier commit must not block the one that mends it."""
    try:
        return project_at(repo, revision)
    except BadInput:
        return None


def rules_change(base: Project | None, changed: Project) -> dict[str, Any]:
    """The value of `RunOptions.rules_change`. A change that adds the file loosens nothing."""
    edits = list(_edits(base, changed)) if base else []
    if not base or (base.rules == changed.rules and not edits):
        return {}
    return {"base": base.rules, "changed": changed.rules, "edits": edits}


def _edits(base: Project, changed: Project) -> Iterator[str]:
    for task in base.tasks:
        if task not in changed.tasks:
            yield f"This change edits or removes the task `{task}` in {PROJECT_FILE}."
    for suite in sorted(base.suites.keys() | changed.suites.keys()):
        old, new = (project.suites.get(suite, {}) for project in (base, changed))
        if keys := sorted(key for key in {*old, *new} if old.get(key) != new.get(key)):
            yield f"This change edits {', '.join(keys)} under [suites.{suite}] in {PROJECT_FILE}."
