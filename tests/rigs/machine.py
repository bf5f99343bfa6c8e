"""What the rigs for sshd, adbd and hdc share: a sandbox, and a link that can be cut."""

import ctypes
import json
import os
import platform
import queue
import shlex
import shutil
import signal
import socket
import struct
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support import need_programs, need_root

CLONE_NEWNET = 0x40000000
OUTER_PROC = "/run/benchlab-tests/proc"
"""Behind the sshd rig, the host's own /proc, through which other rigs' namespaces are entered."""


class Machine:
    """A daemon in a pid namespace of its own. `folder` is a temporary folder on the host."""

    daemon = ""
    """The start of the name of the daemon's processes."""

    def __init__(self, folder):
        need_root("A sandboxed daemon")
        need_programs("bwrap")
        self.folder = folder
        folder.mkdir()
        self.log = folder / "log"
        self._sandbox = None

    def boot(self, *arguments, fds=()):
        """Start the sandbox, with a shell that starts what `launch` asks for.

        bwrap fails if another test removes a mount, such as a container's, while it copies them.
        """
        for _ in range(5):
            if self._try_to_boot(arguments, fds):
                break
            self._sandbox.communicate()
        else:
            raise AssertionError(self.log.read_text())
        self._namespace = os.readlink(f"/proc/{self.pid}/ns/pid")
        self._sandbox_pids = set(self._members())

    def _try_to_boot(self, arguments, fds):
        info, writer = os.pipe()
        argv = [
            "bwrap",
            "--unshare-pid",
            "--die-with-parent",
            "--info-fd",
            str(writer),
            *map(str, arguments),
        ]
        self._sandbox = subprocess.Popen(
            [*argv, "/bin/sh", "-c", 'echo up; while read -r line; do eval "$line"; done'],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=(log := os.open(self.log, os.O_WRONLY | os.O_CREAT | os.O_APPEND)),
            pass_fds=[writer, *fds],
            start_new_session=True,
        )
        os.close(writer)
        os.close(log)
        with open(info) as file:
            self.pid = json.load(file)["child-pid"]
        return self._sandbox.stdout.readline() == b"up\n"

    def launch(self, *argv):
        """Start the daemon in the sandbox, under all its restrictions."""
        line = shlex.join(["/usr/bin/env", "--default-signal", "/usr/bin/setsid", *map(str, argv)])
        self._sandbox.stdin.write(f"({line} </dev/null >&2 &)\n".encode())
        self._sandbox.stdin.flush()

    def processes(self):
        """The command lines of all that runs there, but for the daemon itself."""
        found = self._members().items()
        return [
            line
            for pid, (name, line) in found
            if pid not in self._sandbox_pids and not self._is_daemon(name)
        ]

    def kill(self):
        """Kill the daemon, and nothing that it started."""
        self._signal(signal.SIGKILL)

    def freeze(self):
        self._signal(signal.SIGSTOP)

    def thaw(self):
        self._signal(signal.SIGCONT)

    def power_off(self):
        if sandbox := self._sandbox:
            self._sandbox = None
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
            sandbox.communicate()

    def _is_daemon(self, name):
        return bool(self.daemon) and name.startswith(self.daemon)

    def _signal(self, number):
        for pid, (name, _) in self._members().items():
            if self._is_daemon(name):
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

    def _members(self):
        members = {}
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if os.readlink(process / "ns/pid") == self._namespace:
                    line = (
                        (process / "cmdline")
                        .read_bytes()
                        .replace(b"\0", b" ")
                        .decode(errors="replace")
                        .strip()
                    )
                    members[int(process.name)] = (process / "exe").readlink().name, line
        return members


