"""Prepares and measures one case of a suite file."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchlab.errors import BadInput
from benchlab.options import on_target
from benchlab.suites.base import Failure, Launch, Measurement, Result, Skip, usage
from benchlab.suites.custom import artifacts, metrics, output, programs, services
from benchlab.suites.custom.runner import Context, Layout, Runner
from benchlab.suites.harnesses import sampling
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome
from benchlab.targets.scripts import script_call
from benchlab.text import log_lines

TEARDOWN_TIMEOUT = 120.0
"""A teardown cannot be interrupted, so it has a short deadline."""

CASE_FOLDERS = ".cases"
"""Holds the private folder of each case that has a setup."""

_COPY_TIMEOUT = 3600.0

Commands = Sequence[Sequence[str]]


class SuiteSetup(NamedTuple):
    """What all of a file's cases share."""

    layout: Layout
    context: Context
    setup: Commands
    teardown: Commands
    services: Sequence[services.Service]
    needs_python: bool

    def runner(self, site: Site) -> Runner:
        return Runner(site, self.layout, self.context)

    def prepare(self, site: Site) -> None:
        if self.needs_python:
            site.python()
        if self.layout.root(site) == site.root:
            _send(site, self.layout.files)
        if self.teardown:
            site.at_end(lambda later: _tear_down(self.runner(later), self.teardown))
        if self.services:
            site.at_end(lambda later: services.stop(self.runner(later), self.services))
        for argv in self.setup:
            self.runner(site).run_setup(argv)


