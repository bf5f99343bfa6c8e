"""Runs a command under valgrind's callgrind, for a count or a profile."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.suites.base import Region
from benchlab.suites.site import Site, Wrapper

SLOWDOWN = 50.0

STEADY_VARIABLES = {
    "PYTHONHASHSEED": "0",  # A random seed changes the work of every dict and set.
    "GODEBUG": "asyncpreemptoff=1",  # callgrind aborts on the signals of Go's scheduler.
    "GOMAXPROCS": "1",  # Go's idle threads spin for as long as they wait.
    "OMP_WAIT_POLICY": "passive",  # OpenMP's idle threads would spin too.
}

_VALGRIND = ("valgrind", "--tool=callgrind", "--command-line-only=yes")
"""The last flag ignores a `.valgrindrc`, whose options for memcheck would stop callgrind."""
PROBE = shlex.join([*_VALGRIND, "--version"])


@dataclass(frozen=True)
class Dump:
    """A file of callgrind's, with what a process or thread executed since its previous one."""

    path: str
    thread: tuple[str, str]
    """The ids of the process and of the thread. The latter is empty unless threads are apart."""
    number: int
    trigger: str
    instructions: int


def wrapper(stage: str, folder: str, *flags: str, region: Region | None = None) -> Wrapper:
    """Each process writes its own dumps into the folder, and one at each of the region's markers.

    A forked child inherits its parent's counts, so these are written out before each fork.
    cachegrind cannot do that, and counts them twice.
    """
    words = [
        *_VALGRIND,
        "--quiet",
        "--vgdb=no",
        "--trace-children=yes",
        "--fair-sched=try",
        "--dump-before=fork",
        "--dump-line=no",
        f"--callgrind-out-file={folder.replace('%', '%%')}/%p",
        *flags,
    ]
    if region:
        # A launch may repeat its command, and then only the last one counts.
        words = ["sh", "-c", 'rm -f "$0"/*; exec "$@"', folder, *words]
        words += map(_dump_flag, region.markers)
        if region.one_thread:
            words.append("--separate-threads=yes")
    return Wrapper(stage, [*words, "--"], STEADY_VARIABLES, slowdown=SLOWDOWN)


def read_dumps(site: Site, folder: str) -> list[Dump]:
    """The dumps in a folder, in the order in which each thread wrote them."""
    pattern = "^(pid|thread|part|desc: Trigger|totals): "
    text = site.shell(f"cd {shlex.quote(folder)} && grep -E '{pattern}' /dev/null *; true")
    headers = defaultdict[str, dict[str, str]](dict)
    for line in text.splitlines():
        name, _, header = line.partition(":")
        key, _, value = header.removeprefix("desc: ").partition(": ")
        headers[name][key] = value
    dumps = [
        Dump(
            path=f"{folder}/{name}",
            thread=(header["pid"], header.get("thread", "")),
            number=int(header["part"]),
            trigger=header["Trigger"],
            instructions=int(header["totals"]),
        )
        for name, header in headers.items()
        if "totals" in header
    ]
    return sorted(dumps, key=lambda dump: (dump.thread, dump.number))


def passes_through(region: Region, dumps: Sequence[Dump]) -> list[list[Dump]]:
    """The dumps of each pass through the region, by the first marker that was called in pairs."""
    for marker in region.markers:
        calls = [index for index, dump in enumerate(dumps) if dump.trigger == _dump_flag(marker)]
        pairs = list(zip(calls[::2], calls[1::2], strict=False))
        is_paired = 2 * len(pairs) == len(calls)
        if calls and is_paired and all(dumps[a].thread == dumps[b].thread for a, b in pairs):
            return [list(dumps[start + 1 : stop + 1]) for start, stop in pairs]
    return []


def _dump_flag(function: str) -> str:
    """The flag that asks for a dump at each call. callgrind repeats it as the dump's trigger."""
    return f"--dump-before={function}"
