"""Find benchdnn on a target, and run it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, on_target
from benchlab.suites.base import Measurement, Result
from benchlab.suites.build import existing
from benchlab.suites.onednn.call import is_reference
from benchlab.suites.onednn.options import BenchdnnOptions
from benchlab.suites.onednn.transcript import PERF_TEMPLATE, BenchdnnCase, Transcript
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome

# benchdnn silently clamps --max-ms-per-prb to this range.
MIN_PROBLEM_MS = 10
MAX_PROBLEM_MS = 60_000

_LOGGING_ON = {"ONEDNN_VERBOSE": "1", "DNNL_VERBOSE": "1", "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "0"}
# Logging would print a line inside each timed call.
_LOGGING_OFF = {"ONEDNN_VERBOSE": None, "DNNL_VERBOSE": None}


@dataclass(frozen=True)
class BenchdnnRun:
    outcome: Outcome
    transcript: Transcript

    def faults(self) -> list[str]:
        """What is wrong, apart from the cases that benchdnn reported as failed."""
        faults = self.transcript.faults()
        reported_failure = any(case.status and case.failed for case in self.transcript.cases)
        if self.outcome.status and not (self.outcome.status == 1 and reported_failure):
            faults.insert(0, f"benchdnn ended with {self.outcome.ending}.")
        return faults


@dataclass(frozen=True)
class Benchdnn:
    location: str | None
    """The program, or its folder on the target. None means the one on the target's PATH."""
    problem_ms: int

    @classmethod
    def from_options(cls, options: BenchdnnOptions) -> Self:
        if not MIN_PROBLEM_MS <= options.problem_ms <= MAX_PROBLEM_MS:
            raise BadInput(
                f"--problem-ms must be from {MIN_PROBLEM_MS} to {MAX_PROBLEM_MS}, as in benchdnn."
            )
        location = options.benchdnn_path
        if location and on_target(location) is None:
            if not os.path.isfile(location):
                location = os.path.join(location, "benchdnn")
            is_program = os.path.isfile(location) and os.access(location, os.X_OK)
            if not is_program and not options.dry_run:
                raise BadInput(
                    f"There is no program {location}. Correct -b, or leave it out to use the image."
                )
        return cls(location, options.problem_ms)

    @property
    def inputs(self) -> list[str]:
        """The locations for `Plan.inputs`. One on the target may be the program or its folder."""
        if self.location and on_target(self.location):
            return [self.location, f"{self.location}/benchdnn"]
        return [self.location or f"{ON_TARGET}benchdnn"]

    def program(self, site: Site) -> str:
        """The program's path on the target."""
        if not self.location:
            return "benchdnn"
        if not on_target(self.location):
            return site.stage(self.location)
        found = site.once("benchdnn", lambda: existing(self.inputs, site))
        if not found:
            path = on_target(self.location)
            raise BadInput(f"There is no benchdnn at {path} on the target. Correct -b.")
        return site.stage(found[-1])

    def has_bia_dt(self, site: Site, driver: str) -> bool:
        """Whether translations for this driver can use `--bia-dt`. An unknown option exits 2."""
        if driver not in ("conv", "deconv", "ip") or site.dry:
            return False

        def probe() -> bool:
            words = ["--ip", "--mode=L", "--bia-dt=f32", "mb1ic1oc1"]
            return self._run(site, words, "cpu", _LOGGING_OFF, stage="probe").outcome.status == 0

        return site.once("bia-dt", probe)

    def trace(
        self, site: Site, driver: str, words: Sequence[str], *, engine: str, stage: str
    ) -> BenchdnnRun:
        """Run each case once with logging on, and keep the log."""
        logs = f"{driver}.{stage}.log", f"{driver}.{stage}.err"
        words = [f"--{driver}", "--mode=R", "-v1", *words]
        run = self._run(site, words, engine, _LOGGING_ON, stage=stage, logs=logs)
        header = run.transcript.header
        if header.version:
            site.once("version", lambda: site.record(onednn=header.to_json()))
        return run

    def time(self, site: Site, driver: str, words: Sequence[str], *, engine: str) -> BenchdnnRun:
        settings = [f"--max-ms-per-prb={self.problem_ms}", f"--perf-template={PERF_TEMPLATE}"]
        words = [f"--{driver}", "--mode=P", "-v1", *settings, *words]
        return self._run(site, words, engine, _LOGGING_OFF, stage="run")

    def _run(
        self,
        site: Site,
        words: Sequence[str],
        engine: str,
        env: Mapping[str, str | None],
        *,
        stage: str,
        logs: tuple[str, str] | None = None,
    ) -> BenchdnnRun:
        argv = [self.program(site)]
        if engine != "cpu":
            argv.append(f"--engine={engine}")
        outcome = site.run([*argv, *words], stage=stage, env=env, check=False, logs=logs)
        if outcome.timed_out:
            site.check(outcome)
        return BenchdnnRun(outcome, Transcript(outcome.lines()))


def timed_result(driver: str, case: BenchdnnCase) -> Result:
    """The result of one case of `Benchdnn.time`."""
    if case.skipped:
        return Result(status="skipped", message=f"{case.outcome}.")
    if case.failed:
        return Result(status="failed", message=f"{case.outcome}.")
    timing = case.timing
    if not timing or not timing.mean_ms:
        return Result(status="failed", message="benchdnn printed no time.")
    seconds = timing.mean_ms / 1000
    metrics = {
        "time": Measurement(seconds, "s"),
        "min_time": Measurement(timing.min_ms / 1000, "s"),
    }
    if timing.giga_operations:
        metrics["gflops"] = Measurement(timing.giga_operations / seconds, "GFLOPS", "higher")
    details = {"impl": timing.impl, "reference": is_reference(driver, timing.impl)}
    return Result(metrics, details=details)
