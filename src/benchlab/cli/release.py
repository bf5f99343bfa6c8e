"""`lab.release`: freeing a target that a run holds."""

from benchlab.cli.output import print_lines
from benchlab.cli.status import OK
from benchlab.cli.tasks import Task
from benchlab.engine.flags import ON
from benchlab.options import Values


def _release(values: Values) -> int:
    from benchlab.engine.release import release

    for name, holders in release(values["on"]):
        print_lines([f"Freed {name}, which was held by {holder}." for holder in holders] or [f"{name} is free."])
    return OK


TASKS = (Task("lab.release", "Free a target's lease. A run that still holds it stops.", (ON,), _release),)
