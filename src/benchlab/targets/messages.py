"""The errors and warnings that local and remote targets share, so that both word them alike."""

from collections.abc import Sequence

from benchlab.errors import LabFault, LinkLost

KEPT_OUTPUT_BYTES = 65536
"""How much of an output that passed the limit stays in the log."""


def disk_full(target: str, folder: object, cause: str = "No space left on device") -> LabFault:
    return LabFault(
        f"Cannot write in {folder} on {target}: {cause}. "
        "A command's output may be cut off there, so it is not used. Make room."
    )


def folder_deleted(target: str, folder: str) -> LinkLost:
    """A `LinkLost`, because opening the target again makes and prepares a new folder."""
    return LinkLost(
        f"The work folder {folder} on {target} was deleted while in use, "
        "by a command or by a clean-up job."
    )


def too_much_output(megabytes: float) -> str:
    return (
        f"Its output passed the limit of {megabytes:g} MB. "
        "Send it to /dev/null, or raise `max_output` in the lab file."
    )


def daemons_killed(target: str, names: Sequence[str] = ()) -> str:
    listed = f" ({', '.join(names)})" if names else ""
    return (
        f"A command on {target} left processes running{listed}, which were killed when it ended. "
        "Start a server that samples need in `setup`."
    )


def daemons_survive(target: str) -> str:
    return (
        f"A command on {target} left processes that benchlab could not kill, such as another "
        "user's. They run beside later samples."
    )


def daemons_unseen(target: str) -> str:
    return (
        f"On {target}, benchlab cannot find a process that leaves its command's process group, "
        "as a daemon does. Such a process would run beside later samples."
    )
