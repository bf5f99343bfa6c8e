"""`bench.blame`: takes each standing regression to its commit and its function."""

from dataclasses import replace
from pathlib import Path

from benchlab.errors import BadInput, CheckFailed
from benchlab.lazy import lazy_imports
from benchlab.options import Values
from benchlab.run_options import RunOptions
from benchlab.tasks.history import status_as_json
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.revisions import RUN_FLAGS, read_task
from benchlab.tasks.status import FAILED, OK, say
from benchlab.tasks.task import Task
from benchlab.workflows.revision_options import BisectOptions, BlameOptions

with lazy_imports():
    from benchlab.lab import file as lab_file
    from benchlab.report import history as printing
    from benchlab.results import alerts, store
    from benchlab.tasks import running
    from benchlab.workflows import bisect, blame, catalog, git, history, stored_run

_NOT_FOR_SEVERAL_RUNS = ("out", "detach", "explain")
_RUN_FLAGS = [flag for flag in RUN_FLAGS if flag.key not in _NOT_FOR_SEVERAL_RUNS]


def _blame(given: Values) -> int:
    options, run = BlameOptions.from_values(given), RunOptions.from_values(given)
    repo = git.Checkout.open(Path(options.repo)).top_level()
    stored = catalog.Catalog(Path(run.store), say)
    query = history.HistoryQuery(
        suite=options.suite,
        machine=run.machine,
        branch=options.branch,
        globs=run.filter,
        metrics=run.metric,
        threshold=given.get("threshold"),
        folder=repo.folder,
    )
    has_task = bool(options.task or lab_file.find_project(repo.folder).tasks)
    wanted = list(filter(blame.is_wanted, _status(stored, query).entries))
    is_whole = True
    for entry in wanted:
        say(f"{entry.place}: {entry.alerts[0].case}, {entry.alerts[0].text}")
        try:
            if not run.dry_run:
                recorded = {} if has_task else blame.recorded_task(entry, stored.folder)
                _find_cause(entry, {**recorded, **given}, stored.folder)
        except (BadInput, CheckFailed) as error:  # The other ranges may still have an answer.
            say(f"warning: {error}")
            is_whole = False
    status = _status(stored, query)
    status = replace(status, entries=[it for it in status.entries if it.kind == "standing"])
    if run.as_json:
        print_json(status_as_json(status))
    else:
        print_lines(line for entry in status.entries for line in printing.entry_lines(entry))
        print_lines([] if status.entries else ["No regression stands."])
    return OK if is_whole else FAILED


def _status(stored: "catalog.Catalog", query: "history.HistoryQuery") -> "alerts.Status":
    def find(whole: "history.History") -> "alerts.Status":
        return whole.status(alert for case in whole.chosen_cases() for alert in case.alerts)

    return history.ask(stored, query, find)


def _find_cause(entry: "alerts.Entry", given: Values, store_folder: Path) -> None:
    own = {key: value for key, value in given.items() if key not in ("suite", "branch")}
    flags = blame.bisect_flags(entry)
    flags = {**own, **flags, "tolerance": own.get("tolerance", flags["tolerance"])}
    options = BisectOptions.from_values(flags)
    task, run = read_task("bench.blame", options, flags, sides=2)
    folder = store_folder / store.new_id("bisect")
    bisect.begin(options, task, folder, flags)
    try:
        found = bisect.search(options, task, folder, say)
    except bisect.EndsAlike as error:
        if error.ends.outcome != "passed":
            raise
        blame.keep(error.ends, entry, store_folder)
        return
    if bisect.is_improvement(found.change):
        raise CheckFailed(
            f"Side by side, the later end is better: {bisect.describe(found.change)}."
        )
    if len(found.suspects) > 1:
        among = ", ".join(commit.short for commit in found.suspects)
        raise CheckFailed(f"Skipped commits hide the first bad commit. It is among {among}.")
    running.explain_first_bad(folder, run)
    blame.keep(stored_run.StoredRun.find(str(folder), store_folder), entry, store_folder)


_BLAME = Task(
    "bench.blame",
    "Find and store the commit and the function of each standing regression.",
    [*BlameOptions.flags(), *_RUN_FLAGS],
    _blame,
)
