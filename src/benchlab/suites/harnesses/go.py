"""Go's benchmarks, from `go test` or from a binary of `go test -c`. Both take `-test.` flags."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchlab.errors import BadInput
from benchlab.results.importing.reading import ImportedRun, SavedResults, at, last_digit
from benchlab.results.importing.report import CUT_SHORT, TIME, Report
from benchlab.results.record import Better, Param
from benchlab.results.sample import Measurement, Result
from benchlab.suites.harnesses.base import Harness, Names, exact_pattern
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, text_of
from benchlab.targets.base import Outcome

_DEFAULTS = {
    "run": "^$",
    "bench": ".",
    "benchmem": "true",
    "v": "true",  # Without it a skipped benchmark prints nothing.
}

_NAME = r"Benchmark\S{0,1000}+"
_COLUMNS = r"\d++(?P<columns>(?:[ \t]++(?:-?\d[\d.]*+|NaN|[-+]Inf)[ \t]++\S++)++)"
_RESULT = re.compile(rf"(?P<name>{_NAME})[ \t]++{_COLUMNS}\s*+$")
_DETACHED_RESULT = re.compile(rf" *+{_COLUMNS}\s*+$")
_START_OF_RESULT = re.compile(rf"({_NAME}) *+\t")
_STATUS = re.compile(rf"--- (FAIL|SKIP): ({_NAME})")
_LOGGED = re.compile(r"\s++\S+\.go:\d+: ")
_END_OF_PACKAGE = re.compile(r"(ok  |FAIL|\?   )\t")

_UNITS: dict[str, tuple[str, str, float, Better]] = {
    "ns/op": (TIME, "s", 1e-9, "lower"),
    "MB/s": ("throughput", "B/s", 1e6, "higher"),
    "B/op": ("allocated_bytes", "B", 1, "lower"),
    "allocs/op": ("allocations", "", 1, "lower"),
}
"""For each of Go's own columns: the metric, its unit, the factor to it, and its direction."""


class Go(Harness):
    """`-list` omits sub-benchmarks, so the names come from the first launch."""

    title = "Go"
    saves = "the output of go test -bench"
    usual_output = r"^Benchmark\S*\s+\d+\s+[\d.]+ ns/op"
    takes_iterations = True

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        if command.has(*_spellings("json")):
            raise BadInput("benchlab reads the plain output of Go's benchmarks. Leave out -json.")
        return command

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        # A pattern for each level of the names. One with more levels than a name would not run it.
        levels = zip(*(name.split("/") for name in kept), strict=False)
        pattern = "/".join(map(exact_pattern, levels))
        return _with_flag(command.without(*_spellings("bench")), "bench", pattern)

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        benchtime = f"{launcher.seconds * 1000:g}ms"
        if launcher.site.iterations:
            command = _countable(command)
            benchtime = f"{launcher.site.iterations}x"
        for name, value in {**_DEFAULTS, "benchtime": benchtime}.items():
            if not command.has(*_spellings(name)):
                command = _with_flag(command, name, value)
        return launcher.measure(command, lambda outcome: _read_launch(command, outcome))

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        if re.search(r"^Benchmark\S*+[ \t]++\d++[ \t]++\d|^goarch: ", saved.text, re.MULTILINE):
            yield read_output(saved.text).as_run("go", saved.path)


def _countable(command: HarnessCommand) -> HarnessCommand:
    """The command without the flags that would change how often a benchmark runs."""
    if command.index_of(["go"]) is not None:
        raise BadInput(
            "--count would count Go's compiler too. Build the benchmarks with `go test -c`, "
            "and measure that program."
        )
    return command.without(*_spellings("benchtime"), *_spellings("count"))


def _spellings(name: str) -> list[str]:
    return [f"-{name}", f"--{name}", f"-test.{name}", f"--test.{name}"]


def _with_flag(command: HarnessCommand, name: str, value: str) -> HarnessCommand:
    """`go test` does not read the words after -args."""
    words = list(command.words)
    position = words.index("-args") if "-args" in words else len(words)
    words.insert(position, f"-test.{name}={value}")
    return command.with_words(words)


def _read_launch(command: HarnessCommand, outcome: Outcome) -> Report:
    text = text_of(outcome.stdout)
    several_packages = any(word.endswith("...") for word in command.words)
    report = read_output(text, several_packages=several_packages)
    after_last_benchmark = text.rpartition("\nBenchmark")[2]
    if report.benchmarks and not re.search(r"(PASS|FAIL)$", after_last_benchmark, re.MULTILINE):
        report.fault = CUT_SHORT
    return report


