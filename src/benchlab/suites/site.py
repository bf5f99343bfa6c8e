"""The target as a launch sees it."""

import os
import shlex
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from benchlab.errors import BadInput
from benchlab.options import on_target
from benchlab.suites.base import Failure, Skip
from benchlab.suites.options import RunOptions
from benchlab.targets.base import Command, Outcome, Target
from benchlab.targets.dry import DryTarget

T = TypeVar("T")

_NO_OUTPUT = Path(os.devnull, "empty")
"""Stands for an empty log, which gets no file."""

_SERVERS_OF_BOTH_SIDES = (
    "A setup left a server running, and the servers of both sides run at the same time. "
    "Give each side its own port or socket, or both sides measure the same server."
)


@dataclass(frozen=True, slots=True)
class Step:
    """A command that a launch ran."""

    stage: str
    command: Command
    outcome: Outcome


@dataclass
class SharedState:
    """What the launches of one side share while a target stays open."""

    target: Target
    options: RunOptions
    root: str
    capture: tuple[Path, Path]
    """Where output goes while a command runs. Only output that is not empty moves on to a log."""
    warn: Callable[[str], None]
    record: Callable[[Mapping[str, Any]], None]
    done: dict[Hashable, tuple[Any, Exception | None, list[Step]]] = field(default_factory=dict)


