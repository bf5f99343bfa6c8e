"""The small process that starts and times local commands. `local.py` runs this file as a script.

A child's reported peak memory starts at its parent's size, so the parent must be tiny: import nothing big
here. Being a process of its own also keeps the engine's threads out of the timing, and lets it kill the
running command when the engine dies and its standard input closes.
"""

import _signal as signal  # type: ignore[import-not-found]
import marshal
import os
import select
import sys
import time

_RESTORED_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE, signal.SIGXFSZ)
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_ENOEXEC = 8
_WRITE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC


def _own_peak() -> int:
    """This process's peak memory, with a margin for the kernel's approximate count."""
    try:
        with open("/proc/self/status", "rb") as status:
            return int(status.read().split(b"VmHWM:")[1].split()[0]) * 1024 + 2**20
    except (OSError, IndexError):
        return 0


def _spawn(argv: list[str], env: dict[str, str], out: int, err: int) -> int:
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_DUP2, out, 1),
        (os.POSIX_SPAWN_DUP2, err, 2),
    ]
    try:  # This process has left the terminal already. Some Pythons, such as conda's, could not do `setsid` here.
        return os.posix_spawnp(
            argv[0], argv, env, file_actions=streams, setpgroup=0, setsigdef=_RESTORED_SIGNALS
        )
    except OSError as error:
        if error.errno != _ENOEXEC:
            raise
    return _spawn(
        ["/bin/sh", "-c", 'exec "$@"', "sh", *argv], env, out, err
    )  # A script with no #! line.


def _kill_group(pid: int) -> None:
    try:  # noqa: SIM105 (contextlib would add to this process's size)
        os.killpg(pid, signal.SIGKILL)
    except OSError:
        pass


def _run(
    argv: list[str], env: dict[str, str], cwd: str, timeout: float, out: int, err: int, wakeup: int
) -> tuple[int, float, bool, float, int]:
    """Status, wall time, whether the deadline passed, CPU time and peak memory."""
    os.putenv("PATH", env.get("PATH", os.defpath))
    try:
        os.chdir(cwd)
        start = time.perf_counter()
        pid = _spawn(argv, env, out, err)
    except (OSError, ValueError) as error:
        os.write(err, os.fsencode(f"{argv[0]}: {error}\n"))
        return 127 if isinstance(error, FileNotFoundError) else 126, 0.0, False, 0.0, 0
    timed_out = False
    while True:
        ready = select.select([0, wakeup], [], [], max(0, start + timeout - time.perf_counter()))[0]
        end = time.perf_counter()
        if wakeup in ready:
            os.read(wakeup, 4096)
        else:
            timed_out = True
            _kill_group(pid)
        ended, status, usage = os.wait4(pid, 0 if timed_out else os.WNOHANG)
        if ended:
            break
    _kill_group(pid)
    if 0 in ready:
        sys.exit()
    code = os.waitstatus_to_exitcode(status)
    wall_time, cpu_time = round(end - start, 9), round(usage.ru_utime + usage.ru_stime, 6)
    return (
        code if code >= 0 else 128 - code,
        wall_time,
        timed_out,
        cpu_time,
        usage.ru_maxrss * _RSS_UNIT,
    )


def _serve() -> None:
    wakeup, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.set_wakeup_fd(alarm)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.signal(
        signal.SIGTERM, lambda *_: None
    )  # The engine decides when to stop, and closes our input.
    requests = sys.stdin.buffer
    base, floor = marshal.load(requests), 0
    pinned: list[int] = []
    free = os.sched_getaffinity(0) if sys.platform == "linux" else set()
    while True:
        argv, changes, cwd, timeout, cpus, stdout, stderr = marshal.load(requests)
        env = (
            {name: value for name, value in (base | changes).items() if value is not None}
            if changes
            else base
        )
        try:
            if cpus != pinned and sys.platform == "linux":
                os.sched_setaffinity(0, cpus or free)
                pinned = cpus
            out, err = os.open(stdout, _WRITE, 0o666), os.open(stderr, _WRITE, 0o666)
            *ending, peak = _run(argv, env, cwd, timeout, out, err, wakeup)
            os.close(out)
            os.close(err)
        except OSError as error:
            os.write(1, marshal.dumps(str(error)))
            continue
        if peak > floor:
            floor = _own_peak()
        os.write(1, marshal.dumps((*ending, peak if peak > floor else None)))


if __name__ == "__main__":
    try:
        _serve()
    except (EOFError, BrokenPipeError):
        sys.exit()
