"""Runs one sample on an open target and returns it as a journal event."""

import os
import shlex
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from benchlab.engine import checking
from benchlab.engine.footprints.footprint import Footprint
from benchlab.engine.footprints.recording import Recording
from benchlab.engine.layouts.run_layouts import RunLayouts
from benchlab.engine.logs import Logs
from benchlab.engine.methods.activity import CoreWaits
from benchlab.engine.methods.base import Method, Sample, passed
from benchlab.engine.methods.peak_memory import PeakMemory
from benchlab.engine.planning import PlannedRun
from benchlab.engine.request import Variant
from benchlab.engine.schedule import FIRST_WARMUP, Group, Round, round_seed
from benchlab.masking.secrets import known
from benchlab.results.events import SampleTaken
from benchlab.results.record import Side
from benchlab.results.sample import Measurement, Result
from benchlab.results.store import slug
from benchlab.suites.base import Failure, Launch, Skip
from benchlab.suites.site import Selection, SharedState, Site
from benchlab.targets.base import Command, Target
from benchlab.targets.dry import DryTarget
from benchlab.targets.local import LocalTarget

_SIDE_FOLDERS = {None: "", "base": "/old", "changed": "/new"}
"""The sides' folders have one length, because a path's length moves a program's stack."""


class Sampler:
    """Lives as long as one connection. After a reconnect, launches are prepared and warmed anew."""

    def __init__(
        self,
        planned: PlannedRun,
        target: Target,
        folder: Path,
        *,
        warn: Callable[[str], None],
        record: Callable[[Mapping[str, Any]], None],
        on_send: Callable[[Collection[Path]], None],
        method: Method,
        layouts: RunLayouts | None = None,
    ) -> None:
        self._layouts = layouts
        self._method = method
        self._request = planned.request
        self._target = target
        self._folder = folder
        self._logs = folder / "logs"
        if self._request.pooled:
            self._logs /= _file_name(target.name)
        self._logs.mkdir(parents=True, exist_ok=True)
        _learn_environment(target)
        self._output = Logs()
        self._core_waits = CoreWaits()
        # A side of a duet cannot start a further launch without the other.
        self._peak_memory = None if self._request.method.duet else PeakMemory()
        self._file_names = {group.key: _file_name(group.key) for group in planned.groups}
        variants = self._request.variants
        self._variants = {(each.side, each.number): each for each in variants}
        self._scanned = {group.key: variants[group.variant].params for group in planned.groups}
        self._prepared: set[tuple[str, Side | None]] = set()
        self._launch_counts = defaultdict[tuple[str, Side | None], int](int)
        self._plans = {(each.side, each.number): plan for each, plan in planned.plans.items()}
        self._sent: dict[tuple[Side | None, int], set[str]] = {key: set() for key in self._plans}
        self._on_send = on_send
        both_sides: dict[Hashable, Any] = {}
        self._shared = {
            (variant.side, variant.number): SharedState(
                target,
                variant.options,
                target.workdir + _folder_of(variant),
                self._output.capture,
                warn,
                record,
                partial(self._note_sent, (variant.side, variant.number)),
                planned.session_variables(variant, target),
                planned.session_python(variant, target),
                on_command=_learn_command,
                keep_log=self._output.keep,
                both_sides=both_sides,
                has_two_sides=self._request.has_two_sides,
            )
            for variant in self._request.variants
        }
        roots = [each.root for each in self._shared.values() if each.root != target.workdir]
        if roots:
            target.shell(shlex.join(["mkdir", "-p", *roots]))

    def tear_down(self) -> None:
        """Run what the launches asked for with `Site.at_end`, the latest first."""
        if any(shared.teardowns for shared in self._shared.values()):
            self._target.recover()
        for shared in self._shared.values():
            while shared.teardowns:
                try:
                    shared.teardowns.pop()()
                except Failure as failure:
                    shared.warn(f"A teardown failed on {self._target.name}. {failure}")

    def close(self) -> None:
        self._output.close()

    def site(
        self, group: Group, side: Side | None, suspects: Collection[str] | None = None
    ) -> Site:
        shared = self._shared[side, group.variant]
        name = self._file_names[group.key]
        logs = f"{self._logs}/{name}/{side}" if side else f"{self._logs}/{name}"
        launch = group.launches[side]
        suite = self._variants[side, group.variant].suite
        timeout = shared.options.timeout or launch.timeout or suite.timeout
        site = Site(shared, name=name, logs=logs, timeout=timeout)
        shard = self._request.shard
        if launch.finds_cases and (group.filters or suspects or shard):
            names = set(map(known().unmask, suspects)) if suspects else None
            site.selection = Selection(group.filters, names, shard)
        return site

    def take(
        self,
        group: Group,
        side: Side | None,
        when: Round,
        *,
        first: bool,
        suspects: Collection[str] | None,
        before_sample: Callable[[], None] = lambda: None,
    ) -> SampleTaken:
        """A launch's `first` sample also reports its commands and what its preparation measured."""
        launch, site = group.launches[side], self.site(group, side, suspects)
        key = (group.key, side)
        try:
            prepared = self._prepare(key, launch, site)
            self._warm_up_again(key, launch, site, when)
            before_sample()
            site.sample = f"{when.phase}-{when.number}"
            results = self._measure(key, launch, site, when, self._method)
        except (Exception, SystemExit) as error:
            prepared, results = {}, _results_of_error(launch, error)
        finally:
            self._output.end_sample(site.kept)
        if self._layouts and when.phase == "layout" and results and not passed(results):
            cause = (results[0].message or "").rstrip(".")
            self._layouts.give_up(group.key, f"it fails in another layout ({cause})")
        return self._as_event(group, side, when, site, results, prepared if first else None)

    def trace(
        self, group: Group, side: Side | None, when: Round, *, thorough: bool
    ) -> tuple[SampleTaken, Footprint]:
        """Prepare a launch and start it plainly, as its first warm-up or before `when`."""
        launch, site = group.launches[side], self.site(group, side)
        key, recording = (group.key, side), Recording(site, thorough=thorough)
        start = partial(self._measure, key, launch, site, FIRST_WARMUP, Method())
        try:
            with recording.setup(traced=launch.has_untimed_preparation):
                prepared = self._prepare(key, launch, site)
            site.sample = _warm_up_name(0, when)
            results = _traced(recording, start)
        except (Exception, SystemExit) as error:
            prepared, results = {}, _results_of_error(launch, error)
        finally:
            self._output.end_sample(site.kept)
        variant = side, group.variant
        footprint = recording.footprint(self._plans[variant], self._sent[variant])
        if not thorough:  # The files are only stored, and once is enough for that.
            self._sent[variant].clear()
        return self._as_event(group, side, when, site, results, prepared), footprint

    def _as_event(
        self,
        group: Group,
        side: Side | None,
        when: Round,
        site: Site,
        results: list[Result],
        prepared: dict[str, Measurement] | None,
    ) -> SampleTaken:
        """`prepared` is given for a launch's first sample, which also gets the commands."""
        for result in results:
            if prepared and result.status == "passed":
                result.prepared = prepared
            elif result.status in ("failed", "timeout"):
                self._add_evidence(result, site, group, side)
                if group.launches[side].expected_to_fail:
                    result.status = "expected_failure"
        sample = SampleTaken(group.key, side, self._target.name, when.phase, when.number, results)
        if sample.ends_launch and site.end_daemons():
            self._prepared.discard((group.key, side))
        if prepared is not None:
            sample.commands = [str(step.command) for step in site.steps]
        sample.logs = [os.path.relpath(path, self._folder) for path in dict.fromkeys(site.kept)]
        return sample

    def _prepare(
        self, key: tuple[str, Side | None], launch: Launch, site: Site
    ) -> dict[str, Measurement]:
        if key in self._prepared:
            return {}
        prepared = checking.measurements(launch.prepare(site) or {})
        self._prepared.add(key)
        return prepared

    def _warm_up_again(
        self, key: tuple[str, Side | None], launch: Launch, site: Site, when: Round
    ) -> None:
        """Repeat the warm-up launches that an earlier connection made. Their values are dropped."""
        if when.phase == "warmup":
            return
        for number in range(self._launch_counts[key], self._request.warmup):
            site.sample = _warm_up_name(number, when)
            self._measure(key, launch, site, Round("warmup", number), self._method)

    def _measure(
        self, key: tuple[str, Side | None], launch: Launch, site: Site, when: Round, method: Method
    ) -> list[Result]:
        self._launch_counts[key] += 1
        seed = round_seed(self._request.seed, when)
        sample = Sample(*key, launch, site, seed)
        with (
            self._layouts.applied(*key, site, when) if self._layouts else nullcontext(),
            self._peak_memory.supplied(sample) if self._peak_memory else nullcontext(),
        ):
            results = method.measure(sample)
        for result in results:
            # A result's own param of the same name must not make two variants one case.
            result.params = {**result.params, **self._scanned[key[0]]}
        if (
            sample.side and not site.traced
        ):  # Only a case that its first rounds left open is worth watching.
            self._core_waits.mark(sample, results, may_watch=when.is_added)
        return results

    def _note_sent(self, variant: tuple[Side | None, int], paths: Collection[Path]) -> None:
        self._sent[variant].update(map(str, paths))
        self._on_send(paths)

    def _add_evidence(self, result: Result, site: Site, group: Group, side: Side | None) -> None:
        """Give a failed result the output of the command at fault, and a line that repeats it."""
        variant = self._variants[side, group.variant]
        result.reproduce = self._request.rerun_line(variant, self._target.name, group.key)
        if not site.steps:
            result.stage = result.stage or "prepare"
            return
        of_stage = [step for step in site.steps if step.stage == result.stage]
        step = (of_stage or site.steps)[-1]
        result.stage = result.stage or step.stage
        result.tail = step.outcome.tail
        if self._target.local and not self._target.settings.config.init:
            result.reproduce = _in_subshell(str(step.command), site.shared.session_variables)


