"""Sharing groups among the members of a pool, one thread each."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from functools import partial

from benchlab.engine.ledger import Ledger
from benchlab.engine.member import LiveMember
from benchlab.engine.schedule import Group, Round
from benchlab.errors import LabFault, LinkLost

HANDOVER_SECONDS = 2.0
"""How long a member that lost its link keeps its unfinished groups from the others."""


def work_apart(
    work: Mapping[LiveMember, Sequence[Group]], rounds: Sequence[Round], reconnect_timeout: float
) -> None:
    """Each member takes its own groups. A lab fault on one lets the others finish."""

    def serve(member: LiveMember) -> None:
        if work[member]:
            if not member.connected:
                member.connect()
            member.work(work[member], rounds, reconnect_timeout)
        if member.holds_node:
            member.close()

    jobs = {member: partial(serve, member) for member in work}
    faults = _in_threads(jobs, on_stop=lambda: None)
    if faults:
        raise faults[0]


def work_together(
    members: Sequence[LiveMember],
    groups: Sequence[Group],
    rounds: Sequence[Round],
    reconnect_timeout: float,
    ledger: Ledger,
) -> None:
    """Members take groups as they become free, and take over those of a member that is lost."""
    # A member that was still connecting when an earlier phase ended has been stopped.
    members = [member for member in members if not member.stopped]
    queue = _WorkQueue(members, groups, rounds, ledger)
    faults = _in_threads(
        {member: partial(queue.serve, member, reconnect_timeout) for member in members}, queue.close
    )
    if queue.pending:
        raise faults[-1]


def _in_threads(
    jobs: Mapping[LiveMember, Callable[[], None]], on_stop: Callable[[], None]
) -> list[LabFault]:
    """Run the jobs and return their lab faults. Any other error, or Ctrl-C, stops them all."""
    faults = []
    with ThreadPoolExecutor(len(jobs)) as threads:
        try:
            running = {threads.submit(job) for job in jobs.values()}
            while running:
                ended, running = wait(running, return_when=FIRST_COMPLETED)
                for error in filter(None, (job.exception() for job in ended)):
                    if not isinstance(error, LabFault):
                        raise error
                    faults.append(error)
        except BaseException:
            on_stop()
            for member in jobs:
                member.stop()
            raise
    return faults


class _WorkQueue:
    """The groups that are still to do. A member keeps those that it began, unless it is lost."""

    def __init__(
        self,
        members: Sequence[LiveMember],
        groups: Sequence[Group],
        rounds: Sequence[Round],
        ledger: Ledger,
    ) -> None:
        self.pending = [group for group in groups if ledger.count_due(group, rounds)]
        self._members, self._rounds, self._ledger = members, rounds, ledger
        self._present = {member.name for member in members}
        self._busy = 0
        self._closed = not self.pending
        self._changed = threading.Condition()

    def serve(self, member: LiveMember, reconnect_timeout: float) -> None:
        try:
            if not self._closed and not member.connected:
                member.connect()
            while batch := self._take(member):
                try:
                    self._work(member, batch, min(reconnect_timeout, HANDOVER_SECONDS))
                except LinkLost:
                    member.reconnect(reconnect_timeout)
            if not self._closed:
                self._leave(member)
                member.close()
        except LabFault as fault:
            self._leave(member)
            if not self._closed:
                self._ledger.warn(f"{member.name} left the pool. {fault}")
            member.close()
            raise

    def close(self) -> None:
        """Release the members that wait for work, for a link or in a queue."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for member in self._members:
            if not member.connected:
                member.stop()

    def _work(self, member: LiveMember, batch: list[Group], reconnect_timeout: float) -> None:
        try:
            member.work(batch, self._rounds, reconnect_timeout)
        except LabFault as fault:
            self._leave(member)
            if isinstance(fault, LinkLost):
                self._ledger.warn(
                    f"{member.name} was lost, and its unfinished cases were offered to the others."
                )
            raise
        finally:
            with self._changed:
                self.pending += [
                    group for group in batch if self._ledger.count_due(group, self._rounds)
                ]
                self._busy -= 1
                self._changed.notify_all()
                if not self.pending and not self._busy:
                    self.close()

    def _leave(self, member: LiveMember) -> None:
        with self._changed:
            self._present.discard(member.name)
            self._changed.notify_all()

    def _take(self, member: LiveMember) -> list[Group]:
        """The next batch. It is empty when all is done, or the member should give its node up."""
        with self._changed:
            self._present.add(member.name)
            while not self._closed:
                batch = self._share(member.name)
                if batch:
                    taken = {group.key for group in batch}
                    self.pending = [group for group in self.pending if group.key not in taken]
                    self._busy += 1
                    return batch
                if member.holds_node and self._is_wanted(self._ledger.machine_of(member.name)):
                    break
                self._changed.wait()
            return []

    def _is_wanted(self, machine: str | None) -> bool:
        """Whether pending groups were begun there. After a resume, their member may wait for it."""
        begun = filter(None, map(self._ledger.progress, self.pending))
        return any(progress.machine == machine for progress in begun)

    def _share(self, name: str) -> list[Group]:
        """A member's own groups, or else free ones. Shares shrink, so that all end together."""
        own, free = [], []
        for group in self.pending:
            progress = self._ledger.progress(group)
            if not progress or progress.member not in self._present:
                free.append(group)
            elif progress.member == name:
                own.append(group)
        return own or free[: math.ceil(len(free) / (2 * len(self._members)))]
