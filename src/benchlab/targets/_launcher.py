"""The small process that starts and times local commands. It imports nothing of benchlab.

A child's reported peak memory starts at its parent's size, so this process must stay tiny: import
nothing big here. A separate process also keeps the engine's threads out of the timing.

On Linux it is a subreaper (see prctl(2)): every orphan of a command becomes its child, also after
setsid or a double fork. When its standard input closes, because the engine has closed the target
or was killed, it kills all its descendants and exits.

Requests and replies are marshalled dicts. A key that a request lacks keeps its last value.
`Launcher` in `launcher.py` is the other end.
"""

import _signal as signal  # type: ignore[import-not-found]
import marshal
import os
import select
import sys
import time

TYPE_CHECKING = False  # The typing module is too big to import.
if TYPE_CHECKING:
    from resource import struct_rusage
    from typing import Any

    Message = dict[str, Any]

_RESTORED_SIGNALS = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
"""All, because glibc spends a further system call on each signal that is left out."""
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_ENOEXEC = 8
_PR_SET_CHILD_SUBREAPER = 36
_CHECK_INTERVAL = 0.1
_KILL_TIMEOUT = 10.0
_DETACH_TIME = 0.1
"""The wait for `setsid server &` to leave the group, which may happen after its shell exits."""


def _become_subreaper() -> bool:
    if sys.platform != "linux":
        return False
    try:
        # The ctypes package would add a megabyte to this process. Its C module is enough.
        import _ctypes

        class Function(_ctypes.CFuncPtr):
            _flags_ = _ctypes.FUNCFLAG_CDECL

        prctl = Function(_ctypes.dlsym(_ctypes.dlopen(None), "prctl"))  # type: ignore[arg-type]
        return bool(prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0)
    except (ImportError, AttributeError, OSError):
        return False


def _own_peak() -> int:
    """This process's peak memory, with a margin for the kernel's approximate count."""
    try:
        with open("/proc/self/status", "rb") as status:
            return int(status.read().split(b"VmHWM:")[1].split()[0]) * 1024 + 2**20
    except (OSError, IndexError):
        return 0


def _spawn(argv: list[str], env: dict[bytes, bytes], out: int, err: int) -> int:
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_DUP2, out, 1),
        (os.POSIX_SPAWN_DUP2, err, 2),
    ]
    try:
        # Some Pythons, such as conda's, lack `setsid` here. A new group is enough, because this
        # process has no terminal.
        return os.posix_spawnp(
            argv[0], argv, env, file_actions=streams, setpgroup=0, setsigdef=_RESTORED_SIGNALS
        )
    except OSError as error:
        if error.errno != _ENOEXEC:
            raise
    # The program is a script with no #! line, which only a shell can start.
    return _spawn(["/bin/sh", "-c", 'exec "$@"', "sh", *argv], env, out, err)


def _size(descriptor: int) -> int:
    return os.lseek(descriptor, 0, os.SEEK_END)


def _open_log(path: str) -> int:
    """Most logs are empty already, and O_TRUNC would cost a write to the disk's journal."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
    if _size(descriptor):
        os.ftruncate(descriptor, 0)
        os.lseek(descriptor, 0, os.SEEK_SET)
    return descriptor


def _kill(pid: int) -> bool:
    """Kill a process, or with a negative id a group. False if it is gone or another user's."""
    try:
        os.kill(pid, signal.SIGKILL)
    except OSError:
        return False
    return True


