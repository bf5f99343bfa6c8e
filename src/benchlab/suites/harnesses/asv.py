"""airspeed velocity 0.5 or later: `asv run` through `asv_plugin`, and asv's result files."""

import itertools
import json
import math
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.results.importing.reading import ImportedRun, SavedResults
from benchlab.results.importing.report import TIME, Report
from benchlab.results.importing.values import Malformed, at, is_number, number
from benchlab.results.origins import ORIGIN
from benchlab.results.sample import Measurement, Result
from benchlab.suites import stopwatch
from benchlab.suites.harnesses.base import Harness, Names, exact_pattern
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher
from benchlab.targets.base import Outcome

_METRICS = {"time": (TIME, "s"), "peakmemory": ("peak_memory", "B"), "memory": ("size", "B")}
"""The metric and its unit for each type of benchmark. Any other type gives `value`."""

_TYPE_PREFIXES = {
    "time": r"time(raw)?_|Time",
    "peakmemory": "peakmem_|PeakMem",
    "memory": "mem_|Mem",
}
"""The start of a function's name gives its type, where there is no benchmarks.json."""

_UNITS = {"seconds": "s", "bytes": "B", "unit": ""}
"""asv's spellings. `unit` is its default for a `track_` benchmark."""

_MAX_FAILED_COMBINATIONS = 10_000
"""A few lines of parameters could otherwise stand for any number of failed cases."""

_MAX_COUNTED_CALLS = 20

_CONFIGURATION = {"version": 1, "repo": ".", "plugins": [".asv_plugin"]}
_DESCRIPTIONS = ("benchmarks.json", "machine.json")


@dataclass(frozen=True)
class _Benchmark:
    """What asv says about a benchmark, apart from its parameters and results."""

    type: str | None
    unit: str | None
    version: str | None
    """A digest of the benchmark's own code. Results of two versions cannot be compared."""


class Asv(Harness):
    title = "asv"
    saves = "its results folder, or a file in it"
    usual_output = r"^\S+ Running \d+ total benchmarks \("
    region = stopwatch.PYTHON_TIMER

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        if command.index_of(["asv"]) is not None and "run" not in command.words:
            raise BadInput(
                "--harness asv takes the subcommand `asv run`, with no range of commits. "
                "bench.diff does the job of `asv continuous`, and bench.bisect that of `asv find`."
            )
        return command

    def list_benchmarks(self, launcher: Launcher, command: HarnessCommand) -> list[str]:
        command, env = _with_plugin(launcher, command, "list")
        launcher.ask(command, env=env)
        return [row["name"] for row in _plugin_rows(launcher, env)]

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        """asv runs what matches any --bench, and the listing has already obeyed the user's."""
        return command.without("--bench", "-b").plus(f"--bench={exact_pattern(kept)}")

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        if launcher.site.iterations:  # The last call counts, and the others warm it up.
            launcher.mark_python_timer()
            repeat = min(launcher.site.iterations, _MAX_COUNTED_CALLS)
            settings = "number=1", f"repeat={repeat}", "warmup_time=0", "rounds=1", "timeout=3600"
            command = command.plus(*(f"--attribute={each}" for each in settings))
        command, env = _with_plugin(launcher, command, "run")

        def read(outcome: Outcome) -> Report:
            report = Report()
            for row in _plugin_rows(launcher, env):
                benchmark = _Benchmark(row["type"], row["unit"], row["version"])
                _add(report, row["name"], benchmark, [row["value"]], row["output"])
            for [result] in report.benchmarks if launcher.site.iterations else ():
                result.details[stopwatch.ITERATIONS_DETAIL] = 1
            report.unknown_directions.clear()  # asv's own rule is that lower is better.
            return report

        return launcher.measure(command, read, env)

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        if saved.path.is_dir():
            paths = _result_files(saved.path)
            described = _described(paths[0]) if paths else {}
            for path in paths:
                with at(str(path.relative_to(saved.path))):
                    yield _read_file(SavedResults(path), described)
        elif "commit_hash" in saved.document and isinstance(saved.document.get("results"), dict):
            yield _read_file(saved, _described(saved.path))
        elif saved.path.name in _DESCRIPTIONS and saved.document.get("version") in (1, 2):
            raise Malformed("it holds no results. Name asv's whole results folder instead")


