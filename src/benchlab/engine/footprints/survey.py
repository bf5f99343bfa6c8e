"""One member's footprints: which are due, their files' digests, and the comparison of two sides."""

import os
from dataclasses import asdict
from pathlib import Path

from benchlab.engine.footprints.footprint import Footprint, accesses_of
from benchlab.engine.footprints.recording import NOT_LOCAL
from benchlab.engine.footprints.used_files import UsedFiles
from benchlab.engine.ledger import Ledger
from benchlab.engine.methods.base import Method, passed
from benchlab.engine.planning import PlannedRun
from benchlab.engine.schedule import FIRST_WARMUP, Round
from benchlab.lazy import lazy_imports
from benchlab.results.events import SampleTaken
from benchlab.results.journal import read_events
from benchlab.results.record import FOOTPRINT_DETAIL, SAME_CODE_DETAIL, FootprintSummary, Side

with lazy_imports():
    from benchlab.engine.footprints import refusals, sides

MAX_NAMED_FILES = 5

Key = tuple[str, Side | None]
"""A launch and a side."""


class Survey:
    def __init__(self, planned: PlannedRun, ledger: Ledger, folder: Path, method: Method) -> None:
        self._request = request = planned.request
        self._ledger = ledger
        self._is_plain = type(method) is Method
        plans = (plan for variant, plan in planned.plans.items() if variant.suite.runs_in_place)
        self._named = [path for plan in plans for path in plan.other_files]
        """The files that the command lines name, which stand in where nothing is traced."""
        self._traced: set[Key] = set()
        self._sides: dict[Key, sides.SideFootprint] = {}
        self.used = UsedFiles(request, read_events(folder) if ledger.has_samples else ())
        self.compares = method.takes_footprints and len(self.used.stamps) > 1
        """Whether the sides are two revisions, whose footprints are compared."""
        self.traces = self.compares or (
            method.takes_footprints and bool(request.warmup or request.method.count)
        )
        """Whether the run has an untimed launch to trace, or can well afford one."""
        self.first_samples: dict[Key, SampleTaken] = {}
        """The traced launches of two revisions, until they are compared."""

    def lacks(self, key: Key, when: Round) -> bool:
        """Whether a launch is to be traced now. A resume traces it again."""
        return self.traces and (when == FIRST_WARMUP or key not in self._traced)

    def add(self, sample: SampleTaken, footprint: Footprint) -> None:
        key = sample.launch, sample.side
        self._traced.add(key)
        is_first = (sample.phase, sample.round) == FIRST_WARMUP
        if self.compares and is_first and not sample.ends_launch:
            self._sides[key] = sides.SideFootprint(footprint, self.used.stamps[sample.side])
        elif None in self.used.stamps and self._request.layouts > 1:
            side = sides.SideFootprint(footprint, self.used.stamps[None])
            for result in passed(sample.results):
                result.details[FOOTPRINT_DETAIL] = asdict(
                    FootprintSummary(binaries=_binaries(side))
                )
        self._store(footprint)

    def finished(self, sample: SampleTaken) -> SampleTaken:
        """The sample as it is to be written."""
        if not self.traces:
            if self._named and sample.round == 0:
                footprint = Footprint(work=os.devnull, unseen="it has no untimed launch")
                footprint.add([], list(accesses_of(self._named)))
                self._store(footprint)
        elif not self._is_plain and (sample.phase, sample.round) == FIRST_WARMUP:
            for result in () if sample.ends_launch else sample.results:
                result.metrics = {}  # A count or a duet has other metrics than this plain launch.
        return sample

    def compare_sides(self) -> None:
        """Refuse sides that do not run their own code, and note in the results what differs."""
        found, self._sides = self._sides, {}
        pairs = [
            sides.Pair(launch, base, found[launch, "changed"])
            for (launch, side), base in found.items()
            if side == "base" and (launch, "changed") in found
        ]
        if not pairs:
            return
        refusals.require_own_code(pairs, self._ledger.warn)
        for pair in pairs:
            self._note(pair)
        if all(pair.unseen == NOT_LOCAL and not pair.changed_files for pair in pairs):
            self._ledger.warn("The same files were sent to the target for both sides.")
        elif self._request.method.measure_all and all(pair.is_same for pair in pairs):
            self._ledger.warn("No case runs anything that changed, so any difference is noise.")

    def _note(self, pair: "sides.Pair") -> None:
        samples = self.first_samples[pair.name, "base"], self.first_samples[pair.name, "changed"]
        base, changed = (
            [(result.name, result.status, list(result.metrics)[:1]) for result in sample.results]
            for sample in samples
        )
        is_skipped = pair.is_same and base == changed and not self._request.method.measure_all
        for sample, side in zip(samples, (pair.base, pair.changed), strict=True):
            summary = FootprintSummary(
                pair.changed_files[:MAX_NAMED_FILES],
                _binaries(side),
                pair.runs_changed_binary,
                pair.unseen,
            )
            for result in passed(sample.results):
                result.details[FOOTPRINT_DETAIL] = asdict(summary)
                if is_skipped:
                    result.details[SAME_CODE_DETAIL] = True
        if pair.unseen not in ("", NOT_LOCAL) and not pair.changed_files:
            self._ledger.warn(
                "A case seems to run the same code on both sides, but is measured, because its "
                f"footprint cannot be seen in full: {pair.unseen}."
            )

    def _store(self, footprint: Footprint) -> None:
        event = self.used.add(footprint)
        if event:
            self._ledger.write(event)


def _binaries(side: "sides.SideFootprint") -> list[str]:
    return sorted(side.place(path).partition("/")[2] for path in side.own_binaries)
