"""What the user asks for: a suite, its options on each side, and the targets."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from benchlab.engine import changes, requirements
from benchlab.engine.measures import find_measure
from benchlab.errors import BadInput
from benchlab.lab.file import Lab, without_overruled
from benchlab.options import Option, Values, find_option, merged, on_target, path
from benchlab.paths import own_command
from benchlab.results.layouts import whole_cycles
from benchlab.results.record import Params, Provenance, Side
from benchlab.run_options import MethodOptions, RunOptions
from benchlab.suites import find_suite
from benchlab.suites.base import Needs, Suite
from benchlab.suites.site import Shard
from benchlab.targets.address import Address, parse_on

VERSUS_REPEATS = 8
"""The rounds that confirm a clear change in one case. The stopping rule adds any others."""
COUNT_REPEATS = 3
"""The rounds that show a steady count to be unchanged."""
MIN_STORED_REPEATS = 5
"""The fewest samples with which two stored runs get a verdict."""
MAX_ROUNDS = 1_000_000
DETACHED_WAIT = 7 * 86400.0
"""The default `--wait` of a detached run, which may be queued behind others."""


@dataclass(frozen=True, eq=False)
class Variant:
    """What is planned and prepared as one: a side of a task, with one combination of `--scan`."""

    suite: Suite[Any]
    side: Side | None
    number: int
    """Its place among its side's variants, which is the same on both sides."""
    options: RunOptions
    params: Params
    """The scanned values, which its cases get."""
    requirements: Sequence[str]
    """The lines that replace the suite's own in its session."""


