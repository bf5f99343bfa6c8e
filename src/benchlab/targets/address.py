"""The language of `--on`: hops joined by `+`, pool members by `,`, and names from the lab file."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from benchlab.errors import BadInput
from benchlab.targets.names import NamedTargets
from benchlab.text import suggestion

KINDS = {"local": None, "docker": "IMAGE", "ssh": "HOST", "adb": None, "hdc": None, "slurm": None}
"""The kinds of hop, each with the argument that it cannot do without."""

MAX_MEMBERS = 256


@dataclass(frozen=True)
class Hop:
    """Such as `ssh:lab1`, or `adb` for the only device."""

    kind: str
    argument: str = ""

    def __str__(self) -> str:
        return f"{self.kind}:{self.argument}" if self.argument else self.kind


@dataclass(frozen=True)
class Address:
    """The way to one target."""

    name: str
    hops: tuple[Hop, ...]
    """Outermost first. This machine has none."""
    table: Mapping[str, Any] = field(default_factory=dict)
    """The last hop's table in the lab file."""
    outer_tables: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    """The tables of named targets that the chain passes through, by the index of their last hop."""


def parse_on(on: str | None, lab: NamedTargets, *, jobs: int = 1) -> list[Address]:
    """The targets that `--on` names. A Slurm target stands for `jobs` allocations."""
    members = []
    for text in _pool("local" if on is None else on, lab, ()):
        address = _chain(text, lab, ())
        members += [address] * min(
            jobs if any(hop.kind == "slurm" for hop in address.hops) else 1, 999
        )
        if len(members) > MAX_MEMBERS:
            raise BadInput(f"--on names more than the limit of {MAX_MEMBERS} targets.")
    total, seen = Counter(member.name for member in members), Counter[str]()
    for index, member in enumerate(members):
        if total[member.name] > 1:
            seen[member.name] += 1
            members[index] = replace(member, name=f"{member.name}#{seen[member.name]}")
    return members


def _pool(on: str, lab: NamedTargets, within: tuple[str, ...]) -> Iterator[str]:
    for text in map(str.strip, on.split(",")):
        if text in within:
            raise BadInput(f"{lab.path}: the pool '{text}' contains itself.")
        if text in lab.pools:
            yield from _pool(",".join(lab.pools[text]), lab, (*within, text))
        else:
            yield text


def _chain(text: str, lab: NamedTargets, within: tuple[str, ...]) -> Address:
    hops: list[Hop] = []
    tables: dict[int, Mapping[str, Any]] = {}
    for part in map(str.strip, text.split("+")):
        if part in lab.targets and part not in within:
            inner = _chain(lab.targets[part]["on"], lab, (*within, part))
            tables |= {len(hops) + index: table for index, table in inner.outer_tables.items()}
            hops += inner.hops
            tables[len(hops) - 1] = {**inner.table, **lab.targets[part]}
        elif (hop := _hop(part, lab, within)).kind != "local":
            hops.append(hop)
    return Address(text, tuple(hops), tables.pop(len(hops) - 1, {}), tables)


def _hop(text: str, lab: NamedTargets, within: tuple[str, ...]) -> Hop:
    kind, colon, argument = map(str.strip, text.partition(":"))
    kind = kind.lower()
    if kind not in KINDS:
        if text in within:
            raise BadInput(f"{lab.path}: the target '{text}' is defined by itself.")
        raise BadInput(
            f"Unknown target '{text}'. {suggestion(kind, [*KINDS, *lab.targets, *lab.pools])}"
        )
    if not argument and (colon or KINDS[kind]):
        raise BadInput(f"The target '{text}' is incomplete. Write {kind}:{KINDS[kind] or 'NAME'}.")
    if argument.startswith("-") or (argument and kind == "local"):
        raise BadInput(f"'{argument}' cannot follow '{kind}:' in a target.")
    return Hop(kind, argument)
