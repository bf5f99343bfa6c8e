"""Exit statuses, and the one place where errors become them."""

import io
import os
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress

from benchlab.errors import BadInput, BenchlabError, CheckFailed
from benchlab.masking.secrets import known
from benchlab.text import printable

OK = 0
FAILED = 1
BAD_INPUT = 2
LAB_FAULT = 3
UNDECIDED = 3
"""Like a lab fault, an undecided gate says nothing about the change."""
INTERRUPTED = 130
BROKEN_PIPE = 141


def guarded(work: Callable[[], int]) -> int:
    """The status of some work. Anything but a bug ends in one short message."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    sys.excepthook = _report_bug
    if sys.stdout is None:  # The caller closed it, as with `>&-`.
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    try:
        status = work()
        sys.stdout.flush()
    except KeyboardInterrupt:
        say("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:  # As in `results.show latest | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except MemoryError:
        say("error: benchlab ran out of memory. Raise the limit, or give it less input at a time.")
        return LAB_FAULT
    except (BenchlabError, OSError) as error:
        return report_error(error)
    return status


def report_error(error: BenchlabError | OSError) -> int:
    """Print an error, and return its exit status."""
    say(error_line(error))
    if isinstance(error, BadInput | FileNotFoundError | IsADirectoryError | NotADirectoryError):
        return BAD_INPUT
    if isinstance(error, CheckFailed):
        return FAILED
    return LAB_FAULT


def error_line(error: Exception) -> str:
    known().learn(sys.argv)  # The error may quote a word that no task has read.
    return f"error: {error}"


def _report_bug(_kind: object, error: BaseException, _traceback: object) -> None:
    """Print Python's usual traceback, with its secrets masked."""
    say("".join(traceback.format_exception(error)).rstrip())


def say(text: str) -> None:
    """Tell the user something on standard error, if that is still open."""
    if sys.stderr:
        with suppress(OSError):
            print(printable(text), file=sys.stderr, flush=True)
