"""Running one workload with logging on, and judging its log."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import Values, on_target
from benchlab.paths import shown
from benchlab.suites.base import Failure, Launch, Measurement, Result
from benchlab.suites.mindspore import findings
from benchlab.suites.mindspore.logs import ThreadLogs, in_one_stream, logging_environment, read_log
from benchlab.suites.mindspore.pairing import Calls, pair_up
from benchlab.suites.site import Site
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, Outcome
from benchlab.text import log_tail

_CACHE_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}
"""uv compiles nothing, and without bytecode MindSpore takes more than twice as long to import."""
_FIND_VERSION = """\
import importlib.metadata as m, importlib.util as u
print(*[d.version for d in m.distributions(name="mindspore")] or ["unknown"] * bool(u.find_spec("mindspore")))"""


@dataclass(frozen=True, kw_only=True)
class Workload(Launch):
    values: Values
    words: Sequence[str]
    """What follows the interpreter."""
    files: Mapping[str, str] = field(default_factory=dict)
    """Where each file comes from, by its path in the launch's folder."""
    cwd: str | None = None
    """By default, the launch's folder."""
    executions: int = 0
    """How many the workload is known to make."""

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        site.once("mindspore", partial(_find_mindspore, site, self.values))
        folder = site.folder()
        files = {
            os.path.normpath(f"{folder}/{name}"): source for name, source in self.files.items()
        }
        site.put({place: Path(source) for place, source in files.items() if not on_target(source)})
        for place, source in files.items():
            if there := on_target(source):
                site.shell(shlex.join(["ln", "-sfn", there, place]))
        return {}

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        env = logging_environment(full=self.values["full_log"]) | (
            _CACHE_BYTECODE if _in_session(site) else {}
        )
        argv = in_one_stream([site.python(), *self.words])
        outcome = site.run(argv, env=env, cwd=self.cwd or site.folder(), check=False)
        calls, log = self._read(site, outcome), shown(outcome.stdout)
        if note := findings.unread_note(calls, log):
            site.warn(note)
        if faults := self._faults(outcome, calls, log):
            raise Failure(
                " ".join(faults), timed_out=outcome.timed_out, details=findings.details(calls)
            )
        yield Result(_metrics(calls, outcome), details=findings.details(calls))

    def _read(self, site: Site, outcome: Outcome) -> Calls:
        lines = read_log(outcome.stdout) if outcome.stdout.exists() else iter(())
        if self.values["thread_logs"] and outcome.stdout.exists():
            lines = ThreadLogs(site.log(f"{site.sample}.threads")).tee(lines)
        return pair_up(lines)

    def _faults(self, outcome: Outcome, calls: Calls, log: str) -> list[str]:
        faults = findings.faults_of_run(outcome, calls, log)
        if not faults and calls.executions < self.executions:
            return [
                f"Only {calls.executions} of {self.executions} executions reached oneDNN. Try each of --operators."
            ]
        if any(fault.startswith(("ModuleNotFoundError", "FileNotFoundError")) for fault in faults):
            return [*faults, "Name what the workload needs with --files or --requirements."]
        return faults


def _in_session(site: Site) -> bool:
    return site.local and site.python() == f"{os.environ.get('BENCHLAB_SESSION')}/bin/python"


def _find_mindspore(site: Site, values: Values) -> None:
    """Record MindSpore's version, without the seconds that importing it takes."""
    python = site.python()
    outcome = site.run(
        [python, "-c", _FIND_VERSION], stage="version", timeout=HOUSEKEEPING_TIMEOUT, check=False
    )
    version = log_tail(outcome.stdout, lines=1)
    if not site.dry and (outcome.status or not version):
        cause = f"ended with {outcome.ending}" if outcome.status else "has no MindSpore"
        raise BadInput(
            f"{python} {cause}. Name another with --python, or use --on docker:mindspore."
        )
    site.record(mindspore=version)
    if values["requirements"] and not _in_session(site):
        site.warn(
            f"--requirements are installed only in benchlab's own session, so {python} must have them already."
        )


def _metrics(calls: Calls, outcome: Outcome) -> dict[str, Measurement]:
    kinds: dict[str, float] = defaultdict(float)
    for call, tally in calls.operators.items():
        kinds[call.prim_kind] += tally.total_ms
    return {
        "onednn_time": Measurement(calls.total_ms / 1000, "s"),
        **{f"{kind}_time": Measurement(ms / 1000, "s") for kind, ms in sorted(kinds.items())},
        "wall_time": Measurement(outcome.wall_time, "s"),
    }
