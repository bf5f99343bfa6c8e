"""The target at the end of any chain of hops."""

import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.options import cpu_list
from benchlab.targets import messages
from benchlab.targets.base import (
    HOUSEKEEPING_TIMEOUT,
    INIT_TIMEOUT,
    Command,
    Outcome,
    Settings,
    Target,
    cpu_mask,
)
from benchlab.targets.facts import UNNAMED, machine_facts
from benchlab.targets.hops.base import Hop
from benchlab.targets.local import LocalTarget, remove_tree
from benchlab.targets.remote.calls import CallLink
from benchlab.targets.remote.files import Files
from benchlab.targets.remote.link import EndedInvocation, RunnerLink
from benchlab.targets.remote.runner import (
    CLOCK_RESOLUTIONS,
    COMMAND_SLOT,
    SCOPE_MARKS,
    UNSCOPED_MARK,
    RunnerReport,
)
from benchlab.targets.remote.stream import StreamLink

KILLED_STATUS = 137
UPTIME_TOLERANCE = 0.02
"""The seconds by which two clocks may differ. /proc/uptime counts in steps of 0.01."""


class RemoteTarget(Target):
    """Runs commands through `remote/runner.sh` on `hop`. It opens and closes `hops`."""

    def __init__(
        self, name: str, settings: Settings, hops: Sequence[Hop], *, hop: Hop | None = None
    ) -> None:
        super().__init__(name, settings)
        self.hops = hops
        self._hop = hop or hops[-1]
        self.is_device = self._hop.is_device
        self._open_link: RunnerLink | None = None
        self._host: Target | None = None
        self._staged: dict[Path, str] = {}
        self._scope_marks: dict[str, list[str]] = {}
        """The marks of the commands that left daemons running, by scope."""
        self._entered_folders: set[str] = set()
        self._allowed_cpus: set[tuple[int, ...]] = {()}

    def open(self, on_hop_open: Callable[[Hop], None] = lambda hop: None) -> None:
        self.close()
        try:
            for hop in self.hops:
                hop.open()
                on_hop_open(hop)
                self._hop.check_aborted()
            self._start_link()
        except LinkLost:
            self._hop.check_aborted()
            raise

    def close(self, *, keep_files: bool = False) -> None:
        link, self._open_link = self._open_link, None
        host, self._host = self._host, None
        if link:
            link.close()
        if isinstance(host, RemoteTarget):
            host.close()
        for hop in reversed(self.hops):
            hop.close()
            hop.aborted.clear()
        remove_tree(self.settings.scratch)
        self._staged.clear()
        self._scope_marks.clear()
        self._entered_folders.clear()
        self._allowed_cpus = {()}

    def abort(self) -> None:
        self._hop.aborted.set()
        if not self._open_link:
            for hop in self.hops:
                hop.abort()

    def recover(self) -> None:
        self._hop.aborted.clear()

    def run(self, command: Command, stdout: Path, stderr: Path) -> Outcome:
        link = self._link
        self._hop.check_aborted()
        self._check_cpus(command.cpus)
        cwd = command.cwd or self.workdir
        mark = UNSCOPED_MARK if command.scope is None else self._unused_mark()
        started = time.monotonic()
        ended = link.run(replace(command, cwd=cwd), COMMAND_SLOT, mark)
        elapsed = time.monotonic() - started
        report = ended.report
        self._check_folders(report, cwd)
        self._check_clock(report, elapsed)
        if "unpinned" in report.flags:
            raise LabFault(f"--cpus: {self.name} no longer allows those CPUs.")
        _fetch_output(ended, stdout, stderr)
        left_running = self._keep_daemons(ended, command.scope, mark)
        if report.status != 0:
            link.check_runner()

        outcome = Outcome(KILLED_STATUS, elapsed, stdout, stderr, ended.timed_out)
        if report.status is not None:
            late = report.wall_time > command.timeout + CLOCK_RESOLUTIONS[link.setup.clock]
            outcome = Outcome(
                report.status, report.wall_time, stdout, stderr, late, report.cpu_time
            )
        failure = ""
        if "too-much-output" in report.flags:
            failure = messages.too_much_output(self.settings.config.max_output)
        warnings = self._warnings(ended, command)
        return replace(outcome, left_running=left_running, failure=failure, warnings=warnings)

    def end_scope(self, scope: str) -> bool:
        marks = self._scope_marks.pop(scope, [])
        for mark in marks:
            self._link.call_runner("kill_marked", mark)
        return bool(marks)

    def shell(self, script: str, *, timeout: float = HOUSEKEEPING_TIMEOUT) -> str:
        reply = self._link.script(script, timeout)
        if reply.status:
            fallback = f"A script ended with exit status {reply.status}."
            raise LabFault(reply.err.strip()[-1000:] or fallback)
        return reply.out

    def put(self, files: Mapping[str, Path]) -> None:
        self._files.put(files)

    def get(self, source: str, destination: Path) -> None:
        self._files.get(source, destination)

    def stage(self, source: Path) -> str:
        mounted = self._hop.mounted(source)
        if mounted:
            return mounted
        if source not in self._staged:
            path = f"{self._link.setup.home}/staged/{len(self._staged)}/{source.name}"
            self._files.put({path: source}, linked=True)
            self._staged[source] = path
        return self._staged[source]

    def facts(self) -> dict[str, Any]:
        clock = self._link.setup.clock
        facts = machine_facts(self) | {"clock": clock, "clock_resolution": CLOCK_RESOLUTIONS[clock]}
        for hop in self.hops:
            facts |= hop.facts()
        if facts.get("machine") == UNNAMED:
            facts["machine"] = facts.get("serial", UNNAMED)
        return facts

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
            self._open_host(hop)
        return self._host or self

    @property
    def _link(self) -> RunnerLink:
        if not self._open_link:
            raise LinkLost(f"{self.name} is not connected.")
        return self._open_link

    def _open_host(self, hop: Hop) -> None:
        """Open the machine that a container runs on, for leases and tuning."""
        settings = replace(
            self.settings,
            token=f"{self.settings.token}-host",
            scratch=self.settings.scratch / "host",
            options={**hop.settings.options, "workdir": None, "init": None},
        )
        if hop.is_local:
            self._host = LocalTarget("local", settings)
        else:
            self._host = RemoteTarget(hop.name, settings, (), hop=hop)
            self._host.open()

    def _start_link(self) -> None:
        hop = self._hop
        config = self.settings.config
        kind = StreamLink if hop.streams else CallLink
        link = kind(hop, self.settings.token)
        self._open_link = link
        link.open(hop.folder or config.workdir, config.max_output_bytes)
        self.workdir = f"{link.setup.home}/work"
        self._files = Files(link, hop.cache or config.cache or link.setup.usual)
        self.shell(
            "chmod -R u+rwx work 2>/dev/null\n"
            "rm -rf work staged environment *.file && mkdir -m 700 work",
            timeout=INIT_TIMEOUT,
        )
        if config.init:
            self._run_init(config.init)
        self._hop.check_aborted()

    def _run_init(self, init: str) -> None:
        """Save the variables that the line exports, for `invocation.sh` to load."""
        setup = self._link.setup
        saved = shlex.quote(f"{setup.home}/environment")
        script = (
            f"cd 2>/dev/null; {{ {init}\n}} >&2 || exit\n"
            f"unset PWD OLDPWD SHLVL _; export -p >{saved} && echo saved"
        )
        reply = self._link.script(shlex.join([setup.shell, "-c", script]), INIT_TIMEOUT)
        if reply.out != "saved\n":
            raise LabFault(f"The init line of {self.name} failed. {reply.error_text}")

    def _unused_mark(self) -> str:
        used = {mark for marks in self._scope_marks.values() for mark in marks}
        for mark in SCOPE_MARKS:
            if mark not in used:
                return mark
        raise BadInput(f"At most {len(SCOPE_MARKS)} commands may leave a server on {self.name}.")

    def _keep_daemons(self, ended: EndedInvocation, scope: str | None, mark: str) -> bool:
        """Keep a command's daemons in its scope, or kill them. Returns whether they are kept."""
        if "left-running" not in ended.report.flags:
            return False
        self._link.call_runner("detach_output", COMMAND_SLOT)
        if scope is None:
            return False
        if ended.timed_out:
            self._link.call_runner("kill_marked", mark)
            return False
        self._scope_marks.setdefault(scope, []).append(mark)
        return True

    def _warnings(self, ended: EndedInvocation, command: Command) -> list[str]:
        flags = ended.report.flags
        warnings = []
        if not self._link.setup.procfs:
            warnings.append(messages.daemons_unseen(self.name))
        if "killed" in flags and not ended.timed_out:
            warnings.append(messages.daemons_killed(self.name))
        if "left-running" in flags and command.scope is None:
            warnings.append(messages.daemons_survive(self.name))
        return warnings

    def _check_folders(self, report: RunnerReport, cwd: str) -> None:
        if "no-work" in report.flags:
            raise messages.folder_deleted(self.name, self.workdir)
        if "no-cwd" not in report.flags:
            self._entered_folders.add(cwd)
        elif cwd in self._entered_folders:
            raise messages.folder_deleted(self.name, cwd)

    def _check_clock(self, report: RunnerReport, elapsed: float) -> None:
        """A shell has only the time of day, which NTP steps, and which boards set after booting."""
        tolerance = UPTIME_TOLERANCE + CLOCK_RESOLUTIONS[self._link.setup.clock]
        agrees_with_host = 0 <= report.wall_time <= 1.1 * elapsed + 1
        if report.clock_error > tolerance or not agrees_with_host:
            raise LinkLost(
                f"The clock of {self.name} jumped during a command, so its time is not used."
            )

    def _check_cpus(self, cpus: Sequence[int]) -> None:
        """Read the mask back, because taskset silently drops CPUs that do not exist."""
        if tuple(cpus) in self._allowed_cpus:
            return
        show = "grep Cpus_allowed_list /proc/self/status"
        script = f"command -v taskset && {show} && taskset {cpu_mask(cpus)} {show}; :"
        lines = self.shell(script).splitlines()
        if len(lines) < 2:
            raise BadInput(
                f"{self.name} has no taskset to pin a process to CPUs. Leave out --cpus."
            )
        usable = lines[1].split()[-1]
        granted = cpu_list(lines[2].split()[-1]) if len(lines) > 2 else []
        missing = set(cpus) - set(granted)
        if missing:
            raise BadInput(
                f"--cpus: {self.name} has no usable CPU {min(missing)}. Choose from {usable}."
            )
        self._allowed_cpus.add(tuple(cpus))


def _fetch_output(ended: EndedInvocation, stdout: Path, stderr: Path) -> None:
    for stream, path in (("out", stdout), ("err", stderr)):
        if stream not in ended.report.flags:
            path.unlink(missing_ok=True)
            continue
        try:
            with path.open("wb") as file:
                ended.invocation.fetch(stream, file)
        except OSError as error:
            path.unlink(missing_ok=True)
            raise messages.disk_full("this machine", path.parent, str(error.strerror)) from error
