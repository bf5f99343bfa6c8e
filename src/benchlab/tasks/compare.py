"""`results.compare`: the verdicts on two stored runs, or on the sides of one."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import (
    COUNT_THRESHOLD,
    FormatOptions,
    StoreOptions,
    VerdictOptions,
    amount,
    option,
    path,
)
from benchlab.tasks.output import print_json
from benchlab.tasks.status import FAILED, LAB_FAULT, OK, say
from benchlab.tasks.task import Task

with lazy_imports():
    from benchlab.analysis import interleaved, rule, stored
    from benchlab.report import verdicts
    from benchlab.results import comparison, record, store
    from benchlab.workflows import catalog as catalogs


@dataclass(frozen=True, kw_only=True)
class CompareOptions(VerdictOptions, StoreOptions, FormatOptions):
    base: str = option("The earlier run: a folder, an id, or latest.", positional=True, metavar="A")
    changed: str = option(
        "The later run. Without it, A's own two sides.", default="", positional=True, metavar="B"
    )
    ignore_param: list[str] = option(
        "Pair the two runs' cases although this param differs.", many="repeated", metavar="NAME"
    )
    threshold: float | None = option(  # type: ignore[assignment]
        "The smallest change that counts, in percent. Default: 2, or 0.5 for counted runs.",
        amount,
        metavar="PERCENT",
    )
    out: str | None = option("Also write the comparison to this JSON file.", path, metavar="FILE")


def _compare(options: CompareOptions) -> int:
    out = Path(options.out) if options.out else None
    if out and out.name == store.RECORD:
        raise BadInput(f"--out would overwrite a run's {store.RECORD}. Name another file.")
    compare = _compare_runs if options.changed else _compare_sides
    result = compare(options)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        comparison.save(result, out)
    if options.format == "json":
        print_json(comparison.to_json(result))
    else:
        verdicts.print_comparison(result)
    if any(case.kind == "error" for case in result.unmatched):
        return LAB_FAULT
    return FAILED if result.failures else OK


def _rule(options: CompareOptions, run: record.Run) -> rule.Rule:
    threshold = options.threshold
    if threshold is None:
        threshold = COUNT_THRESHOLD if run.is_counted else rule.Rule.threshold
    return rule.Rule(threshold, options.metric, options.fail_on)


def _compare_runs(options: CompareOptions) -> comparison.Comparison:
    catalog = catalogs.Catalog(Path(options.store), say)
    runs = catalog.runs()
    base = store.load(catalog.find(options.base, runs))
    changed = store.load(catalog.find(options.changed, runs))
    chosen_rule = _rule(options, base)
    chosen_rule.check(base.cases + changed.cases)
    past, unread = catalog.drift_runs(base, changed, runs)
    result = stored.compare_runs(base, changed, past, chosen_rule, options.ignore_param, unread)
    if base.suite != changed.suite and not result.cases:
        raise BadInput(
            f"The runs share no measured case: one is of {base.suite}, and one of {changed.suite}."
        )
    return result


def _compare_sides(options: CompareOptions) -> comparison.Comparison:
    if options.ignore_param:
        raise BadInput("--ignore-param pairs the cases of two runs. Name a second run.")
    run = store.load(store.find(options.base, Path(options.store)))
    if not any(case.side for case in run.cases):
        raise BadInput(
            f"{run.id} was not made with --versus, so it has no sides. Name a second run."
        )
    if run.status == "unfinished":
        raise BadInput(
            f"{run.id} is unfinished, and a verdict must wait for all its rounds. "
            "Run `bench.resume`."
        )
    chosen_rule = _rule(options, run)
    chosen_rule.check(run.cases)
    return interleaved.compare_sides(run, chosen_rule)


TASKS = (
    Task.of(
        "results.compare", "Compare two stored runs, allowing for drift.", CompareOptions, _compare
    ),
)
