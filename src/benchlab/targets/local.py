"""This machine as a target."""

import errno
import glob
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput, LabFault
from benchlab.masking.files import mask_in_place
from benchlab.targets import messages
from benchlab.targets.base import (
    HOUSEKEEPING_TIMEOUT,
    INIT_TIMEOUT,
    Command,
    Outcome,
    Settings,
    Target,
)
from benchlab.targets.facts import machine_facts
from benchlab.targets.launcher import Launcher, LauncherReply, launcher_ended
from benchlab.targets.trace import Access, TraceLog
from benchlab.targets.tree import Tree

MARKER = "BENCHLAB_TOKEN"
"""Every command inherits this variable. It finds a run's processes if the launcher was killed."""

MIN_FREE_BYTES = 65536
"""A disk that reports less room is tested with a write of `PROBE_BYTES`."""
PROBE_BYTES = 16384


class LocalTarget(Target):
    """Runs commands through `_launcher.py`, in the caller's environment."""

    local = True

    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        folder = settings.scratch
        if settings.config.workdir:
            parent = os.path.expanduser(settings.config.workdir)
            folder = Path(parent, f"benchlab-{settings.token}")
        self.workdir = str(folder.absolute())
        self.environment: dict[str, str] = {}
        self._launcher: Launcher | None = None
        self._traced_launchers: dict[bool, Launcher] = {}
        """The launchers of traced commands, by whether they have a filter."""
        self._trace_log: TraceLog | None = None
        self._accesses: list[Access] | None = None
        """What has been traced so far. None while commands are not traced."""
        self._daemon_parents: dict[str, list[Launcher]] = {}
        """The earlier launchers that stay alive as the parents of daemons, by scope."""
        self._entered_folders: set[str] = set()
        self._allowed_cpus: set[tuple[int, ...]] = {()}
        self._aborted = False

    def open(self) -> None:
        if os.path.exists(self.workdir):
            self.close()
        self._aborted = False
        self._entered_folders.clear()
        self.environment = self._initial_environment() | {MARKER: self.settings.token}
        try:
            os.makedirs(self.workdir, mode=0o700)
        except OSError as error:
            kind = LabFault if error.errno in (errno.ENOSPC, errno.EDQUOT) else BadInput
            raise kind(
                f"Cannot make {self.workdir}: {error.strerror}. Choose another --workdir."
            ) from error
        self._launcher = self._new_launcher()

    def close(self, *, keep_files: bool = False) -> None:
        launcher, self._launcher = self._launcher, None
        if launcher:
            launcher.close()
        self._close_traced_launchers()
        for scope in list(self._daemon_parents):
            self.end_scope(scope)
        log, self._trace_log = self._trace_log, None
        if log:
            log.close()
        self._kill_marked_processes()
        if keep_files:
            with suppress(OSError):  # A folder that cannot be masked does not stay.
                mask_in_place(Path(self.workdir))
                return
        remove_tree(Path(self.workdir))

    def abort(self) -> None:
        self._aborted = True
        for launcher in filter(None, [self._launcher, *self._traced_launchers.values()]):
            launcher.abort()

    def recover(self) -> None:
        if self._launcher:
            self._launcher.close()
        self._close_traced_launchers()
        self._launcher = self._new_launcher()
        self._aborted = False

    def run(self, command: Command, stdout: Path, stderr: Path) -> Outcome:
        self._check_cpus(command.cpus)
        launcher = self._launcher if self._accesses is None else self._traced_launcher(command)
        if not launcher or self._aborted:
            raise launcher_ended()
        config = self.settings.config
        cwd = command.cwd or self.workdir
        reply = launcher.run(command, cwd, stdout, stderr, config.max_output_bytes)
        if reply.left_running:
            self._replace_launcher(launcher, command.scope or "", (stdout, stderr))
        failure = ""
        if reply.output_size > config.max_output_bytes:
            failure = messages.too_much_output(config.max_output)
            _shorten_logs(stdout, stderr)
        self._check_output_is_whole(reply, stdout, stderr)
        self._check_work_folder(reply, cwd)
        if reply.error:
            raise LabFault(f"Cannot start a command: {reply.error}.")
        measurable = reply.peak_memory > reply.memory_floor
        return Outcome(
            reply.status,
            reply.wall_time,
            stdout,
            stderr,
            reply.timed_out,
            reply.cpu_time,
            peak_memory=reply.peak_memory if measurable else None,
            left_running=reply.left_running and command.scope is not None,
            failure=failure,
            warnings=self._warnings(launcher, command, reply),
            only_waited_for_core=reply.only_waited_for_core,
            accesses=self._read_trace(),
        )

    def begin_trace(self, *, thorough: bool) -> None:
        if sys.platform == "linux":
            self._trace_log = self._trace_log or TraceLog(thorough=thorough)
            self._trace_log.read()  # A daemon may have added to the last trace.
            self._accesses = []

    def end_trace(self) -> list[Access]:
        self._read_trace()
        accesses, self._accesses = self._accesses, None
        for launchers in self._daemon_parents.values():
            for launcher in launchers:
                launcher.end_trace()
        return accesses or []

    def end_scope(self, scope: str) -> bool:
        launchers = self._daemon_parents.pop(scope, [])
        for launcher in launchers:
            launcher.close()
        return bool(launchers)

    def shell(self, script: str, *, timeout: float = HOUSEKEEPING_TIMEOUT) -> str:
        return _output(["/bin/sh", "-c", script], timeout)

    def put(self, files: Mapping[str, Path]) -> None:
        tree = Tree(self.settings.scratch.parent.resolve())
        for destination, source in files.items():
            tree.add(destination, source)
        for folder in tree.folders:
            os.makedirs(folder, exist_ok=True)
        for destination, source in tree.files.items():
            Path(destination).unlink(missing_ok=True)
            try:
                shutil.copy2(source, destination)
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                Path(destination).unlink(missing_ok=True)
                raise LabFault(
                    f"Cannot copy {source} to {destination}: {error.strerror}. Make room."
                ) from error

    def get(self, source: str, destination: Path) -> None:
        self.put({str(destination): Path(source)})

    def stage(self, source: Path) -> str:
        return str(source)

    def facts(self) -> dict[str, Any]:
        clock = time.get_clock_info("perf_counter")
        facts = machine_facts(self)
        facts |= {"clock": clock.implementation, "clock_resolution": clock.resolution}
        if self._launcher and self._launcher.abilities.memory_floor:
            facts["memory_floor"] = self._launcher.abilities.memory_floor
        return facts

    @property
    def python(self) -> str:
        return self.settings.config.python or sys.executable

    def _initial_environment(self) -> dict[str, str]:
        """The caller's environment, with what the lab file's `init` line exports."""
        init = self.settings.config.init
        if not init:
            return dict(os.environ)
        dump = "import json, os; print(json.dumps(dict(os.environ)))"
        script = f'{{ {init}\n}} >&2 || exit; exec "$0" -I -c "{dump}"'
        shell = shutil.which("bash") or "sh"  # Vendors write their set-up scripts for bash.
        try:
            return dict(json.loads(_output([shell, "-c", script, sys.executable], INIT_TIMEOUT)))
        except (LabFault, ValueError) as error:
            raise LabFault(f"The init line of {self.name} failed. {error}") from error

    def _new_launcher(self) -> Launcher:
        return Launcher(self.environment, schedstat=bool(self.settings.config.versus))

    def _traced_launcher(self, command: Command) -> Launcher:
        filtered = command.scope is None
        if filtered not in self._traced_launchers:
            launcher = Launcher(self.environment, log=self._trace_log, filtered=filtered)
            self._traced_launchers[filtered] = launcher
        return self._traced_launchers[filtered]

    def _close_traced_launchers(self) -> None:
        while self._traced_launchers:
            self._traced_launchers.popitem()[1].close()

    def _read_trace(self) -> Sequence[Access]:
        if self._accesses is None or not self._trace_log:
            return ()
        latest = self._trace_log.read()
        self._accesses += latest
        return latest

    def _replace_launcher(self, launcher: Launcher, scope: str, logs: Sequence[Path]) -> None:
        """Leave a launcher to the daemons that it adopted, and start another for later commands.

        A shared launcher could not tell a daemon's orphans from those of a later command.
        """
        self._daemon_parents.setdefault(scope, []).append(launcher)
        if launcher is self._launcher:
            self._launcher = self._new_launcher()
        others = self._traced_launchers.items()
        self._traced_launchers = {key: other for key, other in others if other is not launcher}
        # The daemons keep these files open. Callers move a log with output away, but reuse the
        # path of an empty one.
        for log in logs:
            if log.is_file() and not log.stat().st_size:
                log.unlink()

    def _warnings(self, launcher: Launcher, command: Command, reply: LauncherReply) -> list[str]:
        warnings = []
        if not launcher.abilities.subreaper:
            warnings.append(messages.daemons_unseen(self.name))
        if reply.killed and not reply.timed_out:
            warnings.append(messages.daemons_killed(self.name, reply.killed))
        if reply.left_running and command.scope is None:
            warnings.append(messages.daemons_survive(self.name))
        return warnings

    def _check_work_folder(self, reply: LauncherReply, cwd: str) -> None:
        try:
            disk = os.statvfs(self.workdir)
        except FileNotFoundError:
            raise messages.folder_deleted(self.name, self.workdir) from None
        if reply.entered:
            self._entered_folders.add(cwd)
        elif cwd in self._entered_folders and not os.path.exists(cwd):
            raise messages.folder_deleted(self.name, cwd)
        if reply.status == 126 and disk.f_flag & getattr(os, "ST_NOEXEC", 0):
            raise BadInput(
                f"Programs cannot be run from {self.workdir}, whose file system is mounted "
                "noexec. Choose another folder with --workdir."
            )
        if _free_bytes(disk) < MIN_FREE_BYTES:
            _check_writable(self.name, Path(self.workdir))

    def _check_output_is_whole(self, reply: LauncherReply, stdout: Path, stderr: Path) -> None:
        """Raise if the output may be cut off. Many programs ignore a failed write and exit 0."""
        try:
            if reply.output_size:
                size_limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
                if 0 <= size_limit <= reply.output_size:
                    raise messages.disk_full(self.name, stdout.parent, "ulimit -f was reached")
            # Only a write finds a full quota, but it is slow. After a silent success statvfs does.
            suspect = bool(reply.output_size or reply.status or reply.error)
            if not suspect:
                suspect = _free_bytes(os.statvfs(stdout.parent)) < MIN_FREE_BYTES
            if suspect:
                _check_writable(self.name, stdout.parent)
        except FileNotFoundError:
            raise LabFault(f"The folder {stdout.parent} was deleted while in use.") from None
        except LabFault:
            # This also makes room for the record of the samples so far.
            stdout.unlink(missing_ok=True)
            stderr.unlink(missing_ok=True)
            raise

    def _check_cpus(self, cpus: Sequence[int]) -> None:
        if tuple(cpus) in self._allowed_cpus:
            return
        if sys.platform != "linux":
            raise BadInput("This system cannot pin a process to CPUs. Leave out --cpus.")
        before = os.sched_getaffinity(0)
        granted: set[int] = set()
        with suppress(OSError):
            os.sched_setaffinity(0, cpus)
            granted = os.sched_getaffinity(0)
        os.sched_setaffinity(0, before)
        missing = set(cpus) - granted
        if missing:
            usable = ",".join(map(str, sorted(before)))
            raise BadInput(
                f"--cpus: {self.name} has no usable CPU {min(missing)}. Choose from {usable}."
            )
        self._allowed_cpus.add(tuple(cpus))

    def _kill_marked_processes(self) -> None:
        marker = f"{MARKER}={self.settings.token}".encode()
        for pid in glob.glob("[0-9]*", root_dir="/proc"):
            with suppress(OSError), open(f"/proc/{pid}/environ", "rb", buffering=0) as variables:
                if marker in variables.read().split(b"\0"):
                    os.kill(int(pid), signal.SIGKILL)


