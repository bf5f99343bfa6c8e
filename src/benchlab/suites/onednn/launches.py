"""`bench.onednn`: a batch file's round trip, or the time of each of its problems."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benchlab.options import Values, on_target
from benchlab.results.record import FAILURES, Case, Run
from benchlab.suites.base import Launch, Plan, Result
from benchlab.suites.onednn.benchdnn import Attempt, Benchdnn, timed_result
from benchlab.suites.onednn.dataset import Entry, choose_dataset, flatten
from benchlab.suites.onednn.roundtrip import round_trip
from benchlab.suites.site import Site


def plan_dataset(values: Values) -> Plan:
    dataset, benchdnn = choose_dataset(values), Benchdnn.of(values)
    kind = RoundTrip if values["mode"] == "round-trip" else Performance
    launches = [
        kind(
            name="/".join(entry.title),
            params=dict(zip(("driver", "batch"), entry.title, strict=True)),
            entry=entry,
            text=None
            if on_target(entry.location) or values["dry_run"]
            else flatten(Path(entry.location)),
            benchdnn=benchdnn,
            engine=values["engine"],
        )
        for entry in dataset.entries
    ]
    inputs = [
        *benchdnn.inputs,
        *filter(None, [values["dataset"]]),
        *(entry.location for entry in dataset.entries),
    ]
    return Plan(launches, inputs=inputs, warnings=dataset.warnings)


def verdict_lines(run: Run) -> Iterator[str]:
    """A line for each entry of the dataset, in the form that the original script printed."""
    entries: dict[tuple[object, object], list[Case]] = {}
    for case in run.cases:
        entries.setdefault((case.params.get("driver"), case.params.get("batch")), []).append(case)
    for (driver, batch), cases in entries.items():
        reason = next(
            (case.message or case.status for case in cases if case.status in FAILURES), ""
        )
        status = (
            "FAILED"
            if reason
            else "PASSED"
            if any(case.status == "passed" for case in cases)
            else "SKIPPED"
        )
        yield f"BENCHDNN TEST: {driver}, {batch}: {status} " + reason.partition("\n")[0]


@dataclass(frozen=True, kw_only=True)
class _BatchLaunch(Launch):
    entry: Entry
    text: str | None
    """The batch file's content, unless it is on the target already."""
    benchdnn: Benchdnn
    engine: str

    def _batch(self, site: Site) -> str:
        """The word that names the batch file."""
        if (text := self.text) is None:
            return f"--batch={site.stage(self.entry.location)}"
        return site.once(("batch", self.name), lambda: self._send(site, "reference", text))

    def _send(self, site: Site, stage: str, text: str) -> str:
        file = site.log(f"{self.entry.driver}.{stage}.batch")
        file.write_text(text, encoding="utf-8")
        site.put({(there := f"{site.folder()}/{file.name}"): file})
        return f"--batch={there}"


@dataclass(frozen=True, kw_only=True)
class Performance(_BatchLaunch):
    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        attempt = self.benchdnn.time(
            site, self.entry.driver, [self._batch(site)], engine=self.engine
        )
        seen = Counter[str]()
        for trial in attempt.transcript.trials:
            seen[trial.problem] += 1
            repeat = f" #{seen[trial.problem]}" if seen[trial.problem] > 1 else ""
            yield replace(
                timed_result(self.entry.driver, trial),
                name=f"{self.entry.driver} {trial.problem}{repeat}",
            )
        if faults := attempt.faults():
            yield Result(status="failed", message=" ".join(faults))


@dataclass(frozen=True, kw_only=True)
class RoundTrip(_BatchLaunch):
    def measure(self, site: Site, seed: int) -> list[Result]:
        def trace(stage: str, batch: str) -> Attempt:
            return self.benchdnn.trace(
                site, self.entry.driver, [batch], engine=self.engine, stage=stage
            )

        def run_again(text: str) -> Attempt:
            return trace("computed", self._send(site, "computed", text))

        first = trace("reference", self._batch(site))
        if site.dry:
            run_again("")
        result = round_trip(self.entry.driver, first, run_again)
        if result.details["skipped"]:
            site.warn(
                "benchdnn skipped cases that this target cannot run. run.json lists them, with the reasons."
            )
        return [result]
