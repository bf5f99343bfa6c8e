"""JMH, started as `java -jar benchmarks.jar` or by its main class, and its JSON."""

import json
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from benchlab.results.importing.reading import ImportedRun, SavedResults
from benchlab.results.importing.report import TIME, Report, timed
from benchlab.results.importing.values import amount, at, has_key, typed_param
from benchlab.results.origins import ORIGIN
from benchlab.results.record import identity
from benchlab.results.sample import Measurement, Result
from benchlab.suites.harnesses.base import Harness, Names, exact_pattern
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, require
from benchlab.targets.base import Outcome
from benchlab.text import log_lines
from benchlab.units import SECONDS

_ALLOCATION_RATE = re.compile(r"gc\.(alloc\.rate|churn\.[^.]+)")
"""These rise with waste and also with speed, so they have no direction. Their `.norm` has one."""

_PARAMETER = re.compile(r"(\w+) = (.*?)(?=, \w+ = |\)$)")
_MODES = {"Throughput": "thrpt", "Average": "avgt", "Sampling": "sample", "Single": "ss"}
"""The first word of a mode in the log, and its name in the JSON and in flags."""

_ATTACHED_VALUE = re.compile(r"(-[fiwr])(\d.*)")

_PROBES = {
    (): ("5 iterations, 10 s each", "5 iterations, 10 s each"),
    ("-bm=ss",): ("<none>", "1 iterations, single-shot each"),
    ("-bm=ss", "-wi=1"): ("1 iterations, single-shot each", "1 iterations, single-shot each"),
}
"""Flags, and the warm-up and measurement that JMH announces with them if there is no annotation.

JMH cannot list annotations. Single shots have other defaults, so they reveal an annotation that
repeats the usual ones.
"""

_NOT_IN_A_PROBE = ("-f", "-wf", "-foe", "-o", "-v", "-rf", "-rff", "-prof", "-wm", "-wmb")

_ORIGIN = ("mode", "threads")

_FAILURE = "failure"
"""The key under which an entry that is made from the log has its message."""

Entry = Mapping[str, Any]


@dataclass
class _Announced:
    """A benchmark with one mode and one set of params, as JMH's log announces it."""

    name: str
    mode: str
    warmup: str
    measurement: str
    params: dict[str, str] = field(default_factory=dict)
    failure: str | None = None


class _Group(NamedTuple):
    """Benchmarks that get the same flags, and so can run in one launch."""

    shortens_warmup: bool
    shortens_measurement: bool
    mode: str | None = None
    """The only mode to run, for a benchmark whose modes need different flags."""


class Jmh(Harness):
    title = "JMH"
    saves = "-rf json"
    usual_output = r"^# JMH version: |^Benchmark .* Mode +Cnt +Score"

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        """Spell `-f1` as `-f=1`, so that it counts as given."""
        require(command, ["-rf"], "json")
        for index, word in enumerate(command.words):
            attached = _ATTACHED_VALUE.fullmatch(word)
            if attached:
                before, after = command.words[:index], command.words[index + 1 :]
                command = command.with_words([*before, "=".join(attached.groups()), *after])
        return command

    def list_benchmarks(self, launcher: Launcher, command: HarnessCommand) -> list[str]:
        return [each.name for each, _ in _plan(launcher, command)]

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        return command.plus(*map(_exclusion, dict.fromkeys(dropped)))

    def shortens(self, launcher: Launcher, command: HarnessCommand) -> bool:
        has_own_warmup = command.has("-w")
        return not has_own_warmup and any(
            group.shortens_warmup for _, group in _plan(launcher, command)
        )

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        """Flags apply to all benchmarks of a launch, so each group gets a launch of its own."""
        words = set(command.words)
        groups = defaultdict(set)
        for each, group in _plan(launcher, command):
            if _exclusion(each.name) not in words:
                groups[group].add(each.name)
        entries: list[Entry] = []
        selected = set().union(*groups.values())
        # If a script hides the listing, any benchmark may be a single shot. A dry run has none.
        unlisted = _Group(launcher.site.dry, launcher.site.dry)
        for group, names in groups.items() or [(unlisted, selected)]:
            launch = command.plus(*map(_exclusion, sorted(selected - names)))
            entries += _measure(launcher, _with_defaults(launcher, launch, group))
        return _read_entries(entries)

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        if has_key(saved.rows, "primaryMetric"):
            yield _read_entries(saved.rows).as_run("jmh", saved.path)


