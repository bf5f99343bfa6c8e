"""A session of separate calls, for links that carry no standard input and spoil binary output: hdc and old adb."""

import shlex
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from benchlab.errors import LabFault, LinkLost
from benchlab.targets.hops.process import Process, Reply
from benchlab.targets.remote.runner import INLINE_BYTES, Report
from benchlab.targets.remote.session import Session


class CallSession(Session):
    longest_request = 2500  # Old adb takes 4 KiB, with all that is wrapped around it.

    def close(self) -> None:
        if hasattr(self, "setup"):
            with suppress(LabFault):
                self.tell("finish")

    def upload(self, source: Path, destination: str) -> None:
        with self.guard():
            self.hop.upload(source, destination)

    def download(self, source: str, destination: Path) -> None:
        with self.guard():
            self.hop.download(source, destination)

    def tell(self, *words: str) -> None:
        self._call(f"{self._runner} {shlex.join(words)}")

    @contextmanager
    def guard(self) -> Iterator[None]:
        """Remember a lost link."""
        self.check()
        try:
            yield
        except LinkLost as error:
            self.lose(error)

    def _call(self, script: str) -> Reply:
        with self.guard():
            return self.hop.call(script)

    def _install(self, scripts: dict[str, str]) -> None:
        for name, text in scripts.items():
            self.write(text, f"{self.setup.home}/{name}")

    def _start(self, slot: str, request: str) -> "_Job":
        with self.guard():
            process = self.hop.spawn(
                f"{self._runner} once {slot} {shlex.quote(request)} </dev/null"
            )
        return _Job(self, f"{self.setup.home}/{slot}", process)


class _Job:
    """One call of the runner's `once`. Only its last line, `@over`, proves that it was not cut off."""

    def __init__(self, session: CallSession, stem: str, process: Process) -> None:
        self._session, self._stem, self._process = session, stem, process
        self._heard = time.monotonic()
        self._text = ""

    def wait(self, seconds: float) -> Report | None:
        hop = self._session.hop
        try:
            with self._session.guard():
                if not self._listen(seconds):
                    return None
                if "@ended " not in self._text or "@over" not in self._text:
                    raise hop.explain(self._text.replace("@beat\n", "").partition("@ended ")[0])
        except LabFault:
            self._process.kill()
            raise
        self._process.kill()
        return Report.parse(self._text.partition("@ended ")[2].partition("\n")[0].split()[1:])

    def fetch(self, stream: str, file: BinaryIO) -> None:
        size, *digits = self._text.partition(f"@file {stream} ")[2].partition("@")[0].split()
        if int(size) <= INLINE_BYTES:
            file.write(bytes.fromhex("".join(digits)))
        else:
            with self._session.scratch_file() as path:
                self._session.download(f"{self._stem}.{stream}", path)
                with path.open("rb") as copy:
                    shutil.copyfileobj(copy, file)
        if file.tell() < int(size):
            self._session.lose(
                LinkLost(f"Only part of a command's output came from {self._session.hop.name}.")
            )

    def _listen(self, seconds: float) -> bool:
        """Whether the call has ended."""
        hop = self._session.hop
        try:
            while output := self._process.read(seconds):
                self._text = (self._text + output[1].decode(errors="replace")).replace(
                    "@beat\n", ""
                )
                self._heard = time.monotonic()
        except TimeoutError:
            if time.monotonic() - self._heard > hop.patience:
                raise LinkLost(f"{hop.name} gave no sign of life for {hop.patience:g} s.") from None
            return False
        return True
