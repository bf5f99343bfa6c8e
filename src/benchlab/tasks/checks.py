"""benchlab's own tests, as a task of the checkout."""

import subprocess
import sys
from dataclasses import dataclass, field

from benchlab.options import Options
from benchlab.paths import CHECKOUT
from benchlab.tasks.task import task


@dataclass(frozen=True, kw_only=True)
class PytestOptions(Options):
    rest: list[str] = field(default_factory=list)


if CHECKOUT:

    @task("test")
    def _test(options: PytestOptions) -> int:
        """Run benchlab's tests. Words after -- go to pytest."""
        nox = [sys.executable, "-m", "nox", "-f", f"{CHECKOUT}/noxfile.py", "-s", "tests"]
        return subprocess.call([*nox, "--", *options.rest])