@dataclass(frozen=True)
class Request:
    """One run, with every default filled in."""

    suite: Suite[Any]
    sides: Mapping[Side | None, RunOptions]
    """The only side is None, unless `--versus` makes a base and a changed one."""
    lab: Lab
    run_id: str | None = None
    """Set for a detached run, whose id is needed before it starts."""
    provenance: Mapping[Side | None, Provenance] = field(default_factory=dict)
    heir_of: str = ""
    """The id of a run that may have left its leases standing for this one."""

    @cached_property
    def options(self) -> RunOptions:
        """The options of the only side, or of the base."""
        return next(iter(self.sides.values()))

    @property
    def has_two_sides(self) -> bool:
        return len(self.sides) > 1

    @property
    def versus(self) -> dict[str, str]:
        """What makes the changed side another: its revision, or the changes of `--versus`."""
        tree = self.sides["changed"].worktree if self.has_two_sides else None
        return {"revision": tree.revision} if tree else self.options.versus

    def portable(self, text: str) -> str:
        """Text with `{base}` and `{changed}` for the roots, or `{worktree}` for the only one."""
        for side, options in self.sides.items():
            if options.worktree:
                text = options.worktree.portable(text, f"{{{side or 'worktree'}}}")
        return text

    @cached_property
    def variants(self) -> list[Variant]:
        variants = []
        for side, first in self.sides.items():
            own: list[Variant] = []
            versus = first.versus if side == "changed" else {}
            for suite, options in _tasks_of(self.suite, first):
                lines = changes.requirement_lines(suite, options.to_values(), versus)
                if not options.scan_variants:
                    own.append(Variant(suite, side, len(own), options, {}, lines))
                # A scanned path may differ by side, and the base's names the case.
                named = self.options if options is first else options
                for number, scanned in options.scan_variants.items():
                    params = named.scan_variants[number]["params"]
                    values = replace(options, **scanned["options"])
                    needed = [*lines, *scanned["requirements"]]
                    own.append(Variant(suite, side, len(own), values, params, needed))
            variants += own
        return variants

    @cached_property
    def changed_options(self) -> dict[str, Any]:
        """The flags' values in which the changed side differs. Revisions differ only in paths."""
        base, changed = self.options, self.sides.get("changed", self.options)
        if base.worktree:
            return {}
        keys = (flag.key for flag in self.suite.flags)
        return {
            key: getattr(changed, key)
            for key in keys
            if getattr(changed, key) != getattr(base, key)
        }

    @cached_property
    def method(self) -> MethodOptions:
        return _method(self.suite, self.options.to_values())

    def without_method(self) -> "Request":
        """The same request, to be measured plainly."""
        plain = {flag.key: flag.initial(Path.cwd()) for flag in _method_flags(self.suite)}
        if find_option(self.suite.flags, _OTHER_COUNT):
            plain[_OTHER_COUNT] = None
        sides = {side: replace(options, **plain) for side, options in self.sides.items()}
        return replace(self, sides=sides)

    def check(self) -> None:
        """Refuse a way of measuring that does not fit the rest of the request."""
        method = self.method
        for flag in ("duet", "explain"):
            if getattr(method, flag) and not self.has_two_sides:
                raise BadInput(f"--{flag} needs two sides. Add --versus, or use bench.diff.")
        if not method.duet:
            return
        if method.count:
            raise BadInput("Noise cannot move a count, so --duet adds nothing to --count.")
        if len({str(options.cpus) for options in self.sides.values()}) > 1:
            raise BadInput("--duet runs both sides on one core, so --versus cannot change --cpus.")
        for name in set(self.options.metric) - {"cpu_time", "peak_memory"}:
            raise BadInput(f"--duet measures only cpu_time and peak_memory, and not {name}.")

    @property
    def repeats(self) -> int:
        return self.options.repeats or self.suite.repeats

    @property
    def layouts(self) -> int:
        """The number of code layouts among which the measured rounds go round."""
        return self.method.layouts or 1

    @property
    def shard(self) -> Shard | None:
        is_common = find_option(self.suite.flags, "shard") in RunOptions.flags()
        text = self.options.shard if is_common else None
        return Shard(*map(int, text.split("/"))) if text else None

    @property
    def warmup(self) -> int:
        return self.options.warmup or 0

    @property
    def seed(self) -> int:
        return self.options.seed or 0

    @cached_property
    def addresses(self) -> list[Address]:
        return parse_on(self.options.on, self.lab, jobs=self.options.jobs)

    @property
    def pooled(self) -> bool:
        return len(self.addresses) > 1

    def needs(self, variant: Variant) -> Needs:
        """What a variant's session must hold."""
        options, lines = variant.options, variant.requirements
        here = any(not address.hops and "python" not in address.table for address in self.addresses)
        local = here and not options.python
        needs = variant.suite.needs(options, local=local)
        if lines and not local:
            raise BadInput(
                "Changing requirements needs benchlab's own session, which serves only the local "
                "target without --python. Prepare two interpreters, and vary --python."
            )
        if lines and not needs.session:
            raise BadInput(
                "Changing requirements needs a session, and these commands run in your own "
                "environment. List the packages under `requirements` in a suite file."
            )
        return replace(needs, requirements=requirements.replaced(needs.requirements, lines))

    @property
    def own_flags(self) -> list[Option]:
        return _own_flags(self.suite)

    @property
    def paths(self) -> list[Path]:
        """The paths on this machine that the suite's own options name."""
        places: list[str] = []
        for variant in self.variants:
            values = variant.options.to_values()
            for flag in _own_flags(variant.suite):
                if flag.kind is path and values[flag.key]:
                    places += values[flag.key] if flag.many else [values[flag.key]]
        return [Path(place) for place in dict.fromkeys(places) if on_target(place) is None]

    def rerun_line(self, variant: Variant, member: str, launch: str) -> str:
        """A command line that takes one more sample of one launch."""
        side, suite = variant.side, variant.suite
        options = variant.options if self.options.further_tasks else self.sides[side]
        # Only --versus can ask for the session of the changed side.
        lines = changes.requirement_lines(suite, options.to_values(), options.versus)
        other_session = side == "changed" and lines
        values = replace(
            options, on=re.sub(r"#\d+$", "", member), filter=[launch], each=False, jobs=1
        ).to_values()
        if self.method.duet:
            values["duet"] = False
        if self.method.layouts:
            values["layouts"] = None
        if self.shard:
            values["shard"] = None
        words = ["--repeats=1", "--warmup=0"]
        for flag in suite.flags:
            if flag.role.affects_result or (flag.key == "versus" and other_session):
                words += flag.words(values[flag.key])
        return f"{own_command()} {shlex.join([suite.task, *words])}"


def make_request(suite: Suite[Any], given: Values, lab: Lab, *, paired: bool = False) -> Request:
    """Complete the given flags from the lab file and the suite's defaults, and make the sides.

    `paired` says that the flags are those of one side of two revisions.
    """
    values = _with_defaults(suite, given, lab)
    if values["seed"] is None:
        values["seed"] = int.from_bytes(os.urandom(4))
    if paired and values["repeats"] is None:
        resolved = suite.resolve(suite.read_options(values), lab)
        values["repeats"] = _default_repeats(suite, resolved, versus=True)
    base = _side(suite, values, lab)
    sides: dict[Side | None, RunOptions] = {None: base}
    if base.versus:
        for name in base.versus.keys() & (base.scan if base.scan_variants else {}):
            raise BadInput(f"--scan and --versus both change '{name}'. Give it to one of them.")
        changed = _side(suite, changes.apply(suite, values, base.versus, "--versus"), lab)
        sides = {"base": base, "changed": changed}
    request = Request(suite, sides, lab)
    if len({variant.options.on for variant in request.variants}) > 1:
        raise BadInput(
            "--versus and --scan cannot change the target, as a run compares on one. Try --each."
        )
    return request


