"""One target's part in a run: connecting, taking samples, and reconnecting after a fault."""

import threading
import time
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from benchlab.engine import inputs
from benchlab.engine.footprints.survey import Survey
from benchlab.engine.layouts.run_layouts import RunLayouts
from benchlab.engine.ledger import Ledger
from benchlab.engine.methods.base import Method
from benchlab.engine.planning import PlannedRun
from benchlab.engine.sampler import Sampler
from benchlab.engine.schedule import FIRST_WARMUP, Group, Round, shuffled
from benchlab.errors import BadInput, BenchlabError, LabFault, LinkLost
from benchlab.lab import noise, tuning
from benchlab.lab.lease import Lease
from benchlab.results.events import LinkRetried, MemberConnected, SampleTaken
from benchlab.results.record import Side, now
from benchlab.results.sample import Result
from benchlab.targets.base import Target
from benchlab.targets.facts import UNNAMED

MAX_ATTEMPTS = 8
"""A launch that takes the link down this often in one sample is given up, and the others run."""
FIRST_PAUSE = 0.1
MAX_PAUSE = 10.0
DIGEST_TIMEOUT = 300.0


class LiveMember:
    """A target that takes part in an open run. `results.record.Member` is what is stored of it."""

    def __init__(
        self,
        target: Target,
        planned: PlannedRun,
        ledger: Ledger,
        folder: Path,
        method: Method,
        layouts: RunLayouts,
    ) -> None:
        self.name = target.name
        self._method = method
        self._layouts = layouts
        self._target = target
        self._planned = planned
        self._options = planned.request.options
        self._ledger = ledger
        self._folder = folder
        self._sampler: Sampler | None = None
        self._lease: Lease | None = None
        self._connections = 0
        self._resumed = ledger.has_samples
        self._attempts = Counter[tuple[str, Side | None, Round]]()
        self._last_fault = ""
        self._stopped = threading.Event()
        self._saw_failure = False
        self._busy_warning: str | None = None
        self._survey = Survey(planned, ledger, folder, method)

    @property
    def connected(self) -> bool:
        return self._sampler is not None

    @property
    def holds_node(self) -> bool:
        """Whether this member has a scheduler's node, for which another may be queued."""
        return self.connected and not self._target.hardware

    @property
    def stopped(self) -> bool:
        return self._stopped.is_set()

    def connect(self) -> None:
        self._check_stopped()
        began = time.monotonic()
        self._target.open()
        if self._target.hardware:  # Otherwise opening was the wait in a scheduler's queue.
            began = time.monotonic()
        self._acquire_lease()
        self._ledger.budget.excuse(began)
        self._identify()
        self._busy_warning = self._busy_warning or noise.busy_warning(self._target)
        self._connections += 1
        self._sampler = self._new_sampler(self._target)

    def reconnect(self, timeout: float) -> None:
        """Connect again, with growing pauses, for up to `timeout` seconds."""
        deadline = time.monotonic() + timeout
        pause = FIRST_PAUSE
        while True:
            self._disconnect()
            try:
                return self.connect()
            except LinkLost as error:
                remaining = deadline - time.monotonic()
                if remaining <= 0:
                    message = f"{self.name} did not come back within {timeout:g} s. {error}"
                    raise LinkLost(message) from error
            self._pause(min(pause, remaining))
            pause = min(2 * pause, MAX_PAUSE)

    def work(
        self, groups: Sequence[Group], rounds: Sequence[Round], reconnect_timeout: float
    ) -> None:
        """Take the samples of these groups that are due. One that was cut off is taken again."""
        if self._survey.traces and FIRST_WARMUP not in rounds:
            rounds = [FIRST_WARMUP, *rounds]
            due = sum(self._ledger.count_due(group, rounds[:1], self.name) for group in groups)
            self._ledger.listener.expect(due)
        while True:
            try:
                self._ledger.claim(groups, rounds, self.name)
                if self._survey.compares:
                    self._compare_sides(groups, rounds)
                for when in rounds:
                    for group, side in shuffled(groups, self._planned.request.seed, when):
                        if self._ledger.is_due(group, side, when, self.name):
                            self._take_sample(group, side, when, rounds)
                return
            except LinkLost as error:
                self._check_stopped()
                self._ledger.write(LinkRetried(self.name, now(), str(error)))
            self.reconnect(reconnect_timeout)

    def closing_warnings(self) -> list[str]:
        """The warnings after the last sample: of changed inputs on the target, and of its load."""
        warnings = list(map(inputs.change_warning, self._survey.used.changed()))
        if self.connected:
            with suppress(LinkLost):  # All samples are taken, so these checks do not stop the run.
                before = self._ledger.members[self.name].inputs
                warnings += inputs.change_warnings(before, self._target_digests())
                self._busy_warning = self._busy_warning or noise.busy_warning(self._target)
        if self._busy_warning:
            warnings.append(self._busy_warning)
        return warnings

    def stop(self) -> None:
        """Make whatever this member is doing in another thread end soon."""
        self._stopped.set()
        self._target.abort()

    def leave_lease_standing(self) -> None:
        """Stop renewing the lease, for a run that follows at once and takes it over."""
        if self._lease and not self._lease.lost:
            self._lease.abandon()
            self._lease = None

    def close(self, *, reconnect_timeout: float = 0) -> None:
        """Leave the target as it was found.

        If the link stays down, the lease expires by itself and the next run restores the governor.
        """
        try:
            self._tear_down()
            try:
                self._release_lease()
            except LinkLost:
                if reconnect_timeout:
                    self.reconnect(reconnect_timeout)
                    self._release_lease()
        except (BenchlabError, OSError) as fault:
            warning = f"warning: {self.name} may not be as it was found. {fault}"
            self._ledger.listener.notify(warning)
        self._disconnect(keep_files=self._saw_failure)

    def _new_sampler(self, target: Target) -> Sampler:
        return Sampler(
            self._planned,
            target,
            self._folder,
            warn=self._ledger.warn,
            record=self._ledger.add_details,
            on_send=self._check_sent_files,
            method=self._method,
            layouts=self._layouts,
        )

    def _tear_down(self) -> None:
        try:
            if self._sampler:
                self._sampler.tear_down()
        except LabFault as fault:
            self._ledger.warn(f"The teardown could not be run on {self.name}. {fault}")

    def _identify(self) -> None:
        """Record the machine, and refuse one whose inputs changed since it was last seen."""
        facts = self._target.facts()
        digests = self._target_digests()
        known = self._ledger.members.get(self.name)
        if known:
            inputs.require_unchanged(known.inputs, digests)
        before, after = self._ledger.machine_of(self.name), facts.get("machine")
        moved = before not in (after, UNNAMED)  # Release 1 gave no board a name of its own.
        if known and moved:
            self._ledger.warn(f"{self.name} moved from {before} to {after}.")
        if not known or moved:
            self._ledger.write(MemberConnected(self.name, facts, digests))
        for warning in noise.in_clock(facts):
            self._ledger.warn(f"{self.name}: {warning}")

    def _target_digests(self) -> dict[str, str]:
        shell = partial(self._target.shell, timeout=DIGEST_TIMEOUT)
        programs = self._planned.session_programs(self._target)
        return inputs.target_digests(self._planned.inputs, shell, programs)

    def _check_sent_files(self, paths: Collection[Path]) -> None:
        """Sent files must be those that the record's digests and the earlier samples describe.

        Once a new run has samples, its first connection is exempt: the run's own output may have
        changed a folder that is an input.
        """
        if self._connections > 1 or self._resumed or not self._ledger.has_samples:
            inputs.require_sent_unchanged(self._planned.host_digests, paths)

    def _acquire_lease(self) -> None:
        machine = self._target.hardware
        if machine:
            again, heir_of = self._connections > 0, self._planned.request.heir_of
            self._lease = Lease(self._target, machine, reconnected=again, heir_of=heir_of)
            self._lease.acquire(self._options.wait, self._wait_for_lease)
        if not self._options.governor:
            return
        if not self._lease:
            raise BadInput(
                f"--governor cannot be used on {self.name}, whose nodes the scheduler manages."
            )
        tuning.set_governor(self._lease.folder, self.name, self._options.governor)

    def _wait_for_lease(self, seconds: float) -> None:
        self._ledger.listener.on_wait()
        self._pause(seconds)

    def _release_lease(self) -> None:
        lease, self._lease = self._lease, None
        if not lease:
            return
        lease.release()
        if lease.lost:
            self._ledger.warn(
                f"The lease on {self.name} was freed or had expired. "
                f"Another run may have disturbed the samples since {lease.confirmed}."
            )

    def _disconnect(self, *, keep_files: bool = False) -> None:
        sampler, self._sampler = self._sampler, None
        if self._lease:
            self._lease.abandon()
            self._lease = None
        self._target.close(keep_files=keep_files)
        if sampler:
            sampler.close()

    def _cool_down(self) -> None:
        if self._options.cool_to is not None:
            tuning.cool_down(self._target, self._options.cool_to, self._options.wait, self._pause)

    def _pause(self, seconds: float) -> None:
        self._stopped.wait(seconds)
        self._check_stopped()

    def _check_stopped(self) -> None:
        if self._stopped.is_set():
            raise LabFault(f"{self.name} was stopped.")

    def _compare_sides(self, groups: Sequence[Group], rounds: Sequence[Round]) -> None:
        """Take all footprints before any sample is written, so that no resume skips a refusal."""
        ledger, samples = self._ledger, self._survey.first_samples
        due = [group for group in groups if ledger.count_due(group, [FIRST_WARMUP], self.name)]
        order = list(shuffled(due, self._planned.request.seed, FIRST_WARMUP))
        for group, side in order:
            if (group.key, side) not in samples:
                samples[group.key, side] = self._attempt(group, side, FIRST_WARMUP, rounds)[0]
                self._check_stopped()
        self._survey.compare_sides()
        for group, side in order:
            sample = samples.pop((group.key, side))
            if ledger.is_due(group, side, FIRST_WARMUP, self.name):
                self._write(group, sample, rounds)

    def _take_sample(
        self, group: Group, side: Side | None, when: Round, rounds: Sequence[Round]
    ) -> None:
        ledger = self._ledger
        began = time.monotonic()
        samples = self._attempt(group, side, when, rounds)
        seconds = (time.monotonic() - began) / len(samples)
        ledger.budget.note(group.key, seconds * len(group.launches))
        for sample in samples:
            self._write(group, sample, rounds)

    def _write(self, group: Group, sample: SampleTaken, rounds: Sequence[Round]) -> None:
        ledger = self._ledger
        self._check_stopped()
        if self._lease and self._lease.lost:
            raise LabFault(
                f"The lease on {self.name} was freed or had expired, "
                "so another run may be using it."
            )
        if sample.ends_launch:
            due = sum(ledger.is_due(group, sample.side, each, self.name) for each in rounds)
            ledger.listener.expect(1 - due)
        if any(result.reproduce for result in sample.results):
            self._saw_failure = True
        ledger.write(self._survey.finished(sample))

    def _attempt(
        self, group: Group, side: Side | None, when: Round, rounds: Sequence[Round]
    ) -> list[SampleTaken]:
        if self._attempts.get((group.key, side, when), 0) >= MAX_ATTEMPTS:
            launch = group.launches[side]
            message = f"Each of {MAX_ATTEMPTS} attempts at one sample failed. {self._last_fault}"
            result = Result({}, launch.name, dict(launch.params), "error", message)
            return [SampleTaken(group.key, side, self.name, when.phase, when.number, [result])]
        try:
            if self._survey.lacks((group.key, side), when):
                assert self._sampler
                sample, footprint = self._sampler.trace(
                    group, side, when, thorough=self._survey.compares
                )
                self._survey.add(sample, footprint)
                if when == FIRST_WARMUP or sample.ends_launch:
                    return [sample]
            return self._measure(group, side, when, rounds)
        except LinkLost as error:
            self._attempts[group.key, side, when] += 1
            self._last_fault = str(error)
            raise

    def _measure(
        self, group: Group, side: Side | None, when: Round, rounds: Sequence[Round]
    ) -> list[SampleTaken]:
        """The sample of this side, and any that are taken with it."""
        assert self._sampler
        sample = self._sampler.take(
            group,
            side,
            when,
            first=self._is_first(group, side, rounds),
            suspects=self._ledger.names_to_confirm if when.is_added else None,
            before_sample=self._cool_down,
        )
        return [sample]

    def _is_first(self, group: Group, side: Side | None, rounds: Sequence[Round]) -> bool:
        progress = self._ledger.progress(group, self.name)
        return not progress or (side, *rounds[0]) not in progress.taken