@dataclass(frozen=True, kw_only=True)
class CustomLaunch(Launch):
    """One row of a case's matrix, with its commands filled in."""

    suite_setup: SuiteSetup
    context: Context
    own_folder: str | None
    """The case's own copy of the work folder, as a path within the work folder."""
    setup: Commands
    before_each: Commands
    argv: Sequence[str]
    teardown: Commands
    artifacts: Sequence[str]
    harness: str | None
    patterns: Sequence[metrics.Pattern]
    expect: str | None

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        site.once("suite setup", partial(self.suite_setup.prepare, site))
        if self.teardown:
            site.at_end(lambda later: _tear_down(self._runner(later), self.teardown))
        if not self.setup:
            return {}
        runner = self._runner(site)
        if self.own_folder:
            script = script_call("cases", "copy_work_folder", site.root, runner.root, CASE_FOLDERS)
            site.shell(script, timeout=_COPY_TIMEOUT)
        for argv in self.setup:
            runner.run_setup(argv)
        if self.own_folder:
            script = script_call("cases", "share_large_files", site.root, runner.root)
            site.shell(script, timeout=_COPY_TIMEOUT)
        return {}

    def measure(self, site: Site, seed: int) -> Iterable[Result]:
        if not self.suite_setup.services:
            return self._take_sample(self._runner(site))
        with services.running(self.suite_setup.runner(site), self.suite_setup.services) as used:
            runner = self._runner(site)
            self._run_before_each(runner)
            before = used()
            results = self._take_sample(runner, is_reset=True)
            return self._with_usage_of_services(site, results, before, used())

    def _with_usage_of_services(
        self,
        site: Site,
        results: list[Result],
        before: services.Usage | None,
        after: services.Usage | None,
    ) -> list[Result]:
        """The command only makes the load, so its own usage gives way to that of the services."""
        found = {}
        if before and after and len(results) == 1:
            seconds = round(max(after.cpu_time - before.cpu_time, 0), 6)
            found["cpu_time"] = Measurement(seconds, "s", resolution=after.tick)
            found["peak_memory"] = Measurement(after.peak_memory, "B")
        own = {pattern.name for pattern in self.patterns}
        for result in (each for each in results if each.status == "passed"):
            for name in sorted({"cpu_time", "peak_memory"} - own):
                if name in found and not (self.harness and name in result.metrics):
                    result.metrics = {**result.metrics, name: found[name]}
                elif name == self.primary and not site.dry:
                    raise Failure(f"The {name} of a service needs /proc on the target.")
                elif not self.harness:
                    result.metrics = {key: it for key, it in result.metrics.items() if key != name}
        return results

    def _runner(self, site: Site) -> Runner:
        return Runner(site, self.suite_setup.layout, self.context, self.own_folder)

    def _take_sample(self, runner: Runner, *, is_reset: bool = False) -> list[Result]:
        if not is_reset:
            self._run_before_each(runner)
        try:
            if self.harness:
                results = self._run_harness(runner, self.harness)
            else:
                results = [self._run_command(runner)]
        except Failure:
            artifacts.fetch(runner, self.artifacts)
            raise
        artifacts.fetch(runner, self.artifacts)
        return results

    def _run_before_each(self, runner: Runner) -> None:
        for argv in self.before_each:
            runner.run(argv, "before_each")

    def _run_command(self, runner: Runner) -> Result:
        earlier_logs = len(runner.site.kept)
        outcome = runner.run(self.argv, "run")
        logs = runner.site.kept[earlier_logs:]
        if programs.hides_failures(self.argv):
            error = programs.shell_error(log_lines(outcome.stderr))
            if error:
                raise Failure(f"A program in the pipeline failed: {error}")
        self._check_expected(runner.site, [outcome])
        found = usage(outcome)
        for pattern in self.patterns:
            found[pattern.name] = pattern.measure(outcome, runner.site.timeout)
        is_of_services = self.has_services and self.primary in ("cpu_time", "peak_memory")
        if is_of_services:  # A place for the services' figure, which replaces it.
            found.setdefault(self.primary, Measurement(0, ""))
        if self.primary not in found:
            raise Failure(
                f"The primary metric, {self.primary}, cannot be measured for this command here."
            )
        if self.primary in ("wall_time", "cpu_time") and runner.site.sample == "measure-0":
            self._warn_of_harness(runner.site, outcome)
        printed = output.digests(logs, runner.own_paths(self.argv) if logs else (), self.patterns)
        return Result({self.primary: found[self.primary], **found}, output=printed)

    def _check_expected(self, site: Site, outcomes: Sequence[Outcome]) -> None:
        if not self.expect or not outcomes:
            return
        expression = metrics.compile_pattern(self.expect)
        if not any(metrics.find(expression, each, site.timeout, "`expect`") for each in outcomes):
            raise Failure(f"The output lacks what `expect` asks for: {self.expect}", stage="run")

    def _warn_of_harness(self, site: Site, outcome: Outcome) -> None:
        harness = sampling.recognise(outcome) if site.kept else None
        if harness:
            key = (
                f"--harness {harness}"
                if self.suite_setup.layout.in_place
                else f'harness = "{harness}"'
            )
            site.warn(
                f"THIS GATE CANNOT SEE A REGRESSION in {self.name}: its output is that of a "
                f"benchmark harness, which fills a fixed time, so its {self.primary} says "
                f"nothing about the code. Add {key}."
            )

    def _run_harness(self, runner: Runner, harness: str) -> list[Result]:
        """Each benchmark is a case, named by this launch and the harness's own name for it."""
        selection = runner.site.selection

        def wanted(benchmark: str) -> bool:
            return not selection or selection.wants(f"{self.name}/{benchmark}", benchmark)

        before_each = partial(self._run_before_each, runner)
        try:
            found = sampling.take_sample(harness, runner, self.argv, wanted, before_each)
        except Failure as failure:
            raise runner.with_hint(failure, self.argv) from None
        launches = [step.outcome for step in runner.site.steps if step.stage == "run"]
        self._check_expected(runner.site, launches)
        results = []
        for result in found:
            if wanted(result.name):
                details = {**result.details, "harness": harness, "benchmark": result.name}
                results.append(replace(result, name=f"{self.name}/{result.name}", details=details))
        if not results and selection:
            lack = "is in this shard" if selection.shard else "matches --filter"
            raise Skip(f"None of its benchmarks {lack}.")
        return results


def _send(site: Site, files: Mapping[str, str]) -> None:
    to_copy = {name: source for name, source in files.items() if not on_target(source)}
    site.put({f"{site.root}/{name}": Path(source) for name, source in to_copy.items()})
    for name, source in files.items():
        there = on_target(source)
        if there:
            link = shlex.join(["ln", "-s", there, f"{site.root}/{name}"])
            if site.shell(f"if [ -e {shlex.quote(there)} ]; then {link}; else echo missing; fi"):
                raise BadInput(f"files: there is no {there} on the target.")


def _tear_down(runner: Runner, commands: Commands) -> None:
    """Every command runs, even after one has failed."""
    failures = []
    for argv in commands:
        try:
            runner.run(argv, "teardown", timeout=min(runner.site.timeout, TEARDOWN_TIMEOUT))
        except Failure as failure:
            failures.append(f"{failure} {runner.site.steps[-1].outcome.tail}".strip())
    if failures:
        raise Failure(" ".join(failures))
