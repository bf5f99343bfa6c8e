"""One target's part in a run: connecting, taking its share of the samples, and coming back after a fault."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchlab.engine.inputs import require_unchanged, target_digests
from benchlab.engine.ledger import Ledger
from benchlab.engine.request import Request
from benchlab.engine.sampler import Entry, Sampler
from benchlab.engine.schedule import Group, Round, shuffled
from benchlab.errors import BadInput, BenchlabError, LabFault, LinkLost
from benchlab.lab import noise, tuning
from benchlab.lab.lease import Lease
from benchlab.results.record import Side, now
from benchlab.targets.base import Target

MAX_ATTEMPTS = 8
"""A launch that takes the link down this often in one sample is given up, so that the others can run."""
MAX_PAUSE = 10.0


class Member:
    def __init__(
        self, target: Target, request: Request, ledger: Ledger, folder: Path, inputs: Sequence[str]
    ) -> None:
        self.name = target.name
        self._target, self._request, self._ledger = target, request, ledger
        self._folder, self._inputs = folder, inputs
        self._sampler: Sampler | None = None
        self._attempts = Counter[tuple[str, Side | None, Round]]()
        self._stopped = threading.Event()
        self._saw_failure = False
        self._last_fault = ""
        self._lease: Lease | None = None

    @property
    def connected(self) -> bool:
        return self._sampler is not None

    @property
    def holds_node(self) -> bool:
        """Whether it has a scheduler's node, for which another member may be queued."""
        return self.connected and not self._target.hardware

    @property
    def stopped(self) -> bool:
        return self._stopped.is_set()

    def connect(self) -> None:
        target, ledger = self._target, self._ledger
        self._check_stopped()
        target.open()
        self._take_hold()
        facts, inputs = target.facts(), target_digests(self._inputs, target)
        if known := ledger.members.get(self.name):
            require_unchanged(known["inputs"], inputs)
        if not known or known["facts"].get("machine") != facts.get("machine"):
            if known:
                ledger.warn(
                    f"{self.name} moved from {known['facts'].get('machine')} to {facts.get('machine')}."
                )
            ledger.write("member", name=self.name, facts=facts, inputs=inputs)
        for warning in noise.in_clock(facts):
            ledger.warn(f"{self.name}: {warning}")
        self._sampler = Sampler(
            self._request,
            target,
            self._folder,
            warn=ledger.warn,
            record=lambda details: ledger.write("details", details=details),
        )

    def reconnect(self, patience: float) -> None:
        """Connect again, with growing pauses, for up to `patience` seconds."""
        deadline, pause = time.monotonic() + patience, 0.1
        while True:
            self._disconnect()
            try:
                return self.connect()
            except LinkLost as error:
                if (left := deadline - time.monotonic()) <= 0:
                    raise LinkLost(
                        f"{self.name} did not come back within {patience:g} s. {error}"
                    ) from error
            self._pause(min(pause, left))
            pause = min(2 * pause, MAX_PAUSE)

    def work(self, groups: Sequence[Group], rounds: Sequence[Round], patience: float) -> None:
        """Take every sample of these groups that is still due. A sample that was cut off is taken again."""
        while True:
            try:
                self._ledger.claim(groups, rounds, self.name)
                for when in rounds:
                    for group, side in shuffled(groups, self._request.seed, when):
                        if self._ledger.is_due(group, side, when, self.name):
                            self._sample(group, side, when, rounds)
                return
            except LinkLost as error:
                self._check_stopped()
                self._ledger.write("retry", member=self.name, time=now(), cause=str(error))
            self.reconnect(patience)

    def stop(self) -> None:
        """From another thread, make whatever this member is doing end soon."""
        self._stopped.set()
        self._target.abort()

    def close(self, *, patience: float = 0) -> None:
        """Leave the target as it was found, reconnecting for up to `patience` seconds if that is needed."""
        try:
            try:
                self._release()
            except LinkLost:
                if patience:  # Otherwise the lease expires by itself, and the next run puts the governor back.
                    self.reconnect(patience)
                    self._release()
        except (BenchlabError, OSError) as fault:
            self._ledger.listener.notify(
                f"warning: {self.name} may not be as it was found. {fault}"
            )
        self._disconnect(keep_files=self._saw_failure)

    def _release(self) -> None:
        if lease := self._lease:
            self._lease = None
            lease.release()
            if lease.lost:
                doubt = f"Another run may have disturbed the samples since {lease.confirmed}."
                self._ledger.warn(f"The lease on {self.name} was freed or had expired. {doubt}")

    def _disconnect(self, *, keep_files: bool = False) -> None:
        sampler, self._sampler = self._sampler, None
        if self._lease:
            self._lease.abandon()
            self._lease = None
        self._target.close(keep_files=keep_files)
        if sampler:
            sampler.close()

    def _take_hold(self) -> None:
        values, machine = self._request.options, self._target.hardware
        if machine:
            self._lease = Lease(self._target, machine)
            self._lease.acquire(values.wait, self._pause)
        if values.governor:
            if not self._lease:
                raise BadInput(
                    f"--governor cannot be used on {self.name}, whose nodes the scheduler manages."
                )
            tuning.set_governor(self._lease.folder, self.name, values.governor)

    def _settle(self) -> None:
        if (limit := self._request.options.cool_to) is not None:
            tuning.cool_down(self._target, limit, self._request.options.wait, self._pause)

    def _pause(self, seconds: float) -> None:
        self._stopped.wait(seconds)
        self._check_stopped()

    def _check_stopped(self) -> None:
        if self._stopped.is_set():
            raise LabFault(f"{self.name} was stopped.")

    def _sample(
        self, group: Group, side: Side | None, when: Round, rounds: Sequence[Round]
    ) -> None:
        ledger = self._ledger
        trail = ledger.trail(group, self.name)
        sample = self._attempt(
            group, side, when, first=not trail or (side, *rounds[0]) not in trail.taken
        )
        self._check_stopped()
        if self._lease and self._lease.lost:
            raise LabFault(
                f"The lease on {self.name} was freed or had expired, so another run may be using it."
            )
        ended = all("status" in result for result in sample["results"])
        if ended:
            ledger.listener.expect(
                1 - sum(ledger.is_due(group, side, each, self.name) for each in rounds)
            )
        self._saw_failure |= any("reproduce" in result for result in sample["results"])
        ledger.write(
            "sample",
            launch=group.key,
            side=side,
            member=self.name,
            phase=when[0],
            round=when[1],
            **sample,
        )

    def _attempt(self, group: Group, side: Side | None, when: Round, *, first: bool) -> Entry:
        assert self._sampler
        if self._attempts[group.key, side, when] >= MAX_ATTEMPTS:
            launch = group.launches[side]
            message = f"Each of {MAX_ATTEMPTS} attempts at one sample failed. {self._last_fault}"
            case = {"name": launch.name, "params": dict(launch.params)}
            return {"results": [case | {"status": "error", "message": message}]}
        try:
            return self._sampler.take(group, side, when, first=first, settle=self._settle)
        except LinkLost as error:
            self._attempts[group.key, side, when] += 1
            self._last_fault = str(error)
            raise
