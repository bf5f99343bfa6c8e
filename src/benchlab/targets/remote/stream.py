"""A link in one long-lived shell, for links that carry standard input."""

import base64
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
from benchlab.targets.remote.link import RunnerLink
from benchlab.targets.remote.runner import COMMAND_SLOT, RunnerReport, quote

UPLOAD_PIECE = 4 << 20
"""Uploads go in pieces of this many bytes, between which other requests get their turn."""

_READ_EVAL_LOOP = (
    """bl_nl=$(printf '\\n.'); bl_nl=${bl_nl%.}; while IFS= read -r line; do eval "$line"; done"""
)


class StreamLink(RunnerLink):
    """A thread reads the shell's two streams.

    Standard error carries events, such as the end of an invocation. Standard output carries the
    answer to one request at a time, and ends with a marker and a status digit.
    """

    longest_request = 16384  # A shell reads a line byte by byte.

    def __init__(self, hop: Hop, token: str) -> None:
        super().__init__(hop, token)
        self._marker = f"@{secrets.token_hex(8)}@"
        self._answers = queue.SimpleQueue[bytes]()
        self._invocations: dict[str, _StreamInvocation] = {}
        self._error_lines = deque[str](maxlen=10)
        self._early_output = b""
        """What the link printed before the shell first answered. It may say why it refused."""
        self._answered = False
        self._request_key = ""
        """The start of each line for the runner, which ignores all others."""
        self._shell_lock = threading.Lock()
        self._read_timeout = hop.start_timeout
        self._process = hop.spawn(_READ_EVAL_LOOP)
        self._reader = threading.Thread(target=self._read, name=f"read {hop.name}", daemon=True)
        self._reader.start()

    def close(self) -> None:
        if not self.lost or self._reader.is_alive():
            self._process.close_input()
            self._reader.join(1 if self.lost else self.hop.silence)
        self._process.kill()

    def upload(self, source: Path, destination: str) -> None:
        if not self.setup.head_bytes:
            self.hop.upload(source, destination)
            return
        path = quote(destination)
        self.request(f"true >{path}")
        # On a full disk the data is still read, because skipping it line by line is slow.
        append = f"{{ cat >>{path} || {{ cat >/dev/null; false; }}; }}"
        with source.open("rb") as file:
            while piece := file.read(UPLOAD_PIECE):
                # The newline ends the last line of what `head` may have left unread.
                self.request(f"head -c {len(piece)} | {append}", data=piece + b"\n")
                if len(piece) == UPLOAD_PIECE:
                    self.hop.check_aborted()
            self.request(f"[ $(wc -c <{path}) = {file.tell()} ] || ! echo It was cut off. >&2")

    def download(self, source: str, destination: Path) -> None:
        with destination.open("wb") as file:
            self.request(f"cat {quote(source)}", file)

    def call_runner(self, *words: str) -> None:
        self.request(f"{' '.join(map(quote, words))}; :")

    def check_runner(self) -> None:
        self.request(":")

    def request(self, line: str, file: BinaryIO | None = None, *, data: bytes = b"") -> None:
        """Have the shell itself run a line that must succeed, with `data` as its input."""
        if self._exchange(line, file or BytesIO(), data):
            # The report follows the error on the same stream, so the error has arrived then.
            self.script(":", self.hop.silence)
            cause = " ".join(self._error_lines)
            raise LabFault(f"Cannot move a file to or from {self.hop.name}. {cause}")

    def _call(self, script: str) -> Reply:
        # A frozen daemon would run a queued script when it thaws, and so kill a later link's
        # processes. Send the script only to a shell that has just answered.
        self.request(":")
        self._answered = True
        self._read_timeout = self.hop.silence
        output = BytesIO()
        status = self._exchange(f"(eval {quote(script)}) </dev/null 2>&1", output)
        return Reply(status, os.fsdecode(output.getvalue()), "")

    def _install(self, scripts: dict[str, str]) -> None:
        steps = []
        for name, text in scripts.items():
            path = f"{self.setup.home}/{name}"
            steps.append(f"printf %s {quote(text)} >{quote(path)}")
        key = secrets.token_hex(8)
        steps.append(f"{self._exec_runner} serve {key}")
        remove = f"rm -rf {quote(self.setup.home)}"
        with self._using_shell():
            self._send_line(f"{' && '.join(steps)}; {remove}; exit")
            self._request_key = key

    def _start(self, slot: str, request: str) -> "_StreamInvocation":
        invocation = _StreamInvocation(self, f"{self.setup.home}/{slot}")
        self._invocations[slot] = invocation
        with self._using_shell():
            if slot == COMMAND_SLOT:
                self._send_line(f"forward {quote(request)}")
            else:
                self._send_line(f"run_invocation {slot} {quote(request)} 6>&- &")
        return invocation

    def _exchange(self, line: str, output: BinaryIO, data: bytes = b"") -> int:
        """Send a line and its input, and copy its output. Returns 0 if it succeeded, else 1."""
        with self._using_shell():
            self._send_line(f"{line} && echo {self._marker}0 || echo {self._marker}1")
            if data:
                self._send(data)
            status, write_error = self._receive(output)
        if write_error:
            raise write_error
        return status

    @contextmanager
    def _using_shell(self) -> Iterator[None]:
        """Sole use of the shell. An exchange that breaks off leaves it in an unknown state."""
        with self._shell_lock:
            self.check()
            try:
                yield
            except BaseException:
                if not self.lost:
                    self.lost = LinkLost(f"A transfer with {self.hop.name} was broken off.")
                raise

    def _send_line(self, line: str) -> None:
        self._send(os.fsencode(f"{self._request_key}{line}\n"))

    def _send(self, data: bytes) -> None:
        try:
            self._process.write(data)
        except OSError:
            self._reader.join(self._read_timeout)
            self.lose(self.hop.explain(""))

    def _receive(self, file: BinaryIO) -> tuple[int, OSError | None]:
        """Copy an answer up to its marker. Returns the status digit, and any error in writing."""
        marker = self._marker.encode()
        ending_size = len(marker) + len(b"0\n")
        held = b""
        write_error: OSError | None = None
        while held[-ending_size:-2] != marker:
            held += self._answers.get()
            self.check()
            try:
                if not write_error:
                    file.write(held[:-ending_size])
            except OSError as error:
                write_error = error  # Read on, so that the shell stays usable for the clean-up.
            held = held[-ending_size:]
        return int(held[-2:]), write_error

    def _read(self) -> None:
        try:
            self._dispatch_output()
            error = self.hop.explain(self._output_before_loss())
        except TimeoutError:
            error = self.hop.silent_for(self._read_timeout)
        except (LabFault, OSError) as fault:
            error = LinkLost(f"The link to {self.hop.name} was lost. {fault}")
        self.lost = self.lost or error
        self._answers.put(b"")
        self._process.kill()

    def _output_before_loss(self) -> str:
        lines = list(self._error_lines)
        if not self._answered:
            lines.insert(0, self._early_output.decode(errors="replace"))
        return "\n".join(lines)

    def _dispatch_output(self) -> None:
        unfinished = b""
        while output := self._process.read(self._read_timeout):
            stream, data = output
            if stream == STDOUT:
                if not self._answered:
                    self._early_output = (self._early_output + data)[-1000:]
                self._answers.put(data)
                continue
            *lines, unfinished = (unfinished[-4096:] + data).split(b"\n")
            for line in lines:
                self._handle_event(line.decode(errors="replace"))
        self._error_lines.append(unfinished.decode(errors="replace"))

    def _handle_event(self, line: str) -> None:
        if "@ended " in line:
            slot, *words = line.rpartition("@ended ")[2].split()
            with suppress(KeyError):
                self._invocations.pop(slot).reports.put(RunnerReport.parse(words))
        elif "@output " in line:
            with suppress(KeyError, ValueError):  # What is damaged is fetched instead.
                slot, stream, size, piece = line.rpartition("@output ")[2].split()
                self._invocations[slot].add_output(stream, int(size), piece)
        elif line == "@deleted":
            self.lost = self.lost or self.folder_deleted()
        elif line == "@gone":
            self.lost = self.lost or LinkLost(f"The shell on {self.hop.name} was ended.")
        elif line != "@beat":
            self._error_lines.append(line)


@dataclass(frozen=True)
class _StreamInvocation:
    link: StreamLink
    stem: str
    reports: queue.SimpleQueue[RunnerReport] = field(default_factory=queue.SimpleQueue)
    _outputs: dict[str, tuple[int, list[str]]] = field(default_factory=dict)
    """The size and the lines of base64 of each stream that came with the report."""

    def add_output(self, stream: str, size: int, piece: str) -> None:
        self._outputs.setdefault(stream, (size, []))[1].append(piece)

    def wait(self, seconds: float) -> RunnerReport | None:
        with suppress(queue.Empty):
            return self.reports.get(timeout=seconds)
        self.link.check()
        return None

    def fetch(self, stream: str, file: BinaryIO) -> None:
        size, pieces = self._outputs.get(stream, (None, []))
        with suppress(ValueError):
            content = base64.b64decode("".join(pieces))
            if len(content) == size:
                file.write(content)
                return
        self.link.request(f"cat {quote(f'{self.stem}.{stream}')}", file)
