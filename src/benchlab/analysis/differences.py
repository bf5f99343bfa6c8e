"""What else differs between two runs, and may explain a change."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from benchlab.results.record import Run

MAX_LISTED = 8
MAX_VALUE_CHARACTERS = 48
MAX_DEPTH = 4

_PASSING_FACTS = frozenset({"load", "temperature", "slurm_job", "slurm_queue_time"})
_TOOLCHAIN_FACTS = frozenset({"image", "image_id"})
_BOOKKEEPING = frozenset(
    {"out", "store", "seed", "label", "revision", "format", "log_level", "wait", "reconnect"}
    | {"threshold", "metric", "fail_on", "versus"}
)


def differences(base: Run, changed: Run) -> Iterator[str]:
    if base.suite != changed.suite:
        yield f"The suites differ: {base.suite} -> {changed.suite}."
    for title, describe in _ASPECTS.items():
        before, after = dict(_flat(describe(base))), dict(_flat(describe(changed)))
        keys = [key for key in before | after if before.get(key) != after.get(key)]
        listed = [
            f"{key} {_brief(before.get(key))} -> {_brief(after.get(key))}"
            for key in keys[:MAX_LISTED]
        ]
        listed += [f"and {len(keys) - MAX_LISTED:,} more"] if len(keys) > MAX_LISTED else []
        if listed:
            yield f"The {title} differ: {'; '.join(listed)}."
    for run in (base, changed):
        if run.status == "unfinished":
            yield f"{run.id} is unfinished."
        if any(case.side == "changed" for case in run.cases):
            yield f"{run.id} is an A/B run, of which only the base side counts here."


def _facts(run: Run) -> dict[str, str]:
    """Each fact, with the values that a pool's members have."""
    values: dict[str, set[str]] = {}
    for member in run.members:
        for key, value in _flat({"target": member.name, **member.facts}):
            values.setdefault(key, set()).add(str(value))
    return {
        key: ", ".join(sorted(seen)) for key, seen in values.items() if key not in _PASSING_FACTS
    }


def _machines(run: Run) -> dict[str, Any]:
    return {key: value for key, value in _facts(run).items() if key not in _TOOLCHAIN_FACTS}


def _toolchains(run: Run) -> dict[str, Any]:
    image = {key: value for key, value in _facts(run).items() if key in _TOOLCHAIN_FACTS}
    session = {key: run.session.get(key) for key in ("python", "packages")}
    digests = run.inputs | {
        place: digest for member in run.members for place, digest in member.inputs.items()
    }
    short = {
        place: digest[:19] if digest.startswith("sha256:") else digest
        for place, digest in digests.items()
    }
    return {"benchlab": run.benchlab, **image, **run.details, **session, **short}


def _options(run: Run) -> dict[str, Any]:
    return {
        f"--{key.replace('_', '-')}": value
        for key, value in run.options.items()
        if key not in _BOOKKEEPING
    }


_ASPECTS: dict[str, Callable[[Run], dict[str, Any]]] = {
    "machines": _machines,
    "toolchains or inputs": _toolchains,
    "options": _options,
}


def _flat(table: Mapping[str, Any], path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict) and len(path) < MAX_DEPTH:
            yield from _flat(value, (*path, key))
        elif value not in (None, []):
            yield " ".join((*path, key)), value


def _brief(value: Any) -> str:
    text = (
        "none"
        if value is None
        else ",".join(map(str, value))
        if isinstance(value, list)
        else str(value)
    )
    half = MAX_VALUE_CHARACTERS // 2
    return text if len(text) <= MAX_VALUE_CHARACTERS else f"{text[:half]}...{text[-half:]}"
