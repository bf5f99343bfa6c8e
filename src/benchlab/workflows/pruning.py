"""`results.prune`: deletes the logs and work folders of old runs, but not their artifacts."""

import fcntl
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path

from benchlab.paths import tree_size
from benchlab.results import journal, store
from benchlab.results.cases import grouped
from benchlab.results.history import RunSummary
from benchlab.targets.local import remove_tree


def prune(
    store_folder: Path, runs: Sequence[RunSummary], days: float, *, dry_run: bool
) -> Iterator[tuple[str, int]]:
    """Yield the id of each pruned run, with the bytes that it frees.

    An unfinished run keeps all, because it may be resumed. So does one that is being extended.
    """
    for run in runs:
        if not run.is_finished or _age_in_days(run) < days:
            continue
        folder = store_folder / run.folder
        with ExitStack() as stack, suppress(BlockingIOError):
            with suppress(FileNotFoundError):  # A pulled run has no journal.
                lock = stack.enter_context((folder / journal.NAME).open("rb"))
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            places = list(_disposable(folder))
            if places:
                yield run.id, sum(_free(place, dry_run=dry_run) for place in places)


def _disposable(folder: Path) -> Iterator[Path]:
    for top in (folder / name for name in store.SCRATCH_FOLDERS):
        if _is_folder(top):
            artifacts = top.glob(f"*/**/{store.ARTIFACTS}/") if top.name == "logs" else ()
            yield from _all_but(top, set(artifacts))


def _all_but(place: Path, kept: set[Path]) -> Iterator[Path]:
    """The fewest files and folders that hold all of `place` except the kept folders in it."""
    if not kept:
        yield place
    elif place not in kept:
        by_child = grouped(kept, lambda each: each.relative_to(place).parts[0])
        for child in place.iterdir():
            yield from _all_but(child, set(by_child.get(child.name, ())))


def _free(place: Path, *, dry_run: bool) -> int:
    size = tree_size(place) if _is_folder(place) else place.lstat().st_size
    if not dry_run and _is_folder(place):
        remove_tree(place)
    elif not dry_run:
        place.unlink(missing_ok=True)
    return size


def _is_folder(place: Path) -> bool:
    """A link is none, because what it leads to is not the run's."""
    return place.is_dir() and not place.is_symlink()


def _age_in_days(run: RunSummary) -> float:
    """A run without a date counts as new. A slow clock can put an extension before the start."""
    try:
        times = [datetime.fromisoformat(text) for text in (run.started, run.finished) if text]
        last = max(time.astimezone(UTC) for time in times)
    except (ValueError, OverflowError):
        return 0
    return (datetime.now(UTC) - last).total_seconds() / 86400
