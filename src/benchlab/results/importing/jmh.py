"""JMH's JSON. A fork's iterations share one JVM, so each fork is one sample."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchlab.results.importing.counters import add_counter
from benchlab.results.importing.reading import (
    TIME,
    Benchmarks,
    Source,
    add_sample,
    amount,
    at,
    name_uniquely,
)
from benchlab.results.record import Case, Param

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "hr": 3600, "day": 86400}

_ALLOCATION_RATE = re.compile(r"gc\.(alloc\.rate|churn\.[^.]+)")
"""These rise with waste and also with speed, so they have no direction. Their `.norm` has one."""

Entry = Mapping[str, Any]


def recognises(entries: Sequence[Any]) -> bool:
    return any(isinstance(entry, dict) and "primaryMetric" in entry for entry in entries)


def read(entries: Sequence[Entry], path: Path) -> Source:
    return read_cases(entries).as_source("jmh", "JMH", path)


def read_cases(entries: Sequence[Entry]) -> Benchmarks:
    """The params are JMH's, and `mode` for a benchmark that ran in several modes."""
    modes = defaultdict(set)
    with at("a benchmark"):
        for entry in entries:
            modes[entry["benchmark"].strip()].add(entry["mode"])
    found = Benchmarks()
    for entry in entries:
        name = entry["benchmark"].strip()
        with at(name):
            params = {key: param(value) for key, value in (entry.get("params") or {}).items()}
            if len(modes[name]) > 1:
                params["jmh_mode" if "mode" in params else "mode"] = entry["mode"]
            case = Case(name, params)
            _add_primary(case, entry["primaryMetric"])
            for label, metric in (entry.get("secondaryMetrics") or {}).items():
                _add_secondary(found, case, label.replace("\N{MIDDLE DOT}", ""), metric)
        found.cases.append(case)
    name_uniquely(found.cases)
    return found


def param(text: str) -> Param:
    """JMH writes every parameter as text."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", str(text)):
        return int(text)
    return text


def _add_primary(case: Case, metric: Entry) -> None:
    unit = metric["scoreUnit"]
    numerator, _, denominator = unit.partition("/")
    for score in _fork_scores(metric):
        if numerator in _SECONDS:
            add_sample(case, TIME, amount(score) * _SECONDS[numerator], "s")
        elif numerator != "ops" or denominator not in _SECONDS:
            raise ValueError(f"the scoreUnit {unit!r:.20} is no time or throughput")
        elif score > 0:
            add_sample(case, TIME, _SECONDS[denominator] / score, "s")
            add_sample(case, "throughput", score / _SECONDS[denominator], "ops/s", "higher")
        else:
            case.status = "failed"
            case.message = f"Its throughput is {score:g}."


def _add_secondary(found: Benchmarks, case: Case, name: str, metric: Entry) -> None:
    if _ALLOCATION_RATE.fullmatch(name) or name in (TIME, "throughput"):
        return
    unit = metric["scoreUnit"]
    numerator = unit.partition("/")[0]
    # Old releases start the name of a percentile with the benchmark's method.
    name = re.sub(r".*(p[01]\.\d+)$", r"\1", name)
    for score in filter(math.isfinite, _fork_scores(metric)):
        if numerator in _SECONDS:
            add_sample(case, name, score * _SECONDS[numerator], "s")
        elif name.startswith("gc."):
            add_sample(case, name, score, unit)
        else:
            add_counter(found, case, name, score, unit)


def _fork_scores(metric: Entry) -> list[float]:
    """A number that is not finite is written as text, such as "NaN"."""
    if "rawDataHistogram" in metric:
        return [_histogram_mean(fork) for fork in metric["rawDataHistogram"] if any(fork)]
    forks = [statistics.fmean(map(float, fork)) for fork in metric.get("rawData") or () if fork]
    return forks or [float(metric["score"])]


def _histogram_mean(iterations: Sequence[Sequence[Sequence[float]]]) -> float:
    bins = [pair for iteration in iterations for pair in iteration]
    return statistics.fmean([value for value, _ in bins], [count for _, count in bins])