def _traced(recording: Recording, start: Callable[[], list[Result]]) -> list[Result]:
    """Start a launch under the tracer, and again without it if the tracer may have failed it."""
    try:
        with recording.launch():
            results = start()
        if not recording.has_disturbed or all(result.status == "passed" for result in results):
            return results
    except Failure:
        if not recording.has_disturbed:
            raise
    return start()


def _warm_up_name(number: int, before: Round) -> str:
    name = f"warmup-{number}"
    return name if before == ("warmup", number) else f"{name}-before-{before.phase}-{before.number}"


def _folder_of(variant: Variant) -> str:
    """Where a variant's launches work, below the target's work folder."""
    is_one_of_several = variant.params or variant.number or variant.options.further_tasks
    return _SIDE_FOLDERS[variant.side] + (f"/{variant.number:03}" if is_one_of_several else "")


def _learn_environment(target: Target) -> None:
    """Commands inherit the target's own variables, and those that its `init` line exports."""
    if isinstance(target, LocalTarget):
        known().learn_variables(target.environment)
    elif not isinstance(target, DryTarget):
        known().learn(target.shell("export -p"))


def _learn_command(command: Command) -> None:
    known().learn([command.argv, command.env])


def _results_of_error(launch: Launch, error: BaseException) -> list[Result]:
    """The result of a launch that raised. An error that ends the whole run is raised again."""
    cause = checking.classified(error)
    if isinstance(cause, Failure):
        return [checking.failed_result(launch, cause)]
    if isinstance(cause, Skip):
        return checking.case_results(launch, [Result(status="skipped", message=str(cause))])
    raise cause from error


def _in_subshell(line: str, session_variables: Mapping[str, str | None]) -> str:
    """A shell line to paste. It finds the session's programs, if it names one."""
    programs = Path(session_variables.get("BENCHLAB_SESSION") or os.devnull, "bin")
    if programs.is_dir() and any(program.name in line for program in programs.iterdir()):
        line = f'PATH={shlex.quote(str(programs))}:"$PATH"; {line}'
    if "PYTHONPATH" in session_variables:
        own = session_variables["PYTHONPATH"]
        line = (
            f"export PYTHONPATH={shlex.quote(own)}; {line}" if own else f"unset PYTHONPATH; {line}"
        )
    return f"({line})"


def _file_name(text: str) -> str:
    """A name for files that is readable, and distinct even where letter case is not."""
    name = slug(text)
    if name == text.lower():
        return name
    return f"{name}-{zlib.crc32(text.encode(errors='replace')):08x}"
