"""`bench.run`: a user's own suite, from a TOML file."""

from collections.abc import Collection
from dataclasses import replace

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.suites.base import Needs, Plan, Suite
from benchlab.suites.custom.options import CustomOptions
from benchlab.targets.names import NO_NAMES, NamedTargets

with lazy_imports():
    from benchlab.suites.custom import file, plan


class CustomSuite(Suite[CustomOptions]):
    name = "run"
    summary = "Run your own suite file."
    options = CustomOptions

    def resolve(self, options: CustomOptions, named: NamedTargets = NO_NAMES, /) -> CustomOptions:
        suite_file = _read(options)
        warmup = suite_file.warmup if options.warmup is None else options.warmup
        return replace(options, repeats=options.repeats or suite_file.repeats, warmup=warmup)

    def variables(self, options: CustomOptions, /) -> Collection[str]:
        return _read(options).variables

    def needs(self, options: CustomOptions, /, *, local: bool) -> Needs:
        return Needs(_read(options).requirements if local else ())

    def plan(self, options: CustomOptions, /) -> Plan:
        return plan.make_plan(_read(options), options)


def _read(options: CustomOptions) -> "file.SuiteFile":
    if not options.file:
        raise BadInput("bench.run needs a suite file, as in: bench.run examples/compress.toml")
    return file.read_suite_file(options.file)
