"""A run on the disk, with the one verdict that terminal, exit status, report and exports give."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from benchlab.analysis.rule import Rule
from benchlab.errors import BadInput
from benchlab.lab.file import without_overruled
from benchlab.lazy import lazy_imports
from benchlab.paths import own_command, shown
from benchlab.results import store
from benchlab.results.record import FAILURES, Run

with lazy_imports():
    from benchlab.analysis import interleaved
    from benchlab.results import comparison as comparisons


@dataclass
class StoredRun:
    folder: Path
    """The run's folder, or the JSON file of a record that has none."""
    run: Run
    """The record, whose status covers only whether its cases ran. `judged` has the verdict."""
    flags: Mapping[str, Any] = field(default_factory=dict)
    """The verdict flags that the user gave to this task, which win over the run's own."""

    @classmethod
    def find(cls, name: str, store_folder: str | Path) -> StoredRun:
        return cls.load(store.find(name, Path(store_folder)))

    @classmethod
    def load(cls, folder: Path) -> StoredRun:
        return cls(folder, store.load(folder))

    def with_flags(self, flags: Mapping[str, Any]) -> StoredRun:
        """The run under another rule. A flag whose value is None, false or empty was not given."""
        given = {
            key: value
            for key, value in flags.items()
            if value not in (None, []) and value is not False
        }
        return replace(self, flags=given)

    @cached_property
    def rule(self) -> Rule:
        rules = without_overruled(self.run.options.get("rules") or (), self.flags)
        accepted = [*(self.run.options.get("accept") or ()), *self.flags.get("accept", ())]
        return Rule.of({**self.run.options, **self.flags, "rules": rules, "accept": accepted})

    @cached_property
    def comparison(self) -> comparisons.Comparison | None:
        """The verdicts on the two sides: those that the run was given, unless flags differ.

        An unfinished run has none, because judging early would raise false alarms.
        """
        if not self._is_finished_with_sides or self.not_judged:
            return None
        if self.rule != Rule.of(self.run.options) or not (self.folder / store.COMPARISON).exists():
            return interleaved.compare_sides(self.run, self.rule)
        found = comparisons.load(self.folder)
        if self.run.status == "failed" and not found.failures and not self._is_excused:
            # A comparison of release 1 does not name the cases that failed only on the base.
            return replace(found, failures=[self.run.message or "The run failed."])
        return found

    @cached_property
    def not_judged(self) -> BadInput | None:
        """Why a finished A/B run has no verdicts. `--metric` can be checked only after a run."""
        try:
            self.rule.check(self.run.cases if self._is_finished_with_sides else ())
        except BadInput as error:
            again = f"{own_command()} results.compare {shlex.quote(shown(self.folder))}"
            return BadInput(f"{error} The samples are kept. Judge them with: {again} --metric NAME")
        return None

    @cached_property
    def judged(self) -> Run:
        """The record, as failed if its gate fails."""
        run = replace(self.run, status="passed", message=None) if self._is_excused else self.run
        failures = self._gate_failures() if run.status == "passed" else []
        return replace(run, status="failed", message=" ".join(failures)) if failures else run

    @property
    def outcome(self) -> str:
        """The status of `judged`, or `undecided`, for which a record has no word."""
        return "undecided" if self.comparison and self.comparison.undecided else self.judged.status

    def require_finished_sides(
        self, advice: str = "Make a run with --versus or bench.diff."
    ) -> None:
        if not self.run.versus and not any(case.side for case in self.run.cases):
            raise BadInput(f"{self.run.id} has no two sides. {advice}")
        if self.run.status == "unfinished":
            raise BadInput(f"{self.run.id} is unfinished. Finish it with bench.resume.")

    @property
    def _is_finished_with_sides(self) -> bool:
        return self.run.status != "unfinished" and any(case.side for case in self.run.cases)

    @cached_property
    def _is_excused(self) -> bool:
        """Whether an A/B run failed only by cases that are set aside, or as a shard without any."""
        if self.run.status != "failed":
            return False
        failed = [case for case in self.run.cases if case.status in FAILURES]
        if not failed:
            return self.rule.shards > 1
        return self._is_finished_with_sides and all(
            case.status != "error" and self.rule.for_case(case).set_aside for case in failed
        )

    def _gate_failures(self) -> list[str]:
        if self.not_judged:
            return [str(self.not_judged)]
        if self.comparison:
            return self.comparison.failures
        if "skipped" in self.rule.fail_on and any(it.status == "skipped" for it in self.run.cases):
            return ["A case was skipped, and --fail-on names skipped."]
        return []
