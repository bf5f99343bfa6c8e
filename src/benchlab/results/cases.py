"""Ways of looking at a run's cases that tables and charts share."""

import statistics
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TypeVar

from benchlab.results.record import Case, Metric, Run, label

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