def _own_flags(suite: Suite[Any]) -> list[Option]:
    """The flags that a suite declares, and does not share with all others."""
    return [flag for flag in suite.flags if flag not in RunOptions.flags()]


def _tasks_of(suite: Suite[Any], options: RunOptions) -> Iterator[tuple[Suite[Any], RunOptions]]:
    """One side's first task, and those that the project file lists after it."""
    yield suite, options
    for further in options.further_tasks:
        own = find_suite(further["task"])
        if not own or not options.worktree:
            raise BadInput(f"The suite of {further['task']} is missing.")
        yield own, own.read_options(own.options.placed(further["options"], options.worktree))


def _side(suite: Suite[Any], values: Values, lab: Lab) -> RunOptions:
    """One side's options. They hold each variant's, because only typed values can be resolved."""
    options = _resolve(suite, values, lab)
    if find_option(suite.flags, "scan") not in RunOptions.flags():
        return options  # The suite has given that name another meaning.
    own = {name: text for name, text in options.scan.items() if suite.scans_itself(options, name)}
    lists = {name: text for name, text in options.scan.items() if name not in own}
    if not lists:
        return options
    common = options.to_values()
    variants = {}
    for number, (params, scanned) in enumerate(changes.scan(suite, values, lists)):
        typed = changes.apply(suite, {**values, "scan": own}, scanned, "--scan")
        resolved = _resolve(suite, typed, lab).to_values()
        variants[str(number)] = {
            "params": params,
            "requirements": changes.requirement_lines(suite, values, scanned),
            "options": {key: value for key, value in resolved.items() if value != common[key]},
        }
    return replace(options, scan_variants=variants)


def _with_defaults(suite: Suite[Any], given: Values, lab: Lab) -> dict[str, Any]:
    values = {flag.key: flag.initial(Path.cwd()) for flag in suite.flags}
    defaults = lab.defaults(suite.name, suite.flags)
    count = _method(suite, {**defaults, **given}).count
    if count:
        values["threshold"] = find_measure(count).threshold
    overruled = {suite.overrules.get(key) for key in given}
    chosen = merged({key: defaults[key] for key in defaults.keys() - overruled}, given)
    if chosen.get("detach"):
        values["wait"] = DETACHED_WAIT
    overruling = {**lab.own_defaults(suite.name, suite.flags), **given}
    return {**values, "rules": without_overruled(lab.project.rules, overruling), **chosen}


def _resolve(suite: Suite[Any], values: Values, lab: Lab) -> RunOptions:
    options: RunOptions = suite.resolve(suite.read_options(values), lab)
    repeats = options.repeats or suite.repeats
    if values["repeats"] is None:
        repeats = _default_repeats(suite, options, versus=bool(options.versus))
    layouts = _method(suite, values).layouts or 1
    repeats = whole_cycles(max(repeats, layouts), layouts)
    warmup = options.warmup
    if warmup is None:
        # A counted round is slow, and its plain launch already warms up the counted one.
        warmup = 0 if _method(suite, values).count else suite.warmup
    if repeats + warmup > MAX_ROUNDS:
        raise BadInput(f"--repeats and --warmup together are limited to {MAX_ROUNDS:,} rounds.")
    for name in options.env:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise BadInput(
                f"--env: '{name}' is not a variable's name. Use letters, digits and underscores."
            )
    return replace(options, repeats=repeats, warmup=warmup)


def _default_repeats(suite: Suite[Any], options: RunOptions, *, versus: bool) -> int:
    if _method(suite, options.to_values()).count:
        return COUNT_REPEATS if versus else MIN_STORED_REPEATS
    if versus:
        return max(options.repeats or 0, VERSUS_REPEATS)
    return options.repeats or suite.repeats


_OTHER_COUNT = "count_of"
"""Stands for `--count` in a suite that has a flag of that name."""


def _method_flags(suite: Suite[Any]) -> list[Option]:
    """The method flags whose names the suite has not taken for flags of its own."""
    return [flag for flag in MethodOptions.flags() if flag in suite.flags]


def _method(suite: Suite[Any], values: Values) -> MethodOptions:
    keys = {flag.key for flag in _method_flags(suite)}
    given = {key: values[key] for key in keys & values.keys()}
    return MethodOptions.from_values({"count": values.get(_OTHER_COUNT), **given})