def remove_tree(folder: Path) -> None:
    """Remove a folder of our own, even where a command made parts of it read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        subprocess.run(["chmod", "-R", "u+rwx", str(folder)], capture_output=True, check=False)
        shutil.rmtree(folder, ignore_errors=True)


def _free_bytes(disk: os.statvfs_result) -> int:
    return disk.f_bavail * disk.f_frsize


def _check_writable(target: str, folder: Path) -> None:
    """Raise if the disk or the user's quota is full."""
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            # A write that only partly fits raises nothing, but the next one does.
            probe.write(bytes(PROBE_BYTES))
            probe.write(b"\0")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise messages.disk_full(target, folder, os.strerror(error.errno)) from error
        if error.errno == errno.ENOENT:
            raise


def _shorten_logs(*logs: Path) -> None:
    for log in logs:
        if log.is_file() and log.stat().st_size > messages.KEPT_OUTPUT_BYTES:
            os.truncate(log, messages.KEPT_OUTPUT_BYTES)


def _output(argv: Sequence[str], timeout: float) -> str:
    """The standard output of a short script that must succeed."""
    with subprocess.Popen(
        argv,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise LabFault(f"A script on this machine did not end within {timeout:g} s.") from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        fallback = f"A script ended with exit status {process.returncode}."
        raise LabFault(stderr.strip()[-1000:] or fallback)
    return stdout