def _reap() -> bool:
    """Collect the children that have ended, and return whether any child is left."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _children() -> list[tuple[int, int, str]]:
    """The id, the process group and the name of each child."""
    if not os.path.exists("/proc/self/stat"):
        return []
    children = []
    for entry in os.listdir("/proc"):
        if not entry.isdigit():
            continue
        try:
            with open(f"/proc/{entry}/stat", "rb") as file:
                head, _, tail = file.read().rpartition(b")")
            _, parent, group = tail.split()[:3]
        except (OSError, ValueError):
            continue
        if int(parent) == os.getpid():
            children.append((int(entry), int(group), os.fsdecode(head.partition(b"(")[2])))
    return children


def _kill_descendants(group: int = 0, *, only_group: bool = False) -> list[str]:
    """Kill and collect what a command left. Returns the names of those outside its group."""
    names = {}
    deadline = time.monotonic() + _KILL_TIMEOUT
    # The children of a killed process become ours, so repeat until none is left.
    while _reap() and time.monotonic() < deadline:
        children = _children()
        killed = False
        for pid, its_group, name in children:
            if its_group != group and only_group:
                continue
            if its_group != os.getpid():
                _kill(-its_group)
            if _kill(pid):
                killed = True
                if its_group != group:
                    names[pid] = name
        if not killed:
            break
        time.sleep(0.001)
    return list(names.values())


class _CannotKill(Exception):
    """The command belongs to another user, or is stuck in a driver."""


class _Watchdog:
    """Checks the running command from a timer's signal, so that the wait for it can block."""

    def __init__(self) -> None:
        self.pid = 0
        self.timed_out = False
        self._is_running = False
        signal.signal(signal.SIGALRM, self._check)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])

    def start(self, timeout: float, logs: tuple[int, int], max_output: int) -> None:
        self.pid = 0
        self.timed_out = False
        self._deadline = time.monotonic() + timeout
        self._logs = logs
        self._max_output = max_output
        self._is_running = True
        self._check_within(timeout)

    def stop(self) -> None:
        self._is_running = False
        signal.setitimer(signal.ITIMER_REAL, 0)

    def _check_within(self, seconds: float) -> None:
        """The timer repeats, because a signal that comes just before a wait does not end it."""
        first = max(0.001, min(seconds, _CHECK_INTERVAL))
        signal.setitimer(signal.ITIMER_REAL, first, _CHECK_INTERVAL)

    def _check(self, *_: object) -> None:
        if not self._is_running:
            return
        left = self._deadline - time.monotonic()
        if self.pid:  # Otherwise it is still being started.
            self._enforce_limits(left)
        self._check_within(_CHECK_INTERVAL if self.timed_out else left)

    def _enforce_limits(self, seconds_left: float) -> None:
        if select.select([0], [], [], 0)[0]:
            _kill(-self.pid)
            raise EOFError
        self.timed_out = seconds_left <= 0
        if self.timed_out or any(os.fstat(log).st_size > self._max_output for log in self._logs):
            _kill(-self.pid)
            # It may have left its group.
            if not _kill(self.pid) or seconds_left < -_KILL_TIMEOUT:
                raise _CannotKill


def _wait(
    pid: int, with_schedstat: bool
) -> tuple[int, int, "struct_rusage", tuple[float, float] | None]:
    """When a command ended, its status, its usage, and perhaps its first thread's schedstat."""
    ended, schedstat = 0, None
    while ended != pid:  # Any other is an orphan.
        if with_schedstat:  # The file is gone once the process is collected.
            found = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOWAIT)
            end = time.perf_counter_ns()
            assert found
            schedstat = _schedstat(found.si_pid)
            ended, status, usage = os.wait4(found.si_pid, 0)
        else:
            ended, status, usage = os.wait4(-1, 0)
            end = time.perf_counter_ns()
    return end, status, usage, schedstat


def _schedstat(pid: int) -> tuple[float, float] | None:
    """The seconds that a thread ran, and waited for a core. Not every kernel counts them."""
    try:
        with open(f"/proc/{pid}/schedstat", "rb") as file:
            running, queued, _ = file.read().split()
    except (OSError, ValueError):
        return None
    return int(running) / 1e9, int(queued) / 1e9


def _time(
    request: "Message", env: dict[bytes, bytes], logs: tuple[int, int], watchdog: _Watchdog
) -> "Message":
    """Start a command and wait for it. One that cannot be killed is given up, and has no usage."""
    watchdog.start(request["timeout"], logs, request["max_output"])
    start = time.perf_counter_ns()
    try:
        watchdog.pid = _spawn(request["argv"], env, *logs)
        end, status, usage, schedstat = _wait(watchdog.pid, request["schedstat"])
    except _CannotKill:
        return {"status": 128 + signal.SIGKILL, "wall_time": (time.perf_counter_ns() - start) / 1e9}
    finally:
        watchdog.stop()
    code = os.waitstatus_to_exitcode(status)
    return {
        "status": code if code >= 0 else 128 - code,
        "wall_time": (end - start) / 1e9,
        "cpu_time": round((usage.ru_utime + usage.ru_stime) * 1e6) / 1e6,
        "peak_memory": usage.ru_maxrss * _RSS_UNIT,
        "schedstat": schedstat,
    }


