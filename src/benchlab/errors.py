"""Error types. Each message names the cause and the next step."""


class BenchlabError(Exception):
    """Anything that ends a task and is not a bug."""


class BadInput(BenchlabError):
    """A flag or a file is wrong, or something that the user must supply is missing."""


class CheckFailed(BenchlabError):
    """What was measured or checked is at fault."""


class LabFault(BenchlabError):
    """The lab is at fault, and trying again will not help."""


class LinkLost(LabFault):
    """A lab fault that may pass: a dropped link, or a device that vanished, froze or rebooted."""