@dataclass
class _Entry:
    """A line with a benchmark's numbers, or with FAIL or SKIP."""

    package: str
    name: str
    announced: str
    """The name that -v printed when the benchmark started, which has no GOMAXPROCS suffix."""
    columns: list[str] = field(default_factory=list)
    status: str = ""
    message: str = ""
    procs: int = 1


class _Output:
    """Collects the entries of an output, line by line."""

    def __init__(self) -> None:
        self.entries: list[_Entry] = []
        self.ended_packages = 0
        self._package = ""
        self._announced = ""
        self._logged = ""
        # Without -v, what a benchmark prints comes between its name and its numbers.
        self._started = ""

    def add_line(self, line: str) -> None:
        result = _RESULT.search(line)
        detached = _DETACHED_RESULT.match(line)
        status = _STATUS.search(line)
        if result:
            self._add_entry(result["name"]).columns = result["columns"].split()
        elif detached and self._started:
            self._add_entry(self._started).columns = detached["columns"].split()
        elif status:
            entry = self._add_entry(status[2])
            entry.status = status[1]
            entry.message = self._logged
        else:
            self._add_context(line)

    def _add_entry(self, name: str) -> _Entry:
        self._started = ""
        self.entries.append(_Entry(self._package, name, self._announced))
        return self.entries[-1]

    def _add_context(self, line: str) -> None:
        start = _START_OF_RESULT.match(line)
        if start:
            self._started = start[1]
        elif re.fullmatch(_NAME, line):
            self._announced = line
            self._logged = ""
        elif line.startswith("pkg: "):
            self._package = line.removeprefix("pkg: ").strip()
        elif _END_OF_PACKAGE.match(line):
            self.ended_packages += 1
        elif _LOGGED.match(line) and self._announced:
            self._logged = line.strip()
        elif _LOGGED.match(line) and self.entries:  # Without -v, the log follows the status.
            self.entries[-1].message = line.strip()


def read_output(text: str, *, several_packages: bool = False) -> Report:
    """The params are `pkg` if several packages ran, and `procs` if -cpu gave several values."""
    output = _Output()
    for line in text.split("\n"):
        output.add_line(line)
    _split_off_procs(output)
    packages = {entry.package for entry in output.entries}
    several_packages = several_packages or len(packages) > 1 or output.ended_packages > 1
    procs = defaultdict(set)
    for entry in output.entries:
        if entry.columns:
            procs[entry.package, entry.name].add(entry.procs)

    report = Report()
    repetitions = defaultdict(list)
    for entry in _without_failed_parents(output.entries):
        params: dict[str, Param] = {}
        if several_packages:
            params["pkg"] = entry.package
        if len(procs[entry.package, entry.name]) > 1:
            params["procs"] = entry.procs
        with at(entry.name):
            repetitions[entry.name, *params.values()].append(_result(report, entry, params))
    report.benchmarks = list(repetitions.values())
    return report


def _split_off_procs(output: _Output) -> None:
    """Go appends `-GOMAXPROCS` unless that is 1, and a name may end in such a number itself."""
    suffixes = {entry.name.rpartition("-")[2] for entry in output.entries if entry.columns}
    for entry in output.entries:
        stem, _, suffix = entry.name.rpartition("-")
        if not re.fullmatch(r"[0-9]{1,5}", suffix):
            continue
        all_have_it = not entry.announced and suffixes == {suffix}
        if stem == entry.announced or all_have_it:
            entry.name = stem
            entry.procs = int(suffix)


def _without_failed_parents(entries: list[_Entry]) -> list[_Entry]:
    """Go also prints FAIL for each parent of a failed sub-benchmark."""
    parents = set()
    for entry in entries:
        if entry.status == "FAIL":
            slashes = re.finditer("/", entry.name)
            parents |= {(entry.package, entry.name[: slash.start()]) for slash in slashes}
    return [entry for entry in entries if (entry.package, entry.name) not in parents]


def _result(report: Report, entry: _Entry, params: dict[str, Param]) -> Result:
    result = Result(name=entry.name, params=params)
    if entry.status == "FAIL":
        result.status = "failed"
        result.message = entry.message or "It failed."
    elif entry.status == "SKIP":
        result.status = "skipped"
        result.message = entry.message or "It was skipped."
    for printed, column in zip(entry.columns[::2], entry.columns[1::2], strict=True):
        step = last_digit(printed)
        if column in _UNITS:
            name, unit, factor, better = _UNITS[column]
            result.metrics[name] = Measurement(float(printed) * factor, unit, better, step * factor)
        else:
            report.add_counter(result, column, float(printed), column, step)
    return result
