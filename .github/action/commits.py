"""Prints the two commits that the Action compares, and fetches them if the checkout lacks them.

actions/checkout fetches a single commit by default, and a whole history can take minutes.
"""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

GIT_TIMEOUT = 1800
FURTHER_COMMITS = (16, 256, 4096, 2**30)
"""The steps by which a shallow clone is deepened."""


class BadInput(Exception):
    """The event and the inputs name no two commits that can be compared."""


def choose(event_name: str, event: dict[str, Any], base: str, head: str) -> tuple[str, str]:
    """The hashes of the base and the head, from the event and the Action's inputs."""
    pull = event.get("pull_request")
    if pull and event_name == "pull_request_target" and head == "HEAD":
        head = _head_under_target_event(pull)
    head = _commit(head)
    if pull and base in ("", pull["base"]["sha"]):  # GitHub does not keep that hash up to date.
        return _base_of_pull_request(pull, head), head
    if base:
        return _commit(base), head
    if "merge_group" in event:
        return _commit(event["merge_group"]["base_sha"]), head
    if "before" not in event:
        raise BadInput(f"The event {event_name} has no base revision. Give the input `base`.")
    if event["before"].strip("0"):
        return _commit(event["before"]), head
    return _fork_point(head, event["repository"]["default_branch"]), head  # A new branch.


def _head_under_target_event(pull: dict[str, Any]) -> str:
    """Under pull_request_target, HEAD is the target branch unless the workflow chose otherwise."""
    tip: str = pull["head"]["sha"]
    if tip in (_known("HEAD"), *_parents("HEAD")[1:]):
        return "HEAD"
    source = pull["head"]["repo"]  # None if the fork was deleted.
    if not source or source["id"] != pull["base"]["repo"]["id"]:
        raise BadInput(
            "Under pull_request_target, a fork's code would run with this repository's secrets. "
            "Use the event pull_request, or give the input `head` if you trust that code."
        )
    return tip


def _base_of_pull_request(pull: dict[str, Any], head: str) -> str:
    """The newest commit of the target branch that the head contains."""
    if head == _known(f"refs/remotes/pull/{pull['number']}/merge"):
        return _commit(_parents(head)[0])
    return _fork_point(head, pull["base"]["ref"])


def _fork_point(head: str, branch: str) -> str:
    # Fetching a tip that a shallow clone already has would cut off the history below it.
    listed = _git("ls-remote", "--heads", "origin", f"refs/heads/{branch}").split()
    tip = (listed and _known(listed[0])) or _fetch(f"refs/heads/{branch}")
    _fetch_between(head, tip)
    found = _attempt("merge-base", head, tip).stdout.strip()
    if found in ("", head):
        relation = "is already part of" if found else "shares no history with"
        raise BadInput(f"Commit {head[:10]} {relation} {branch}. Give the input `base`.")
    return found


def _fetch_between(one: str, other: str) -> None:
    """Deepen the clone until it cuts off no commit that only one of the two has.

    Their merge base is then certain, and so are the trailers that accept a slowdown.
    """
    _deepen(lambda: not _git("rev-list", "--max-parents=0", f"{one}...{other}"), one, other)


def _commit(revision: str) -> str:
    """The hash of a revision such as `v1.0`, `origin/main` or `HEAD~3`."""
    name, steps = re.split(r"(?=[~^]|\Z)", revision, maxsplit=1)
    start = _known(name) or _known(f"origin/{name}") or _fetch(name.removeprefix("origin/"))
    _deepen(lambda: bool(_known(start + steps)), start)
    found = _known(start + steps)
    if not found:
        raise BadInput(f"'{revision}' is no commit of this repository.")
    return found


def _fetch(name: str) -> str:
    depth = ["--depth=1"] if _is_shallow() else []  # A whole clone must stay whole.
    _git("fetch", "--quiet", "--no-tags", *depth, "--end-of-options", "origin", name)
    return _known("FETCH_HEAD")


def _deepen(is_enough: Callable[[], bool], *commits: str) -> None:
    for count in FURTHER_COMMITS:
        if is_enough() or not _is_shallow():
            return
        _git("fetch", "--quiet", "--no-tags", f"--deepen={count}", "origin", *commits)


def _parents(commit: str) -> list[str]:
    """The object itself names its parents even in a shallow clone, where `COMMIT^` fails."""
    header = _git("cat-file", "commit", commit).partition("\n\n")[0]
    return re.findall(r"^parent (\w+)$", header, re.MULTILINE)


def _known(revision: str) -> str:
    """The hash of a commit that the checkout has, or else nothing."""
    words = ["rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}"]
    # A partial clone would fetch a missing commit by itself, with all of its history.
    return _attempt(*words, GIT_NO_LAZY_FETCH="1").stdout.strip()


def _is_shallow() -> bool:
    return _git("rev-parse", "--is-shallow-repository") == "true"


def _git(*words: str) -> str:
    done = _attempt(*words)
    if done.returncode:
        raise BadInput(f"`git {' '.join(words)}` failed: {done.stderr.strip()}")
    return done.stdout.strip()


def _attempt(*words: str, **variables: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["git", *words],
        capture_output=True,
        errors="replace",
        env=os.environ | variables,
        timeout=GIT_TIMEOUT,
    )


def main() -> int:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    base, head = os.environ["INPUT_BASE"], os.environ["INPUT_HEAD"] or "HEAD"
    try:
        base, head = choose(os.environ["GITHUB_EVENT_NAME"], event, base, head)
        _fetch_between(base, head)
        sys.stdout.write(f"{base} {head}")
    except (BadInput, subprocess.TimeoutExpired) as error:
        sys.stderr.write(f"error: {error}\n")
        return 2 if isinstance(error, BadInput) else 3
    return 0


if __name__ == "__main__":
    sys.exit(main())
