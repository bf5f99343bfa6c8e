"""Runs a launcher under ptrace, and logs the files that its commands use. It imports no benchlab.

    _tracer.main(LOG_DESCRIPTOR, FILTERED, THOROUGH, *LAUNCHER_ARGV)

With FILTERED, a seccomp filter stops a command only at the calls of interest, so that the rest
runs at full speed. A filter cannot be removed, so commands that may leave a daemon run without
one. They stop at every call, and SIGUSR1 lets them go. Without THOROUGH, the tracer leaves out
the files that a command only looks at or lists, and gives up much sooner.

The log is a series of marshalled tuples, with the fields of `Access` in `trace.py`. Each is written
while its process is stopped, so the log is whole when the launcher replies.
"""

import _signal as signal  # type: ignore[import-not-found]
import ctypes
import marshal
import os
import stat
import struct
import sys

_CONT, _DETACH, _SYSCALL = 7, 17, 24
_SEIZE, _LISTEN, _GET_SYSCALL_INFO = 0x4206, 0x4208, 0x420E
_OPTIONS = 0x9F
"""PTRACE_O_TRACESYSGOOD, TRACEFORK, TRACEVFORK, TRACECLONE, TRACEEXEC and TRACESECCOMP."""
_EXITKILL = 1 << 20
_FORK_EVENTS, _EXEC_EVENT, _SECCOMP_EVENT, _STOP_EVENT = (1, 2, 3), 4, 7, 128
_SYSCALL_STOP = signal.SIGTRAP | 0x80
_SYSCALL_EXIT = 2
_WAIT_ALL = 0x40000000
_AT_FDCWD = -100
_PROT_EXEC = 4
_CLONE_UNTRACED = 0x800000
_AF_UNIX, _AF_INET, _AF_INET6 = 1, 2, 10
_PR_SET_NO_NEW_PRIVS = 38
_VERSION_QUERIES = (b"git\0describe\0", b"git\0rev-parse\0", b"git\0show\0-s\0", b"git\0config\0")
_NOT_FILES = ("/proc/", "/sys/", "/dev/", "/memfd:")

MAX_STOPS = 10_000
"""How often a command may stop for the tracer, at some 30 microseconds each."""
MAX_THOROUGH_STOPS = 400_000

_MACHINES = {
    "x86_64": (0xC000003E, 0, 317),
    "aarch64": (0xC00000B7, 1, 277),
    "riscv64": (0xC00000F3, 1, 277),
}
"""Each machine's AUDIT_ARCH, its column of `_CALLS`, and its number of seccomp(2)."""

_CALLS: dict[str, tuple[int, int | None, str, bool]] = {
    # The numbers on x86-64 and on newer machines, the handler, and whether the call has all of
    # the handler's arguments. The older calls lack the first, which is a folder.
    "open": (2, None, "open", False),
    "openat": (257, 56, "open", True),
    "openat2": (437, 437, "open_how", True),
    "execve": (59, 221, "execute", False),
    "execveat": (322, 281, "execute", True),
    "stat": (4, None, "look", False),
    "lstat": (6, None, "look", False),
    "access": (21, None, "look", False),
    "readlink": (89, None, "look", False),
    "newfstatat": (262, 79, "look", True),
    "statx": (332, 291, "look", True),
    "faccessat": (269, 48, "look", True),
    "faccessat2": (439, 439, "look", True),
    "readlinkat": (267, 78, "look", True),
    "mkdir": (83, None, "create", False),
    "mkdirat": (258, 34, "create", True),
    "mknodat": (259, 33, "create", True),
    "rename": (82, None, "rename", False),
    "renameat": (264, 38, "rename_at", True),
    "renameat2": (316, 276, "rename_at", True),
    "mmap": (9, 222, "map", True),
    "getdents": (78, None, "list_folder", True),
    "getdents64": (217, 61, "list_folder", True),
    "bind": (49, 200, "bind", True),
    "connect": (42, 203, "connect", True),
    "clone": (56, 220, "clone", True),
    "ptrace": (101, 117, "trace", True),
    "io_uring_setup": (425, 425, "ring", True),
    "chroot": (161, 51, "change_root", True),
    "pivot_root": (155, 41, "change_root", True),
    "mount": (165, 40, "change_root", True),
    "setns": (308, 268, "change_root", True),
}
_ONLY_WITH_FLAG = {"mmap": (2, _PROT_EXEC), "clone": (0, _CLONE_UNTRACED)}
"""Frequent calls that matter only if this argument has this bit."""

