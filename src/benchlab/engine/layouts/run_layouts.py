"""One run's layouts: links those that its rounds need, and notes the launches that have none."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from benchlab.engine.layouts.programs import Programs
from benchlab.engine.layouts.relinking import NotRelinked
from benchlab.engine.layouts.swapping import swapped
from benchlab.engine.ledger import Ledger
from benchlab.engine.request import Request
from benchlab.engine.schedule import Round
from benchlab.results.cases import grouped
from benchlab.results.layouts import ALIGNMENTS, PINNING_DETAIL, UNCHECKED_DETAIL, layout_of
from benchlab.results.record import SAME_CODE_DETAIL, Case, Side
from benchlab.suites.base import Skip
from benchlab.suites.site import Site

FREE_LAYOUTS = 2 * ALIGNMENTS
"""Linking so many counts as part of the build, and not against the budget."""


class RunLayouts:
    def __init__(self, request: Request, ledger: Ledger) -> None:
        trees = {side: each.worktree for side, each in request.sides.items() if each.worktree}
        self._count = request.layouts
        self._ledger = ledger
        self._programs = Programs(trees)
        self._locks = {side: threading.Lock() for side in trees}
        self._unchecked: dict[str, str] = {}

    def prepare(self, cases: Sequence[Case], rounds: Sequence[Round]) -> None:
        """Link the layouts in which these launches take these rounds."""
        layouts = {layout_of(*when, self._count) for when in rounds}
        record, began = self._ledger.record_so_far(), time.monotonic()
        self._unchecked = dict(record.details.get(UNCHECKED_DETAIL, {}))
        launches = {case.launch for case in cases if SAME_CODE_DETAIL not in case.details}
        wanted = (it for it in record.cases if it.launch in launches and it.status == "passed")
        for launch, its_cases in grouped(wanted, lambda case: case.launch or "").items():
            try:
                if launch not in self._unchecked:
                    flag = self._programs.prepare(its_cases, layouts)
                    if record.details.get(PINNING_DETAIL) != flag:
                        self._ledger.add_details({PINNING_DETAIL: flag})
            except NotRelinked as cause:
                self.give_up(launch, str(cause))
        if self._count > 1 or max(layouts) < FREE_LAYOUTS:
            self._ledger.budget.excuse(began)

    @contextmanager
    def applied(self, launch: str, side: Side | None, site: Site, when: Round) -> Iterator[None]:
        """Let a launch run in the layout of a round, or as it was built if it has no other."""
        programs = [] if launch in self._unchecked else self._programs.of(launch, side)
        with ExitStack() as stack:
            try:
                if programs:
                    ordered = enumerate(sorted(programs, key=lambda each: each.path.name))
                    layouts = {each: layout_of(*when, self._count, at) for at, each in ordered}
                    stack.enter_context(swapped(site, layouts, self._locks[side]))
            except NotRelinked as cause:
                self.give_up(launch, str(cause))
            if when.phase == "layout" and launch in self._unchecked:
                raise Skip("It has no other layouts.")
            yield

    def give_up(self, launch: str, cause: str) -> None:
        if launch in self._unchecked:
            return
        self._unchecked[launch] = cause
        self._ledger.add_details({UNCHECKED_DETAIL: dict(self._unchecked)})
        if self._count > 1:
            self._ledger.warn(f"A case runs only in the build's own layout: {cause}.")

    def close(self) -> None:
        self._programs.close()
