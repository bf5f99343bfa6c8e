"""The launches: the default operators in each mode, or the user's scripts and pytest ids."""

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
from benchlab.suites.base import Failure, Launch, Measurement, Plan, Result
from benchlab.suites.mindspore import _operators, findings
from benchlab.suites.mindspore.logs import ThreadLogs, in_one_stream, logging_environment, read_log
from benchlab.suites.mindspore.pairing import Calls, pair_up
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome

_PYTEST = ("-m", "pytest", "-s", "--disable-warnings", "-p", "no:cacheprovider")
"""Without -s, pytest would capture the log."""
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
        site.put(
            {os.path.normpath(f"{folder}/{name}"): Path(at) for name, at in self.files.items() if not on_target(at)}
        )
        for name, source in self.files.items():
            if there := on_target(source):
                site.shell(shlex.join(["ln", "-sfn", there, f"{folder}/{name}"]))
        return {}

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        env = logging_environment(full=self.values["full_log"])
        if _in_session(site, self.values):
            env["PYTHONDONTWRITEBYTECODE"] = (
                ""  # uv compiles nothing, and without bytecode each import takes seconds more.
            )
        argv = in_one_stream([site.python(), *self.words])
        outcome = site.run(argv, env=env, cwd=self.cwd or site.folder(), check=False)
        calls, log = self._read(site, outcome), shown(outcome.stdout)
        if note := findings.unread_note(calls, log):
            site.warn(note)
        if faults := self._faults(outcome, calls, log):
            raise Failure(" ".join(faults), timed_out=outcome.timed_out, details=findings.details(calls))
        yield Result(_metrics(calls, outcome), details=findings.details(calls))

    def _read(self, site: Site, outcome: Outcome) -> Calls:
        if not outcome.stdout.exists():
            return Calls()
        lines = read_log(outcome.stdout)
        return pair_up(
            ThreadLogs(site.log(f"{site.sample}.threads")).tee(lines) if self.values["thread_logs"] else lines
        )

    def _faults(self, outcome: Outcome, calls: Calls, log: str) -> list[str]:
        faults = findings.faults_of_run(outcome, calls, log)
        if not faults and calls.executions < self.executions:
            return [f"Only {calls.executions} of {self.executions} executions reached oneDNN. Try each of --operators."]
        if any(fault.startswith(("ModuleNotFoundError", "FileNotFoundError")) for fault in faults):
            return [*faults, "Name what the workload needs with --files or --requirements."]
        return faults


def make_plan(values: Values) -> Plan:
    extra = shlex.split(values["args"] or "")
    own = [
        *(_own(values, script, (), "", extra) for script in values["script"]),
        *(
            _own(values, test.split("::")[0], _PYTEST, "".join(test.partition("::")[1:]), extra)
            for test in values["pytest"]
        ),
    ]
    inputs = [source for launch in own for source in launch.files.values()]
    return Plan(own or [_default(values, mode) for mode in dict.fromkeys(values["mode"])], inputs=inputs)


def _default(values: Values, mode: str) -> Workload:
    operators, steps = values["operators"], values["steps"]
    return Workload(
        name="operators",
        params={"mode": mode},
        values=values,
        words=["operators.py", mode, str(steps), *operators],
        files={"operators.py": _operators.__file__},
        executions=steps * len(operators),
    )


def _own(values: Values, location: str, runner: Sequence[str], test: str, extra: Sequence[str]) -> Workload:
    """A file on the target runs where it is. Any other is copied, and keeps its place in a folder of `--files`."""
    name, files = os.path.basename(location) + test, values["files"]
    if there := on_target(location):
        if files:
            raise BadInput(f"{location} runs where it is, so --files cannot be put beside it. Leave --files out.")
        return Workload(name=name, values=values, words=[*runner, there + test, *extra], cwd=os.path.dirname(there))
    for source in (location, *files):
        if not (values["dry_run"] or on_target(source) or os.path.exists(source)):
            raise BadInput(f"There is no file {source}.")
    script = Path(location)
    root = min([script.parent, *(Path(at) for at in files if script.is_relative_to(at) and at != location)])
    placed = {_place(Path(on_target(at) or at), root): at for at in (location, *files)}
    if len(placed) < len({location, *files}):
        raise BadInput("Two of the workload's files have the same name. Give --files a folder that holds them all.")
    return Workload(name=name, values=values, words=[*runner, f"./{_place(script, root)}{test}", *extra], files=placed)


def _place(source: Path, root: Path) -> str:
    return str(source.relative_to(root)) if source.is_relative_to(root) else source.name


def _in_session(site: Site, values: Values) -> bool:
    return site.local and site.python() == f"{os.environ.get('BENCHLAB_SESSION')}/bin/python"


def _find_mindspore(site: Site, values: Values) -> None:
    """Record MindSpore's version, without the seconds that importing it takes."""
    python = site.python()
    outcome = site.run([python, "-c", _FIND_VERSION], stage="version", check=False)
    version = "".join(read_log(outcome.stdout)) if outcome.stdout.exists() else ""
    if not site.dry and (outcome.status or not version):
        cause = f"ended with {outcome.ending}" if outcome.status else "has no MindSpore"
        raise BadInput(f"{python} {cause}. Name another with --python, or use --on docker:mindspore.")
    site.record(mindspore=version)
    if values["requirements"] and not _in_session(site, values):
        site.warn(f"--requirements are installed only in benchlab's own session, so {python} must have them already.")


def _metrics(calls: Calls, outcome: Outcome) -> dict[str, Measurement]:
    kinds: dict[str, float] = defaultdict(float)
    for call, tally in calls.operators.items():
        kinds[call.prim_kind] += tally.total_ms
    return {
        "onednn_time": Measurement(calls.total_ms / 1000, "s"),
        **{f"{kind}_time": Measurement(ms / 1000, "s") for kind, ms in sorted(kinds.items())},
        "wall_time": Measurement(outcome.wall_time, "s"),
    }