_libc = ctypes.CDLL(None)
_libc.ptrace.argtypes = [ctypes.c_long] * 4


def _wanted_calls(thorough: bool) -> dict[int, str]:
    """The name of each call of interest, by its number on this machine."""
    column = _MACHINES[os.uname().machine][1]
    wanted = {}
    for name, (*numbers, handler, _) in _CALLS.items():
        number = numbers[column]
        if number is not None and (thorough or handler not in ("look", "list_folder")):
            wanted[number] = name
    return wanted


def _install_filter(thorough: bool) -> None:
    """Make this process and its descendants stop at the calls of interest. See seccomp(2)."""
    arch, _, seccomp = _MACHINES[os.uname().machine]
    load, if_equal, if_set, answer = 0x20, 0x15, 0x45, 0x06
    stop, allow = (answer, 0, 0, 0x7FF00000), (answer, 0, 0, 0x7FFF0000)
    program = [(load, 0, 0, 4), (if_equal, 1, 0, arch), stop, (load, 0, 0, 0)]
    for number, name in _wanted_calls(thorough).items():
        body = [stop]
        if name in _ONLY_WITH_FLAG:
            argument, bit = _ONLY_WITH_FLAG[name]
            body = [(load, 0, 0, 16 + 8 * argument), (if_set, 0, 1, bit), stop, allow]
        program += [(if_equal, 0, len(body), number), *body]
    program.append(allow)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *line) for line in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    set_filter, keep_speculation = 1, 4
    if _libc.syscall(seccomp, set_filter, keep_speculation, header):
        _libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)  # Only root can do without.
        _libc.syscall(seccomp, set_filter, keep_speculation, header)


