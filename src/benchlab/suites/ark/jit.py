"""The proof that a `jit` sample's timed loop ran as compiled code from its start.

The JIT works on another thread, and on x86-64 a loop that has begun in the interpreter stays
there. So each launch has the compiler's log on, in one stream with the driver's marks.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from benchlab.suites.ark import output
from benchlab.suites.ark.program import SENTINEL, Executable
from benchlab.suites.base import Failure

MAX_ATTEMPTS = 5

_BEGUN = re.compile(r"Compile method(\(OSR\))?: (\S+)")
_INSTALLED = re.compile(r"Compiled code for '([^']+)' has been installed")
_PLACED = re.compile(rf"{_INSTALLED.pattern} to (0x[0-9a-f]+), code size (\d+)")


@dataclass
class JitLog:
    """What the JIT had done at the driver's start mark. Methods are named without their package."""

    is_visible: bool = False
    has_mark: bool = False
    has_waited: bool = False
    """Whether the sentinel was compiled before the mark."""
    ready: set[str] = field(default_factory=set)
    """The methods whose code was in use before the mark."""
    late: set[str] = field(default_factory=set)
    """The methods that the JIT was still working on at the mark, or took up later."""
    deoptimized: set[str] = field(default_factory=set)
    """The methods that fell back to the interpreter after the mark."""


def read_log(lines: Iterable[str]) -> JitLog:
    """Read both streams in the order of their writing.

    The VM logs that code is installed just before it sets the method's entry point, and its thread
    may be preempted in between. It compiles one method at a time, so the code is surely in use
    only once the next compilation has begun, which at the latest is the sentinel's.
    """
    log = JitLog()
    installed, is_osr = None, False
    for line in lines:
        log.is_visible = log.is_visible or output.is_log_line(line)
        if "start" in output.reports([line]):
            log.has_mark = True
        if begun := _BEGUN.search(line):
            if installed and not log.has_mark:
                log.late.discard(installed)
                log.ready.add(installed)
            # Code for on-stack replacement is only for a loop that is already running.
            installed, is_osr = None, bool(begun[1])
            if log.has_mark or not is_osr:
                log.late.add(output.short_name(begun[2]))
        elif (done := _INSTALLED.search(line)) and not is_osr and not log.has_mark:
            installed = output.short_name(done[1])
            log.has_waited = log.has_waited or installed.endswith(SENTINEL)
        elif log.has_mark and (method := output.deoptimized_method(line)):
            log.deoptimized.add(method)
    return log


def compiled_code(lines: Iterable[str]) -> dict[range, str]:
    """Each method that the JIT has installed, by its addresses."""
    found = filter(None, map(_PLACED.search, lines))
    return {range(int(it[2], 16), int(it[2], 16) + int(it[3])): it[1] for it in found}


def doubt(log: JitLog, executable: Executable, *, has_regex: bool, deoptimizes: bool) -> str | None:
    """Why the launch is no proof, if another attempt may be. Raises `Failure` if none can be.

    A method that never became hot is inlined in the loop, or is called too seldom to matter.
    With `has_regex`, the user has chosen what is compiled. With `deoptimizes`, the benchmark is
    known to fall back to the interpreter by itself, and to be compiled again in the timed loop.
    """
    methods = executable.timed_methods
    if not log.has_mark:
        return "the driver did not mark the start of the timed loop"
    if not log.has_waited:
        raise Failure(
            "The JIT had not finished when the driver's wait ran out, so the time would be the "
            "interpreter's. Check --runtime-options."
        )
    if fallen := among(methods, log.deoptimized):
        return f"the VM deoptimized {fallen} in the timed loop"
    if late := among(methods, log.late - log.ready if deoptimizes else log.late):
        return f"the JIT had not compiled {late} when timing started"
    if not among(methods, log.ready):
        return f"the JIT compiled none of {', '.join(methods)}"
    if executable.loop and executable.loop not in log.ready and not has_regex:
        return f"the JIT did not compile {executable.loop}"
    return None


def among(methods: Sequence[str], logged: set[str]) -> str:
    """The methods that are in a set of the log, as text."""
    return ", ".join(method for method in methods if method in logged)
