"""`results.prune`: finds the logs and work folders of old runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from benchlab.paths import tree_size
from benchlab.results.history import RunSummary

_DISPOSABLE = ("logs", "work", "duet")


@dataclass(frozen=True)
class Leftover:
    run: str
    folders: list[Path]
    size: int


def leftovers(store: Path, runs: Sequence[RunSummary], days: float) -> Iterator[Leftover]:
    """An unfinished run keeps all, because it may be resumed or still running."""
    for run in runs:
        if run.status not in ("passed", "failed") or _age_in_days(run) < days:
            continue
        folders = [store / run.folder / name for name in _DISPOSABLE]
        folders = [each for each in folders if each.is_dir() and not each.is_symlink()]
        if folders:
            yield Leftover(run.id, folders, sum(map(tree_size, folders)))


def _age_in_days(run: RunSummary) -> float:
    """A run that does not say when it was made counts as new."""
    try:
        time = datetime.fromisoformat(run.finished or run.started or "").astimezone(UTC)
    except (ValueError, OverflowError):
        return 0
    return (datetime.now(UTC) - time).total_seconds() / 86400
