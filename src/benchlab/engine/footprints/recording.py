"""Traces a launch's preparation and its first start, and gives their footprint."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from benchlab.engine.footprints.footprint import Footprint, accesses_of
from benchlab.options import on_target
from benchlab.suites.base import Plan
from benchlab.suites.site import Site
from benchlab.targets.trace import Access

NOT_LOCAL = "it runs on another target"

_MANY_ACCESSES = 200
"""Tracing so many may be what makes a command miss its deadline."""


class Recording:
    """The trace of one launch on one side."""

    def __init__(self, site: Site, *, thorough: bool) -> None:
        self._site = site
        self._target = site.shared.target
        self._thorough = thorough
        self._setup: list[Access] = []
        self._rest: list[Access] = []
        self._footprint = Footprint(os.path.realpath(site.root))

    @contextmanager
    def setup(self, *, traced: bool) -> Iterator[None]:
        """Trace the preparation. Its steps also hold the work that an earlier launch shared."""
        if traced:
            self._target.begin_trace(thorough=self._thorough)
        try:
            yield
        finally:
            self._target.end_trace()
        for step in self._site.steps:
            self._setup += step.outcome.accesses
            if not traced:
                self._footprint.unseen = "its preparation is timed, and so is not traced"
            elif step.outcome.left_running:
                self._footprint.unseen = "a setup leaves a server running"

    @contextmanager
    def launch(self) -> Iterator[None]:
        self._target.begin_trace(thorough=self._thorough)
        self._site.traced = True
        try:
            yield
        finally:
            self._site.traced = False
            self._rest = self._target.end_trace()
            is_late = any(step.outcome.timed_out for step in self._site.steps)
            if is_late and len(self._rest) >= _MANY_ACCESSES:
                self._rest.append(Access("disturbed", "it misses its deadline when it is traced"))

    @property
    def has_disturbed(self) -> bool:
        """Whether a failure may be the tracer's fault, as it is under sudo or a debugger."""
        return any(access.kind == "disturbed" for access in self._rest)

    def footprint(self, plan: Plan, sent: Iterable[str]) -> Footprint:
        """Without a trace, it has the files that were sent, or that the commands name."""
        footprint, site = self._footprint, self._site
        if not site.local:
            footprint.unseen = NOT_LOCAL
            self._rest = list(accesses_of(sent))
        elif not any(access.kind == "run" for access in self._rest):
            footprint.unseen = "no command of it could be traced with ptrace"
            programs = filter(None, map(shutil.which, filter(None, map(on_target, plan.inputs))))
            self._rest = list(accesses_of([*sent, *plan.other_files, *programs]))
        footprint.add(self._setup, self._rest)
        private = re.compile(re.escape(str(site.shared.capture[0].parent)) + r"[\w./-]*")
        for step in site.steps:
            line = private.sub("{log}", f"{step.stage}: {step.command}")
            footprint.commands.add(line.replace(site.root, "{work}"))
        return footprint
