"""The kinds of hop: those built in, and those in the entry-point group `benchlab.hops`."""

from functools import cache
from pkgutil import resolve_name

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports

with lazy_imports():
    from benchlab.targets.hops import base

ENTRY_POINT_GROUP = "benchlab.hops"
LOCAL = "local"

BUILT_IN = {
    "adb": "benchlab.targets.hops.adb:AdbHop",
    "docker": "benchlab.targets.hops.docker:DockerHop",
    "hdc": "benchlab.targets.hops.hdc:HdcHop",
    "slurm": "benchlab.targets.hops.slurm:SlurmHop",
    "ssh": "benchlab.targets.hops.ssh:SshHop",
}
"""The class of each kind. It is imported only when a chain uses it: some need heavy libraries."""

_REQUIRED_ARGUMENTS = {"docker": "IMAGE", "ssh": "HOST"}


def hop_kinds() -> list[str]:
    """Every word that may start a hop in `--on`. It imports no hop, so completion can call it."""
    return sorted({LOCAL, *BUILT_IN, *_plug_ins()})


def is_hop_kind(kind: str) -> bool:
    return kind == LOCAL or kind in BUILT_IN or kind in _plug_ins()


def required_argument(kind: str) -> str | None:
    """What must follow the colon, such as `HOST`. None if the kind can do without."""
    if kind == LOCAL or kind in BUILT_IN:
        return _REQUIRED_ARGUMENTS.get(kind)
    return hop_class(kind).required_argument


def hop_class(kind: str) -> "type[base.Hop]":
    if kind in BUILT_IN:
        built_in: type[base.Hop] = resolve_name(BUILT_IN[kind])
        return built_in
    reference = _plug_ins()[kind]
    problem = f"The plug-in {reference} for the hop '{kind}' cannot be loaded"
    try:
        found = resolve_name(reference)
    except Exception as error:
        raise BadInput(f"{problem}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, base.Hop)):
        raise BadInput(f"{problem}: it is not a subclass of benchlab.api.Hop.")
    if found.__abstractmethods__:
        raise BadInput(f"{problem}: it lacks the method `start`.")
    return found


@cache
def _plug_ins() -> dict[str, str]:
    """`MODULE:CLASS` by kind."""
    from importlib.metadata import entry_points  # Slow to import, and most runs do not need it.

    return {entry.name.lower(): entry.value for entry in entry_points(group=ENTRY_POINT_GROUP)}
