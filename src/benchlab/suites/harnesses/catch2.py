"""Catch2, from 2.12. Its filter selects test cases, with all of their benchmarks."""

import re

from benchlab.results.importing import catch2
from benchlab.results.importing.reading import Benchmarks
from benchlab.suites.base import Result
from benchlab.suites.harnesses import Runner, Wanted, sampling
from benchlab.suites.harnesses.command import HarnessCommand

TestCases = dict[str, list[str]]
"""The names of each test case's benchmarks, from the first launch."""


def take_sample(runner: Runner, command: HarnessCommand, wanted: Wanted) -> list[Result]:
    sampling.require(command, ["--reporter", "-r"], "xml")
    tests: TestCases = runner.site.once(("test cases", runner.site.name), dict)
    selection = sampling.select(sampling.seen_names(runner), wanted)
    if selection.is_empty:
        return []
    if selection.dropped:
        narrowed = command.plus(*_exclusions(tests, set(selection.kept)))
        command = sampling.unless_too_long(narrowed, command)
    command = command.with_default("--reporter", "xml", "-r")
    command = command.with_default("--order", "decl")  # From 3.9 the default is random.
    command = command.with_default("--benchmark-samples", "20")
    command = command.with_default("--benchmark-warmup-time", "10")
    command = command.with_switch("--benchmark-no-analysis", "--benchmark-resamples")
    folder = sampling.output_folder(runner)
    command, report = sampling.with_report_file(runner, command, folder, "--out", "-o")
    outcome = runner.run(command.argv, "run", check=False)
    return sampling.results_of(runner, outcome, lambda: _read(runner, report, tests))


def _exclusions(tests: TestCases, kept: set[str]) -> list[str]:
    """Exclusions add to the user's filter. A `*` at either end is a wildcard even if escaped."""
    needed = {test.lower() for test, names in tests.items() if not kept.isdisjoint(names)}
    return [
        "~" + re.sub(r'[\\,[\]"~]', r"\\\g<0>", test)
        for test in tests
        if test.lower() not in needed and test == test.strip("*")
    ]


def _read(runner: Runner, report: str, tests: TestCases) -> Benchmarks:
    text = sampling.fetch_text(runner, report)
    if not text:
        return Benchmarks()
    root = catch2.load(text)
    benchmarks = catch2.read_cases(root)
    if not tests:
        tests.update({test.attrib["name"]: [] for test in root.iter("TestCase")})
        for case in benchmarks.cases:
            tests[case.details[catch2.TEST_CASE]].append(case.name)
    return benchmarks
