"""The output of Go's benchmarks. Lines that share a name, as with -count, are one case."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from benchlab.results.importing.counters import add_counter
from benchlab.results.importing.reading import TIME, Benchmarks, Source, add_sample, at, last_digit
from benchlab.results.record import Better, Case, Param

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


def recognises(text: str) -> bool:
    return bool(re.search(r"^Benchmark\S*+[ \t]++\d++[ \t]++\d|^goarch: ", text, re.MULTILINE))


def read(text: str, path: Path) -> Source:
    return read_cases(text).as_source("go", "Go", path)


def read_cases(text: str, *, several_packages: bool = False) -> Benchmarks:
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

    found = Benchmarks()
    cases: dict[tuple[object, ...], Case] = {}
    for entry in _without_failed_parents(output.entries):
        params: dict[str, Param] = {}
        if several_packages:
            params["pkg"] = entry.package
        if len(procs[entry.package, entry.name]) > 1:
            params["procs"] = entry.procs
        case = cases.setdefault((entry.name, *params.values()), Case(entry.name, params))
        with at(entry.name):
            _add_entry(found, case, entry)
    found.cases = list(cases.values())
    return found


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


def _add_entry(found: Benchmarks, case: Case, entry: _Entry) -> None:
    if entry.status == "FAIL":
        case.status = "failed"
        case.message = entry.message or "It failed."
    elif entry.status == "SKIP" and case.status == "passed":
        case.status = "skipped"
        case.message = entry.message or "It was skipped."
    for printed, column in zip(entry.columns[::2], entry.columns[1::2], strict=True):
        step = last_digit(printed)
        if column in _UNITS:
            name, unit, factor, better = _UNITS[column]
            add_sample(case, name, float(printed) * factor, unit, better, step * factor)
        else:
            add_counter(found, case, column, float(printed), column, step)
