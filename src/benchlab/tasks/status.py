"""Exit statuses, and the one place where errors become them."""

import os
import sys
from collections.abc import Callable

from benchlab.errors import BadInput, BenchlabError, CheckFailed
from benchlab.text import printable

OK, FAILED, BAD_INPUT, LAB_FAULT, INTERRUPTED = 0, 1, 2, 3, 130


def guarded(work: Callable[[], int]) -> int:
    """The status of some work. Anything but a bug ends in one short message."""
    try:
        status = work()
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        say("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:  # As in `results.show latest | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (BenchlabError, OSError) as error:
        say(f"error: {error}")
        if isinstance(error, BadInput | FileNotFoundError | IsADirectoryError | NotADirectoryError):
            return BAD_INPUT
        return FAILED if isinstance(error, CheckFailed) else LAB_FAULT


def say(text: str) -> None:
    """Tell the user something on standard error."""
    print(printable(text), file=sys.stderr, flush=True)
