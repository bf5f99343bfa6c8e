"""The target as a launch sees it."""

import errno
import hashlib
import os
import shlex
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from benchlab.errors import BadInput
from benchlab.options import on_target
from benchlab.run_options import RunOptions
from benchlab.suites.base import Failure, Skip
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, Command, Outcome, Target
from benchlab.targets.dry import DryTarget
from benchlab.text import matches_filter

T = TypeVar("T")

SAMPLE_SECONDS = 0.02

_NO_OUTPUT = Path(os.devnull, "empty")
"""Stands for an empty log, which gets no file."""

_SERVERS_OF_BOTH_SIDES = (
    "A setup left a server running, and the servers of both sides run at the same time. "
    "Give each side its own port or socket, or both sides measure the same server."
)
_SERVERS_OF_SEVERAL_CASES = (
    "The setups of several cases left servers running, and all run at the same time. "
    "Give each case its own port or socket, or they all measure the first server."
)


@dataclass(slots=True)
class Step:
    """A command that a launch ran."""

    stage: str
    command: Command
    outcome: Outcome


@dataclass(frozen=True)
class Wrapper:
    """How the commands of one stage are run for a count, a duet or a profile."""

    stage: str
    words: Sequence[str] = ()
    """The words that come before the command's own."""
    env: Mapping[str, str] = field(default_factory=dict)
    """The command's own variables win over these."""
    cpus: Sequence[int] = ()
    slowdown: float = 1.0
    """The factor by which the deadline grows."""

    def around(self, command: Command) -> Command:
        return replace(
            command.with_default_env(self.env),
            argv=[*self.words, *command.argv],
            timeout=command.timeout * self.slowdown,
            cpus=self.cpus or command.cpus,
        )


class Shard(NamedTuple):
    """One of the parts into which `--shard` divides a suite. The first has the number 1."""

    number: int
    parts: int

    def has(self, name: str) -> bool:
        """A case that a launch finds belongs to one shard, whichever others there are."""
        digest = hashlib.sha256(name.encode(errors="replace")).digest()
        return int.from_bytes(digest) % self.parts == self.number - 1


class Selection(NamedTuple):
    """Which cases are wanted of a launch that finds its own."""

    globs: Sequence[str] = ()
    """The globs of `--filter`. Without any, all cases are wanted."""
    names: Collection[str] | None = None
    """In a confirming round, the suspects."""
    shard: Shard | None = None

    def wants(self, name: str, *aliases: str) -> bool:
        if self.names is not None:
            return name in self.names
        if self.shard and not self.shard.has(name):
            return False
        names = name, *aliases
        # The case's params are not known yet, so a glob that is its label counts by the name.
        is_labelled = any(
            glob.startswith(f"{each}[") and "=" in glob[len(each) :]
            for each in names
            for glob in self.globs
        )
        return not self.globs or is_labelled or matches_filter(names, self.globs)


@dataclass
class _SharedWork:
    """What came of the work behind one key of `Site.once`."""

    value: Any = None
    error: Failure | Skip | None = None
    steps: list[Step] = field(default_factory=list)


@dataclass
class SharedState:
    """What the launches of one side share while a target stays open."""

    target: Target
    options: RunOptions
    root: str
    capture: tuple[Path, Path]
    """Where output goes while a command runs. Only output that is not empty is moved to a log.

    Their folder is private, and is the place for anything else that is not masked yet.
    """
    warn: Callable[[str], None]
    record: Callable[[Mapping[str, Any]], None]
    on_send: Callable[[Collection[Path]], None] = lambda paths: None
    """Called with the paths that were sent to the target."""
    session_variables: Mapping[str, str | None] = field(default_factory=dict)
    """Puts commands into the side's worktree and session. Only the local target has any."""
    session_python: str | None = None
    before_wrapped: Callable[[], object] = lambda: None
    """Called just before a wrapped command starts."""
    on_command: Callable[[Command], None] = lambda command: None
    """Called before each command starts."""
    keep_log: Callable[[Path, Path, bool], Path] = lambda source, log, _: source.replace(log)
    """Makes a log of a private file, which may still grow, and returns where to read it."""
    launches_with_servers: set[str] = field(default_factory=set)
    staged: dict[Path, str] = field(default_factory=dict)
    """The place on the target of each path that `Site.stage` was given."""
    teardowns: list[Callable[[], None]] = field(default_factory=list)
    done: dict[Hashable, _SharedWork] = field(default_factory=dict)
    both_sides: dict[Hashable, Any] = field(default_factory=dict)
    """What the sides must decide alike. They have the same dict."""
    has_two_sides: bool = False


