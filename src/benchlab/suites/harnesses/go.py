"""Go's benchmarks, from `go test` or from a binary of `go test -c`. Both take `-test.` flags."""

import itertools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from benchlab.paths import DATA
from benchlab.results.cases import grouped
from benchlab.results.importing.reading import ImportedRun, SavedResults
from benchlab.results.importing.report import TIME, Report
from benchlab.results.importing.values import at, has_key, last_digit
from benchlab.results.origins import ORIGIN, varied_keys
from benchlab.results.record import Better, Params
from benchlab.results.sample import Measurement, Result
from benchlab.suites.base import Region
from benchlab.suites.harnesses.base import Harness, Names, exact_pattern
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, text_of

_DEFAULTS = {
    "run": "^$",
    "bench": ".",
    "benchmem": "true",
    "v": "true",  # Without it a skipped benchmark prints nothing.
}

_NAME = r"Benchmark(?![a-z])\S{0,1000}+"
_COLUMNS = r"(?P<columns>(?:[ \t]++(?:-?\d[\d.e+-]*+|NaN|[-+]Inf)[ \t]++\S++){1,200}+)\s*+$"
_WHOLE_RESULT = re.compile(rf"(?P<name>{_NAME})[ \t]++\d++{_COLUMNS}")
# What a benchmark prints may come before its numbers, and may be numbers too. Go's own have an
# ns/op, or else are padded to 8 and 10 characters.
_END_OF_RESULT = re.compile(rf"\d(?=\s++[\d.]++ ns/op|(?<=[ \d]{{8}})\t[^\t]{{12}}){_COLUMNS}")
_START_OF_RESULT = re.compile(rf"({_NAME}) *+\t")
_ANNOUNCEMENT = re.compile(rf"{_NAME}$")
_STATUS = re.compile(rf"--- (FAIL|SKIP): ({_NAME})")
_LOGGED = re.compile(r"\s++\S+\.go:\d+: ")
_END_OF_PACKAGE = re.compile(r"(ok  |FAIL|\?   )(\t| +)(?P<package>\S+)\s+(\[|\(cached|[\d.]+s)")
_CONFIGURATION = re.compile(r"([a-z][^\sA-Z:]*+):(?:[ \t]++(.*))?$")
_DIRECTION = re.compile(r"Unit[ \t]++(\S++)(?:[ \t]++\S++)*?[ \t]++better=(lower|higher)\b")

_UNITS: dict[str, tuple[str, str, float, Better]] = {
    "ns/op": (TIME, "s", 1e-9, "lower"),
    "MB/s": ("throughput", "B/s", 1e6, "higher"),
    "B/op": ("allocated_bytes", "B", 1, "lower"),
    "allocs/op": ("allocations", "", 1, "lower"),
}
"""For each of Go's own columns: the metric, its unit, the factor to it, and its direction."""


_START, _STOP, _RESET = (f"testing.(*B).{verb}Timer" for verb in ("Start", "Stop", "Reset"))


def _timed_stretches(stretches: Sequence[str]) -> list[int]:
    """The stretches in which the timer ran since its last reset, by the methods that ran in each.

    The timer's methods cannot be the markers: they switch stacks, after which callgrind invents
    some of their calls and misses others. Each reads the memory statistics, which ends a stretch.
    """
    timed: list[int] = []
    is_running = False
    for index, ran in enumerate(stretches):
        follows_reset = is_running and not timed and _RESET in stretches[index - 1]
        if follows_reset and _RESET in ran and _START not in ran and _STOP not in ran:
            return []  # This may be a second reset, or the benchmark's own call after its loop.
        if is_running and _STOP in ran:
            timed, is_running = [*timed, index], False
        elif _RESET in ran:
            timed, is_running = [], is_running or _START in ran
        elif is_running:
            timed.append(index)
        else:
            is_running = _START in ran
    return [] if is_running else timed


