"""Runs a command under valgrind's callgrind, for a count or a profile."""

from benchlab.engine.methods.base import works
from benchlab.suites.site import Site, Wrapper

SLOWDOWN = 50.0

STEADY_VARIABLES = {
    "PYTHONHASHSEED": "0",  # A random seed changes the work of every dict and set.
    "GODEBUG": "asyncpreemptoff=1",  # callgrind aborts on the signals of Go's scheduler.
    "GOMAXPROCS": "1",  # Go's idle threads spin for as long as they wait.
}


def is_present(site: Site) -> bool:
    return works(site, "valgrind --tool=callgrind --version")


def wrapper(stage: str, folder: str, *flags: str) -> Wrapper:
    """Each process writes its own files into the folder.

    A forked child inherits its parent's counts, so these are written out before each fork.
    cachegrind cannot do that, and counts them twice.
    """
    words = [
        "valgrind",
        "--tool=callgrind",
        "--quiet",
        "--vgdb=no",
        "--trace-children=yes",
        "--fair-sched=try",
        "--dump-before=fork",
        "--dump-line=no",
        f"--callgrind-out-file={folder.replace('%', '%%')}/%p",
        *flags,
        "--",
    ]
    return Wrapper(stage, words, STEADY_VARIABLES, slowdown=SLOWDOWN)