def _with_plugin(
    launcher: Launcher, command: HarnessCommand, stage: str
) -> tuple[HarnessCommand, dict[str, str]]:
    """The command with a configuration that only loads the plug-in, and the plug-in's variables."""
    site = launcher.site

    def install() -> str:
        folder = site.folder(".asv-plugin")
        site.put({f"{folder}/asv_plugin.py": Path(__file__).with_name("asv_plugin.py")})
        path = f"{folder}/asv.conf.json"
        site.shell(f"echo {shlex.quote(json.dumps(_CONFIGURATION))} > {shlex.quote(path)}")
        return path

    env = {
        "BENCHLAB_ASV_STAGE": stage,
        "BENCHLAB_ASV_REPORT": f"{launcher.empty_folder()}/report.json",
        "PWD": launcher.runner.cwd,
    }
    return command.plus(f"--config={site.once('asv plug-in', install)}"), env


def _plugin_rows(launcher: Launcher, env: Mapping[str, str]) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = json.loads(launcher.fetch_text(env["BENCHLAB_ASV_REPORT"]) or "[]")
    return rows


def _result_files(folder: Path) -> list[Path]:
    """The result files of one machine's folder, of the results folder, or of `.asv`."""
    patterns = ("machine.json", "*/machine.json", "results/*/machine.json")
    machines = [marker.parent for pattern in patterns for marker in folder.glob(pattern)]
    paths = (path for machine in machines for path in machine.glob("*.json"))
    return sorted(path for path in paths if path.name not in _DESCRIPTIONS)


def _described(result_file: Path) -> Mapping[str, Any]:
    """The content of benchmarks.json, which alone knows the unit of a `track_` benchmark."""
    path = result_file.absolute().parent.with_name("benchmarks.json")
    return SavedResults(path).document if path.is_file() else {}


def _read_file(saved: SavedResults, described: Mapping[str, Any]) -> ImportedRun:
    document = saved.document
    if saved.json_error:
        raise BadInput(f"{saved.path} {saved.json_error}")
    if "result_columns" not in document:
        raise ValueError("it is in the format of asv before 0.5. `asv update` converts it")
    report = Report()
    for name, row in document["results"].items():
        with at(name):
            columns = dict(zip(document["result_columns"], row, strict=False))
            _add_row(report, name, columns, described.get(name, {}))
    date = document.get("date")  # The commit's, by which asv orders its own graphs too.
    return report.as_run(
        f"asv-{document['env_name']}",  # Environments must not share a history.
        saved.path,
        started=datetime.fromtimestamp(date / 1000, UTC) if date else None,
        machine=document["params"].get("machine"),
        revision=document["commit_hash"],
    )


def _add_row(
    report: Report, name: str, columns: Mapping[str, Any], description: Mapping[str, Any]
) -> None:
    """Add a case for each combination of parameters, whose names the file does not hold."""
    function = name.rpartition(".")[2]
    types = (kind for kind, prefix in _TYPE_PREFIXES.items() if re.match(prefix, function))
    kind = description.get("type") or next(types, None)
    benchmark = _Benchmark(kind, description.get("unit"), columns.get("version"))
    params = columns.get("params") or ()
    if columns.get("result") is None:  # asv writes one null if all combinations failed.
        combinations = itertools.islice(itertools.product(*params), _MAX_FAILED_COMBINATIONS)
        rows = [(values, None) for values in combinations]
    else:
        rows = list(zip(itertools.product(*params), columns["result"], strict=True))
    recorded = columns.get("samples") or [None] * len(rows)
    for (values, median), samples in zip(rows, recorded, strict=True):
        label = f"{name}({', '.join(values)})" if values else name
        _add(report, label, benchmark, samples or [median])


def _add(
    report: Report, name: str, benchmark: _Benchmark, values: Sequence[Any], output: str = ""
) -> None:
    """Add one case. A value of None says that it failed, and NaN that it was skipped."""
    # A label may show the version, so a digest is cut as a commit's is. An author's own text stays.
    version = re.sub(r"^([0-9a-f]{12})[0-9a-f]{52}$", r"\1", benchmark.version or "")
    details = {ORIGIN: {"version": version}} if version else {}
    results = [Result(name=name, details=details) for _ in values]
    for result, value in zip(results, values, strict=True):
        if not is_number(value):
            cause = "It failed." if value is None else f"It gave {value!r:.40}, which is no number."
            result.status = "failed"
            result.message = f"{cause} {output}".strip()
        elif math.isnan(value):
            result.status = "skipped"
            result.message = "It was skipped."
        elif benchmark.type in _METRICS:
            metric, unit = _METRICS[benchmark.type]
            result.metrics[metric] = Measurement(number(value), unit)
        else:
            unit = benchmark.unit or ""
            report.add_counter(result, "value", number(value), _UNITS.get(unit, unit))
    report.add(*results)