def _exclusion(name: str) -> str:
    return f"-e={exact_pattern([name])}"


def _plan(launcher: Launcher, command: HarnessCommand) -> list[tuple[_Announced, _Group]]:
    """Each benchmark with its group. Single shots and annotated settings are never shortened."""

    def make() -> list[tuple[_Announced, _Group]]:
        plain = _without(command, "-wi", "-w", "-i", "-r")
        listed = _probe(launcher, plain)
        own_warmup, own_measurement = set(), set()
        for flags, (warmup, measurement) in _PROBES.items():
            probed = _probe(launcher, plain.without("-bm").plus(*flags)) if flags else listed
            timed_ones = [each for each in probed if flags or each.mode != "ss"]
            own_warmup |= {each.name for each in timed_ones if each.warmup != warmup}
            own_measurement |= {each.name for each in timed_ones if each.measurement != measurement}
        single_shots = {each.name for each in listed if each.mode == "ss"}
        mixed = single_shots & {each.name for each in listed if each.mode != "ss"}
        plan = []
        for each in listed:
            group = _Group(
                each.mode != "ss" and each.name not in own_warmup,
                each.mode != "ss" and each.name not in own_measurement,
                each.mode if each.name in mixed else None,
            )
            plan.append((each, group))
        return plan

    return launcher.once("plan", make)


def _probe(launcher: Launcher, command: HarnessCommand) -> list[_Announced]:
    """JMH announces a benchmark before it forks, and an unknown option ends each fork at once."""
    command = replace(_without(command, *_NOT_IN_A_PROBE, "-jvmArgsPrepend"), redirections=())
    flags = ["-f=1", "-wf=0", "-jvmArgsPrepend=--only-listing"]
    return _read_log(launcher.ask(command.plus(*flags)))


def _without(command: HarnessCommand, *flags: str) -> HarnessCommand:
    """The command without these flags of JMH. A program before `java`, such as `env`, keeps its."""
    start = command.index_of(["java"]) or 0
    rest = command.with_words(command.words[start:]).without(*flags)
    return command.with_words([*command.words[:start], *rest.words])


def _with_defaults(launcher: Launcher, command: HarnessCommand, group: _Group) -> HarnessCommand:
    """One fork is one sample. The warm-up is longer than other harnesses', for the JIT compiler."""
    defaults = {"-rf": "json", "-f": "1"}
    time = "500ms" if launcher.is_shortest else "2s"
    if group.shortens_warmup and launcher.seconds:
        defaults |= {"-wi": "3", "-w": time}
    if group.shortens_measurement:
        defaults |= {"-i": "1", "-r": time}
    if command.has("-o", "-v") or command.redirections:  # Then the log may not name a failure.
        defaults["-foe"] = "true"
    for flag, value in defaults.items():
        command = command.with_default(flag, value)
    return command.without("-bm").plus(f"-bm={group.mode}") if group.mode else command


def _measure(launcher: Launcher, command: HarnessCommand) -> list[Entry]:
    """JMH omits a failed benchmark from its JSON and exits 0, so the log supplies its entry."""
    command, path = launcher.with_report_file(command, launcher.empty_folder(), "-rff")
    entries = {}

    def read(outcome: Outcome) -> Report:
        failures: list[Entry] = [
            {
                "benchmark": each.name,
                "mode": each.mode,
                "params": each.params,
                _FAILURE: each.failure,
            }
            for each in _read_log(outcome)
            if each.failure
        ]
        for entry in [*json.loads(launcher.fetch_text(path).strip() or "[]"), *failures]:
            entries[entry["mode"], identity(entry["benchmark"], entry.get("params", {}))] = entry
        return _read_entries(list(entries.values()))

    launcher.measure(command, read)
    return list(entries.values())


def _read_log(outcome: Outcome) -> list[_Announced]:
    announced: list[_Announced] = []
    heading: dict[str, str] = {}
    awaits_message = False
    for line in log_lines(outcome.stdout):
        key, _, value = line.strip().partition(": ")
        if key in ("# Warmup", "# Measurement", "# Benchmark mode"):
            heading[key] = re.sub(r", \d+ calls per op$", "", value)
        elif key == "# Benchmark":
            mode = _MODES.get(re.split(r"\W", heading.get("# Benchmark mode", ""))[0], "")
            settings = heading.get("# Warmup", ""), heading.get("# Measurement", "")
            announced.append(_Announced(value, mode, *settings))
        elif not announced:
            continue
        elif key == "# Parameters":
            announced[-1].params = dict(_PARAMETER.findall(value))
        elif "<failure" in line or "<forked VM failed" in line:
            awaits_message = "<failure" in line
            announced[-1].failure = announced[-1].failure or line.strip()
        elif awaits_message and line.strip():
            announced[-1].failure = line.strip()
            awaits_message = False
    return announced


