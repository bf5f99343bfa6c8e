"""A user's own benchmarks: `bench.run` reads them from a file, and `bench.cmd` from its flags."""

from collections.abc import Collection
from dataclasses import replace

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import find_option
from benchlab.suites.base import Needs, Plan, Suite
from benchlab.suites.custom.options import CommandOptions, CustomOptions
from benchlab.targets.address import NO_NAMES, NamedTargets

with lazy_imports():
    from benchlab.suites.custom import commands, file, plan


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
        suite_file = _read(options)
        return Needs(
            suite_file.requirements if local else (), session=not suite_file.callers_python
        )

    def plan(self, options: CustomOptions, /) -> Plan:
        return plan.make_plan(_read(options), options)


def _read(options: CustomOptions) -> "file.SuiteFile":
    if not options.file:
        raise BadInput("bench.run needs a suite file, as in: bench.run examples/compress.toml")
    return file.read_suite_file(options.file)


class CommandSuite(Suite[CommandOptions]):
    name = "cmd"
    summary = "Measure commands in the current folder, with no suite file, and rank them."
    options = CommandOptions
    runs_in_place = True

    def resolve(self, options: CommandOptions, named: NamedTargets = NO_NAMES, /) -> CommandOptions:
        if not options.command:
            raise BadInput("bench.cmd needs a command, as in: bench.cmd 'gzip -k -f data'")
        return options

    def variables(self, options: CommandOptions, /) -> Collection[str]:
        return options.set

    def scans_itself(self, options: CommandOptions, name: str, /) -> bool:
        """A name in braces is scanned within one plan, so that the cases share their setup."""
        lines = [*options.command, *options.setup, *options.before_each, *options.teardown]
        is_option = find_option(self.flags, name.partition(".")[0])
        return not is_option or any(f"{{{name}}}" in line for line in lines)

    def needs(self, options: CommandOptions, /, *, local: bool) -> Needs:
        return Needs(session=False)

    def plan(self, options: CommandOptions, /) -> Plan:
        return commands.make_plan(options)