class _Calls:
    """The handlers of `_CALLS`. `folder` is the descriptor at which a relative path starts."""

    def __init__(self, log: int) -> None:
        self.pid = 0
        self.has_given_up = False
        self._log = log
        self._logged: set[tuple[str, str, str]] = set()
        self.unwatched: set[int] = set()
        """The processes that only ask git for the commit, as pytest-benchmark and versioneer do."""

    def begin_command(self) -> None:
        self.has_given_up = False
        self._logged.clear()

    def note(self, kind: str, path: str, named: str = "", version: tuple[int, ...] = ()) -> None:
        if (kind, path, named) not in self._logged:
            self._logged.add((kind, path, named))
            os.write(self._log, marshal.dumps((kind, path, named, version)))

    def give_up(self, reason: str) -> None:
        """Stop logging a command that tracing would break or slow down."""
        self.note("disturbed", reason)
        self.has_given_up = True

    def open(self, folder: int, name: int, flags: int, *_: int) -> None:
        path = self._path(folder, name)
        if flags & os.O_PATH:
            self._use("look", path)
        elif flags & os.O_TRUNC or (flags & os.O_CREAT and not os.path.exists(path)):
            self._make(path)
        else:
            if flags & os.O_ACCMODE != os.O_WRONLY:
                self._use("read", path)
            if flags & os.O_ACCMODE != os.O_RDONLY:
                self._use("write", path)

    def open_how(self, folder: int, name: int, how: int, *_: int) -> None:
        self.open(folder, name, int.from_bytes(self._memory(how, 8), sys.byteorder))

    def execute(self, folder: int, name: int, *_: int) -> None:
        path = self._path(folder, name)
        if self._use("run", path) and os.geteuid():
            is_set_id = os.stat(path).st_mode & (stat.S_ISUID | stat.S_ISGID)
            if is_set_id or "security.capability" in _attributes(path):
                self.give_up(f"{os.path.basename(path)} needs privileges")

    def executed(self) -> None:
        """The kernel opens a script's interpreter and a program's loader by itself."""
        with open(f"/proc/{self.pid}/maps", "rb") as maps:
            for line in maps:
                if b" r-x" in line and b"/" in line:
                    self._use("run", os.fsdecode(line[line.index(b"/") : -1]))
        with open(f"/proc/{self.pid}/cmdline", "rb") as words:
            if words.read().startswith(_VERSION_QUERIES):
                self.unwatched.add(self.pid)

    def look(self, folder: int, name: int, *_: int) -> None:
        self._use("look", self._path(folder, name))

    def create(self, folder: int, name: int, *_: int) -> None:
        path = self._path(folder, name).rstrip("/")
        if not os.path.exists(path):
            self._make(path)

    def rename(self, folder: int, old: int, new: int, *_: int) -> None:
        self.rename_at(folder, old, folder, new)

    def rename_at(self, folder: int, old: int, new_folder: int, new: int, *_: int) -> None:
        if self._use("read", self._path(folder, old)):
            self._make(self._path(new_folder, new))

    def map(self, start: int, size: int, protection: int, flags: int, file: int, *_: int) -> None:
        if protection & _PROT_EXEC and ctypes.c_int(file).value >= 0:
            self._use("run", self._descriptor(file))

    def list_folder(self, folder: int, *_: int) -> None:
        self._use("list", self._descriptor(folder))

    def bind(self, socket: int, address: int, size: int, *_: int) -> None:
        self._use_socket("bind", address, size)

    def connect(self, socket: int, address: int, size: int, *_: int) -> None:
        self._use_socket("connect", address, size)

    def clone(self, flags: int, *_: int) -> None:
        if flags & _CLONE_UNTRACED:  # LeakSanitizer starts its own tracer so.
            self.trace()

    def trace(self, *_: int) -> None:
        self.give_up("it uses ptrace itself")

    def ring(self, *_: int) -> None:
        # Node makes a ring at its start, for polling alone.
        if not os.readlink(f"/proc/{self.pid}/exe").endswith(("/node", "/nodejs")):
            self.note("hidden", "it may open files through io_uring")

    def change_root(self, *_: int) -> None:
        self.note("hidden", "it has mounts or a root folder of its own")

    def _use(self, kind: str, path: str) -> bool:
        """Log the use of a path, and return whether it exists."""
        found = _resolve(path, 0) or (kind == "look" and _resolve(path, os.O_NOFOLLOW))
        if not found:
            return False
        real, status = found
        if _is_file_system(real):
            if stat.S_ISFIFO(status.st_mode) and kind != "look":
                kind = "connect"
            version = status.st_mode, status.st_size, status.st_mtime_ns
            self.note(kind, real, "" if path == real else path, version)
        return True

    def _make(self, path: str) -> None:
        parent, name = os.path.split(path)
        if found := _resolve(path, 0):
            made = found[0]
        elif found := _resolve(parent, 0):
            made = os.path.join(found[0], name)
        else:
            return
        if _is_file_system(made):
            self.note("make", made)

    def _use_socket(self, kind: str, address: int, size: int) -> None:
        data = self._memory(address, size & 0xFF)
        family = int.from_bytes(data[:2], sys.byteorder)
        if family in (_AF_INET, _AF_INET6):
            self.note(kind, f"port {int.from_bytes(data[2:4])}")
        elif family == _AF_UNIX and data[2:3] == b"\0":
            self.note(kind, "@" + os.fsdecode(data[3:].rstrip(b"\0")))
        elif family == _AF_UNIX:
            path = self._absolute(_AT_FDCWD, data[2:])
            if kind == "bind":
                self._make(path)
            else:
                self._use(kind, path)

    def _memory(self, address: int, size: int) -> bytes:
        descriptor = os.open(f"/proc/{self.pid}/mem", os.O_RDONLY)
        try:
            return os.pread(descriptor, size, address & (2**56 - 1))  # The top byte may be a tag.
        finally:
            os.close(descriptor)

    def _path(self, folder: int, name: int) -> str:
        return self._absolute(folder, self._memory(name, 4096)) if name else ""

    def _absolute(self, folder: int, text: bytes) -> str:
        path = os.fsdecode(text.partition(b"\0")[0])
        if path.startswith("/proc/self/"):
            return path.replace("self", str(self.pid), 1)
        if not path or path.startswith("/"):
            return path
        return f"{self._descriptor(folder)}/{path}"

    def _descriptor(self, number: int) -> str:
        number = ctypes.c_int(number).value
        return os.readlink(f"/proc/{self.pid}/{'cwd' if number == _AT_FDCWD else f'fd/{number}'}")


def _resolve(path: str, flags: int) -> tuple[str, os.stat_result] | None:
    """A path without links, and its status. This is many times as fast as `realpath`."""
    try:
        descriptor = os.open(path, os.O_PATH | flags)
    except OSError:
        return None
    try:
        return os.readlink(f"/proc/self/fd/{descriptor}"), os.fstat(descriptor)
    finally:
        os.close(descriptor)


