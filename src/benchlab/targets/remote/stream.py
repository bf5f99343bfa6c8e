"""A session in one long-lived shell, for links that carry standard input."""

import os
import queue
import secrets
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from benchlab.errors import LabFault, LinkLost
from benchlab.targets.hops.base import Hop
from benchlab.targets.hops.process import STDOUT, Reply
from benchlab.targets.remote.runner import COMMAND, Report, word
from benchlab.targets.remote.session import Session

PIECE = 4 << 20
"""Uploads go in pieces of this size, between which other requests get their turn."""

_LISTENER = (
    """bl_nl=$(printf '\\n.'); bl_nl=${bl_nl%.}; while IFS= read -r line; do eval "$line"; done"""
)


class StreamSession(Session):
    """A thread reads all that the shell says. Its news ends jobs; its standard output answers one request at a time."""

    longest_request = 16384  # A shell reads a line byte by byte.

    def __init__(self, hop: Hop, token: str, aborted: threading.Event) -> None:
        super().__init__(hop, token, aborted)
        self._marker = f"@{secrets.token_hex(8)}@"
        self._answers = queue.SimpleQueue[bytes]()
        self._jobs: dict[str, _Job] = {}
        self._remarks = deque[str](maxlen=10)
        self._turn = threading.Lock()
        self._silence = hop.patience
        self._process = hop.spawn(_LISTENER)
        self._reader = threading.Thread(target=self._read, name=f"read {hop.name}", daemon=True)
        self._reader.start()

    def close(self) -> None:
        if not self.lost or self._reader.is_alive():
            self._process.close_input()
            self._reader.join(self.hop.silence if not self.lost else 1)
        self._process.kill()

    def upload(self, source: Path, destination: str) -> None:
        self.ask(f"true >{word(destination)}")
        with source.open("rb") as file:
            while piece := file.read(PIECE):
                # A reader that gave up on a full disk would leave the rest of the data to be taken for requests.
                store = f"head -c {len(piece)} | {{ cat >>{word(destination)} || {{ cat >/dev/null; false; }}; }}"
                self.ask(store, data=piece)
                if len(piece) == PIECE:
                    self.check_aborted()

    def download(self, source: str, destination: Path) -> None:
        with destination.open("wb") as file:
            self.ask(f"cat {word(source)}", file)

    def tell(self, *words: str) -> None:
        with self._exchange():
            self._send(" ".join(map(word, words)))

    def confirm(self) -> None:
        self.ask(":")

    def ask(self, line: str, file: BinaryIO | None = None, *, data: bytes = b"") -> None:
        """Have the shell itself run a line that must succeed, with its output in a file and this as its input."""
        with self._exchange():
            self._send(f"{line} && echo {self._marker}0 || echo {self._marker}1")
            if data:
                self._send(data)
            failed = self._receive(file or BytesIO())
        if failed:
            self.script(":", self.hop.silence)  # Its news comes after the complaint.
            raise LabFault(
                f"Cannot move a file to or from {self.hop.name}. {' '.join(self._remarks)}"
            )

    def _call(self, script: str) -> Reply:
        self.ask(
            ":"
        )  # Nothing is changed there until the shell is known to be listening now, not after a thaw.
        self._silence = self.hop.silence
        with self._exchange():
            self._send(
                f"(eval {word(script)}) </dev/null 2>&1 && echo {self._marker}0 || echo {self._marker}1"
            )
            failed = self._receive(output := BytesIO())
        return Reply(failed, os.fsdecode(output.getvalue()), "")

    def _install(self, scripts: dict[str, str]) -> None:
        files = (
            f"printf %s {word(text)} >{word(f'{self.setup.home}/{name}')}"
            for name, text in scripts.items()
        )
        with self._exchange():
            self._send(f"{' && '.join(files)} && {self._runner} serve; exit")

    def _start(self, slot: str, request: str) -> "_Job":
        job = self._jobs[slot] = _Job(self, f"{self.setup.home}/{slot}")
        with self._exchange():
            self._send(
                f"forward {word(request)}"
                if slot == COMMAND
                else f"perform {slot} {word(request)} 6>&- &"
            )
        return job

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        """Sole use of the shell. An exchange that breaks off leaves it in an unknown state."""
        with self._turn:
            self.check()
            try:
                yield
            except BaseException:
                self.lost = self.lost or LinkLost(
                    f"A transfer with {self.hop.name} was broken off."
                )
                raise

    def _send(self, message: str | bytes) -> None:
        try:
            self._process.write(
                os.fsencode(f"{message}\n") if isinstance(message, str) else message
            )
        except OSError:
            self._reader.join(self._silence)
            self.lose(self.hop.explain(""))

    def _receive(self, file: BinaryIO) -> int:
        """Copy the answer up to its marker, and return the digit that follows that."""
        marker, held = self._marker.encode(), b""
        keep = len(marker) + 2
        while held[-keep:-2] != marker:
            held += self._answers.get()
            self.check()
            file.write(held[:-keep])
            held = held[-keep:]
        return int(held[-2:])

    def _read(self) -> None:
        try:
            self._listen()
            error = self.hop.explain("\n".join(self._remarks))
        except TimeoutError:
            error = LinkLost(f"{self.hop.name} gave no sign of life for {self._silence:g} s.")
        except (LabFault, OSError) as fault:
            error = LinkLost(f"The link to {self.hop.name} was lost. {fault}")
        self.lost = self.lost or error
        self._answers.put(b"")
        self._process.kill()

    def _listen(self) -> None:
        rest = b""
        while output := self._process.read(self._silence):
            stream, data = output
            if stream == STDOUT:
                self._answers.put(data)
                continue
            *lines, rest = (rest[-4096:] + data).split(b"\n")
            for line in lines:
                self._note(line.decode(errors="replace"))
        self._remarks.append(rest.decode(errors="replace"))

    def _note(self, line: str) -> None:
        if "@ended " in line:
            slot, *words = line.rpartition("@ended ")[2].split()
            with suppress(KeyError):
                self._jobs.pop(slot).reports.put(Report.parse(words))
        elif line == "@gone":
            self.lost = self.lost or LinkLost(f"The shell on {self.hop.name} was ended.")
        elif line != "@beat":
            self._remarks.append(line)


@dataclass(frozen=True)
class _Job:
    session: StreamSession
    stem: str
    reports: queue.SimpleQueue[Report] = field(default_factory=queue.SimpleQueue)

    def wait(self, seconds: float) -> Report | None:
        with suppress(queue.Empty):
            return self.reports.get(timeout=seconds)
        self.session.check()
        return None

    def fetch(self, stream: str, file: BinaryIO) -> None:
        self.session.ask(f"cat {word(f'{self.stem}.{stream}')}", file)
