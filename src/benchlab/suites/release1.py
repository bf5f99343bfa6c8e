"""Plug-ins written for release 1, whose methods take `Values` in place of an options dataclass."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from benchlab.options import Option, Values, options_dataclass
from benchlab.suites.base import Needs, Plan, Suite
from benchlab.suites.options import RunOptions
from benchlab.targets.names import NO_NAMES, NamedTargets

if TYPE_CHECKING:
    from benchlab.results.charts import ChartGroup
    from benchlab.results.importing.reading import Source
    from benchlab.results.record import Run


@options_dataclass
class Release1Options(RunOptions):
    own: Values = field(default_factory=dict)
    """The values of the plug-in's own options, and any that its `resolve` adds."""

    @classmethod
    def from_values(cls, values: Values) -> Self:
        common = {flag.key for flag in RunOptions.flags()}
        own = {key: value for key, value in values.items() if key not in common}
        return cls(own=own, **{key: values[key] for key in common & values.keys()})

    def to_values(self) -> dict[str, Any]:
        values = super().to_values()
        del values["own"]
        return {**self.own, **values}


class Release1Suite(Suite[Release1Options]):
    """Calls a plug-in's methods with the arguments that release 1 gave them."""

    options = Release1Options

    def __init__(self, plugin: Any) -> None:
        self._plugin = plugin
        self.name = plugin.name
        self.summary = plugin.summary
        self.repeats = plugin.repeats
        self.warmup = plugin.warmup
        self.timeout = plugin.timeout
        self.pivot = plugin.pivot
        self.overrules = plugin.overrules

    @property
    def task(self) -> str:
        return str(self._plugin.task)

    @property
    def flags(self) -> Sequence[Option]:
        own = {flag.name for flag in self._plugin.options}
        common = [flag for flag in RunOptions.flags() if flag.name not in own]
        return (*self._plugin.options, *common)

    def resolve(
        self, options: Release1Options, named: NamedTargets = NO_NAMES, /
    ) -> Release1Options:
        values = options.to_values()
        return self.read_options({**values, **self._plugin.resolve(values)})

    def variables(self, options: Release1Options, /) -> Collection[str]:
        return list(self._plugin.variables(options.to_values()))

    def needs(self, options: Release1Options, /, *, local: bool) -> Needs:
        needs: Needs = self._plugin.needs(options.to_values(), local=local)
        return needs

    def missing(
        self, options: Release1Options, /, *, download: bool = False, installed: bool = False
    ) -> str | None:
        values = options.to_values() | {"download": download, "installed": installed}
        reason: str | None = self._plugin.missing(values)
        return reason

    def plan(self, options: Release1Options, /) -> Plan:
        plan: Plan = self._plugin.plan(options.to_values())
        return plan

    def finish(self, run: "Run", folder: Path) -> Iterable[str]:
        return list(self._plugin.finish(run, folder))

    def charts(self, run: "Run") -> Iterable["ChartGroup"]:
        return list(self._plugin.charts(run))

    def import_results(self, path: Path) -> Iterable["Source"]:
        return list(self._plugin.import_results(path))


def adapted(suite: Suite[Any]) -> Suite[Any]:
    """The suite itself if it has an options dataclass, and otherwise its adapter."""
    if isinstance(suite.options, type):
        return suite
    return Release1Suite(suite)
