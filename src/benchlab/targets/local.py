"""This machine as a target."""

import json
import marshal
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput, LabFault
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, Command, Outcome, Settings, Target
from benchlab.targets.facts import machine_facts
from benchlab.targets.tree import Tree

MARKER = "BENCHLAB_TOKEN"
"""A variable that every command inherits, by which those that left their process group are found."""


class LocalTarget(Target):
    """Runs commands through `_launcher.py`, in the caller's environment."""

    local = True

    def __init__(self, name: str, settings: Settings) -> None:
        super().__init__(name, settings)
        parent = settings.options.get("workdir")
        folder = (
            Path(os.path.expanduser(parent), f"benchlab-{settings.token}")
            if parent
            else settings.scratch
        )
        self.workdir = str(folder.absolute())
        self._launcher: subprocess.Popen[bytes] | None = None
        self._allowed_cpus: set[tuple[int, ...]] = {()}

    def open(self) -> None:
        if os.path.exists(self.workdir):
            self.close()
        environment = self._environment() | {MARKER: self.settings.token}
        try:
            os.makedirs(self.workdir, mode=0o700)
        except (NotADirectoryError, FileExistsError, FileNotFoundError, PermissionError) as error:
            raise BadInput(
                f"Cannot make {self.workdir}: {error.strerror}. Choose another --workdir."
            ) from error
        self._launcher = subprocess.Popen(
            [sys.executable, "-I", "-S", str(Path(__file__).with_name("_launcher.py"))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._send(environment)

    def close(self, *, keep_files: bool = False) -> None:
        self.abort()
        if launcher := self._launcher:
            self._launcher = None
            with suppress(subprocess.TimeoutExpired):
                launcher.wait(HOUSEKEEPING_TIMEOUT)
            if launcher.stdout:
                launcher.stdout.close()
        self._kill_strays()
        if not keep_files:
            remove_tree(Path(self.workdir))

    def abort(self) -> None:
        if self._launcher and self._launcher.stdin:
            with suppress(OSError):
                self._launcher.stdin.close()

    def run(self, command: Command, stdout: Path, stderr: Path) -> Outcome:
        self._check_cpus(command.cpus)
        argv, env, cwd = list(command.argv), dict(command.env), command.cwd or self.workdir
        logs = str(stdout.absolute()), str(stderr.absolute())
        replies = self._send((argv, env, cwd, command.timeout, list(command.cpus), *logs))
        if not (packed := os.read(replies, 65536)):
            raise LabFault("The process that launches local commands was ended.")
        if isinstance(reply := marshal.loads(packed), str):
            raise LabFault(f"Cannot start a command: {reply}.")
        status, wall_time, timed_out, cpu_time, peak_memory = reply
        if timed_out:
            self._kill_strays()
        return Outcome(status, wall_time, stdout, stderr, timed_out, cpu_time, peak_memory)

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
            shutil.copy2(source, destination)

    def get(self, source: str, destination: Path) -> None:
        self.put({str(destination): Path(source)})

    def stage(self, source: Path) -> str:
        return str(source)

    def facts(self) -> dict[str, Any]:
        clock = time.get_clock_info("perf_counter")
        return machine_facts(self) | {
            "clock": clock.implementation,
            "clock_resolution": clock.resolution,
        }

    @property
    def python(self) -> str:
        session = os.environ.get("BENCHLAB_SESSION")
        return super().python or (f"{session}/bin/python" if session else sys.executable)

    def _send(self, message: Any) -> int:
        """Send the launcher a message, and return the descriptor on which it replies."""
        launcher = self._launcher
        if launcher and launcher.stdin and launcher.stdout:
            with suppress(OSError, ValueError):
                launcher.stdin.write(marshal.dumps(message))
                launcher.stdin.flush()
                return launcher.stdout.fileno()
        raise LabFault("The process that launches local commands was ended.")

    def _environment(self) -> dict[str, str]:
        if not (init := self.settings.options.get("init")):
            return dict(os.environ)
        dump = "import json, os; print(json.dumps(dict(os.environ)))"
        script = f'{{ {init}\n}} >&2 || exit; exec "$0" -I -c "{dump}"'
        try:  # Vendors write their set-up scripts for bash.
            return dict(
                json.loads(
                    _output([shutil.which("bash") or "sh", "-c", script, sys.executable], 300)
                )
            )
        except (LabFault, ValueError) as error:
            raise LabFault(f"The init line of {self.name} failed. {error}") from error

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
        if missing := set(cpus) - granted:
            usable = ",".join(map(str, sorted(before)))
            raise BadInput(
                f"--cpus: {self.name} has no usable CPU {min(missing)}. Choose from {usable}."
            )
        self._allowed_cpus.add(tuple(cpus))

    def _kill_strays(self) -> None:
        marker = f"{MARKER}={self.settings.token}".encode()
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if marker in (process / "environ").read_bytes().split(b"\0"):
                    os.kill(int(process.name), signal.SIGKILL)


def remove_tree(folder: Path) -> None:
    """Remove a folder of our own, even where a command made parts of it read-only."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        subprocess.run(["chmod", "-R", "u+rwx", str(folder)], capture_output=True, check=False)
        shutil.rmtree(folder, ignore_errors=True)


def _output(argv: Sequence[str], timeout: float) -> str:
    pipe = subprocess.PIPE
    with subprocess.Popen(
        argv,
        stdin=subprocess.DEVNULL,
        stdout=pipe,
        stderr=pipe,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, complaint = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            raise LabFault(f"A script on this machine did not end within {timeout:g} s.") from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    if process.returncode:
        raise LabFault(
            complaint.strip()[-1000:] or f"A script ended with exit status {process.returncode}."
        )
    return output