def _read_entries(entries: Sequence[Entry]) -> Report:
    """The params are JMH's, and `mode` for a benchmark that ran in several modes."""
    modes = defaultdict(set)
    with at("a benchmark"):
        for entry in entries:
            modes[entry["benchmark"].strip()].add(entry["mode"])
    report = Report()
    for entry in entries:
        name = entry["benchmark"].strip()
        with at(name):
            params = {key: typed_param(value) for key, value in (entry.get("params") or {}).items()}
            if len(modes[name]) > 1:
                params["jmh_mode" if "mode" in params else "mode"] = entry["mode"]
            if _FAILURE in entry:
                report.add(Result({}, name, params, "failed", entry[_FAILURE]))
                continue
            primary = entry["primaryMetric"]
            # A fork's iterations share one JVM, so each fork is one repetition.
            forks = [_fork(name, score, primary["scoreUnit"]) for score in _fork_scores(primary)]
            forks[0].params = params
            forks[0].details[ORIGIN] = {key: str(entry[key]) for key in _ORIGIN if key in entry}
            for label, metric in _secondary_metrics(entry).items():
                _add_secondary(report, forks, label, metric)
        report.add(*forks)
    return report


def _fork(name: str, score: float, unit: str) -> Result:
    numerator, _, denominator = unit.partition("/")
    if numerator in SECONDS:
        return timed(name, amount(score) * SECONDS[numerator])
    if numerator != "ops" or denominator not in SECONDS:
        raise ValueError(f"the scoreUnit {unit!r:.20} is no time or throughput")
    if not score > 0:
        return Result(name=name, status="failed", message=f"Its throughput is {score:g}.")
    result = timed(name, SECONDS[denominator] / score)
    result.metrics["throughput"] = Measurement(score / SECONDS[denominator], "ops/s", "higher")
    return result


def _secondary_metrics(entry: Entry) -> dict[str, Entry]:
    """JMH omits an iteration in which a profiler saw nothing, such as no collection. That is 0."""
    given = entry.get("secondaryMetrics") or {}
    metrics = {label.replace("\N{MIDDLE DOT}", ""): metric for label, metric in given.items()}
    primary = entry["primaryMetric"]
    forks = primary.get("rawData") or primary.get("rawDataHistogram") or []
    if "gc.count" in metrics:
        metrics.setdefault("gc.time", {"scoreUnit": "ms", "score": 0, "rawData": [[]] * len(forks)})
    for name, metric in metrics.items():
        if metric.get("rawData") and forks:
            pairs = zip(metric["rawData"], forks, strict=False)
            padded = [[*scores, *[0] * (len(fork) - len(scores))] for scores, fork in pairs]
            metrics[name] = {**metric, "rawData": padded}
    return metrics


def _add_secondary(report: Report, forks: Sequence[Result], name: str, metric: Entry) -> None:
    if _ALLOCATION_RATE.fullmatch(name) or name in (TIME, "throughput"):
        return
    unit = metric["scoreUnit"]
    numerator = unit.partition("/")[0]
    # Old releases start the name of a percentile with the benchmark's method.
    name = re.sub(r".*(p[01]\.\d+)$", r"\1", name)
    for fork, score in zip(forks, _fork_scores(metric), strict=False):
        if not math.isfinite(score):
            continue
        if numerator in SECONDS:
            fork.metrics[name] = Measurement(score * SECONDS[numerator], "s")
        elif name.startswith("gc."):
            fork.metrics[name] = Measurement(score, unit)
        else:
            report.add_counter(fork, name, score, unit)


def _fork_scores(metric: Entry) -> list[float]:
    """A number that is not finite is written as text, such as "NaN"."""
    if "rawDataHistogram" in metric:
        return [_histogram_mean(fork) for fork in metric["rawDataHistogram"] if any(fork)]
    forks = [statistics.fmean(map(float, fork)) for fork in metric.get("rawData") or () if fork]
    return forks or [float(metric["score"])]


def _histogram_mean(iterations: Sequence[Sequence[Sequence[float]]]) -> float:
    bins = [pair for iteration in iterations for pair in iteration]
    return statistics.fmean([value for value, _ in bins], [count for _, count in bins])
