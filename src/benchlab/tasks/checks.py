"""benchlab's own tests, as a task of the checkout."""

import os
import sys

from benchlab.options import Values
from benchlab.paths import CHECKOUT
from benchlab.tasks.task import Task


def _test(values: Values) -> int:
    nox = [sys.executable, "-m", "nox", "-f", f"{CHECKOUT}/noxfile.py", "-s", "tests"]
    os.execv(sys.executable, [*nox, "--", *values["rest"]])


TASKS = (
    (Task("test", "Run benchlab's tests. Words after -- go to pytest.", (), _test, True),)
    if CHECKOUT
    else ()
)