class Go(Harness):
    """`-list` omits sub-benchmarks, so the names come from the first launch."""

    title = "Go"
    saves = "the output of go test -bench"
    usual_output = r"^Benchmark\S*\s+\d+\s+[\d.]+ ns/op"
    takes_iterations = True
    region = Region(
        "what follows b.ResetTimer",
        markers=["runtime.readmemstats_m"],
        witnesses=[_START, _STOP, _RESET],
        timed=_timed_stretches,
    )

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        return command.with_words(word for word in command.words if word not in ("-json", "--json"))

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        # A pattern for each level of the names. One with more levels than a name would not run it.
        levels = zip(*(name.split("/") for name in kept), strict=False)
        pattern = "/".join(map(exact_pattern, levels))
        return _with_flag(command.without(*_spellings("bench")), "bench", pattern)

    def shortens(self, launcher: Launcher, command: HarnessCommand) -> bool:
        return not command.has(*_spellings("benchtime"))

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        defaults = dict(_DEFAULTS)
        if launcher.site.wrapper and command.index_of(["go"]) is not None:
            command = _with_runner(launcher, command)
        if launcher.site.iterations:
            command = command.without(*_spellings("benchtime"), *_spellings("count"))
            defaults["benchtime"] = f"{launcher.site.iterations}x"
        elif launcher.seconds:
            defaults["benchtime"] = f"{launcher.seconds * 1000:g}ms"
        for name, value in defaults.items():
            if not command.has(*_spellings(name)):
                command = _with_flag(command, name, value)
        several = any(word.endswith("...") for word in command.words)
        return launcher.measure(
            command, lambda outcome: read_output(text_of(outcome.stdout), several_packages=several)
        )

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        text = saved.text
        if has_key(saved.rows, "Action"):
            text = _output_of_events(saved.rows)
        elif events := re.findall(r'^\{"(?:Time|Action|ImportPath)":.*\}', text, re.MULTILINE):
            text = _output_of_events(map(json.loads, events))  # Standard error lies among them.
        mark = r"^Benchmark\S*+[ \t]++\d++[ \t]++\d|^goarch: |^FAIL\s.*\[\w+ failed\]"
        if re.search(mark, text, re.MULTILINE):
            # An import knows its machine only from these lines.
            yield read_output(text, origin=("pkg", "goarch", "cpu")).as_run("go", saved.path)


