"""`results.merge`: joins the runs of `--shard K/N` into one, which is judged as a whole."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import Role
from benchlab.results import comparison, explanation, store
from benchlab.results.comparison import SHARD_DETAIL
from benchlab.results.record import Run
from benchlab.results.replay import why_failed
from benchlab.run_options import RunOptions
from benchlab.text import listed
from benchlab.workflows.stored_run import StoredRun

_RULE_KEYS = ("filter", "rules", *(it.key for it in RunOptions.flags() if it.role is Role.VERDICT))


def merge(shards: Sequence[StoredRun], store_folder: Path, out: str | None) -> StoredRun:
    """Store the whole run. Its members are those of the shards, as if they had been a pool."""
    shards = _in_order(shards)
    runs = [_as_part(shard.run, number) for number, shard in enumerate(shards, 1)]
    cases = [case for run in runs for case in run.cases]
    # A harness with no benchmark for one shard leaves a skipped case of its own name there.
    productive = {case.launch for case in cases if "benchmark" in case.details}
    unique = {(case.label, case.side): case for case in reversed(cases)}
    cases = [
        case
        for case in cases
        if case.status != "skipped"
        or "benchmark" in case.details
        or (case.launch not in productive and unique[case.label, case.side] is case)
    ]
    whole = replace(
        runs[0],
        id=store.new_id(runs[0].suite),
        status="failed" if why_failed(cases) else "passed",
        message=why_failed(cases),
        started=min(run.started or "" for run in runs),
        finished=max(run.finished or "" for run in runs),
        options={**runs[0].options, "shard": None},
        details={**runs[0].details, "shards": [run.id for run in runs]},
        members=[member for run in runs for member in run.members],
        warnings=list(dict.fromkeys(warning for run in runs for warning in run.warnings)),
        order=[entry for run in runs for entry in run.order],
        cases=cases,
    )
    merged = StoredRun(Path(out or store_folder / whole.id), whole)
    store.require_unused(merged.folder)
    merged.folder.mkdir(parents=True, exist_ok=True)
    store.save(whole, merged.folder)
    for number, shard in enumerate(shards, 1):
        _copy_files(shard.folder, merged.folder, number)
    if merged.comparison:
        store.write_atomically(
            merged.folder / store.COMPARISON, comparison.to_text(merged.comparison)
        )
    return merged


def _in_order(shards: Sequence[StoredRun]) -> list[StoredRun]:
    """Refuse anything but each shard of one split once, because a pass must cover every case."""
    first = shards[0].run
    for shard in shards:
        if not shard.run.options.get("shard"):
            raise BadInput(f"{shard.run.id} was not made with --shard, so it cannot be merged.")
        if shard.run.status == "unfinished":
            raise BadInput(f"{shard.run.id} is unfinished. Finish it with bench.resume.")
        for aspect in _differences(first, shard.run):
            raise BadInput(
                f"{first.id} and {shard.run.id} are no parts of one run: {aspect} differs."
            )
    count = shards[0].rule.shards
    wanted = [f"{number}/{count}" for number in range(1, count + 1)]
    given = [shard.run.options["shard"] for shard in shards]
    if sorted(given) != sorted(wanted):
        missing = [each for each in wanted if each not in given]
        cause = f"{listed(missing, 5)} is missing" if missing else f"these are {listed(given, 20)}"
        raise BadInput(f"A verdict needs each of the {count} shards once, but {cause}.")
    return [shards[given.index(each)] for each in wanted]


def _differences(one: Run, other: Run) -> Iterator[str]:
    for name in ("suite", "revision", "versus"):
        if getattr(one, name) != getattr(other, name):
            yield f"their {name.replace('versus', 'changed side')}"
    for key in (*_RULE_KEYS, "command", "harness"):
        if one.options.get(key) != other.options.get(key):
            yield f"their {key.replace('_', '-')}"


def _as_part(run: Run, number: int) -> Run:
    def member(name: str | None) -> str:
        return f"{name or run.members[0].name} (shard {number})"

    cases = [
        replace(
            case,
            member=member(case.member),
            details={**case.details, SHARD_DETAIL: number},
            logs=[log.replace("logs/", f"logs/{number}/", 1) for log in case.logs],
        )
        for case in run.cases
    ]
    return replace(
        run,
        cases=cases,
        members=[replace(each, name=member(each.name)) for each in run.members],
        order=[{**entry, "member": member(entry.get("member"))} for entry in run.order],
    )


def _copy_files(shard: Path, whole: Path, number: int) -> None:
    """Links stay links, because a shard may come from a fork's job."""
    for name, there in (("logs", f"logs/{number}"), (explanation.FOLDER, explanation.FOLDER)):
        if (shard / name).is_dir() and not (shard / name).is_symlink():
            shutil.copytree(shard / name, whole / there, symlinks=True, dirs_exist_ok=True)
    if explained := explanation.load(shard):
        explanation.add(explained, whole)