class Device(Machine):
    """Like a phone: mksh and toybox, but no Python or bash on PATH, no network and no home.

    `data` is where its /data is on the host.
    """

    def __init__(self, folder):
        super().__init__(folder)
        need_programs("mksh", "toybox")
        self.data = folder / "data"
        (self.data / "local" / "tmp").mkdir(parents=True)
        (folder / "bin").mkdir()
        self._install_tools(["toybox"], shell="mksh")

    def use_busybox(self, shell="busybox"):
        """Become a small Linux board. With dash, neither the shell nor `date` has a fine clock."""
        need_programs("busybox", shell)
        self._install_tools(["busybox", "--list"], shell=shell)

    def _install_tools(self, listing, *, shell):
        for link in (self.folder / "bin").iterdir():
            link.unlink()
        programs = dict.fromkeys(
            subprocess.check_output(listing, text=True).split(), listing[0]
        ) | {"sh": shell}
        for name, program in programs.items():
            (self.folder / "bin" / name).symlink_to(Path(shutil.which(program)).resolve())

    def replace_tool(self, name, script):
        (self.folder / "bin" / name).unlink(missing_ok=True)
        install(self.folder / "bin" / name, script)

    def path(self, there):
        """Where a path under /data is on the host."""
        return self.data / Path(there).relative_to("/data")

    def boot(self, *arguments):
        with tempfile.TemporaryFile() as rules:
            rules.write(_no_vsock())
            rules.seek(0)
            super().boot(
                *("--unshare-net", "--unshare-ipc", "--cap-drop", "ALL"),
                *("--seccomp", rules.fileno()),
                *("--clearenv", "--setenv", "PATH", "/system/bin"),
                *("--ro-bind", "/usr", "/usr"),
                *("--symlink", "usr/lib", "/lib"),
                *("--symlink", "usr/lib64", "/lib64"),
                *("--ro-bind", self.folder / "bin", "/system/bin"),
                *("--symlink", "/system/bin", "/bin"),
                *("--ro-bind", "/sys/devices/system/cpu", "/sys/devices/system/cpu"),
                *("--proc", "/proc", "--dev", "/dev"),
                *("--bind", self.data, "/data"),
                *("--chdir", "/"),
                *arguments,
                fds=[rules.fileno()],
            )

    def connect(self, port):
        """A socket to a port of the device's own loopback."""

        def dial():
            with open(f"/proc/{self.pid}/ns/net") as namespace:
                if ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET):
                    raise OSError("cannot enter the device's network")
            return socket.create_connection(("127.0.0.1", port))

        with ThreadPoolExecutor(1) as thread:  # Only this thread moves.
            return thread.submit(dial).result()


def _no_vsock():
    """A seccomp filter against vsock, on which adbd would listen outside its namespace."""
    call = {"x86_64": 41, "aarch64": 198}[platform.machine()]
    steps = [
        (32, 0, 0, 0),  # Load the number of the system call.
        (21, 0, 3, call),  # Allow all but socket().
        (32, 0, 0, 16),  # Load its first argument.
        (21, 0, 1, 40),  # Allow all but AF_VSOCK.
        (6, 0, 0, 0x50061),  # Fail with EAFNOSUPPORT.
        (6, 0, 0, 0x7FFF0000),  # Allow.
    ]
    return b"".join(struct.pack("HBBI", *step) for step in steps)


class Link:
    """A port on loopback that leads to a daemon. `sent` counts the bytes towards it.

    `round_trip` is the latency in seconds of connections that are made after it is set.
    """

    def __init__(self, dial):
        self._dial = dial
        self._server = socket.create_server(("127.0.0.1", 0))
        self.port = self._server.getsockname()[1]
        self.sent = self.connections = 0
        self.round_trip = 0
        self._sockets = []
        self._flowing = threading.Event()
        self._flowing.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Close every connection. New ones are accepted."""
        sockets, self._sockets = self._sockets, []
        for each in sockets:
            _end(each)

    def stall(self):
        """Pass nothing on, as if a cable were pulled."""
        self._flowing.clear()

    def resume(self):
        self._flowing.set()

    def close(self):
        _end(self._server)
        self._server.close()
        self.cut()
        self.resume()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(
                    target=self._join, args=[self._server.accept()[0]], daemon=True
                ).start()

    def _join(self, near):
        with near, suppress(OSError), self._dial() as far:
            self.connections += 1
            self._sockets += [near, far]
            for each in (near, far):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = threading.Thread(target=self._pump, args=[far, near, False], daemon=True)
            back.start()
            self._pump(near, far, True)
            back.join()

    def _pump(self, source, sink, counted):
        with suppress(OSError):
            for data in _delayed(source, self.round_trip / 2):
                self._flowing.wait()
                self.sent += len(data) if counted else 0
                sink.sendall(data)
        self._flowing.wait()
        _end(source)
        _end(sink)


def _delayed(source, seconds):
    """What a socket receives. Pieces that follow each other are delayed side by side."""
    pieces = iter(lambda: source.recv(1 << 18), b"")
    if not seconds:
        yield from pieces
        return
    arrivals = queue.SimpleQueue()

    def receive():
        with suppress(OSError):
            for piece in pieces:
                arrivals.put((time.monotonic() + seconds, piece))
        arrivals.put(None)

    threading.Thread(target=receive, daemon=True).start()
    for due, piece in iter(arrivals.get, None):
        time.sleep(max(0, due - time.monotonic()))
        yield piece


def _end(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def rig_folder(monkeypatch):
    """A folder whose path is short enough for sockets. Its bin/ is first on PATH, also over SSH."""
    with tempfile.TemporaryDirectory(prefix="rig-") as name:
        folder = Path(name)
        (folder / "bin").mkdir()
        monkeypatch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
        yield folder


def install(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
