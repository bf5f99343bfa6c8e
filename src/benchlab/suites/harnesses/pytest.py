"""pytest-benchmark. Its JSON omits skips and hides failures, so pytest's JUnit XML is read too."""

import itertools
import json
import posixpath
import re
from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

from benchlab.results.importing import pytest
from benchlab.results.importing.reading import Benchmarks, Malformed
from benchlab.results.record import Case
from benchlab.suites.base import Result
from benchlab.suites.harnesses import Runner, Wanted, sampling
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.targets.base import Outcome
from benchlab.text import log_lines

_NO_TESTS_COLLECTED = 5
_STORAGE_FLAGS = ("--benchmark-save", "--benchmark-autosave", "--benchmark-compare")
_NOT_A_BENCHMARK = "Skipping non-benchmark"


def take_sample(runner: Runner, command: HarnessCommand, wanted: Wanted) -> list[Result]:
    folder = sampling.output_folder(runner)
    command = _with_defaults(command, folder, runner.site.sample_seconds)
    node_ids = sampling.listed_names(runner, lambda: _list(runner, command))
    names = {node_id: _name(node_id, command) for node_id in node_ids}
    selection = sampling.select(node_ids, wanted and (lambda node_id: wanted(names[node_id])))
    if selection.is_empty:
        return []
    command = sampling.unless_too_long(command.plus(*_deselections(selection)), command)
    command, report = sampling.with_report_file(runner, command, folder, "--benchmark-json")
    command, junit = sampling.with_report_file(runner, command, folder, "--junitxml", "--junit-xml")
    outcome = runner.run(command.argv, "run", check=False)

    def read() -> Benchmarks:
        text = sampling.fetch_text(runner, report)
        benchmarks = pytest.read_cases(json.loads(text)) if text else Benchmarks()
        tests = _junit_tests(sampling.fetch_text(runner, junit))
        _add_statuses(runner, outcome, benchmarks, tests, selection.kept)
        for case in benchmarks.cases:
            case.name = _name(case.name, command)
        return benchmarks

    return sampling.results_of(runner, outcome, read)


def _with_defaults(command: HarnessCommand, folder: str, seconds: float) -> HarnessCommand:
    command = command.with_switch("--benchmark-only")
    # Many projects have --benchmark-disable in their configuration.
    command = command.with_switch("--benchmark-enable", "--benchmark-disable")
    command = command.with_default("--benchmark-max-time", str(seconds))
    command = command.with_default("--benchmark-storage", f"file://{folder}", *_STORAGE_FLAGS)
    if any("cache_dir=" in word or "no:cacheprovider" in word for word in command.words):
        return command
    return command.plus(f"--override-ini=cache_dir={folder}/cache")


def _list(runner: Runner, command: HarnessCommand) -> list[str]:
    """The node ids of all tests, since collection does not tell which are benchmarks."""
    listing = command.plus("--collect-only", "--verbosity=-1", "--color=no")
    outcome = runner.run(listing.argv, "list", check=False)
    if outcome.status != _NO_TESTS_COLLECTED:
        runner.site.check(outcome)
    # Warnings, which name node ids too, come after the first line of equals signs.
    lines = itertools.takewhile(lambda line: not line.startswith("=="), log_lines(outcome.stdout))
    return [line for line in lines if "::" in line]


def _name(node_id: str, command: HarnessCommand) -> str:
    """The node id, without the folders that the command names by a path outside its own folder.

    Where no configuration file marks the root, a node id has the name of each side's checkout.
    """
    path, separator, test = node_id.partition("::")
    folders = path.split("/")[:-1]
    for word in command.words[1:]:
        given = posixpath.normpath(word.partition("::")[0])
        if given.endswith(".py"):
            given = posixpath.dirname(given)
        if not given.startswith(("/", "..")):
            continue
        for count in range(len(folders), 0, -1):
            if given.endswith("/" + "/".join(folders[:count])):
                return path.split("/", count)[-1] + separator + test
    return node_id


def _deselections(selection: sampling.Selection) -> list[str]:
    """--deselect drops every node id that starts with its text: a file, a function or one test."""
    kept = "\n" + "\n".join(selection.kept)
    prefixes = set()
    for node_id in selection.dropped:
        candidates = (node_id.partition("::")[0] + "::", node_id.partition("[")[0] + "[", node_id)
        for prefix in candidates:
            if node_id.startswith(prefix) and f"\n{prefix}" not in kept:
                prefixes.add(prefix)
                break
    return [f"--deselect={prefix}" for prefix in sorted(prefixes)]


def _junit_tests(text: str) -> dict[str, ElementTree.Element]:
    try:
        elements = list(ElementTree.fromstring(text).iter("testcase")) if text else []
    except ElementTree.ParseError as error:
        raise Malformed(f"its JUnit XML is not valid ({error})") from error
    tests: dict[str, ElementTree.Element] = {}
    for element in elements:
        # A test that fails and whose teardown fails too has two elements.
        tests.setdefault(f"{element.get('classname')}.{element.get('name')}".lstrip("."), element)
    return tests


def _junit_name(node_id: str) -> str:
    address, bracket, parameters = node_id.partition("[")
    path, *rest = address.split("::")
    module = re.sub(r"\.py$", "", path.replace("/", "."))
    return ".".join([module, *rest]).lstrip(".") + bracket + parameters


def _add_statuses(
    runner: Runner,
    outcome: Outcome,
    benchmarks: Benchmarks,
    tests: Mapping[str, ElementTree.Element],
    node_ids: Sequence[str],
) -> None:
    cases = {case.name: case for case in benchmarks.cases}
    for node_id in node_ids:
        test = tests.get(_junit_name(node_id))
        if test is None:
            if tests and not outcome.status and node_id not in cases:
                sampling.stopped_early(runner, outcome)
            continue
        for child in test:
            message = child.get("message") or ""
            if child.tag in ("failure", "error"):
                cases[node_id] = Case(node_id, status="failed", message=message[:1000])
            elif child.tag == "skipped" and not message.startswith(_NOT_A_BENCHMARK):
                cases[node_id] = Case(node_id, status="skipped", message=message)
    benchmarks.cases = list(cases.values())