class Site:
    """One launch's access to the target, for one preparation or one sample. Paths there are strings."""

    def __init__(self, shared: SharedState, *, name: str, logs: str, timeout: float) -> None:
        self._shared = shared
        self._name = name
        self._logs = logs
        self._timeout = timeout
        self.sample = "prepare"
        """Names this sample in file names: `prepare`, `warmup-0`, `measure-3` or `confirm-12`."""
        self.steps: list[Step] = []
        self.kept: list[str] = []
        self._in_shared_work = False

    @property
    def root(self) -> str:
        """The folder that this side's launches share, where commands start."""
        return self._shared.root

    @property
    def local(self) -> bool:
        """Whether the target is this machine."""
        return self._shared.target.local

    @property
    def dry(self) -> bool:
        """Whether this is `--dry-run`, where commands succeed with no output and a `Failure` is ignored."""
        return isinstance(self._shared.target, DryTarget)

    def run(
        self,
        argv: Sequence[str],
        *,
        stage: str = "run",
        env: Mapping[str, str | None] | None = None,
        cwd: str | None = None,
        timeout: float | None = None,
        check: bool = True,
        logs: tuple[str, str] | None = None,
    ) -> Outcome:
        """Run a command under `--env`, `--cpus` and the deadline. `--env` wins over `env`, but for its Nones.

        With `check`, a status other than 0 or a missed deadline raises `Failure`. `logs` names the files for
        standard output and error; those exist even when empty.
        """
        options, changes = self._shared.options, env or {}
        removed = {name: None for name, value in changes.items() if value is None}
        environment = {**changes, **options.env, **removed}
        command = Command(
            argv,
            timeout or self._timeout,
            environment,
            cwd or self.root,
            options.cpus or (),
            self._scope(),
        )
        repeat = sum(step.stage == stage for step in self.steps)
        stem = f"{self.sample}.{stage}{repeat + 1 if repeat else ''}"
        try:
            outcome = self._shared.target.run(command, *self._shared.capture)
        finally:
            stdout, stderr = self._keep_output(
                logs or (f"{stem}.out", f"{stem}.err"), always=bool(logs)
            )
        outcome = replace(outcome, stdout=stdout, stderr=stderr)
        self.steps.append(Step(stage, command, outcome))
        for warning in outcome.warnings:
            self.warn(warning)
        if outcome.left_running and options.versus:
            self.warn(_SERVERS_OF_BOTH_SIDES)
        if outcome.failure:
            raise Failure(outcome.failure)
        if check:
            self.check(outcome)
        return outcome

    def end_daemons(self) -> bool:
        """Kill the servers that this launch's preparation started. Returns whether it had any."""
        return self._shared.target.end_scope(self._own_scope)

    @property
    def _own_scope(self) -> str:
        return f"{self._shared.root} {self._name}"

    def _scope(self) -> str | None:
        """A daemon lives on only if a preparation started it: for the run, or for its launch."""
        if self.sample != "prepare":
            return None
        return self._shared.root if self._in_shared_work else self._own_scope

    def check(self, outcome: Outcome) -> None:
        """Raise `Failure` if the last command missed its deadline or ended with a status other than 0."""
        step = self.steps[-1]
        if outcome.timed_out:
            raise Failure(f"Killed at the deadline of {step.command.timeout:g} s.", timed_out=True)
        if outcome.status:
            raise Failure(f"{os.path.basename(step.command.argv[0])} ended with {outcome.ending}.")

    def shell(self, script: str) -> str:
        """The output of a short script that looks around, such as `ls`. It is not recorded, and must succeed."""
        return self._shared.target.shell(script)

    def folder(self, name: str | None = None, *, clean: bool = False) -> str:
        """A folder under `root`, by default this launch's own. `clean` empties it first."""
        path = f"{self.root}/{name or self._name}"
        quoted = shlex.quote(path)
        if clean:
            self.shell(f"rm -rf {quoted} && mkdir -p {quoted}")
        else:
            self.once(("folder", path), lambda: self.shell(f"mkdir -p {quoted}"))
        return path

    def stage(self, location: str | Path) -> str:
        """Where commands find a file or folder that they only read or execute. It is sent if it must be."""
        if there := on_target(str(location)):
            return there
        return self.once(
            ("stage", str(location)), lambda: self._shared.target.stage(Path(location))
        )

    def put(self, files: Mapping[str, Path]) -> None:
        """Copy files or folders from this machine to these paths on the target."""
        self._shared.target.put(files)

    def get(self, source: str, destination: Path) -> None:
        """Copy a file or folder from the target, or raise `FileNotFoundError`."""
        self._shared.target.get(source, destination)

    def log(self, name: str) -> Path:
        """A path on this machine, in the run's folder, for a file or folder that the record should list."""
        path = Path(self._logs, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.kept.append(str(path))
        return path

    @property
    def in_session(self) -> bool:
        """Whether `python()` is the interpreter of the suite's session."""
        return self.local and self.python() == f"{os.environ.get('BENCHLAB_SESSION')}/bin/python"

    def python(self) -> str:
        """The interpreter for Python workloads: the session's, an image's, or the one that the user named."""
        target = self._shared.target
        if python := self._shared.options.python or target.python:
            return python
        raise BadInput(
            f"This suite needs Python on {target.name}. Name an interpreter there with --python or the lab "
            "file's `python` key, or run it in an image with --on docker:IMAGE."
        )

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """Do work that launches share only once. All who ask get its result, or its failure."""
        done = self._shared.done
        if key not in done:
            first = len(self.steps)
            was_in_shared_work, self._in_shared_work = self._in_shared_work, True
            try:
                done[key] = work(), None, self.steps[first:]
            except (Failure, Skip) as error:
                done[key] = None, error, self.steps[first:]
            finally:
                self._in_shared_work = was_in_shared_work
        else:
            self.steps += [step for step in done[key][2] if step not in self.steps]
        if failure := done[key][1]:
            raise failure.with_traceback(None)
        result: T = done[key][0]
        return result

    def warn(self, text: str) -> None:
        """Add a warning to the run. The same text is shown once."""
        self._shared.warn(text)

    def record(self, **details: Any) -> None:
        """Add facts about the whole run, such as a tool's version, to the record's `details`."""
        self._shared.record(details)

    def _keep_output(self, names: tuple[str, str], *, always: bool) -> list[Path]:
        paths = []
        for captured, name in zip(self._shared.capture, names, strict=True):
            try:
                keep = os.stat(captured).st_size or always
                paths.append(captured.replace(self.log(name)) if keep else _NO_OUTPUT)
            except FileNotFoundError:
                paths.append(_NO_OUTPUT)
        return paths
