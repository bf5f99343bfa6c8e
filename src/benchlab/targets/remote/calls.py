"""A link of separate calls, for hdc and old adb: they have no input and spoil binary output."""

import shlex
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from benchlab.errors import LabFault, LinkLost
from benchlab.targets.hops.process import Process, Reply
from benchlab.targets.remote.link import RunnerLink
from benchlab.targets.remote.runner import INLINE_BYTES, RunnerReport


class CallLink(RunnerLink):
    longest_request = 2500  # Old adb takes 4 KiB, with all that is wrapped around the request.

    _watch: Process | None = None
    """A call that lasts as long as the link. When it ends, the target ends the run's processes."""

    def close(self) -> None:
        if hasattr(self, "setup"):
            with suppress(LabFault):
                self.call_runner("finish")
        if self._watch:
            self._watch.kill()

    def check_runner(self) -> None:
        """Raise if the watch has ended, because it may have killed a server that commands need."""
        if not self._watch:
            return
        with suppress(TimeoutError):
            while self._watch.read(0):
                pass
            self.lose(self.hop.lost_link("The call that watches over the run has ended."))

    def upload(self, source: Path, destination: str) -> None:
        with self.watching_link():
            self.hop.upload(source, destination)

    def download(self, source: str, destination: Path) -> None:
        with self.watching_link():
            self.hop.download(source, destination)

    def call_runner(self, *words: str) -> None:
        self._call(f"{self._exec_runner} {shlex.join(words)}")

    @contextmanager
    def watching_link(self) -> Iterator[None]:
        """Remember a lost link, so that later calls fail at once."""
        self.check()
        try:
            yield
        except LinkLost as error:
            self.lose(error)

    def _call(self, script: str) -> Reply:
        with self.watching_link():
            return self.hop.call(script)

    def _install(self, scripts: dict[str, str]) -> None:
        for name, text in scripts.items():
            self.write(text, f"{self.setup.home}/{name}")
        if self.setup.procfs:  # Without it, no daemon can be found, nor the watch itself.
            self._watch = self.hop.start_tethered(f"{self._exec_runner} watch")

    def _start(self, slot: str, request: str) -> "_CallInvocation":
        check = f"[ -f {shlex.quote(self.setup.home)}/runner.sh ] || echo @deleted"
        once = f"{self._exec_runner} once {slot} {shlex.quote(request)} </dev/null"
        with self.watching_link():
            process = self.hop.spawn(f"{check}; {once}")
        return _CallInvocation(self, f"{self.setup.home}/{slot}", process)


class _CallInvocation:
    """One call of the runner's `once`. Only its last line, `@over`, proves that it is complete."""

    def __init__(self, link: CallLink, stem: str, process: Process) -> None:
        self._link = link
        self._stem = stem
        self._process = process
        self._last_output_time = time.monotonic()
        self._text = ""

    def wait(self, seconds: float) -> RunnerReport | None:
        try:
            with self._link.watching_link():
                if not self._read(seconds):
                    return None
                self._check_complete()
        except LabFault:
            self._process.kill()
            raise
        self._process.kill()
        line = self._text.partition("@ended ")[2].partition("\n")[0]
        return RunnerReport.parse(line.split()[1:])

    def fetch(self, stream: str, file: BinaryIO) -> None:
        section = self._text.partition(f"@file {stream} ")[2].partition("@")[0]
        size, *digits = section.split()
        if int(size) <= INLINE_BYTES:
            file.write(bytes.fromhex("".join(digits)))
        else:
            with self._link.scratch_file() as path:
                self._link.download(f"{self._stem}.{stream}", path)
                with path.open("rb") as copy:
                    shutil.copyfileobj(copy, file)
        if file.tell() < int(size):
            name = self._link.hop.name
            self._link.lose(LinkLost(f"Only part of a command's output came from {name}."))

    def _check_complete(self) -> None:
        if "@deleted" in self._text:
            raise self._link.folder_deleted()
        if "@ended " not in self._text:
            raise self._link.hop.explain(self._text.strip() or "A call gave no reply.")
        if "@over" not in self._text:
            raise self._link.hop.lost_link("The reply to a call was cut off.")

    def _read(self, seconds: float) -> bool:
        """Read until the call ends or is silent for this long. Returns whether it has ended."""
        hop = self._link.hop
        try:
            while output := self._process.read(seconds):
                self._text += output[1].decode(errors="replace")
                self._text = self._text.replace("@beat\n", "")
                self._last_output_time = time.monotonic()
        except TimeoutError:
            if time.monotonic() - self._last_output_time > hop.start_timeout:
                raise hop.silent_for(hop.start_timeout) from None
            return False
        return True
