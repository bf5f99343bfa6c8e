"""Finding benchdnn on a target, and running it."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from benchlab.errors import BadInput
from benchlab.lab.file import load_lab
from benchlab.options import ON_TARGET, Values, on_target
from benchlab.suites.base import Measurement, Result
from benchlab.suites.onednn.lines import is_reference
from benchlab.suites.onednn.transcript import PERF_TEMPLATE, Transcript, Trial, read_transcript
from benchlab.suites.site import Site
from benchlab.targets.address import Address, parse_on
from benchlab.targets.base import Outcome

IMAGE = "onednn"
IMAGE_INPUTS = "target:/opt/onednn/inputs"
MIN_PROBLEM_MS, MAX_PROBLEM_MS = 10, 60_000
"""benchdnn silently moves any other value into this range."""

_LOGGING = {"ONEDNN_VERBOSE": "1", "DNNL_VERBOSE": "1", "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "0"}
_QUIET = dict.fromkeys(("ONEDNN_VERBOSE", "DNNL_VERBOSE"))
"""Logging would print a line inside each timed call."""


def with_image(on: str | None) -> str | None:
    """`--on`, completed so that it ends in an image."""
    addresses = parse_on(on, load_lab())
    return on if all(map(_is_image, addresses)) else ",".join(map(_with_image, addresses))


def _is_image(address: Address) -> bool:
    return bool(address.hops) and address.hops[-1].kind == "docker"


def _with_image(address: Address) -> str:
    name = re.sub(r"#\d+$", "", address.name)
    if _is_image(address):
        return name
    if address.hops and address.hops[-1].kind != "ssh":
        raise BadInput(
            f"The {IMAGE} image cannot run on {name}. Name a benchdnn with -b PATH or -b target:/PATH."
        )
    return f"docker:{IMAGE}" if name == "local" else f"{name}+docker:{IMAGE}"


@dataclass(frozen=True)
class Attempt:
    """One run of benchdnn."""

    outcome: Outcome
    transcript: Transcript

    def faults(self) -> list[str]:
        """What is wrong, apart from the cases that it reported as failed."""
        explained = self.outcome.status == 1 and any(
            trial.status and trial.failed for trial in self.transcript.trials
        )
        ending = (
            []
            if not self.outcome.status or explained
            else [f"benchdnn ended with {self.outcome.ending}."]
        )
        return [*ending, *self.transcript.faults()]


@dataclass(frozen=True)
class Benchdnn:
    location: str | None
    """The program or its folder. None stands for the one on the target's PATH."""
    problem_ms: int

    @classmethod
    def of(cls, values: Values) -> Self:
        if not MIN_PROBLEM_MS <= values["problem_ms"] <= MAX_PROBLEM_MS:
            raise BadInput(
                f"--problem-ms must be from {MIN_PROBLEM_MS} to {MAX_PROBLEM_MS}, as in benchdnn."
            )
        location = values["benchdnn_path"]
        if location and on_target(location) is None:
            location = location if os.path.isfile(location) else os.path.join(location, "benchdnn")
            if not values["dry_run"] and not (
                os.path.isfile(location) and os.access(location, os.X_OK)
            ):
                raise BadInput(
                    f"There is no program {location}. Correct -b, or leave it out to use the image."
                )
        return cls(location, values["problem_ms"])

    @property
    def inputs(self) -> list[str]:
        """For the record's digests. Of the two meanings of a path on the target, only one is a file."""
        if self.location and on_target(self.location):
            return [self.location, f"{self.location}/benchdnn"]
        return [self.location or f"{ON_TARGET}benchdnn"]

    def program(self, site: Site) -> str:
        if not self.location:
            return "benchdnn"
        if not (there := on_target(self.location)):
            return site.stage(self.location)
        places = shlex.join([there, f"{there}/benchdnn"])
        search = f'for file in {places}; do if [ -f "$file" ]; then echo "$file"; break; fi; done'
        if (
            not (found := site.once(("benchdnn", there), lambda: site.shell(search)))
            and not site.dry
        ):
            raise BadInput(f"There is no benchdnn at {there} on the target. Correct -b.")
        return found.removesuffix("\n") or f"{there}/benchdnn"

    def trace(
        self, site: Site, driver: str, words: Sequence[str], *, engine: str, stage: str
    ) -> Attempt:
        """Run each case once, with logging on, and keep the log."""
        logs = f"{driver}.{stage}.log", f"{driver}.{stage}.err"
        attempt = self._run(
            site, [f"--{driver}", "--mode=R", "-v1", *words], engine, _LOGGING, stage, logs
        )
        if (header := attempt.transcript.header).version:
            site.once("version", lambda: site.record(onednn=header.facts()))
        return attempt

    def time(self, site: Site, driver: str, words: Sequence[str], *, engine: str) -> Attempt:
        mode = [
            "--mode=P",
            "-v1",
            f"--max-ms-per-prb={self.problem_ms}",
            f"--perf-template={PERF_TEMPLATE}",
        ]
        return self._run(site, [f"--{driver}", *mode, *words], engine, _QUIET, "run", None)

    def _run(
        self,
        site: Site,
        words: Sequence[str],
        engine: str,
        env: Mapping[str, str | None],
        stage: str,
        logs: tuple[str, str] | None,
    ) -> Attempt:
        argv = [self.program(site), *([f"--engine={engine}"] if engine != "cpu" else []), *words]
        outcome = site.run(argv, stage=stage, env=env, check=False, logs=logs)
        if outcome.timed_out:
            site.check(outcome)
        return Attempt(outcome, read_transcript(outcome.lines()))


def timed_result(driver: str, trial: Trial) -> Result:
    """What a case of a timed run comes to."""
    if trial.skipped:
        return Result(status="skipped", message=f"{trial.outcome}.")
    if trial.failed:
        return Result(status="failed", message=f"{trial.outcome}.")
    if not (timing := trial.timing) or not timing.mean_ms:
        return Result(status="failed", message="benchdnn printed no time.")
    metrics = {
        "time": Measurement(timing.mean_ms / 1000, "s"),
        "min_time": Measurement(timing.min_ms / 1000, "s"),
    }
    if timing.giga_operations:
        metrics["gflops"] = Measurement(
            timing.giga_operations / (timing.mean_ms / 1000), "GFLOPS", "higher"
        )
    return Result(
        metrics, details={"impl": timing.impl, "reference": is_reference(driver, timing.impl)}
    )
