"""Print a history in a terminal: its series, and then what still stands."""

from collections.abc import Iterator, Sequence

from benchlab.report.series import describe_commit, points_table, series_table
from benchlab.report.table import print_lines
from benchlab.report.terminal import print_data_table
from benchlab.results.alerts import KINDS, Entry, Status
from benchlab.results.commits import link_to, short
from benchlab.results.history import Series
from benchlab.text import plural

MAX_SERIES_IN_FULL = 10
MAX_POINTS = 1000
MAX_PAST_ENTRIES = 10
MAX_COMMITS = 5
MAX_ALERTS = 10


def print_series(all_series: Sequence[Series]) -> None:
    """Print every point of a few series, or a line for each of many."""
    if len(all_series) <= MAX_SERIES_IN_FULL:
        for series in all_series:
            print_lines([_title(series)])
            earlier = max(0, len(series.points) - MAX_POINTS)
            if earlier:
                print_lines([f"--format json also has the {plural(earlier, 'earlier point')}."])
            print_data_table(points_table(series, start=earlier))
            print_lines([""])
    else:
        print_data_table(series_table(all_series))
        advice = f"--filter or --suite shows every run of up to {MAX_SERIES_IN_FULL} cases."
        print_lines([advice, ""])
    print_lines(f"warning: {_title(series)}: {series.note}" for series in all_series if series.note)
    print_lines(line for series in all_series for line in _cpu_changes(series))
    print_lines([f"{plural(sum(len(each.change_points) for each in all_series), 'change point')}."])


def print_status(status: Status, *, with_past: bool) -> None:
    """The headline comes last, because a CI log is read from its end."""
    entries = [entry for entry in status.entries if entry.is_open]
    others = [entry for entry in status.entries if not entry.is_open] if with_past else []
    for entry in [*entries, *others[:MAX_PAST_ENTRIES]]:
        print_lines([*entry_lines(entry), ""])
    if others[MAX_PAST_ENTRIES:]:
        print_lines([f"results.site has {len(others) - MAX_PAST_ENTRIES:,} more that are past."])
    print_lines(status.remarks)
    if lines := [entry.acceptance_line for entry in entries if entry.acceptance_line]:
        print_lines(["To accept a slowdown, add its line under [accepted] in benchlab.toml:"])
        print_lines(f"  {line}" for line in lines[:MAX_ALERTS])
    if any(entry.kind == "standing" and entry.commits and not entry.cause for entry in entries):
        print_lines(["bench.blame finds the commit and the function of each standing regression."])
    newest = f" The newest commit is {short(status.newest.commit)}." if status.newest else ""
    print_lines([f"{status.headline}.{newest}"])


def entry_lines(entry: Entry) -> Iterator[str]:
    if culprit := entry.culprit:
        yield describe_commit(culprit)
        yield from filter(str.strip, [f"  {link_to(culprit)}"])
    else:
        yield entry.place
        yield from (f"  {describe_commit(commit)}" for commit in entry.commits[:MAX_COMMITS])
    width = max(map(len, KINDS))
    for alert in entry.alerts[:MAX_ALERTS]:
        yield f"  {alert.kind:{width}}  {f'{alert.case} {alert.where}'.rstrip()}: {alert.text}"
    if entry.alerts[MAX_ALERTS:]:
        yield f"  --format json has {len(entry.alerts) - MAX_ALERTS:,} more cases."
    yield from (f"  {note}" for note in entry.notes)
    if entry.bisect:
        yield f"  To find the commit: {entry.bisect}"


def _cpu_changes(series: Series) -> list[str]:
    if not series.cpu_changes:
        return []
    cpus = dict.fromkeys(point.cpu or "an unknown one" for point in series.points)
    return [f"{_title(series)}: each CPU is compared only with itself: {'; '.join(cpus)}."]


def _title(series: Series) -> str:
    title = f"{series.suite} {series.label} {series.metric}"
    return f"{title} on {series.machine}" if series.machine else title
