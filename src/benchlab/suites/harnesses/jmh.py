"""JMH, started as `java -jar benchmarks.jar` or by its main class."""

import json
import re

from benchlab.results.importing import jmh
from benchlab.results.importing.reading import Benchmarks
from benchlab.results.record import Case, identity
from benchlab.suites.base import Result
from benchlab.suites.harnesses import Runner, Wanted, sampling
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.targets.base import Outcome
from benchlab.text import log_lines

# One fork, with a longer warm-up than other harnesses get, for the JIT compiler.
_DEFAULTS = {"-rf": "json", "-f": "1", "-wi": "3", "-w": "500ms", "-i": "1", "-r": "500ms"}
_PARAMETER = re.compile(r"(\w+) = (.*?)(?=, \w+ = |\)$)")


def take_sample(runner: Runner, command: HarnessCommand, wanted: Wanted) -> list[Result]:
    sampling.require(command, ["-rf"], "json")
    selection = sampling.select(sampling.seen_names(runner), wanted)
    if selection.is_empty:
        return []
    if selection.dropped:
        narrowed = command.plus(f"-e={sampling.exact_pattern(selection.dropped)}")
        command = sampling.unless_too_long(narrowed, command)
    for flag, value in _DEFAULTS.items():
        command = command.with_default(flag, value)
    if command.has("-o", "-v") or command.redirections:  # Then the log may not name a failure.
        command = command.with_default("-foe", "true")
    folder = sampling.output_folder(runner)
    command, report = sampling.with_report_file(runner, command, folder, "-rff")
    outcome = runner.run(command.argv, "run", check=False)
    return sampling.results_of(runner, outcome, lambda: _read(runner, outcome, report))


def _read(runner: Runner, outcome: Outcome, report: str) -> Benchmarks:
    text = sampling.fetch_text(runner, report)
    benchmarks = jmh.read_cases(json.loads(text)) if text.strip() else Benchmarks()
    cases = {identity(case.name, case.params): case for case in benchmarks.cases}
    cases |= {identity(case.name, case.params): case for case in _failures(outcome)}
    benchmarks.cases = list(cases.values())
    return benchmarks


def _failures(outcome: Outcome) -> list[Case]:
    """JMH omits a failed benchmark from its JSON and exits 0. Only its log tells."""
    failures = []
    case = None
    awaits_message = False
    for line in log_lines(outcome.stdout):
        if line.startswith("# Benchmark: "):
            case = Case(line.removeprefix("# Benchmark: ").strip(), status="failed")
        elif case and line.startswith("# Parameters: "):
            case.params = {key: jmh.param(value) for key, value in _PARAMETER.findall(line)}
        elif case and "<forked VM failed" in line:
            case.message = case.message or line.strip()
            failures.append(case)
        elif case and "<failure" in line:
            awaits_message = True
            failures.append(case)
        elif case and awaits_message and line.strip():
            case.message = line.strip()
            awaits_message = False
    return failures
