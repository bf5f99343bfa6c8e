"""Ways of looking at a run's cases that tables and charts share."""

import statistics
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TypeVar

from benchlab.results.record import Case, Metric, Run, label, varied_params

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def primary_metric(case: Case) -> Metric | None:
    """Return the case's primary metric, if it has a sample."""
    metric = case.metrics.get(case.main_metric or "")
    return metric if metric and metric.samples else None


def measured(run: Run) -> list[tuple[Case, Metric]]:
    """Return the cases that passed, each with its primary metric."""
    pairs = [(case, primary_metric(case)) for case in run.cases if case.status == "passed"]
    return [(case, metric) for case, metric in pairs if metric]


def median(metric: Metric) -> float:
    return statistics.median(metric.samples)


def quartiles(samples: Sequence[float]) -> Sequence[float]:
    """Return the lower quartile, the median and the upper quartile, also of a single sample."""
    return statistics.quantiles(samples, method="inclusive") if samples[1:] else [samples[0]] * 3


def sides_of(run: Run) -> tuple[list[Case], list[Case]]:
    """Return the cases of the base, and those of the changed side."""
    by_side = grouped(run.cases, lambda case: case.side)
    return by_side.get("base", []), by_side.get("changed", [])


def params_of_side(base: Iterable[Case], changed: Iterable[Case]) -> set[str]:
    """Return the names of the params that only say which side a case is on."""
    return varied_params((case.params for case in base), (case.params for case in changed))


def case_title(case: Case, without: Collection[str] = (), name: str | None = None) -> str:
    """Return a case's name, params, side and member, such as `calls[mode=jit] (base, lab1)`.

    `without` names the params, or `member`, that are shown elsewhere.
    """
    params = {key: value for key, value in case.params.items() if key not in without}
    member = None if "member" in without else case.member
    where = ", ".join(filter(None, (case.side, member)))
    title = label(name or case.name, params)
    return f"{title} ({where})" if where else title


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def devices(run: Run) -> list[str]:
    """Return the accelerators that cases name in their detail `device`."""
    named = (str(case.details["device"]) for case in run.cases if "device" in case.details)
    return list(dict.fromkeys(named))


def relative_spread(samples: Sequence[float]) -> float | None:
    """Return half the interquartile range as a fraction of the median, if there is one."""
    if len(samples) < 2:
        return None
    low, median, high = statistics.quantiles(samples, method="inclusive")
    if not median:
        return 0 if low == high else None
    return (high - low) / 2 / abs(median)
