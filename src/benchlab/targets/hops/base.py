"""A hop: one step of the way to a target. Each wraps the hop before it, and the first wraps this machine."""

import secrets
import shlex
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from benchlab.errors import LabFault, LinkLost
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, INIT_TIMEOUT, Settings
from benchlab.targets.hops.process import CHUNK, STDERR, STDOUT, LocalProcess, Process, Reply

SILENCE = 10.0
"""The seconds without a sign of life after which a link counts as lost, unless the lab file says otherwise."""
TRANSFER_TIMEOUT = 6 * 3600.0
_INIT_FAILED = "@init-failed"

Meanwhile = Callable[[], object] | None


class Hop(ABC):
    """A place where shell scripts can be started. `RemoteTarget` builds all else on the last hop of a chain.

    Making one touches nothing. It may be opened again after it was closed.
    """

    streams = True
    """Whether `spawn` forwards standard input, and keeps both outputs apart and unchanged."""
    hardware: Literal["own", "outer", "scheduled"] = "own"
    """Whose CPUs these are, for leases and tuning."""
    folder: str | None = None
    """Once open: where the private folder goes, if not in `--workdir` or the usual places."""
    cache: str | None = None
    """Once open: a folder that outlives the run, for staged files, if the usual places do not."""
    python: str | None = None
    """The interpreter there, if it is known without opening."""

    def __init__(self, name: str, argument: str, outer: "Hop", settings: Settings) -> None:
        self.name = name
        """The chain up to here, such as `ssh:lab1+adb`."""
        self.argument = argument
        self.outer = outer
        self.settings = settings
        self.silence = float(settings.options.get("silence") or SILENCE)

    def open(self) -> None:  # noqa: B027
        """Get ready to spawn, the outer hop being open. Long waits, such as a build or a queue, belong here."""

    def close(self) -> None:  # noqa: B027
        """Undo `open`, however far it came. Never raises, and is quick on a dead link."""

    def abort(self) -> None:  # noqa: B027
        """From another thread, make a pending `open` end soon with a `LabFault`."""

    @abstractmethod
    def start(self, script: str) -> Process:
        """Start `sh -c script` there. Others use `spawn`."""

    def mounted(self, path: Path) -> str | None:
        """Where a path of this machine is seen there without being copied, if it is."""
        return None

    def facts(self) -> dict[str, Any]:
        """What the record should say of this hop, such as an image's id."""
        return {}

    def explain(self, output: str) -> LabFault:
        """The error for a process that was cut off after this output."""
        if _INIT_FAILED in output:
            complaint = output.partition(_INIT_FAILED)[0].strip()[-500:]
            return LabFault(f"An init line on the way to {self.name} failed. {complaint}".strip())
        return self._loss(output)

    def silent_for(self, seconds: float) -> LinkLost:
        return LinkLost(f"{self.name} gave no sign of life for {seconds:g} s.")

    def _loss(self, output: str) -> LabFault:
        return LinkLost(f"The link to {self.name} was lost. {output.strip()[-500:]}".strip())

    @property
    def is_here(self) -> bool:
        return isinstance(self, Here)

    @property
    def start_timeout(self) -> float:
        """The seconds that a new process may take to give its first sign of life."""
        own = self.silence + (INIT_TIMEOUT if self.settings.options.get("init") else 0)
        return own if self.is_here else max(own, self.outer.start_timeout)

    def spawn(self, script: str) -> Process:
        """Start a script there, after the `init` line of a named target that the chain passes through."""
        if init := self.settings.options.get("init"):
            both = (
                f"{{ {init}\n}} </dev/null >&2 || {{ echo {_INIT_FAILED} >&2; exit 1; }}\n{script}"
            )
            script = f'exec "$(command -v bash || echo sh)" -c {shlex.quote(both)}'
        return self.start(script)

    def call(
        self, script: str, *, timeout: float | None = None, meanwhile: Meanwhile = None
    ) -> Reply:
        """Run a short script there. Its true status comes back in a marker; without one the link was lost.

        `meanwhile` is called every few seconds of silence, and may end the wait by raising.
        """
        marker = f"@{secrets.token_hex(6)}@"
        process = self.spawn(
            f"echo {marker}; (eval {shlex.quote(script)}) </dev/null; echo {marker}$?{marker}"
        )
        out, err = self._collect(process, timeout or self.start_timeout, meanwhile)
        if len(parts := out.split(marker)) < 4:
            raise self.explain(f"{parts[-1]}\n{err}")
        return Reply(int(parts[2]), parts[1].removeprefix("\n"), err)

    def check(self, script: str, *, timeout: float | None = None) -> str:
        """The output of a short script that must succeed."""
        if (reply := self.call(script, timeout=timeout)).status:
            raise LabFault(f"{self.name}: {reply.error_text}")
        return reply.out

    def upload(self, source: Path, destination: str) -> None:
        """Copy one file into an existing folder there."""
        process = self.spawn(f"cat >{shlex.quote(destination)} && echo stored")
        with suppress(BrokenPipeError), source.open("rb") as file:
            while data := file.read(CHUNK):
                process.write(data)
        process.close_input()
        out, err = self._collect(process, self.start_timeout + HOUSEKEEPING_TIMEOUT)
        if "stored" not in out:
            raise self.explain(err)

    def download(self, source: str, destination: Path) -> None:
        """Copy one file from there. The caller checks that all of it came."""
        process = self.spawn(f"exec cat {shlex.quote(source)}")
        with self._watching(process, self.start_timeout), destination.open("wb") as file:
            output = process.output(TRANSFER_TIMEOUT, silence=self.start_timeout)
            file.writelines(data for stream, data in output if stream == STDOUT)

    def _collect(
        self, process: Process, timeout: float, meanwhile: Meanwhile = None
    ) -> tuple[str, str]:
        streams = {STDOUT: bytearray(), STDERR: bytearray()}
        deadline = time.monotonic() + timeout
        with self._watching(process, timeout):
            while True:
                try:
                    for stream, data in process.output(
                        deadline - time.monotonic(), silence=self.silence / 5
                    ):
                        streams[stream] += data
                    break
                except TimeoutError:
                    if time.monotonic() >= deadline:
                        raise
                    if meanwhile:
                        meanwhile()
        out, err = (data.decode(errors="replace") for data in streams.values())
        return out, err

    @contextmanager
    def _watching(self, process: Process, seconds: float) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise LinkLost(f"{self.name} did not answer within {seconds:g} s.") from None
        finally:
            process.kill()


class Here(Hop):
    """This machine, where every chain begins."""

    def __init__(self, settings: Settings) -> None:
        super().__init__("this machine", "", self, settings)

    def start(self, script: str) -> Process:
        return LocalProcess(["/bin/sh", "-c", script])

    def mounted(self, path: Path) -> str:
        return str(path)
