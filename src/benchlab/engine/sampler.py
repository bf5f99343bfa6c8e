"""Taking samples on one open target, and putting what came of each in the journal's terms."""

import math
import os
import shlex
import shutil
import zlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from benchlab.engine.request import Request
from benchlab.engine.schedule import Group, Round, round_seed
from benchlab.errors import LabFault
from benchlab.results.record import Side, identity
from benchlab.results.store import slug
from benchlab.suites.base import Failure, Launch, Measurement, Result, Skip
from benchlab.suites.site import SharedState, Site
from benchlab.targets.base import Target

FULL_DISK_BYTES = 65536

Entry = dict[str, Any]


class Sampler:
    """Lives as long as one connection, so that what was prepared is prepared again after a reconnect."""

    def __init__(
        self,
        request: Request,
        target: Target,
        folder: Path,
        *,
        warn: Callable[[str], None],
        record: Callable[[Mapping[str, Any]], None],
    ) -> None:
        self._request, self._target, self._folder = request, target, folder
        self._logs = (
            folder / "logs" / (_file_name(target.name) if len(request.addresses) > 1 else "")
        )
        self._logs.mkdir(parents=True, exist_ok=True)
        self._capture = self._logs / "running.out", self._logs / "running.err"
        self._prepared: set[tuple[str, Side | None]] = set()
        self._grounds = {
            side: SharedState(
                target,
                values,
                target.workdir + (f"/{side}" if side else ""),
                self._capture,
                warn,
                record,
            )
            for side, values in request.sides.items()
        }
        if None not in self._grounds:
            target.shell(shlex.join(["mkdir", *(ground.root for ground in self._grounds.values())]))

    def close(self) -> None:
        for path in self._capture:
            path.unlink(missing_ok=True)

    def site(self, group: Group, side: Side | None) -> Site:
        ground, launch = self._grounds[side], group.launches[side]
        name = _file_name(group.key)
        timeout = ground.options.timeout or launch.timeout or self._request.suite.timeout
        return Site(
            ground,
            name=name,
            logs=f"{self._logs}/{name}" + (f"/{side}" if side else ""),
            timeout=timeout,
        )

    def take(
        self,
        group: Group,
        side: Side | None,
        when: Round,
        *,
        first: bool,
        settle: Callable[[], None],
    ) -> Entry:
        """One sample, right after `settle`. A launch's `first` also reports its commands and its preparation."""
        launch, site = group.launches[side], self.site(group, side)
        prepared: Mapping[str, Measurement] = {}
        try:
            if (group.key, side) not in self._prepared:
                prepared = launch.prepare(site)
                self._prepared.add((group.key, side))
            settle()
            site.sample = f"{when[0]}-{when[1]}"
            results = list(launch.measure(site, round_seed(self._request.seed, when)))
            entries = _entries(launch, results, prepared if first else {})
        except Failure as failure:
            failed = Result(
                params=failure.params,
                status="failed",
                message=str(failure),
                details=failure.details,
            )
            entries = [_entry(launch, failed)]
            entries[0] |= {"stage": failure.stage} if failure.stage else {}
            entries[0] |= {"status": "timeout"} if failure.timed_out else {}
        except Skip as skip:
            entries = [_entry(launch, Result(status="skipped", message=str(skip)))]
        for entry in entries:
            if entry.get("status") in ("failed", "timeout"):
                entry |= self._evidence(site, group, side, entry.get("stage")) | entry
                entry |= {"status": "expected_failure"} if launch.expected_to_fail else {}
        if all("status" in entry for entry in entries) and site.end_daemons():
            self._prepared.discard((group.key, side))
        sample: Entry = {"results": entries}
        if first:
            sample["commands"] = [str(step.command) for step in site.steps]
        if site.kept:
            sample["logs"] = [
                os.path.relpath(path, self._folder) for path in dict.fromkeys(site.kept)
            ]
        return sample

    def _evidence(self, site: Site, group: Group, side: Side | None, stage: str | None) -> Entry:
        if shutil.disk_usage(self._folder).free < FULL_DISK_BYTES:
            raise LabFault(f"Cannot write in {self._folder}: No space left on device.")
        rerun = self._request.rerun_line(side, self._target.name, group.key)
        if not site.steps:
            return {"stage": "prepare", "reproduce": rerun}
        step = ([step for step in site.steps if step.stage == stage] or site.steps)[-1]
        stands_alone = self._target.local and not self._target.settings.options.get("init")
        line = _in_session(str(step.command)) if stands_alone else rerun
        return {"stage": step.stage, "tail": step.outcome.tail, "reproduce": line}


def _in_session(line: str) -> str:
    """A shell line that finds the session's programs, where it may use one."""
    programs = Path(os.environ.get("BENCHLAB_SESSION", os.devnull), "bin")
    if programs.is_dir() and any(program.name in line for program in programs.iterdir()):
        return f'(PATH={shlex.quote(str(programs))}:"$PATH"; {line})'
    return f"({line})"


def _file_name(text: str) -> str:
    """A name for files that is readable, and distinct even where letter case is not."""
    name = slug(text)
    plain = name == text.lower() and not name.startswith("running.")
    return name if plain else f"{name}-{zlib.crc32(text.encode(errors='replace')):08x}"


def _entries(
    launch: Launch, results: Iterable[Result], prepared: Mapping[str, Measurement]
) -> list[Entry]:
    entries = [_entry(launch, result) for result in results]
    if not entries:
        raise Failure("It ended without a result.")
    if len(entries) > 1 and len({identity(each["name"], each["params"]) for each in entries}) < len(
        entries
    ):
        raise Failure("It gave two results with the same name and params.")
    for entry in entries:
        if prepared and "metrics" in entry:
            entry["prepared"] = _numbers(prepared)
    return entries


def _entry(launch: Launch, result: Result) -> Entry:
    entry: Entry = {
        "name": result.name or launch.name,
        "params": {**launch.params, **result.params},
    }
    if result.details:
        entry["details"] = dict(result.details)
    if result.status != "passed":
        return entry | {
            "status": result.status,
            "message": result.message or "No reason was given.",
        }
    if not result.metrics:
        return entry | {"status": "failed", "message": "It ended without a measurement."}
    for name, metric in result.metrics.items():
        if not math.isfinite(metric.value):
            return entry | {
                "status": "failed",
                "message": f"Its {name} is {metric.value}, not a finite number.",
            }
    return entry | {"metrics": _numbers(result.metrics)}


def _numbers(metrics: Mapping[str, Measurement]) -> dict[str, tuple[float, str, str, float | None]]:
    return {
        name: (metric.value, metric.unit, metric.better, metric.resolution)
        for name, metric in metrics.items()
    }
