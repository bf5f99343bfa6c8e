"""`bench.bisect`: the commit behind a regression."""

from benchlab.engine.flags import FORMAT, STORE
from benchlab.options import Option, Values, path, seconds, switch
from benchlab.tasks.task import Task


def _bisect(values: Values) -> int:
    from benchlab.tasks.bisection.search import bisect

    return bisect(values)


_OPTIONS = (
    Option("repo", "The git repository. Its checkout is left alone.", path, ".", metavar="DIR"),
    Option("good", "A revision from before the change.", metavar="REV"),
    Option("bad", "A revision from after it.", default="HEAD", metavar="REV"),
    Option(
        "build",
        "A shell line that builds a commit, run in its worktree. Default: none.",
        metavar="CMD",
    ),
    Option(
        "task", "What to measure, with {worktree} for a commit's folder.", metavar="'TASK FLAGS'"
    ),
    Option("build-timeout", "The deadline of each build.", seconds, 3600.0, metavar="SECONDS"),
    Option("incremental", "Keep what the last build left in the worktree.", switch),
    Option(
        "out",
        "The folder for build logs and runs. Default: a new one in the store.",
        path,
        metavar="DIR",
    ),
    STORE,
    FORMAT,
)

TASKS = (Task("bench.bisect", "Find the commit behind a regression.", _OPTIONS, _bisect),)