def _with_runner(launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
    """`go test` with only its test programs under the wrapper, and with their symbols kept."""
    if command.has("-exec", "--exec"):
        return command
    script = launcher.site.stage(DATA / "remote" / "go-runner.sh")
    folder = launcher.site.folder(".go-programs", clean=True)
    runner = f"sh '{script}' '{folder}'"
    linker = f"{command.value('-ldflags', '--ldflags') or ''} -s=false -w=false"
    command = command.without("-ldflags", "--ldflags")
    command = _with_word(_with_word(command, f"-exec={runner}"), f"-ldflags={linker.strip()}")
    return replace(command, has_runner=True)


def _spellings(name: str) -> list[str]:
    return [f"-{name}", f"--{name}", f"-test.{name}", f"--test.{name}"]


def _with_flag(command: HarnessCommand, name: str, value: str) -> HarnessCommand:
    return _with_word(command, f"-test.{name}={value}")


def _with_word(command: HarnessCommand, word: str) -> HarnessCommand:
    """`go test` does not read the words after -args."""
    words = list(command.words)
    position = words.index("-args") if "-args" in words else len(words)
    words.insert(position, word)
    return command.with_words(words)


def _output_of_events(events: Iterable[Mapping[str, str]]) -> str:
    """The text in the events of `go test -json`. Those of several packages may be mixed."""
    packages = defaultdict(list)
    for event in events:
        packages[event.get("Package")].append(event.get("Output", ""))
    return "".join(itertools.chain(*packages.values()))


@dataclass
class _Entry:
    """A line with a benchmark's numbers, or with FAIL or SKIP."""

    name: str
    configuration: dict[str, str]
    """The `key: value` lines that were in force."""
    columns: list[str] = field(default_factory=list)
    status: str = ""
    message: str = ""
    procs: int | None = None
    """GOMAXPROCS, once its suffix has been told from the name."""
    copy: int = 1
    """2 for a function of the external test package that has the name of an internal one."""

    @property
    def package(self) -> str:
        return self.configuration.get("pkg", "")


@dataclass
class _Program:
    """What the test program of one package has printed so far."""

    announced: dict[str, int] = field(default_factory=dict)
    """The line at which -v last printed each name, which has no GOMAXPROCS suffix there."""
    starts: Counter[str] = field(default_factory=Counter)
    """How often each name was announced."""
    starts_at_first_result: dict[str, int] = field(default_factory=dict)
    started: str = ""
    """Without -v, the name whose numbers are still to come, after what the benchmark prints."""
    logged: str = ""
    unfinished: str = ""
    """What went wrong if the program ends here."""


class _Output:
    """Collects the entries of an output, line by line."""

    def __init__(self, text: str) -> None:
        self.entries: list[_Entry] = []
        self.directions: dict[str, Better] = {}
        """The direction of each column that has a `Unit` line."""
        self.faults: list[str] = []
        self.ended_packages = 0
        self._configuration: dict[str, str] = {}
        self._program = _Program()
        self._has_failed_benchmark = False
        for position, line in enumerate(text.split("\n")):
            if not self._add_entry(line) and not self._add_ending(line.rstrip()):
                self._add_context(line.rstrip(), position)
        self._end_program()

    def _add_entry(self, line: str) -> bool:
        program = self._program
        if status := _STATUS.search(line):
            entry = self._new_entry(status[2])
            entry.status, entry.message = status[1], program.logged
            self._has_failed_benchmark |= entry.status == "FAIL"
            return True
        start, whole = _START_OF_RESULT.search(line), _WHOLE_RESULT.match(line)
        # Other writers of this format may use only spaces, and need not pad their numbers.
        if whole and (whole["columns"][0] == "\t" or not start or " ns/op" in line):
            self._new_entry(whole["name"]).columns = whole["columns"].split()
            return True
        if start and not _LOGGED.match(line):
            program.started = start[1]
            program.unfinished = f"The output ends in the middle of {start[1]}."
        if program.started and (end := _END_OF_RESULT.search(line)):
            self._new_entry(program.started).columns = end["columns"].split()
            return True
        return bool(start)

    def _new_entry(self, name: str) -> _Entry:
        program = self._program
        program.started = program.unfinished = ""
        entry = _Entry(name, self._configuration)
        stem, procs = _split_procs(name)
        if procs and program.announced.get(stem, -1) > program.announced.get(name, -1):
            entry.name, entry.procs = stem, procs
        elif name in program.announced:
            entry.procs = 1
        starts = program.starts[entry.name]
        # A benchmark that prints its own name has more than one start before its first result.
        if program.starts_at_first_result.setdefault(entry.name, starts) == 1:
            entry.copy = starts
        self.entries.append(entry)
        return entry

    def _add_ending(self, line: str) -> bool:
        package = _END_OF_PACKAGE.match(line)
        if line in ("PASS", "FAIL"):
            self._program = _Program()
            if line == "FAIL" and not any(entry.status == "FAIL" for entry in self.entries):
                self.faults.append("A test failed.")
        elif package:
            self._end_program()
            if package[1] == "FAIL" and not self._has_failed_benchmark:
                self.faults.insert(0, f"A package failed: {' '.join(line.split()[1:])}.")
            self._has_failed_benchmark = False
            self.ended_packages += 1
        elif line.startswith(("panic: ", "fatal error: ")):
            self._program.unfinished = f"The program crashed with {line}."
        else:
            return False
        return True

    def _end_program(self) -> None:
        if self._program.unfinished:
            self.faults.append(self._program.unfinished)
        self._program = _Program()

    def _add_context(self, line: str, position: int) -> None:
        program = self._program
        if _LOGGED.match(line):
            if program.starts:
                program.logged = line.strip()
            elif self.entries:  # Without -v, the log follows the status.
                self.entries[-1].message = line.strip()
        elif unit := _DIRECTION.match(line):
            self.directions[unit[1]] = "lower" if unit[2] == "lower" else "higher"
        elif program.started or line.startswith(("--- ", "=== ")):
            return
        elif setting := _CONFIGURATION.match(line):
            # Once -v has announced a benchmark, such a line is one that a benchmark prints.
            if not program.starts or setting[1] == "pkg":
                self._configuration = {**self._configuration, setting[1]: setting[2] or ""}
        elif name := _ANNOUNCEMENT.search(line):
            program.announced[name[0]] = position
            program.starts[name[0]] += 1
            program.logged = ""
            program.unfinished = f"The output ends in the middle of {name[0]}."
        elif line.endswith("PASS"):
            program.unfinished = ""


def read_output(
    text: str, *, several_packages: bool = False, origin: Collection[str] = ("pkg",)
) -> Report:
    """Lines that share a name and a configuration, as with -count, are one benchmark.

    The params are `pkg` if several packages ran, `procs` if -cpu gave several values, and any
    other key of the configuration that has several values for one benchmark.
    """
    output = _Output(text)
    _split_off_common_procs(output.entries)
    packages = {entry.package for entry in output.entries}
    several_packages = several_packages or len(packages) > 1 or output.ended_packages > 1
    report = Report(fault=next(iter(output.faults), None))
    entries = _without_failed_parents(output.entries)
    for namesakes in grouped(entries, lambda each: (each.package, each.name, each.copy)).values():
        varied = varied_keys([_settings(entry) for entry in namesakes if entry.columns])
        if several_packages:
            varied.insert(0, "pkg")
        results = []
        for entry in namesakes:
            with at(entry.name):
                result = _result(report, entry, output.directions)
            result.params = {key: _settings(entry).get(key, "") for key in varied}
            known = {key: value for key, value in entry.configuration.items() if key in origin}
            result.details = {ORIGIN: known} if known else {}
            results.append(result)
        report.benchmarks += grouped(results, lambda result: str(result.params)).values()
    return report


def _settings(entry: _Entry) -> Params:
    return {**entry.configuration, "procs": entry.procs or 1}


def _split_procs(name: str) -> tuple[str, int | None]:
    """Go appends `-GOMAXPROCS` unless that is 1, and a name may end in such a number itself."""
    stem, _, suffix = name.rpartition("-")
    return stem, int(suffix) if re.fullmatch(r"[0-9]{1,5}", suffix) else None


def _split_off_common_procs(entries: list[_Entry]) -> None:
    """Without -v, a suffix is known as GOMAXPROCS only if all the measured names have it."""
    suffixes = {entry.procs or _split_procs(entry.name)[1] for entry in entries if entry.columns}
    for entry in entries:
        stem, procs = _split_procs(entry.name)
        if procs and not entry.procs and suffixes == {procs}:
            entry.name, entry.procs = stem, procs


def _without_failed_parents(entries: list[_Entry]) -> list[_Entry]:
    """Go also prints FAIL for each parent of a failed sub-benchmark."""
    parents = set()
    for entry in entries:
        if entry.status == "FAIL":
            slashes = re.finditer("/", entry.name)
            parents |= {(entry.package, entry.name[: slash.start()]) for slash in slashes}
    return [entry for entry in entries if (entry.package, entry.name) not in parents]


def _result(report: Report, entry: _Entry, directions: Mapping[str, Better]) -> Result:
    result = Result(name=entry.name)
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
            report.add_counter(result, column, float(printed), column, step, directions.get(column))
    return result
