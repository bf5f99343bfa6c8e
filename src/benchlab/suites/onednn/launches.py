"""`bench.onednn`: check a batch file's round trip, or time each of its problems."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benchlab.options import on_target
from benchlab.results.cases import grouped
from benchlab.results.importing.reading import unique
from benchlab.results.record import FAILURES, Run
from benchlab.suites.base import Launch, Plan, Result
from benchlab.suites.onednn.benchdnn import Benchdnn, BenchdnnRun, timed_result
from benchlab.suites.onednn.dataset import DatasetLine, choose_dataset, flatten
from benchlab.suites.onednn.options import OnednnOptions
from benchlab.suites.onednn.roundtrip import round_trip
from benchlab.suites.site import Site


def plan_dataset(options: OnednnOptions) -> Plan:
    dataset = choose_dataset(options)
    benchdnn = Benchdnn.from_options(options)
    launch_class = RoundTrip if options.mode == "round-trip" else Performance
    launches = []
    for line in dataset.lines:
        text = None
        if not on_target(line.location) and not options.dry_run:
            text = flatten(Path(line.location))
        launches.append(
            launch_class(
                name=f"{line.driver_as_written}/{line.batch}",
                params={"driver": line.driver_as_written, "batch": line.batch},
                line=line,
                text=text,
                benchdnn=benchdnn,
                engine=options.engine,
            )
        )
    inputs = benchdnn.inputs
    if options.dataset:
        inputs.append(options.dataset)
    inputs += [line.location for line in dataset.lines]
    return Plan(launches, inputs=inputs, warnings=dataset.warnings)


def verdict_lines(run: Run) -> Iterator[str]:
    """A verdict for each line of the dataset, in the form that benchdnn_test.py prints."""
    batches = grouped(run.cases, lambda case: (case.params.get("driver"), case.params.get("batch")))
    for (driver, batch), cases in batches.items():
        failures = [case.message or case.status for case in cases if case.status in FAILURES]
        if failures:
            verdict = "FAILED " + failures[0].partition("\n")[0]
        elif any(case.status == "passed" for case in cases):
            verdict = "PASSED "
        else:
            verdict = "SKIPPED "
        yield f"BENCHDNN TEST: {driver}, {batch}: {verdict}"


@dataclass(frozen=True, kw_only=True)
class _BatchLaunch(Launch):
    line: DatasetLine
    text: str | None
    """The batch file's content, unless the file is on the target."""
    benchdnn: Benchdnn
    engine: str
    fills_time: bool = True

    def _batch_option(self, site: Site) -> str:
        text = self.text
        if text is None:
            return f"--batch={site.stage(self.line.location)}"
        return site.once(("batch", self.name), lambda: self._send(site, "reference", text))

    def _send(self, site: Site, stage: str, text: str) -> str:
        """Keep a batch file with the logs, copy it to the target, and return its `--batch`."""
        file = site.log(f"{self.line.driver}.{stage}.batch")
        file.write_text(text, encoding="utf-8")
        path_on_target = f"{site.folder()}/{file.name}"
        site.put({path_on_target: file})
        return f"--batch={path_on_target}"


class Performance(_BatchLaunch):
    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        driver = self.line.driver
        run = self.benchdnn.time(site, driver, [self._batch_option(site)], engine=self.engine)
        names = unique(f"{driver} {case.problem}" for case in run.transcript.cases)
        for case, name in zip(run.transcript.cases, names, strict=True):
            yield replace(timed_result(driver, case), name=name)
        faults = run.faults()
        if faults:
            yield Result(status="failed", message=" ".join(faults))


class RoundTrip(_BatchLaunch):
    def measure(self, site: Site, seed: int) -> list[Result]:
        driver = self.line.driver

        def trace(stage: str, batch: str) -> BenchdnnRun:
            return self.benchdnn.trace(site, driver, [batch], engine=self.engine, stage=stage)

        def run_again(text: str) -> BenchdnnRun:
            return trace("computed", self._send(site, "computed", text))

        has_bia_dt = self.benchdnn.has_bia_dt(site, driver)
        first = trace("reference", self._batch_option(site))
        if site.dry:
            run_again("")  # Show the second command too.
        result = round_trip(driver, first, run_again, has_bia_dt=has_bia_dt)
        if any(case.skipped for case in first.transcript.cases):
            site.warn(
                "benchdnn skipped cases that this target cannot run. "
                "run.json lists them, with the reasons."
            )
        return [result]