def _run(
    request: "Message", env: dict[bytes, bytes], logs: tuple[int, int], watchdog: _Watchdog
) -> "Message":
    try:
        os.chdir(request["cwd"])
    except (OSError, ValueError) as error:
        os.write(logs[1], os.fsencode(f"Cannot enter the command's folder: {error}\n"))
        return {"status": 127, "entered": False}
    try:
        reply = _time(request, env, logs, watchdog)
    except (OSError, ValueError) as error:
        os.write(logs[1], os.fsencode(f"{request['argv'][0]}: {error}\n"))
        return {"status": 127 if isinstance(error, FileNotFoundError) else 126}
    if watchdog.timed_out:
        reply["timed_out"] = True
    if _reap():
        keep_daemons = request["keep"] and not watchdog.timed_out
        reply |= _end_leftovers(watchdog.pid, keep_daemons=keep_daemons)
    elif not request["subreaper"]:
        _kill(-watchdog.pid)  # The rest of the group is not among our children.
    return reply


def _end_leftovers(group: int, *, keep_daemons: bool) -> "Message":
    if keep_daemons:
        time.sleep(_DETACH_TIME)
    _kill(-group)
    names = _kill_descendants(group, only_group=keep_daemons)
    return {"killed": sorted(set(names))[:5], "left_running": _reap()}


def _stay_as_parent() -> None:
    """Wait until our input closes. While SIGCHLD is ignored, no child stays a zombie."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    _reap()
    sys.stdin.buffer.read()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def _read_request() -> "Message":
    """A request follows its size. `marshal.load` would call the stream for each of its items."""
    size = int.from_bytes(sys.stdin.buffer.read(4))
    request: Message = marshal.loads(sys.stdin.buffer.read(size))  # EOFError once input is closed.
    return request


def _encoded(env: dict[str, str | None]) -> dict[bytes, bytes]:
    """The variables as bytes, so that nothing is encoded while a command is being timed."""
    return {
        os.fsencode(name): os.fsencode(value) for name, value in env.items() if value is not None
    }


def _serve() -> None:
    watchdog = _Watchdog()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it is ignored, no status can be read.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
    # The engine decides when to stop, and then closes our standard input.
    signal.signal(signal.SIGTERM, lambda *_: None)
    subreaper = _become_subreaper()
    base_env = _read_request()
    os.write(1, marshal.dumps({"subreaper": subreaper, "memory_floor": _own_peak()}))
    memory_floor = 0
    request: Message = {}
    env: dict[bytes, bytes] = {}
    pinned: list[int] = []
    all_cpus = os.sched_getaffinity(0) if sys.platform == "linux" else set()
    while True:
        changes = _read_request()
        request |= changes
        if "env" in changes:
            env = _encoded(base_env | request["env"])
            os.putenv(b"PATH", env.get(b"PATH", os.defpath))  # posix_spawnp searches our own PATH.
        outputs = []
        try:
            if request["cpus"] != pinned and sys.platform == "linux":
                os.sched_setaffinity(0, request["cpus"] or all_cpus)
                pinned = request["cpus"]
            outputs.append(_open_log(request["stdout"]))
            outputs.append(_open_log(request["stderr"]))
            reply = _run(request, env, (outputs[0], outputs[1]), watchdog)
            reply["output_size"] = max(_size(outputs[0]), _size(outputs[1]))
        except OSError as error:
            reply = {"error": str(error)}
        if reply.get("peak_memory", 0) > memory_floor:
            memory_floor = _own_peak()
        reply["memory_floor"] = memory_floor
        os.write(1, marshal.dumps(reply))
        for output in outputs:
            os.close(output)
        if reply.get("left_running"):  # The engine starts another launcher for later commands.
            _stay_as_parent()
            return


def main() -> None:
    try:
        _serve()
    except (EOFError, BrokenPipeError):
        pass
    finally:
        _kill_descendants()
    os._exit(0)  # The engine waits for this process, so skip the interpreter's clean-up.
