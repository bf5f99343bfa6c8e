"""Puts a series' readings in the order of their commits, and joins those of one commit."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from graphlib import CycleError, TopologicalSorter

from benchlab.results.cases import grouped
from benchlab.results.history import MeasuredRevision, SeriesValue
from benchlab.results.record import Provenance


def revisions_in_order(sources: Iterable[MeasuredRevision]) -> dict[str, int]:
    """Return the place of each source's `name`, for sources in the order in which they started."""
    newest = {source.name: source for source in sources}
    depths = [source.provenance and source.provenance.depth for source in newest.values()]
    if all(depths):
        return {name: at for at, (_, name) in enumerate(sorted(zip(depths, newest, strict=True)))}
    readings = [SeriesValue(source, "", 0, 0, 0, 0, 0, False) for source in newest.values()]
    return {point[0].source.name: at for at, point in enumerate(in_commit_order(readings))}


def in_commit_order(readings: Sequence[SeriesValue]) -> list[list[SeriesValue]]:
    """Return the readings of each point. They are given in the order in which their runs started.

    A run with uncommitted changes is a point of its own after its commit. One without a commit
    stands among the commits by its own time.
    """
    depths = [it.source.provenance and it.source.provenance.depth for it in readings]
    if all(depths) and len(set(depths)) == len(depths):  # The usual long history, at less cost.
        return [[readings[at]] for _, at in sorted(zip(depths, range(len(depths)), strict=True))]
    groups = list(grouped(enumerate(readings), _point_key).values())
    points = [[reading for _, reading in group] for group in groups]
    commits = [point[0].source.provenance for point in points]
    known = [commit for commit in commits if commit]
    if not known:
        return points
    if all(commit.depth for commit in known) and len(known) == len(commits):
        places = [(commit.depth or 0, commit.time, commit.dirty) for commit in known]
        return [points[index] for index in sorted(range(len(points)), key=places.__getitem__)]
    times = _times_along_the_graph(known)

    def place(point: list[SeriesValue]) -> tuple[str, int, bool]:
        source = point[0].source
        if not source.provenance:
            return _utc(source.started or ""), 0, False
        return *times[source.provenance.commit], source.provenance.dirty

    return sorted(points, key=place)


def _point_key(numbered: tuple[int, SeriesValue]) -> object:
    number, reading = numbered
    commit = reading.source.provenance
    return (commit.commit, reading.cpu) if commit and not commit.dirty else number


def _times_along_the_graph(commits: Sequence[Provenance]) -> dict[str, tuple[str, int]]:
    """Return each commit's time, raised to follow its parents', and a rank among equal times.

    A shallow clone knows no depth, and a rebase gives many commits the same second.
    """
    times = {commit.commit: (commit.time, commit.depth or 0) for commit in commits}
    parents = {commit.commit: times.keys() & commit.parents for commit in commits}
    try:
        order = list(TopologicalSorter(parents).static_order())
    except CycleError:  # Only an edited record can claim that.
        return times
    for commit in order:
        after_parents = [(times[parent][0], times[parent][1] + 1) for parent in parents[commit]]
        times[commit] = max([times[commit], *after_parents])
    return times


def _utc(time: str) -> str:
    try:
        return datetime.fromisoformat(time).astimezone(UTC).isoformat()
    except (ValueError, OverflowError):
        return time
