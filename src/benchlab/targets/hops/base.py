"""A hop is one step on the way to a target. It wraps the hop before it, or this machine."""

import secrets
import shlex
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ClassVar, Literal

from benchlab.errors import LabFault, LinkLost
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, INIT_TIMEOUT, Settings
from benchlab.targets.hops.process import CHUNK, STDERR, STDOUT, LocalProcess, Process, Reply

TRANSFER_TIMEOUT = 6 * 3600.0
_INIT_FAILED = "@init-failed"


class Hop(ABC):
    """A place where shell scripts can be started. Only `start` must be implemented.

    `RemoteTarget` builds timing, deadlines and file transfer on the last hop of a chain. Making a
    hop has no side effects, and a closed one may be opened again.
    """

    required_argument: ClassVar[str | None] = None
    """The name of what must follow the colon in `--on`, such as `POD`."""
    streams = True
    """Whether `start` forwards standard input, and keeps both outputs apart and unchanged."""
    hardware: Literal["own", "outer", "scheduled"] = "own"
    """Whose CPUs these are, for leases and tuning."""
    is_device = False
    """Whether this is a phone or a board behind adb or hdc."""
    folder: str | None = None
    """The private folder's parent, if `open` chose one in place of `--workdir`."""
    cache: str | None = None
    """A folder for sent files that outlives the run. `open` sets it if the usual ones do not."""
    python: str | None = None
    """The interpreter there, if it is known without opening."""

    def __init__(self, name: str, argument: str, outer: "Hop", settings: Settings) -> None:
        self.name = name
        """The chain up to here, such as `ssh:lab1+adb`."""
        self.argument = argument
        self.outer = outer
        self.settings = settings
        self.silence = float(settings.config.silence)
        self.aborted = threading.Event()
        """Whether `abort` was called since the target was last closed."""

    def open(self) -> None:  # noqa: B027
        """Get ready for `start`. The outer hop is open. Long waits, as in a queue, belong here."""

    def close(self) -> None:  # noqa: B027
        """Undo `open`, however far it came. Never raises, and is quick on a dead link."""

    def abort(self) -> None:
        """Make another thread's `open` end soon with a `LabFault`."""
        self.aborted.set()

    def check_aborted(self) -> None:
        if self.aborted.is_set():
            raise LabFault(f"{self.name} was stopped.")

    @abstractmethod
    def start(self, script: str) -> Process:
        """Start `sh -c script` there. Callers use `spawn`, which adds the `init` line."""

    def start_tethered(self, script: str) -> Process:
        """Start a script whose call ends even if benchlab is killed. Its output may be dropped."""
        return self.start(script)

    def mounted(self, path: Path) -> str | None:
        """Where a path of this machine is visible there without a copy, if it is."""
        return None

    def facts(self) -> dict[str, Any]:
        """What the record should say about this hop, such as an image's id."""
        return {}

    def lost_link(self, output: str) -> LabFault:
        """The error for a process that was cut off after this output. A hop may know more."""
        return LinkLost(f"The link to {self.name} was lost. {output.strip()[-500:]}".strip())

    def explain(self, output: str) -> LabFault:
        """The error for a process that ended early: a failed `init` line, or a lost link."""
        if _INIT_FAILED not in output:
            return self.lost_link(output)
        cause = output.partition(_INIT_FAILED)[0].strip()[-500:]
        return LabFault(f"An init line on the way to {self.name} failed. {cause}".strip())

    def silent_for(self, seconds: float) -> LinkLost:
        return LinkLost(f"{self.name} gave no sign of life for {seconds:g} s.")

    @property
    def is_local(self) -> bool:
        return isinstance(self, ThisMachine)

    @property
    def start_timeout(self) -> float:
        """The seconds that a new process may take to give its first output."""
        timeout = self.silence
        if self.settings.config.init:
            timeout += INIT_TIMEOUT
        if self.is_local:
            return timeout
        return max(timeout, self.outer.start_timeout)

    def spawn(self, script: str) -> Process:
        """Start a script there, after the `init` line of a named target that ends at this hop."""
        init = self.settings.config.init
        if init:
            run_init = f"{{ {init}\n}} </dev/null >&2 || {{ echo {_INIT_FAILED} >&2; exit 1; }}"
            both = shlex.quote(f"{run_init}\n{script}")
            script = f'exec "$(command -v bash || echo sh)" -c {both}'
        return self.start(script)

    def call(
        self,
        script: str,
        *,
        timeout: float | None = None,
        on_silence: Callable[[], object] | None = None,
    ) -> Reply:
        """Run a short script there. Its status comes in a marker, so a lost link cannot fake it.

        `on_silence` is called after every few seconds without output, and may raise to give up.
        """
        marker = f"@{secrets.token_hex(6)}@"
        process = self.spawn(
            f"echo {marker}; (eval {shlex.quote(script)}) </dev/null; echo {marker}$?{marker}"
        )
        out, err = self.collect(process, timeout or self.start_timeout, on_silence)
        parts = out.split(marker)
        if len(parts) < 4:
            raise self.explain(f"{parts[-1]}\n{err}")
        return Reply(int(parts[2]), parts[1].removeprefix("\n"), err)

    def check(self, script: str, *, timeout: float | None = None) -> str:
        """The output of a short script that must succeed."""
        reply = self.call(script, timeout=timeout)
        if reply.status:
            raise LabFault(f"{self.name}: {reply.error_text}")
        return reply.out

    def upload(self, source: Path, destination: str) -> None:
        """Copy one file into an existing folder there."""
        process = self.spawn(f"cat >{shlex.quote(destination)} && echo stored || echo refused")
        with suppress(BrokenPipeError), source.open("rb") as file:
            while data := file.read(CHUNK):
                process.write(data)
        process.close_input()
        out, err = self.collect(process, self.start_timeout + HOUSEKEEPING_TIMEOUT)
        if "refused" in out:
            raise LabFault(f"Cannot write {destination} on {self.name}. {err.strip()[-500:]}")
        if "stored" not in out:
            raise self.explain(err)

    def download(self, source: str, destination: Path) -> None:
        """Copy one file from there. The caller checks that all of it came."""
        process = self.spawn(f"exec cat {shlex.quote(source)}")
        with self._killing(process, self.start_timeout), destination.open("wb") as file:
            for stream, data in process.output(TRANSFER_TIMEOUT, silence=self.start_timeout):
                if stream == STDOUT:
                    file.write(data)

    def collect(
        self, process: Process, timeout: float, on_silence: Callable[[], object] | None = None
    ) -> tuple[str, str]:
        """The standard output and error of a process, which is then killed."""
        streams = {STDOUT: bytearray(), STDERR: bytearray()}
        deadline = time.monotonic() + timeout
        with self._killing(process, timeout):
            while True:
                left = deadline - time.monotonic()
                try:
                    for stream, data in process.output(left, silence=self.silence / 5):
                        streams[stream] += data
                    break
                except TimeoutError:
                    if time.monotonic() >= deadline:
                        raise
                    if on_silence:
                        on_silence()
        return streams[STDOUT].decode(errors="replace"), streams[STDERR].decode(errors="replace")

    @contextmanager
    def _killing(self, process: Process, timeout: float) -> Iterator[None]:
        """Kill the process afterwards, and report a timeout as a lost link."""
        try:
            yield
        except TimeoutError:
            raise LinkLost(f"{self.name} did not answer within {timeout:g} s.") from None
        finally:
            process.kill()


class ThisMachine(Hop):
    """Where every chain begins."""

    def __init__(self, settings: Settings) -> None:
        super().__init__("this machine", "", self, settings)

    def start(self, script: str) -> Process:
        return LocalProcess(["/bin/sh", "-c", script])

    def mounted(self, path: Path) -> str:
        return str(path)
