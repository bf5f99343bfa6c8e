"""What a run has done so far. It learns only from journal events, so a resumed run knows what a live one does."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from benchlab.engine.schedule import Group, Round
from benchlab.results.journal import Event, Journal
from benchlab.results.record import Side


class Listener(Protocol):
    """Follows a run's progress. Calls come from any member's thread."""

    def expect(self, samples: int) -> None:
        """This many more samples are to be taken, or fewer if it is negative."""

    def heard(self, event: Event) -> None:
        """An event was journalled."""

    def notify(self, text: str) -> None:
        """Something that the user should know now, and the record need not keep."""


class Trail:
    """The samples of one group on one machine."""

    __slots__ = ("ended", "machine", "member", "taken")

    def __init__(self, member: str, machine: str | None) -> None:
        self.member = member
        self.machine = machine
        self.taken: set[tuple[Side | None, str, int]] = set()
        self.ended: tuple[Side | None, ...] = ()
        """The sides that failed or were skipped, and are not launched again."""


class Ledger:
    def __init__(
        self, journal: Journal, listener: Listener, history: Iterable[Event], *, each: bool
    ) -> None:
        self.listener = listener
        self.members: dict[str, Event] = {}
        self.suspects: Event | None = None
        self._journal = journal
        self._each = each
        self._trails: dict[tuple[str, str], Trail] = {}
        self._warnings: set[str] = set()
        self._lock = threading.RLock()
        for event in history:
            self._learn(event)

    def write(self, kind: str, /, **fields: Any) -> None:
        with self._lock:
            event = self._journal.write(kind, **fields)
            self._learn(event)
            self.listener.heard(event)

    def warn(self, text: str) -> None:
        if text not in self._warnings:
            self.write("warning", text=text)

    @property
    def is_empty(self) -> bool:
        return not self._trails

    def trail(self, group: Group, member: str = "") -> Trail | None:
        """A group's samples, whoever took them. Under `--each`, every member has a trail of its own."""
        return self._trails.get(self._key(group.key, member))

    def is_due(self, group: Group, side: Side | None, when: Round, member: str) -> bool:
        trail = self.trail(group, member)
        return not trail or (side not in trail.ended and (side, *when) not in trail.taken)

    def count_due(self, group: Group, rounds: Sequence[Round], member: str = "") -> int:
        return sum(
            self.is_due(group, side, when, member) for side in group.launches for when in rounds
        )

    def claim(self, groups: Iterable[Group], rounds: Sequence[Round], member: str) -> None:
        """Start afresh each unfinished group that was begun elsewhere: samples of two machines never mix."""
        for group in groups:
            trail = self.trail(group, member)
            moved = trail and (trail.member, trail.machine) != (member, self.machine_of(member))
            if trail and moved and (due := self.count_due(group, rounds, member)):
                self.write("abandon", member=trail.member, launches=[group.key])
                self.listener.expect(len(rounds) * len(group.launches) - due)

    def _key(self, launch: str, member: str) -> tuple[str, str]:
        return launch, member if self._each else ""

    def machine_of(self, member: str) -> str | None:
        return self.members[member]["facts"].get("machine") if member in self.members else None

    def _learn(self, event: Event) -> None:
        match event["event"]:
            case "sample":
                key, member = self._key(event["launch"], event["member"]), event["member"]
                trail = self._trails.get(key) or self._trails.setdefault(
                    key, Trail(member, self.machine_of(member))
                )
                trail.taken.add((event["side"], event["phase"], event["round"]))
                if all("status" in result for result in event["results"]):
                    trail.ended += (event["side"],)
            case "abandon":
                for launch in event["launches"]:
                    self._trails.pop(self._key(launch, event["member"]), None)
            case "member":
                self.members[event["name"]] = event
            case "suspects":
                self.suspects = event
            case "warning":
                self._warnings.add(event["text"])
