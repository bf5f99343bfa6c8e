"""The target at the end of any chain of hops."""

import shlex
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.options import cpu_list
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, Command, Outcome, Settings, Target
from benchlab.targets.facts import machine_facts
from benchlab.targets.hops.base import INIT_TIMEOUT, Hop
from benchlab.targets.local import LocalTarget, remove_tree
from benchlab.targets.remote.calls import CallSession
from benchlab.targets.remote.files import Files
from benchlab.targets.remote.runner import CLOCKS, COMMAND, Report, mask
from benchlab.targets.remote.session import Session
from benchlab.targets.remote.stream import StreamSession

KILLED = 137


class RemoteTarget(Target):
    """Runs commands through `remote/runner.sh` on `hop`. It opens and closes the hops that it is given."""

    def __init__(
        self, name: str, settings: Settings, hops: Sequence[Hop], *, hop: Hop | None = None
    ) -> None:
        super().__init__(name, settings)
        self.hops = hops
        self._hop = hop or hops[-1]
        self._aborted = threading.Event()
        self._live: Session | None = None
        self._host: Target | None = None
        self._staged: dict[Path, str] = {}
        self._allowed_cpus: set[tuple[int, ...]] = {()}

    def open(self, reached: Callable[[Hop], None] = lambda hop: None) -> None:
        """`reached` hears of each hop as soon as it is open."""
        self.close()
        try:
            for hop in self.hops:
                hop.open()
                reached(hop)
                self._check_aborted()
            self._begin()
        except LinkLost:
            self._check_aborted()
            raise

    def close(self, *, keep_files: bool = False) -> None:
        session, self._live = self._live, None
        host, self._host = self._host, None
        if session:
            session.close()
        if isinstance(host, RemoteTarget):
            host.close()
        for hop in reversed(self.hops):
            hop.close()
        remove_tree(self.settings.scratch)
        self._staged, self._allowed_cpus = {}, {()}
        self._aborted.clear()

    def abort(self) -> None:
        self._aborted.set()
        if not self._live:
            for hop in self.hops:
                hop.abort()

    def run(self, command: Command, stdout: Path, stderr: Path) -> Outcome:
        session = self._session
        self._check_aborted()
        self._check_cpus(command.cpus)
        began = time.monotonic()
        job, report, in_time = session.run(
            replace(command, cwd=command.cwd or self.workdir), COMMAND
        )
        elapsed = time.monotonic() - began
        self._check_report(report, elapsed)
        if not in_time:
            session.tell("sweep", f"{self.settings.token}:{COMMAND}")
        for stream, path in (("out", stdout), ("err", stderr)):
            if stream[0] in report.written:
                with path.open("wb") as file:
                    job.fetch(stream, file)
            else:
                path.unlink(missing_ok=True)
        if report.status != 0:
            session.confirm()
        if report.status is None:
            return Outcome(KILLED, elapsed, stdout, stderr, not in_time)
        late = report.wall_time > command.timeout + CLOCKS[session.setup.clock]
        return Outcome(report.status, report.wall_time, stdout, stderr, late, report.cpu_time)

    def shell(self, script: str, *, timeout: float = HOUSEKEEPING_TIMEOUT) -> str:
        if (reply := self._session.script(script, timeout)).status:
            raise LabFault(
                reply.err.strip()[-1000:] or f"A script ended with exit status {reply.status}."
            )
        return reply.out

    def put(self, files: Mapping[str, Path]) -> None:
        self._files.put(files)

    def get(self, source: str, destination: Path) -> None:
        self._files.get(source, destination)

    def stage(self, source: Path) -> str:
        if mounted := self._hop.mounted(source):
            return mounted
        if source not in self._staged:
            there = f"{self._session.setup.home}/staged/{len(self._staged)}/{source.name}"
            self._files.put({there: source}, linked=True)
            self._staged[source] = there
        return self._staged[source]

    def facts(self) -> dict[str, Any]:
        clock = self._session.setup.clock
        facts = machine_facts(self) | {"clock": clock, "clock_resolution": CLOCKS[clock]}
        return facts | {name: value for hop in self.hops for name, value in hop.facts().items()}

    @property
    def python(self) -> str | None:
        return super().python or self._hop.python

    @property
    def hardware(self) -> Target | None:
        hop = self._hop
        while hop.hardware == "outer":
            hop = hop.outer
        if hop.hardware == "scheduled":
            return None
        if hop is not self._hop and not self._host:
            self._host = self._open_host(hop)
        return self._host or self

    def _open_host(self, hop: Hop) -> Target:
        options = {
            name: value
            for name, value in hop.settings.options.items()
            if name not in ("workdir", "init")
        }
        scratch = self.settings.scratch / "host"
        settings = replace(
            self.settings, token=f"{self.settings.token}-host", scratch=scratch, options=options
        )
        if hop.is_here:
            return LocalTarget("local", settings)
        host = self._host = RemoteTarget(hop.name, settings, (), hop=hop)
        host.open()
        return host

    @property
    def _session(self) -> Session:
        if not self._live:
            raise LinkLost(f"{self.name} is not connected.")
        return self._live

    def _begin(self) -> None:
        hop, options = self._hop, self.settings.options
        session = self._live = (StreamSession if hop.streams else CallSession)(
            hop, self.settings.token, self._aborted
        )
        session.open(hop.folder or options.get("workdir") or "")
        self.workdir = f"{session.setup.home}/work"
        self._files = Files(session, hop.cache or options.get("cache") or session.setup.usual)
        empty = "chmod -R u+rwx work 2>/dev/null; rm -rf work staged environment *.file && mkdir -m 700 work"
        self.shell(empty, timeout=INIT_TIMEOUT)
        if init := options.get("init"):
            self._initialise(init)
        self._check_aborted()

    def _initialise(self, init: str) -> None:
        """Keep the variables that the line exports, for `job.sh` to load."""
        setup = self._session.setup
        keep = f"unset PWD OLDPWD SHLVL _; export -p >{shlex.quote(setup.home)}/environment && echo kept"
        script = shlex.join(
            [setup.shell, "-c", f"cd 2>/dev/null; {{ {init}\n}} >&2 || exit; {keep}"]
        )
        if (reply := self._session.script(script, INIT_TIMEOUT)).out != "kept\n":
            raise LabFault(f"The init line of {self.name} failed. {reply.complaint}")

    def _check_aborted(self) -> None:
        if self._aborted.is_set():
            raise LabFault(f"{self.name} was stopped.")

    def _check_report(self, report: Report, elapsed: float) -> None:
        if not report.pinned:
            raise LabFault(f"--cpus: {self.name} no longer allows those CPUs.")
        # Boards set their clocks some time after they boot.
        if not 0 <= report.wall_time <= 1.1 * elapsed + 1:
            raise LinkLost(f"The clock of {self.name} jumped during a command.")

    def _check_cpus(self, cpus: Sequence[int]) -> None:
        """Read the mask back, because taskset silently drops CPUs that are not there."""
        if tuple(cpus) in self._allowed_cpus:
            return
        show = "grep Cpus_allowed_list /proc/self/status"
        lines = self.shell(
            f"command -v taskset && {show} && taskset {mask(cpus)} {show}; :"
        ).splitlines()
        if len(lines) < 2:
            raise BadInput(
                f"{self.name} has no taskset to pin a process to CPUs. Leave out --cpus."
            )
        usable, *granted = (line.split()[-1] for line in lines[1:])
        if missing := set(cpus).difference(*map(cpu_list, granted)):
            raise BadInput(
                f"--cpus: {self.name} has no usable CPU {min(missing)}. Choose from {usable}."
            )
        self._allowed_cpus.add(tuple(cpus))