@dataclass
class Site:
    """One launch's access to the target, for one sample. Paths on the target are strings."""

    shared: SharedState
    _: KW_ONLY
    name: str
    """The launch's name as a file name."""
    logs: str
    timeout: float
    sample: str = "prepare"
    """Names this sample in file names: `prepare`, `warmup-0`, `measure-3` or `confirm-12`."""
    steps: list[Step] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """The logs that the record is to list."""
    selection: Selection | None = None
    """None when all cases are wanted."""
    wrapper: Wrapper | None = None
    sample_seconds: float = SAMPLE_SECONDS
    """How long a harness is asked to measure each benchmark."""
    iterations: int | None = None
    """For a launch that takes iterations: how many each benchmark must run."""
    method: Literal["plain", "count", "duet"] = "plain"
    """What this start is for. A launch with a `Region` may need to mark or clock it."""
    profiled: bool = False
    """Whether this start is under a profiler, which needs the names of compiled code."""
    traced: bool = False
    """Whether this start is the untimed one that shows which files the launch uses."""
    known_peak: int | None = None
    """The peak memory from another start, for a command of which the target tells none."""
    _in_shared_work: bool = False

    @property
    def root(self) -> str:
        """The folder that this side's launches share, where commands start."""
        return self.shared.root

    @property
    def local(self) -> bool:
        """Whether the target is this machine."""
        return self.shared.target.local

    @property
    def dry(self) -> bool:
        """Whether this is `--dry-run`, where commands succeed with no output."""
        return isinstance(self.shared.target, DryTarget)

    @property
    def has_servers(self) -> bool:
        """Whether a setup of this launch, or one that all launches share, left a daemon."""
        steps = (step for done in self.shared.done.values() for step in done.steps)
        is_own = self.name in self.shared.launches_with_servers
        return is_own or any(step.outcome.left_running for step in steps)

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
        scope: str | None = None,
    ) -> Outcome:
        """Run a command under `--env`, `--cpus` and the deadline.

        `--env` wins over `env`, except where `env` removes a variable with None. With `check`, a
        status other than 0 or a missed deadline raises `Failure`. `logs` names the files for
        standard output and error, which then exist even when empty. With a `scope`, a daemon that
        the command starts lives on until `end_daemons(scope)`.
        """
        shared = self.shared
        command = Command(
            argv,
            timeout or self.timeout,
            self._variables(env),
            cwd or self.root,
            shared.options.cpus or (),
            scope or self._scope(),
        )
        shared.on_command(command)
        in_session = command.with_default_env(shared.session_variables)
        if self.wrapper and self.wrapper.stage == stage:
            in_session = self.wrapper.around(in_session)
            shared.before_wrapped()
        left_running = False
        try:
            outcome = shared.target.run(in_session, *shared.capture)
            left_running = outcome.left_running
        finally:
            kept = self._keep_output(stage, logs, left_running)
        outcome.stdout, outcome.stderr = kept
        outcome.peak_memory = outcome.peak_memory or self.known_peak
        # The record shows the command without the session's variables, such as a long PATH.
        self.steps.append(Step(stage, command, outcome))
        for warning in outcome.warnings:
            self.warn(warning)
        if outcome.left_running and not scope:
            self._warn_of_rival_servers()
        if outcome.failure:
            raise Failure(outcome.failure)
        if check:
            self.check(outcome)
        return outcome

    def check(self, outcome: Outcome) -> None:
        """Raise `Failure` if the last command missed its deadline or had a status other than 0."""
        command = self.steps[-1].command
        if outcome.timed_out:
            raise Failure(f"Killed at the deadline of {command.timeout:g} s.", timed_out=True)
        if outcome.status:
            raise Failure(f"{os.path.basename(command.argv[0])} ended with {outcome.ending}.")

    def end_daemons(self, scope: str | None = None) -> bool:
        """Kill the daemons of a scope, or else of this launch's preparation. Says if it had any."""
        return self.shared.target.end_scope(scope or self._own_scope)

    def at_end(self, teardown: "Callable[[Site], None]") -> None:
        """Have this called when the run leaves the target, also after a failure or Ctrl-C."""
        site = Site(self.shared, name=self.name, logs=self.logs, timeout=self.timeout, sample="end")
        self.shared.teardowns.append(partial(teardown, site))

    def shell(self, script: str, *, timeout: float = HOUSEKEEPING_TIMEOUT) -> str:
        """The output of a short script, such as `ls`. It is not recorded, and must succeed."""
        search_path = self.shared.session_variables.get("PATH")
        if search_path:
            script = f"PATH={shlex.quote(search_path)}\n{script}"
        return self.shared.target.shell(script, timeout=timeout)

    def folder(self, name: str | None = None, *, clean: bool = False) -> str:
        """A folder under `root`, by default this launch's own. `clean` empties it first."""
        path = f"{self.root}/{name or self.name}"
        quoted = shlex.quote(path)
        if clean:
            self.shell(f"rm -rf {quoted} && mkdir -p {quoted}")
        else:
            self.once(("folder", path), lambda: self.shell(f"mkdir -p {quoted}"))
        return path

    def stage(self, location: str | Path) -> str:
        """Where commands find a file or folder that they only read. It is sent if need be."""

        def send() -> str:
            there = self.shared.target.stage(Path(location))
            self.shared.staged[Path(location)] = there
            self.shared.on_send([Path(location)])
            return there

        return on_target(str(location)) or self.once(("stage", str(location)), send)

    def with_python_hook(self, wrapper: Wrapper, hook: Path) -> Wrapper:
        """The wrapper, with a file of this machine as the `sitecustomize` of every Python."""
        folder = self.folder(f".{hook.stem}")
        self.once(("hook", hook), lambda: self.put({f"{folder}/sitecustomize.py": hook}))
        script = 'export PYTHONPATH="$0${PYTHONPATH:+:$PYTHONPATH}"; exec "$@"'
        return replace(wrapper, words=["sh", "-c", script, folder, *wrapper.words])

    def put(self, files: Mapping[str, Path]) -> None:
        """Copy files or folders from this machine to these paths on the target."""
        self.shared.target.put(files)
        self.shared.on_send([Path(source) for source in files.values()])

    def get(self, source: str, destination: Path) -> None:
        """Copy a file or folder from the target.

        A missing one raises `FileNotFoundError`, which fails the launch unless it is caught.
        """
        is_log = destination.is_relative_to(self.logs) and not self.dry
        private = self.shared.capture[0].with_name("fetched")
        try:
            self.shared.target.get(source, private if is_log else destination)
        except (FileNotFoundError, NotADirectoryError) as error:
            raise FileNotFoundError(errno.ENOENT, "No such file on the target", source) from error
        if is_log:
            destination.parent.mkdir(parents=True, exist_ok=True)
            self.shared.keep_log(private, destination, False)

    def log(self, name: str) -> Path:
        """A path in the run's folder, for a file or folder that the record should list."""
        path = Path(self.logs, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        self.kept.append(str(path))
        return path

    @property
    def in_session(self) -> bool:
        """Whether `python()` is the interpreter of the suite's session."""
        return self.local and self.python() == self.shared.session_python

    def python(self) -> str:
        """The interpreter for Python workloads: the user's choice, the session's or an image's."""
        target = self.shared.target
        python = self.shared.options.python or self.shared.session_python or target.python
        if not python:
            raise BadInput(
                f"This suite needs Python on {target.name}. Name an interpreter there with "
                "--python or the lab file's `python` key, or run it in an image with "
                "--on docker:IMAGE."
            )
        return python

    def once(self, key: Hashable, work: Callable[[], T]) -> T:
        """Do work that launches share only once. All who ask get its result, or its failure."""
        if key in self.shared.done:
            done = self.shared.done[key]
            self.steps += [step for step in done.steps if step not in self.steps]
        else:
            done = self.shared.done[key] = self._do_shared_work(work)
        if done.error:
            raise done.error.with_traceback(None)
        value: T = done.value
        return value

    def warn(self, text: str) -> None:
        """Add a warning to the run. The same text is shown once."""
        self.shared.warn(text)

    def record(self, **details: Any) -> None:
        """Add facts about the whole run, such as a tool's version, to the record's `details`."""
        self.shared.record(details)

    @property
    def _own_scope(self) -> str:
        return f"{self.root} {self.name}"

    def _variables(self, env: Mapping[str, str | None] | None) -> Mapping[str, str | None]:
        if not env:
            return self.shared.options.env
        removed = {name: None for name, value in env.items() if value is None}
        return {**env, **self.shared.options.env, **removed}

    def _scope(self) -> str | None:
        """A daemon lives on only if a preparation started it: for the run, or for its launch."""
        if self.sample != "prepare":
            return None
        return self.root if self._in_shared_work else self._own_scope

    def _warn_of_rival_servers(self) -> None:
        if self.shared.has_two_sides or self.shared.options.scan_variants:
            self.warn(_SERVERS_OF_BOTH_SIDES)
        if not self._in_shared_work:
            self.shared.launches_with_servers.add(self.name)
        if len(self.shared.launches_with_servers) > 1:
            self.warn(_SERVERS_OF_SEVERAL_CASES)

    def _do_shared_work(self, work: Callable[[], Any]) -> _SharedWork:
        done = _SharedWork()
        earlier_steps = len(self.steps)
        was_in_shared_work, self._in_shared_work = self._in_shared_work, True
        try:
            done.value = work()
        except (Failure, Skip) as error:
            done.error = error
        finally:
            self._in_shared_work = was_in_shared_work
        done.steps = self.steps[earlier_steps:]
        return done

    def _log_names(self, stage: str) -> tuple[str, str]:
        earlier = sum(step.stage == stage for step in self.steps)
        stem = f"{self.sample}.{stage}{earlier + 1}" if earlier else f"{self.sample}.{stage}"
        return f"{stem}.out", f"{stem}.err"

    def _keep_output(self, stage: str, names: tuple[str, str] | None, growing: bool) -> list[Path]:
        """Move the captured streams to logs. An empty one is kept only if `names` asks for it."""
        paths = [_NO_OUTPUT, _NO_OUTPUT]
        for index, captured in enumerate(self.shared.capture):
            try:
                if os.stat(captured).st_size or names:
                    name = (names or self._log_names(stage))[index]
                    paths[index] = self.shared.keep_log(captured, self.log(name), growing)
            except FileNotFoundError:
                continue
        return paths
