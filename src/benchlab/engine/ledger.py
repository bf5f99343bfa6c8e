"""Writes a run's events, and keeps track of the samples that it has.

The ledger learns only from events, so a resumed run knows what an uninterrupted one does.
"""

import threading
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from benchlab.engine.budget import Budget
from benchlab.engine.schedule import Group, Round
from benchlab.masking.secrets import known
from benchlab.results import events
from benchlab.results.journal import Journal
from benchlab.results.masking import mask_event
from benchlab.results.record import Run, Side
from benchlab.results.replay import RecordBuilder

RECORD_BATCH = 256
"""Events go into the record this many at a time. One by one they take three times as long, because
each command leaves the processor's caches cold."""


class Listener(Protocol):
    """Follows a run's progress. Calls come from any member's thread."""

    def expect(self, samples: int) -> None:
        """This many more samples are to be taken, or fewer if it is negative."""

    def on_event(self, event: events.Event) -> None:
        """An event was written to the journal."""

    def on_wait(self) -> None:
        """The run is waiting for a target that another run holds."""

    def notify(self, text: str) -> None:
        """Something that the user should know now, and the record need not keep."""


@dataclass(slots=True)
class GroupProgress:
    """The samples of one group on one machine."""

    member: str
    machine: str | None
    taken: set[tuple[Side | None, str, int]] = field(default_factory=set)
    """The side, phase and round of each sample."""
    ended: tuple[Side | None, ...] = ()
    """The sides that failed or were skipped, and are not launched again."""


class Ledger:
    def __init__(
        self,
        journal: Journal,
        listener: Listener,
        history: Iterable[events.Event],
        *,
        each: bool,
        budget: Budget,
    ) -> None:
        self.budget = budget
        self.listener = listener
        self.members: dict[str, events.MemberConnected] = {}
        self.next_round = 0
        """A number that no round has had."""
        self.next_layout_round = 0
        self.names_to_confirm: list[str] | None = None
        """The cases that the latest added rounds are for, if not all."""
        self.completed: events.RunEnded | None = None
        """The end of a finished run, until an extension takes a sample."""
        self._journal = journal
        self._each = each
        self._progress: dict[tuple[str, str], GroupProgress] = {}
        self._warnings: set[str] = set()
        self._record: RecordBuilder | None = None
        self._unrecorded = deque[events.Event]()
        self._lock = threading.RLock()
        for event in history:
            self._apply(event)

    def write(self, event: events.Event) -> None:
        """Mask the event's secrets, before the journal, the record or the listener sees it."""
        with self._lock:
            event = mask_event(event, known())
            self._journal.write(event)
            self._apply(event)
            self.listener.on_event(event)

    def warn(self, text: str) -> None:
        if known().mask(text) not in self._warnings:
            self.write(events.WarningGiven(text))

    def add_details(self, details: Mapping[str, Any]) -> None:
        self.write(events.DetailsFound(dict(details)))

    def record_so_far(self) -> Run:
        with self._lock:
            return self._update_record().so_far()

    def final_record(self) -> Run:
        """What a replay of the journal gives, without the cost of reading it again."""
        return self._update_record().finish()

    @property
    def has_samples(self) -> bool:
        return bool(self._progress)

    @property
    def is_past_warmup(self) -> bool:
        groups = self._progress.values()
        return any(phase != "warmup" for group in groups for _, phase, _ in group.taken)

    def progress(self, group: Group, member: str = "") -> GroupProgress | None:
        """A group's samples, whoever took them. Under `--each`, every member has its own."""
        return self._progress.get(self._key(group.key, member))

    def is_due(self, group: Group, side: Side | None, when: Round, member: str) -> bool:
        progress = self.progress(group, member)
        if not progress:
            return True
        if side in progress.ended or (side, *when) in progress.taken:
            return False
        if when.phase == "warmup" or when.number == 0:
            return True  # Whatever the budget, every case is measured once.
        is_begun = any((other, *when) in progress.taken for other in group.launches)
        return is_begun or self.budget.has_time_for(group.key)

    def count_due(self, group: Group, rounds: Sequence[Round], member: str = "") -> int:
        return sum(
            self.is_due(group, side, when, member) for side in group.launches for when in rounds
        )

    def claim(self, groups: Iterable[Group], rounds: Sequence[Round], member: str) -> None:
        """Restart each unfinished group that was begun elsewhere, so that machines never mix."""
        here = (member, self.machine_of(member))
        for group in groups:
            progress = self.progress(group, member)
            if not progress or (progress.member, progress.machine) == here:
                continue
            due = self.count_due(group, rounds, member)
            if due:
                self.write(events.LaunchesAbandoned(progress.member, [group.key]))
                self.listener.expect(len(rounds) * len(group.launches) - due)

    def machine_of(self, member: str) -> str | None:
        if member not in self.members:
            return None
        return self.members[member].facts.get("machine")

    def _key(self, launch: str, member: str) -> tuple[str, str]:
        return launch, member if self._each else ""

    def _apply(self, event: events.Event) -> None:
        if self._record:
            self._unrecorded.append(event)
        elif isinstance(event, events.RunStarted):
            self._record = RecordBuilder(event)
        if len(self._unrecorded) >= RECORD_BATCH:
            self._update_record()
        self._note(event)

    def _update_record(self) -> RecordBuilder:
        assert self._record
        while self._unrecorded:
            self._record.apply(self._unrecorded.popleft())
        return self._record

    def _note(self, event: events.Event) -> None:
        match event:
            case events.SampleTaken():
                self._note_sample(event)
            case events.LaunchesAbandoned(member, launches):
                for launch in launches:
                    self._progress.pop(self._key(launch, member), None)
            case events.MemberConnected():
                self.members[event.name] = event
            case events.RoundsAdded():
                self.names_to_confirm = event.names or None
            case events.RunEnded(complete=True):
                self.completed = event
            case events.WarningGiven(text):
                self._warnings.add(text)

    def _note_sample(self, sample: events.SampleTaken) -> None:
        self.completed = None
        if sample.phase == "layout":
            self.next_layout_round = max(self.next_layout_round, sample.round + 1)
        else:
            self.next_round = max(self.next_round, sample.round + 1)
        key = self._key(sample.launch, sample.member)
        if key not in self._progress:
            self._progress[key] = GroupProgress(sample.member, self.machine_of(sample.member))
        self._progress[key].taken.add((sample.side, sample.phase, sample.round))
        if sample.ends_launch:
            self._progress[key].ended += (sample.side,)
