"""A member that takes both sides' samples at once. A target runs one command, so it needs two."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from benchlab.engine.layouts.run_layouts import RunLayouts
from benchlab.engine.ledger import Ledger
from benchlab.engine.member import LiveMember
from benchlab.engine.methods.duet import Duet
from benchlab.engine.planning import PlannedRun
from benchlab.engine.sampler import Sampler
from benchlab.engine.schedule import Group, Round
from benchlab.errors import BadInput, LabFault
from benchlab.results.events import SampleTaken
from benchlab.results.record import Side
from benchlab.targets.base import Target


class DuetMember(LiveMember):
    """The base uses the first target, which holds the lease, and the changed side the second."""

    def __init__(
        self,
        target: Target,
        second: Target,
        planned: PlannedRun,
        ledger: Ledger,
        folder: Path,
        layouts: RunLayouts,
    ) -> None:
        self._duet = Duet()
        super().__init__(target, planned, ledger, folder, self._duet, layouts)
        self._second = second
        self._second_sampler: Sampler | None = None
        if not target.hardware:
            raise BadInput(f"--duet cannot put both sides on one core of {self.name}.")

    def connect(self) -> None:
        super().connect()
        self._second.open()
        self._second_sampler = self._new_sampler(self._second)

    def stop(self) -> None:
        super().stop()
        self._second.abort()

    def _tear_down(self) -> None:
        with suppress(LabFault):  # The first target has the same fault, and reports it.
            if self._second_sampler:
                self._second_sampler.tear_down()
        super()._tear_down()

    def _disconnect(self, *, keep_files: bool = False) -> None:
        sampler, self._second_sampler = self._second_sampler, None
        self._second.close(keep_files=keep_files)
        if sampler:
            sampler.close()
        super()._disconnect(keep_files=keep_files)

    def _measure(
        self, group: Group, side: Side | None, when: Round, rounds: Sequence[Round]
    ) -> list[SampleTaken]:
        def take(side: Side | None, when: Round) -> SampleTaken:
            sampler = self._second_sampler if side == "changed" else self._sampler
            assert sampler
            first = self._is_first(group, side, rounds)
            return sampler.take(group, side, when, first=first, suspects=None)

        self._cool_down()
        due = [each for each in group.launches if self._ledger.is_due(group, each, when, self.name)]
        for each in due:
            if not self._duet.has_watched(group.key, each):
                alone = take(each, Round("warmup", 0))
                if alone.ends_launch:
                    alone.phase, alone.round = when
                    return [alone]
        return self._duet.together({each: partial(take, each, when) for each in due}, self.stop)
