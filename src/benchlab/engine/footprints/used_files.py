"""The digests of all files that a run's cases have used, which a resume compares."""

import os
import re
import stat
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchlab.digests import digest
from benchlab.engine.footprints.footprint import SYSTEM_FOLDERS, Footprint, is_within, version_of
from benchlab.engine.footprints.stamps import Stamps
from benchlab.engine.request import Request
from benchlab.errors import BadInput
from benchlab.masking.secrets import known
from benchlab.results.events import Event, FilesUsed, RunStarted
from benchlab.results.record import from_json

_NOT_INPUTS = re.compile(r"^/(etc|run|var/(run|cache|log))/|/\.(git|cache|[a-z]+_cache)/")
"""Data in these places changes by itself."""


class UsedFiles:
    """A digest starts with its method, so that it is taken in the same way again."""

    def __init__(self, request: Request, history: Iterable[Event] = ()) -> None:
        self._began = time.time_ns()
        self._digests: dict[str, str] = {}
        self._outputs: set[str] = set()
        origins = dict(request.provenance)
        for event in history:
            if isinstance(event, FilesUsed):
                self._apply(event)
            elif isinstance(event, RunStarted):  # A stored request has no provenance.
                run = from_json(event.run)
                stored = zip(request.sides, (run.provenance, run.changed_provenance), strict=False)
                origins = {side: origin for side, origin in stored if origin}
        self._earlier = dict(self._digests)
        self.stamps = {
            side: Stamps(options.worktree, origins[side].time if side in origins else None)
            for side, options in request.sides.items()
            if options.worktree
        }
        self._roots = {f"{{{side or 'worktree'}}}": side for side in self.stamps}

    def add(self, footprint: Footprint) -> FilesUsed | None:
        """The event for what is new in a footprint. Refuses a program that it has built anew."""
        for path in footprint.programs:
            place = self._place(path)
            if place in self._earlier and not self._is_unchanged(place):
                raise _refusal(path)
        written = footprint.made | footprint.rewritten
        if footprint.unseen:
            written |= {path for path, it in footprint.inputs.items() if it[2] >= self._began}
        outputs = set(map(self._place, written))
        event = FilesUsed(outputs=sorted(outputs & self._digests.keys()))
        self._outputs |= outputs
        for path, version in footprint.inputs.items():
            place = self._place(path)
            if place in self._digests or place in self._outputs:
                continue
            if self._is_input(path, version, footprint):
                event.inputs[place] = self._digest(place, self._method(path, footprint))
        self._apply(event)
        return event if event.inputs or event.outputs else None

    def changed(self) -> Iterator[str]:
        """The paths of the files that are no longer as they were."""
        return (self._path(place) for place in self._digests if not self._is_unchanged(place))

    def require_unchanged(self) -> None:
        for path in self.changed():
            raise _refusal(path)

    def _apply(self, event: FilesUsed) -> None:
        self._digests.update(event.inputs)
        self._outputs.update(event.outputs)
        for place in event.outputs:
            self._digests.pop(place, None)

    def _is_input(self, path: str, version: tuple[int, ...], footprint: Footprint) -> bool:
        """What the run itself writes may differ when it is resumed."""
        if is_within(path, footprint.work) or version[2] >= self._began:
            return False
        if version_of(path) != version or known().mask(path) != path:
            return False
        return self._place(path) != path or footprint.is_code(path) or not _NOT_INPUTS.search(path)

    def _method(self, path: str, footprint: Footprint) -> str:
        """The system's files are large and many, and a private one may hold a weak password."""
        if self._place(path) != path:
            return "program" if path in footprint.programs else "file"
        is_private = not footprint.inputs[path][0] & stat.S_IROTH and not footprint.is_code(path)
        return "size" if is_private or path.startswith(SYSTEM_FOLDERS) else "sha256"

    def _digest(self, place: str, method: str) -> str:
        path = self._path(place)
        try:
            if method in ("program", "file"):
                stamps = self.stamps[self._roots[place.partition("/")[0]]]
                return f"{method}:{stamps.digest(path, is_run=method == 'program')}"
            if method == "sha256":
                return digest(Path(path))
            status = os.stat(path)
        except (OSError, BadInput):
            return f"{method}:unreadable"
        return f"size:{status.st_size},changed:{status.st_mtime_ns}"

    def _is_unchanged(self, place: str) -> bool:
        before = self._digests.get(place) or self._earlier[place]
        return self._digest(place, before.partition(":")[0]) == before

    def _place(self, path: str) -> str:
        """A side's files are stored by their place in it, as it may be built again elsewhere."""
        for name, side in self._roots.items():
            if is_within(path, self.stamps[side].root):
                return name + path.removeprefix(self.stamps[side].root)
        return path

    def _path(self, place: str) -> str:
        name, slash, rest = place.partition("/")
        return self.stamps[self._roots[name]].root + slash + rest if name else place


def _refusal(path: str) -> BadInput:
    return BadInput(
        f"{path} has changed since the run began, so further samples would be of another "
        "version. Put it back and try again, or start a new run."
    )
