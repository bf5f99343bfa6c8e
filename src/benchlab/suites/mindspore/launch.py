"""`bench.mindspore`: run the default operators or the user's workloads, and check their logs."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import on_target
from benchlab.paths import shown
from benchlab.suites.base import Failure, Launch, Measurement, Plan, Region, Result
from benchlab.suites.mindspore import _operators, description, logs
from benchlab.suites.mindspore.options import DEFAULT_STEPS, MindsporeOptions
from benchlab.suites.mindspore.pairing import Calls, pair_up
from benchlab.suites.site import Site
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, Outcome
from benchlab.text import log_tail

# Prints the version without the seconds that an import takes, or nothing if there is no MindSpore.
_PRINT_VERSION = """\
import importlib.metadata, importlib.util
versions = [each.version for each in importlib.metadata.distributions(name="mindspore")]
if versions or importlib.util.find_spec("mindspore"):
    print(" ".join(versions) or "unknown")"""

# Without -s, pytest would capture the log.
_PYTEST = ("-m", "pytest", "-s", "--disable-warnings", "-p", "no:cacheprovider")

_CALLS = Region("its calls of oneDNN")


@dataclass(frozen=True, kw_only=True)
class Workload(Launch):
    options: MindsporeOptions
    words: Sequence[str]
    """The interpreter's arguments."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The source of each file, by its path in the launch's folder."""
    cwd: str | None = None
    """The folder to run in, if it is not the launch's own."""
    executions: int = 0
    """How many executions must reach oneDNN."""
    region: Region | None = _CALLS

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        site.once("mindspore", lambda: self._record_version(site))
        copies = {}
        links = {}
        for name, source in self.files.items():
            destination = os.path.normpath(f"{site.folder()}/{name}")
            path_on_target = on_target(source)
            if path_on_target:
                links[destination] = path_on_target
            else:
                copies[destination] = Path(source)
        site.put(copies)
        for destination, source in links.items():
            site.shell(shlex.join(["ln", "-sfn", source, destination]))
        return {}

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        env = logs.logging_environment(full=self.options.full_log)
        if site.in_session:
            # uv compiles no bytecode, and without it MindSpore's import takes twice as long.
            env["PYTHONDONTWRITEBYTECODE"] = ""
        argv = logs.with_merged_output([site.python(), *self.words])
        outcome = site.run(argv, env=env, cwd=self.cwd or site.folder(), check=False)

        calls = self._read_calls(site, outcome.stdout)
        log = shown(outcome.stdout)
        for warning in description.warnings(calls, log):
            site.warn(warning)
        details = description.details(calls)
        faults = self._faults(outcome, calls, log)
        if faults:
            raise Failure(" ".join(faults), timed_out=outcome.timed_out, details=details)
        yield Result(_metrics(calls, outcome), details=details)

    def _record_version(self, site: Site) -> None:
        python = site.python()
        argv = [python, "-c", _PRINT_VERSION]
        outcome = site.run(argv, stage="version", timeout=HOUSEKEEPING_TIMEOUT, check=False)
        version = log_tail(outcome.stdout, lines=1)
        if not site.dry and (outcome.status or not version):
            cause = f"ended with {outcome.ending}" if outcome.status else "has no MindSpore"
            raise BadInput(
                f"{python} {cause}. Name another with --python, or use --on docker:mindspore."
            )
        site.record(mindspore=version)
        if self.options.requirements and not site.in_session:
            site.warn(
                "--requirements are installed only in benchlab's own session, "
                f"so {python} must have them already."
            )

    def _read_calls(self, site: Site, log: Path) -> Calls:
        if not log.exists():  # Empty output gets no file.
            return Calls()
        lines = logs.read_log(log)
        if self.options.thread_logs:
            lines = logs.ThreadLogs(site.log(f"{site.sample}.threads")).tee(lines)
        return pair_up(lines)

    def _faults(self, outcome: Outcome, calls: Calls, log: str) -> list[str]:
        faults = description.faults_of_run(outcome, calls, log)
        if any(fault.startswith(("ModuleNotFoundError", "FileNotFoundError")) for fault in faults):
            faults.append("Name what the workload needs with --files or --requirements.")
        if faults:
            return faults
        if calls.executions < self.executions:
            return [
                f"Only {calls.executions} of {self.executions} executions reached oneDNN. "
                "Try each of --operators."
            ]
        # Markers have the time of day, which can jump. No call can outlast its process.
        if calls.clock_set_back or calls.longest_ms / 1000 > outcome.wall_time + 1:
            return ["The target's clock was changed during a call, so its times are wrong."]
        return []


