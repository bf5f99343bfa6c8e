"""Tells the noxfile what a task's session must hold.

    python -m benchlab.tasks.nox_session FOLDER TASK [FLAGS]

FOLDER is the environment that nox made, or empty. If it is new and suits the task, this prints
what nox is to install there, as JSON. Any other session that the task needs is made here.
"""

import sys
from pathlib import Path

from benchlab.engine import sessions
from benchlab.engine.planning import ensure_sessions
from benchlab.engine.signals import interruptible
from benchlab.suites import find_suite
from benchlab.tasks.output import print_json
from benchlab.tasks.preparser import parse
from benchlab.tasks.status import OK, guarded, say
from benchlab.tasks.suite_tasks import suite_task
from benchlab.workflows.measure import request_for


def main(folder: str, task: str, *words: str) -> int:
    suite = find_suite(task)
    if not suite or "--help" in words or "-h" in words:
        return OK
    given = parse(suite_task(suite), words)
    if not given and any(flag.positional for flag in suite.flags):
        return OK  # Without its file, a suite has no known requirements.
    request = request_for(suite, given)
    if request.options.dry_run:
        return OK
    needs, *others = map(request.needs, request.variants)
    is_new = folder and not Path(folder, sessions.STAMP).exists()
    if is_new and needs.session and not needs.python and all(other == needs for other in others):
        print_json({"requirements": needs.requirements, "key": sessions.key_of(needs)})
    else:
        ensure_sessions(request, say)
    return OK


if __name__ == "__main__":
    with interruptible():
        sys.exit(guarded(lambda: main(*sys.argv[1:])))
