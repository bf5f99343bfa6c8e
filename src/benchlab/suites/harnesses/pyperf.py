"""A script that uses pyperf's `Runner`. A run is a process, so its values' mean is one sample."""

import json
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchlab.results.importing.reading import ImportedRun, SavedResults, moment
from benchlab.results.importing.report import TIME, Report
from benchlab.results.importing.values import amount, at, has_key
from benchlab.results.sample import Measurement, Result
from benchlab.suites import stopwatch
from benchlab.suites.harnesses.base import Harness, Names
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher
from benchlab.targets.base import Outcome

_METRICS = {"second": (TIME, "s"), "byte": ("peak_memory", "B"), "integer": ("value", "")}


class Pyperf(Harness):
    title = "pyperf"
    saves = "-o"
    usual_output = r"Mean \+- std dev: [\d.]+ \w+ \+- "
    takes_iterations = True
    region = stopwatch.PYTHON_TIMER

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        """pyperf has no filter. Only its worker, which a count starts, runs one benchmark."""
        if not launcher.site.iterations:
            return command
        return _with_flags(command, f"--worker-task={launcher.known_names.index(kept[0])}")

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        """The script's own loops, warm-ups and times stay. Launches replace its processes."""
        path = f"{launcher.empty_folder()}/report.json"
        # pyperf never overwrites a file, so a user's own -o would stop the second launch.
        # Its workers get few variables by default, so two sides might not differ in them.
        flags = [f"--output={path}", "--copy-env"]
        if loops := launcher.site.iterations:
            launcher.mark_python_timer()
            flags += ["--worker", f"--loops={loops}", "--values=1", "--warmups=1"]
        elif not any(re.match(r"-p\d*$|--processes\b", word) for word in _own_words(command)):
            flags.append("--processes=1")

        def read(outcome: Outcome) -> Report:
            document = json.loads(launcher.fetch_text(path) or '{"benchmarks": []}')
            report = _read_benchmarks(document)
            if loops and report.benchmarks:
                inner_loops = _metadata(document, document["benchmarks"][0]).get("inner_loops", 1)
                report.benchmarks[0][0].details[stopwatch.ITERATIONS_DETAIL] = loops * inner_loops
            return report

        return launcher.measure(_with_flags(command, *flags), read)

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        document = saved.document
        if not has_key(document.get("benchmarks"), "runs"):
            return
        report = _read_benchmarks(document)
        metadata = [
            {**_metadata(document, benchmark), **run.get("metadata", {})}
            for benchmark in document["benchmarks"]
            for run in benchmark["runs"]
        ]
        yield report.as_run(
            "pyperf",
            saved.path,
            started=min(
                filter(None, (moment(each.get("date")) for each in metadata)), default=None
            ),
            machine=next((each["hostname"] for each in metadata if each.get("hostname")), None),
        )


def _with_flags(command: HarnessCommand, *flags: str) -> HarnessCommand:
    own = _own_words(command)
    return command.with_words([*own, *flags, *command.words[len(own) :]])


def _own_words(command: HarnessCommand) -> Sequence[str]:
    """The words up to the last place where pyperf takes flags."""
    words = list(command.words)
    start = command.index_of(["pyperf"])
    if start is not None and words[start + 1 : start + 2] == ["command"]:
        return words[: start + 2]  # Flags after the measured program's name would go to it.
    return words[: words.index("--")] if "--" in words else words


def _read_benchmarks(document: Mapping[str, Any]) -> Report:
    report = Report()
    for index, benchmark in enumerate(document["benchmarks"]):
        with at(f"benchmarks[{index}]"):
            metadata = _metadata(document, benchmark)
            name = metadata["name"].strip()
            metric, unit = _METRICS[metadata.get("unit", "second")]
            # A run that only calibrates has no values.
            runs = [run["values"] for run in benchmark["runs"] if run.get("values")]
            means = [Measurement(amount(statistics.fmean(values)), unit) for values in runs]
        report.add(*[Result({metric: mean}, name) for mean in means] or [Result(name=name)])
    return report


def _metadata(document: Mapping[str, Any], benchmark: Mapping[str, Any]) -> dict[str, Any]:
    """Metadata that all runs or all benchmarks share is written once, a level higher."""
    return {**document.get("metadata", {}), **benchmark.get("metadata", {})}