def _is_file_system(path: str) -> bool:
    return path.startswith("/dev/shm/") or (path[0] == "/" and not path.startswith(_NOT_FILES))


def _attributes(path: str) -> list[str]:
    try:
        return os.listxattr(path)
    except OSError:
        return []


class _Tracer:
    def __init__(self, launcher: int, log: int, filtered: bool, thorough: bool) -> None:
        self._launcher = launcher
        self._filtered = filtered
        self._max_stops = MAX_THOROUGH_STOPS if thorough else MAX_STOPS
        self._stops = 0
        self._calls = _Calls(log)
        self._arch = _MACHINES[os.uname().machine][0]
        self._wanted = _wanted_calls(thorough)
        self._info = ctypes.create_string_buffer(88)
        signal.signal(signal.SIGUSR1, self._let_go)

    def follow(self) -> None:
        """Serve every stop, until the launcher ends."""
        while True:
            pid, status = os.waitpid(-1, _WAIT_ALL)
            if os.WIFSTOPPED(status):
                self._serve(pid, os.WSTOPSIG(status), status >> 16)
            elif pid == self._launcher:
                return
            else:
                self._calls.unwatched.discard(pid)

    def _let_go(self, *_: object) -> None:
        self._calls.has_given_up = True

    def _serve(self, pid: int, number: int, event: int) -> None:
        is_call = number == _SYSCALL_STOP or event == _SECCOMP_EVENT
        if pid == self._launcher:
            if event in _FORK_EVENTS:
                self._stops = 0
                self._calls.begin_command()
        elif (is_call or event == _EXEC_EVENT) and not self._calls.has_given_up:
            self._inspect(pid, is_call=is_call)
        if event == _STOP_EVENT and number != signal.SIGTRAP:  # A signal has stopped the process.
            request = _LISTEN
        elif self._filtered or pid == self._launcher:
            request = _CONT
        else:
            request = _DETACH if self._calls.has_given_up else _SYSCALL
        _libc.ptrace(request, pid, 0, 0 if is_call or event else number)

    def _inspect(self, pid: int, *, is_call: bool) -> None:
        calls = self._calls
        if pid in calls.unwatched:
            return
        calls.pid = pid
        self._stops += 1
        if self._stops > self._max_stops:
            calls.give_up("it makes too many system calls")
        try:
            if is_call:
                self._handle_call(pid)
            else:
                calls.executed()
        except PermissionError:
            calls.note("hidden", "one of its processes may not be inspected")
        except OSError:
            pass  # The process was killed, or its call has a bad argument and will fail.

    def _handle_call(self, pid: int) -> None:
        if _libc.ptrace(_GET_SYSCALL_INFO, pid, 88, ctypes.addressof(self._info)) <= 0:
            return
        step, arch, number, *arguments = struct.unpack_from("B3xI16x7Q", self._info)
        if arch != self._arch:
            self._calls.give_up("it runs code for another kind of machine")
        elif step != _SYSCALL_EXIT and number in self._wanted:
            *_, handler, takes_all = _CALLS[self._wanted[number]]
            getattr(self._calls, handler)(*(arguments if takes_all else [_AT_FDCWD, *arguments]))


def main(log: str, filtered: str, thorough: str, *argv: str) -> None:
    """Where tracing is forbidden or unknown, the launcher runs without, and the log stays empty."""
    os.set_inheritable(int(log), False)
    is_known = os.uname().machine in _MACHINES and struct.calcsize("P") == 8
    listening, telling = os.pipe()
    launcher = os.fork()
    if not launcher:
        os.close(telling)
        if os.read(listening, 1) and filtered:
            _install_filter(bool(thorough))
        os.execv(argv[0], argv)
    os.close(0)
    os.close(1)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Without their tracer, filtered processes could open no file.
    options = _OPTIONS | (_EXITKILL if filtered else 0)
    if is_known and not _libc.ptrace(_SEIZE, launcher, 0, options):
        os.write(telling, b"1")
        _Tracer(launcher, int(log), bool(filtered), bool(thorough)).follow()
    else:
        os.close(telling)
        os.waitpid(launcher, 0)
    os._exit(0)