def _metrics(calls: Calls, outcome: Outcome) -> dict[str, Measurement]:
    resolution = 1.0 if calls.whole_seconds else 1e-6
    ms_by_kind: dict[str, float] = defaultdict(float)
    for call, cost in calls.operators.items():
        ms_by_kind[call.prim_kind] += cost.total_ms

    metrics = {"onednn_time": Measurement(calls.total_ms / 1000, "s", resolution=resolution)}
    for kind, ms in sorted(ms_by_kind.items()):
        metrics[f"{kind}_time"] = Measurement(ms / 1000, "s", resolution=resolution)
    metrics["wall_time"] = Measurement(outcome.wall_time, "s")
    return metrics


def make_plan(options: MindsporeOptions) -> Plan:
    if not options.has_own_workload:
        return Plan([_default_workload(options, mode) for mode in dict.fromkeys(options.mode)])
    launches = [_own_workload(options, script) for script in options.script]
    for test in options.pytest:
        file, separator, selector = test.partition("::")
        launches.append(_own_workload(options, file, _PYTEST, separator + selector))
    return Plan(launches, inputs=[file for launch in launches for file in launch.files.values()])


def _default_workload(options: MindsporeOptions, mode: str) -> Workload:
    """All operators share a process, because importing MindSpore takes far longer than they do."""
    steps = options.steps or DEFAULT_STEPS
    return Workload(
        name="operators",
        params={"mode": mode},
        options=options,
        words=["operators.py", mode, str(steps), *options.operators],
        files={"operators.py": _operators.__file__},
        executions=steps * len(options.operators),
    )


def _own_workload(
    options: MindsporeOptions, file: str, runner: Sequence[str] = (), selector: str = ""
) -> Workload:
    """`selector` is the `::test` that follows the file in a pytest id."""
    name = os.path.basename(file) + selector
    if "script" in options.versus or "pytest" in options.versus:
        name = "workload"  # The two sides are compared only if their cases have one name.
    args = shlex.split(options.args or "")

    path_on_target = on_target(file)
    if path_on_target:
        if options.files:
            raise BadInput(
                f"{file} runs where it is, so nothing is put beside it. Leave out --files."
            )
        words = [*runner, path_on_target + selector, *args]
        return Workload(
            name=name, options=options, words=words, cwd=os.path.dirname(path_on_target)
        )

    root = _root_folder(file, options.files)
    words = [*runner, f"./{Path(file).relative_to(root)}{selector}", *args]
    files = _layout([file, *options.files], root)
    return Workload(name=name, options=options, words=words, files=files)


def _root_folder(script: str, others: Sequence[str]) -> Path:
    """The outermost of the other paths that holds the script, or else the script's own folder."""
    parents = Path(script).parents
    return min([parents[0], *(Path(other) for other in others if Path(other) in parents)])


def _layout(sources: Sequence[str], root: Path) -> dict[str, str]:
    """Files by their path in the launch's folder: relative to `root`, or else their bare name."""
    files: dict[str, str] = {}
    for source in sources:
        if not on_target(source) and not os.path.exists(source):
            raise BadInput(f"There is no file {source}.")
        if Path(source).is_relative_to(root):
            name = str(Path(source).relative_to(root))
        else:
            name = Path(on_target(source) or source).name
        if files.setdefault(name, source) != source:
            raise BadInput(
                f"{files[name]} and {source} have the same name. "
                "Give --files a folder that holds both."
            )
    return files
