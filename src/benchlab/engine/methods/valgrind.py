"""Runs a command under valgrind, for a count or a profile, and reads callgrind's files."""

import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.results.cases import grouped
from benchlab.suites.base import Region
from benchlab.suites.site import Site, Wrapper
from benchlab.targets.scripts import script_source

SLOWDOWN = 50.0

STEADY_VARIABLES = {
    "PYTHONHASHSEED": "0",  # A random seed changes the work of every dict and set.
    "GODEBUG": "asyncpreemptoff=1",  # callgrind aborts on the signals of Go's scheduler.
    "GOMAXPROCS": "1",  # Go's idle threads spin for as long as they wait.
    "OMP_WAIT_POLICY": "passive",  # OpenMP's idle threads would spin too.
}

_OWN_OPTIONS_ONLY = "--command-line-only=yes"
"""Ignores a `.valgrindrc`, whose options for memcheck would stop any other tool."""
PROBE = f"valgrind --tool=callgrind {_OWN_OPTIONS_ONLY} --version"

_NEW_PROCESS_OR_PROGRAM = ("fork", "vfork", "posix_spawn*", "execve", "syscall.Exec")
"""A child would count its parent's work again, and an exec would forget it."""

_WITNESSES = """
/^fn=/ { name = substr($0, 4); sub(/\\047.*/, "", name) }
/^[0-9+*-]/ && !is_call && $2 > 0 && index(wanted, " " name " ") && !seen[name]++ {
    ran = ran " " name
}
{ is_call = /^calls=/ }
END { print FILENAME ":ran:" ran }
"""
"""An awk program. The line after `calls=` is the cost of a callee, and not the function's own."""


@dataclass(frozen=True)
class Dump:
    """A file of callgrind's, with what a process or thread executed since its previous one."""

    path: str
    thread: tuple[str, str]
    """A process between two execs, and a thread, which is empty unless threads are apart."""
    number: int
    trigger: str
    instructions: int
    witnesses: str = ""
    """Those of the region's witnesses whose own code ran."""


def tool_words(tool: str, folder: str) -> list[str]:
    """The words that start a tool. Each program of each process writes its files to the folder."""
    return [
        *("sh", "-c", script_source("valgrind"), "sh", folder),
        f"--tool={tool}",
        _OWN_OPTIONS_ONLY,
        "--quiet",
        "--vgdb=no",
        "--trace-children=yes",
        "--fair-sched=try",
        f"--{tool}-out-file={folder.replace('%', '%%')}/%p-%q{{BENCHLAB_IMAGE}}",
    ]


def wrapper(stage: str, folder: str, *flags: str, region: Region | None = None) -> Wrapper:
    """callgrind, which also writes a dump at each of the region's markers."""
    words = [*tool_words("callgrind", folder), "--dump-line=no", *flags]
    words += map(_dump_flag, _NEW_PROCESS_OR_PROGRAM)
    if region:
        words += map(_dump_flag, region.markers)
        if region.witnesses:
            words.append("--compress-strings=no")
        if region.starts_counter:
            words.append("--instr-atstart=no")
        if region.one_thread:
            words.append("--separate-threads=yes")
        if not region.timed:  # A launch may repeat its command, and then only the last one counts.
            words = ["sh", "-c", 'rm -f "$0"/*; exec "$@"', folder, *words]
    return Wrapper(stage, [*words, "--"], STEADY_VARIABLES, slowdown=SLOWDOWN)


def heap_wrapper(stage: str, folder: str, *flags: str) -> Wrapper:
    """DHAT. Python's own allocator is turned off, so that each of its objects is seen."""
    variables = {**STEADY_VARIABLES, "PYTHONMALLOC": "malloc"}
    return Wrapper(stage, [*tool_words("dhat", folder), *flags, "--"], variables, slowdown=SLOWDOWN)


def read_dumps(site: Site, folder: str, region: Region | None = None) -> list[Dump]:
    """The dumps in a folder, in the order in which each thread wrote them."""
    pattern = "^(thread|part|desc: Trigger|totals): "
    text = site.shell(f"cd {shlex.quote(folder)} && grep -E '{pattern}' /dev/null *; true")
    if region and region.witnesses:
        awk = shlex.join(["awk", "-v", f"wanted= {' '.join(region.witnesses)} ", _WITNESSES])
        text += site.shell(f"cd {shlex.quote(folder)} && for file in *; do {awk} $file; done; true")
    headers = defaultdict[str, dict[str, str]](dict)
    for line in text.splitlines():
        name, _, header = line.partition(":")
        key, _, value = header.removeprefix("desc: ").partition(": ")
        headers[name][key] = value
    dumps = [
        Dump(
            path=f"{folder}/{name}",
            thread=(_image(name), header.get("thread", "")),
            number=int(header["part"]),
            trigger=header["Trigger"],
            instructions=int(header["totals"]),
            witnesses=header.get("ran", ""),
        )
        for name, header in headers.items()
        if "totals" in header
    ]
    return sorted(dumps, key=lambda dump: (dump.thread, dump.number))


def _image(file: str) -> str:
    """A file's name without the numbers of its dump and thread: the id, a dash and the uptime."""
    return file[: file.index(".") + 3]


def passes_through(region: Region, dumps: Sequence[Dump]) -> list[list[Dump]]:
    """The dumps of each pass through the region, by the first marker that was called in pairs."""
    if region.timed:
        by_thread = grouped(dumps, lambda dump: dump.thread).values()
        return list(filter(None, (_timed_dumps(region, each) for each in by_thread)))
    for marker in region.markers:
        calls = [index for index, dump in enumerate(dumps) if dump.trigger == _dump_flag(marker)]
        pairs = list(zip(calls[::2], calls[1::2], strict=False))
        is_paired = 2 * len(pairs) == len(calls)
        if calls and is_paired and all(dumps[a].thread == dumps[b].thread for a, b in pairs):
            return [list(dumps[start + 1 : stop + 1]) for start, stop in pairs]
    return []


def _timed_dumps(region: Region, dumps: Sequence[Dump]) -> list[Dump]:
    assert region.timed
    calls = [dump.trigger.removeprefix(_dump_flag("")) for dump in dumps]
    if region.witnesses:
        calls = [dump.witnesses for dump in dumps]
    return [dumps[index] for index in region.timed(calls)]


def _dump_flag(function: str) -> str:
    """The flag that asks for a dump at each call. callgrind repeats it as the dump's trigger."""
    return f"--dump-before={function}"
