"""The suites: those built in, and those of the entry-point group `benchlab.suites`."""

from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any, NoReturn

from benchlab.errors import BadInput
from benchlab.run_options import RunOptions
from benchlab.suites.base import Suite

BUILT_IN = {
    "bench.run": "custom:CustomSuite",
    "bench.cmd": "custom:CommandSuite",
    "bench.ark": "ark:ArkSuite",
    "bench.bolt": "bolt:BoltSuite",
    "bench.onednn": "onednn:OnednnSuite",
    "bench.mindspore": "mindspore:MindsporeSuite",
    "bench.fpga": "fpga:FpgaSuite",
    "onednn.replay": "onednn:ReplaySuite",
}
"""The suites by task. Every start imports their modules, so these import the rest lazily."""


def find_suite(task: str) -> Suite[Any] | None:
    """The suite that a task runs."""
    if task not in BUILT_IN:
        return next((suite for suite in plug_ins() if suite.task == task), None)
    suite: Suite[Any] = resolve_name(f"{__name__}.{BUILT_IN[task]}")()
    return suite


def all_suites() -> list[Suite[Any]]:
    return [*filter(None, map(find_suite, BUILT_IN)), *plug_ins()]


def plug_ins() -> Iterator[Suite[Any]]:
    """The suites of other packages. One that cannot be loaded says why when it is run."""
    from importlib.metadata import entry_points  # It imports the whole email package.

    for entry in entry_points(group="benchlab.suites"):
        try:
            suite = entry.load()()
            if not isinstance(suite, Suite):
                raise TypeError("it is not a subclass of benchlab.api.Suite")
            if not isinstance(suite.options, type):
                raise TypeError("its options are not a subclass of benchlab.api.RunOptions")
        except Exception as error:
            suite = _Broken(entry.name, f"The plug-in {entry.value} cannot be loaded: {error}")
        if suite.task not in BUILT_IN:
            yield suite


class _Broken(Suite[RunOptions]):
    def __init__(self, name: str, reason: str) -> None:
        self.name, self.summary = name, reason

    def missing(self, options: RunOptions, /, **_: bool) -> str:
        return self.summary

    def plan(self, options: RunOptions, /) -> NoReturn:
        raise BadInput(self.summary)
