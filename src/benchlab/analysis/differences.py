"""Describe how two runs differ in machine, toolchain and options, which may explain a change."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from benchlab.results.record import Run
from benchlab.run_options import RunOptions

MAX_LISTED = 8
MAX_VALUE_CHARACTERS = 48
MAX_DEPTH = 4
DIGEST_CHARACTERS = len("sha256:") + 12

_VOLATILE_FACTS = frozenset(
    {"load", "temperature", "memory_floor", "slurm_job", "slurm_queue_time"}
)
_TOOLCHAIN_FACTS = frozenset({"image", "image_id"})
_JOB_FOLDER = re.compile(r'[^"]*/benchlab/jobs/[^/"]+/files')
"""Where a detached run has the copies of its inputs."""


def differences(base: Run, changed: Run) -> Iterator[str]:
    """Yield a sentence for each aspect in which the runs differ."""
    if base.suite != changed.suite:
        yield f"The suites differ: {base.suite} -> {changed.suite}."
    for title, describe in _ASPECTS.items():
        listed = list_changes(dict(_flatten(describe(base))), dict(_flatten(describe(changed))))
        if listed:
            yield f"The {title} differ: {listed}."
    for run in (base, changed):
        if run.status == "unfinished":
            yield f"{run.id} is unfinished."
        if any(case.side == "changed" for case in run.cases):
            yield f"{run.id} is an A/B run, of which only the base side counts here."


def between_sides(run: Run) -> Iterator[str]:
    """Yield each option in which the sides of an A/B run differ, with both its values whole."""
    base = dict(_flatten({key: run.options.get(key) for key in run.changed_options}))
    changed = dict(_flatten(run.changed_options))
    declared = dict(_flatten({"set": run.details.get("vars", {})}))  # A suite file's own values.
    base |= {key: declared[key] for key in (changed.keys() - base.keys()) & declared.keys()}
    for key in {**base, **changed}:
        if base.get(key) != changed.get(key):
            flag, space, name = key.partition(" ")
            values = f"{_as_text(base.get(key))} -> {_as_text(changed.get(key))}"
            yield f"--{flag.replace('_', '-')}{space}{name}: {values}"


def list_changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> str:
    keys = [key for key in {**before, **after} if before.get(key) != after.get(key)]
    listed = [
        f"{key} {_shorten(before.get(key))} -> {_shorten(after.get(key))}"
        for key in keys[:MAX_LISTED]
    ]
    if len(keys) > MAX_LISTED:
        listed.append(f"and {len(keys) - MAX_LISTED:,} more")
    return "; ".join(listed)


def settings_of(run: Run) -> dict[str, dict[str, Any]]:
    """Return what should stay the same from commit to commit. Digests of programs do not."""
    options = dict(_flatten(_options(run)))
    for key in ("--filter", "--folder", "--worktree"):
        options.pop(key, None)
    text = json.dumps(options)
    checkout = run.options.get("checkout")
    if isinstance(checkout, dict) and checkout.get("folder"):
        text = text.replace(json.dumps(str(checkout["folder"]))[1:-1], "{worktree}")
    image = {key: value for key, value in _facts(run).items() if key in _TOOLCHAIN_FACTS}
    session = {key: run.session.get(key) for key in ("python", "packages")}
    versions = {key: value for key, value in run.details.items() if "version" in key}
    build = {"build": run.provenance.build or None} if run.provenance else {}
    toolchain = dict(_flatten({"benchlab": run.benchlab, **image, **session, **versions, **build}))
    return {"options": json.loads(_JOB_FOLDER.sub("", text)), "toolchain": toolchain}


def _facts(run: Run) -> dict[str, str]:
    """Return each fact, with all the values that a pool's members have for it."""
    values: dict[str, set[str]] = {}
    for member in run.members:
        for key, value in _flatten({"target": member.name, **member.facts}):
            if key not in _VOLATILE_FACTS:
                values.setdefault(key, set()).add(str(value))
    return {key: ", ".join(sorted(seen)) for key, seen in values.items()}


def _machines(run: Run) -> dict[str, Any]:
    return {key: value for key, value in _facts(run).items() if key not in _TOOLCHAIN_FACTS}


def _toolchains(run: Run) -> dict[str, Any]:
    image = {key: value for key, value in _facts(run).items() if key in _TOOLCHAIN_FACTS}
    session = {key: run.session.get(key) for key in ("python", "packages")}
    digests = dict(run.inputs)
    for member in run.members:
        digests.update(member.inputs)
    for path, digest in digests.items():
        if digest.startswith("sha256:"):
            digests[path] = digest[:DIGEST_CHARACTERS]
    return {"benchlab": run.benchlab, **image, **run.details, **session, **digests}


def _options(run: Run) -> dict[str, Any]:
    """The options that may explain a change. A suite's own flags are known only to the record."""
    common = (flag.key for flag in RunOptions.flags() if flag.role.is_incidental)
    ignored = {*common, *run.incidental_options, "checkout", "scan_variants"}
    ignored |= {"rules", "rules_change", "further_tasks"}
    return {
        f"--{key.replace('_', '-')}": value
        for key, value in run.options.items()
        if key not in ignored
    }


_ASPECTS: dict[str, Callable[[Run], dict[str, Any]]] = {
    "machines": _machines,
    "toolchains or inputs": _toolchains,
    "options": _options,
}


def _flatten(table: Mapping[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and len(path) < MAX_DEPTH:
            yield from _flatten(value, (*path, key))
        elif value is not False and value not in (None, []):
            yield " ".join((*path, key)), value


def _as_text(value: Any) -> str:
    if value in (None, ""):
        return "none"
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _shorten(value: Any) -> str:
    text = _as_text(value)
    if len(text) <= MAX_VALUE_CHARACTERS:
        return text
    half = MAX_VALUE_CHARACTERS // 2
    return f"{text[:half]}...{text[-half:]}"
