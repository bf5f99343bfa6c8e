"""`results.compare`: the verdicts on two stored runs, or on the sides of one."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import (
    FormatOptions,
    StoreOptions,
    VerdictOptions,
    amount,
    option,
    path,
    percent_or_none,
    switch,
)
from benchlab.tasks.output import print_json
from benchlab.tasks.status import FAILED, LAB_FAULT, OK, UNDECIDED, say
from benchlab.tasks.task import task

with lazy_imports():
    from benchlab.report import verdicts
    from benchlab.results import answer as answers
    from benchlab.results import comparison, store
    from benchlab.tasks import conclusion
    from benchlab.workflows import catalog as catalogs
    from benchlab.workflows import stored_run


@dataclass(frozen=True, kw_only=True)
class JudgingOptions(VerdictOptions, StoreOptions):
    """The flags that judge a stored run by another rule than its own."""

    threshold: float | None = option(  # type: ignore[assignment]
        "The smallest change that counts, in percent. Default: the run's own.",
        amount,
        metavar="PERCENT",
    )
    tolerance: float | str | None = option(
        "The regression that a pass must rule out, in percent, or none. Default: the run's own.",
        percent_or_none,
        metavar="PERCENT",
    )
    metric: list[str] = option(
        "The metrics that decide verdicts. Default: the run's own.", many="list", metavar="NAME"
    )
    ignore_param: list[str] = option(
        "Pair two runs' cases although this param differs.", many="repeated", metavar="NAME"
    )

    def judging(self, name: str) -> stored_run.StoredRun:
        """The run of this name, under these flags."""
        flags = {flag.key: getattr(self, flag.key) for flag in VerdictOptions.flags()}
        return stored_run.StoredRun.find(name, self.store).with_flags(flags)


@dataclass(frozen=True, kw_only=True)
class CompareOptions(JudgingOptions, FormatOptions):
    base: str = option("The earlier run: a folder, an id, or latest.", positional=True, metavar="A")
    changed: str = option(
        "The later run. Without it, A's own two sides.", default="", positional=True, metavar="B"
    )
    out: str | None = option("Also write the comparison to this JSON file.", path, metavar="FILE")
    full: bool = option("Also print the table of every metric of every case.", switch)


@task("results.compare")
def _compare(options: CompareOptions) -> int:
    """Compare two stored runs, allowing for drift."""
    judge = _compare_runs if options.changed else _compare_sides
    answer, status = judge(options)
    result = answer.comparison
    if options.out:
        sources = [Path(name) for name in (options.base, options.changed)]
        out = comparison.file_at(Path(options.out))
        store.write_output(out, comparison.to_text(result), sources)
    if options.as_json:
        print_json(comparison.to_json(result))
    else:
        verdicts.print_sides(answer)
        if options.full:
            verdicts.print_findings(answer)
        verdicts.print_answer(answer)
    return status


def _compare_runs(options: CompareOptions) -> tuple[answers.Answer, int]:
    base = stored_run.StoredRun.find(options.base, options.store)
    changed = options.judging(options.changed)
    catalog = catalogs.Catalog(Path(options.store), say)
    result = catalog.compare(base.run, changed, options.ignore_param)
    answer = answers.Answer(result, [*base.run.cases, *changed.run.cases])
    if any(case.kind == "error" for case in result.unmatched):
        return answer, LAB_FAULT
    return answer, {"passed": OK, "failed": FAILED, "undecided": UNDECIDED}[result.outcome]


def _compare_sides(options: CompareOptions) -> tuple[answers.Answer, int]:
    if options.ignore_param:
        raise BadInput("--ignore-param pairs the cases of two runs. Name a second run.")
    stored = options.judging(options.base)
    stored.require_finished_sides("Name a second run.")
    status = conclusion.exit_status(stored)
    if not stored.comparison:
        raise BadInput(f"{stored.run.id} has no case to judge.")
    return answers.Answer(stored.comparison, stored.run.cases), status
