"""The syntax of `--on`: hops joined by `+`, pool members by `,`, and names from the lab file.

The kinds of hop are those built in, and those in the entry-point group `benchlab.hops`.
"""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.text import suggestion

with lazy_imports():
    from benchlab.targets.hops import base

MAX_MEMBERS = 256
HERE = "BENCHLAB_HERE"
"""The variable that tells a detached job which SSH hop its own machine is."""
ENTRY_POINT_GROUP = "benchlab.hops"
LOCAL = "local"

BUILT_IN = {
    "adb": "benchlab.targets.hops.adb:AdbHop",
    "docker": "benchlab.targets.hops.docker.hop:DockerHop",
    "hdc": "benchlab.targets.hops.hdc:HdcHop",
    "slurm": "benchlab.targets.hops.slurm:SlurmHop",
    "ssh": "benchlab.targets.hops.ssh:SshHop",
}
"""The class of each kind. It is imported only when a chain uses it: some need heavy libraries."""

_REQUIRED_ARGUMENTS = {"docker": "IMAGE", "ssh": "HOST"}


@dataclass(frozen=True)
class NamedTargets:
    """The `targets` and `pools` tables of a lab file."""

    path: Path | None = None
    """The lab file, for messages."""
    targets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    pools: Mapping[str, Sequence[str]] = field(default_factory=dict)


NO_NAMES = NamedTargets()


class HopSpec(NamedTuple):
    """One hop as it is written: `ssh:lab1`, or `adb` for the only device."""

    kind: str
    argument: str = ""

    def __str__(self) -> str:
        return f"{self.kind}:{self.argument}" if self.argument else self.kind


@dataclass(frozen=True)
class Address:
    """The chain of hops to one target."""

    name: str
    hops: tuple[HopSpec, ...]
    """The hops, outermost first. This machine has none."""
    table: Mapping[str, Any] = field(default_factory=dict)
    """The last hop's table in the lab file."""
    outer_tables: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    """The tables of the named targets on the way, by the index of their last hop."""

    @property
    def kind(self) -> str:
        """The kind of the last hop, or `local`."""
        return self.hops[-1].kind if self.hops else LOCAL

    @property
    def uses_slurm(self) -> bool:
        return any(hop.kind == "slurm" for hop in self.hops)


def parse_on(on: str | None, named: NamedTargets, *, jobs: int = 1) -> list[Address]:
    """The targets that `--on` names. A Slurm target stands for `jobs` allocations."""
    members: list[Address] = []
    for text in _expand_pools(LOCAL if on is None else on, named, ()):
        address = _parse_chain(text, named, ())
        copies = jobs if address.uses_slurm else 1
        if len(members) + copies > MAX_MEMBERS:
            raise BadInput(f"--on names more than the limit of {MAX_MEMBERS} targets.")
        members += [address] * copies
    return _number_duplicates(members)


def _number_duplicates(members: list[Address]) -> list[Address]:
    total = Counter(member.name for member in members)
    seen = Counter[str]()
    numbered = []
    for member in members:
        seen[member.name] += 1
        if total[member.name] > 1:
            member = replace(member, name=f"{member.name}#{seen[member.name]}")
        numbered.append(member)
    return numbered


def _expand_pools(on: str, named: NamedTargets, expanding: tuple[str, ...]) -> Iterator[str]:
    for text in map(str.strip, on.split(",")):
        if text in expanding:
            raise BadInput(f"{named.path}: the pool '{text}' contains itself.")
        if text in named.pools:
            yield from _expand_pools(",".join(named.pools[text]), named, (*expanding, text))
        else:
            yield text


def _parse_chain(text: str, named: NamedTargets, expanding: tuple[str, ...]) -> Address:
    hops: list[HopSpec] = []
    tables: dict[int, Mapping[str, Any]] = {}
    for part in map(str.strip, text.split("+")):
        if part in named.targets and part not in expanding:
            inner = _parse_chain(named.targets[part]["on"], named, (*expanding, part))
            for index, table in inner.outer_tables.items():
                tables[len(hops) + index] = table
            hops += inner.hops
            tables[len(hops) - 1] = {**inner.table, **named.targets[part]}
            continue
        hop = _parse_hop(part, named, expanding)
        is_this_machine = hop.kind == LOCAL or (not hops and str(hop) == os.environ.get(HERE))
        if not is_this_machine:
            hops.append(hop)
    own_table = tables.pop(len(hops) - 1, {})
    return Address(text, tuple(hops), own_table, tables)


def _parse_hop(text: str, named: NamedTargets, expanding: tuple[str, ...]) -> HopSpec:
    kind, colon, argument = map(str.strip, text.partition(":"))
    kind = kind.lower()
    if not _is_hop_kind(kind):
        if text in expanding:
            raise BadInput(f"{named.path}: the target '{text}' is defined by itself.")
        hint = suggestion(kind, [*hop_kinds(), *named.targets, *named.pools])
        raise BadInput(f"Unknown target '{text}'. {hint}")
    required = _required_argument(kind)
    if not argument and (colon or required):
        raise BadInput(f"The target '{text}' is incomplete. Write {kind}:{required or 'NAME'}.")
    if argument.startswith("-") or (argument and kind == LOCAL):
        raise BadInput(f"'{argument}' cannot follow '{kind}:' in a target.")
    return HopSpec(kind, argument)


def hop_kinds() -> list[str]:
    """Every word that may start a hop in `--on`. It imports no hop, so completion can call it."""
    return sorted({LOCAL, *BUILT_IN, *_plug_ins()})


def _is_hop_kind(kind: str) -> bool:
    return kind == LOCAL or kind in BUILT_IN or kind in _plug_ins()


def _required_argument(kind: str) -> str | None:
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
