"""Turns a request into what a run needs before it touches a target: sessions and launches."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import PathFinder
from pathlib import Path

from benchlab.engine import sessions
from benchlab.engine.inputs import host_digests
from benchlab.engine.request import Request, Variant
from benchlab.engine.schedule import Group, make_groups
from benchlab.engine.sessions import Session
from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.masking.secrets import known
from benchlab.results.masking import learn_options
from benchlab.suites import BUILT_IN
from benchlab.suites.base import Plan
from benchlab.targets.base import Target
from benchlab.targets.local import LocalTarget

with lazy_imports():
    from benchlab.engine import worker

OLDEST_PYTHON = (3, 11)
"""A session with an older one cannot import benchlab, so it serves only a plug-in's commands."""


@dataclass(frozen=True)
class PlannedRun:
    """A request with each variant's session and launches."""

    request: Request
    sessions: Mapping[Variant, Session]
    """The variants' sessions. A dry run has none, nor have commands in the caller's environment."""
    plans: Mapping[Variant, Plan]
    groups: list[Group]

    @cached_property
    def inputs(self) -> list[str]:
        return list(dict.fromkeys(place for plan in self.plans.values() for place in plan.inputs))

    @cached_property
    def host_digests(self) -> dict[str, str]:
        """The inputs on this machine, as they were when this was first read."""
        return host_digests(self.inputs)

    def session_variables(self, variant: Variant, target: Target) -> dict[str, str | None]:
        """What a variant's commands need in their environment to use its worktree and session."""
        if not isinstance(target, LocalTarget):
            return {}
        tree, session = variant.options.worktree, self.sessions.get(variant)
        needs = self.request.needs(variant)
        variables: dict[str, str | None] = {**tree.environment(target.environment)} if tree else {}
        if not session:
            return variables
        if tree and any(str(tree.root) in line for line in needs.requirements):
            variables.pop("PYTHONPATH", None)  # The session has this side installed.
        own_path = variables.get("PATH")
        variables |= session.variables(target.environment)
        if own_path:
            variables["PATH"] = f"{session.folder}/bin{os.pathsep}{own_path}"
        if needs.isolated:
            variables["PYTHONPATH"] = None
        return variables

    def session_python(self, variant: Variant, target: Target) -> str | None:
        """The interpreter of a variant's session, unless the target is elsewhere or has its own."""
        if not target.local or target.settings.config.python or variant not in self.sessions:
            return None
        return self.sessions[variant].interpreter

    def session_programs(self, target: Target) -> str | None:
        """The folder that comes first on the PATH of the first side's commands."""
        if not target.local or not self.sessions:
            return None
        return f"{next(iter(self.sessions.values())).folder}/bin"

    def warnings(self) -> Iterator[str]:
        for plan in self.plans.values():
            yield from plan.warnings
        for variant, session in self.sessions.items():
            yield from self._shadowed_packages(variant, session)

    def _shadowed_packages(self, variant: Variant, session: Session) -> Iterator[str]:
        inherited = os.environ.get("PYTHONPATH")
        if not inherited or not session.packages:
            return
        if self.request.needs(variant).isolated or "PYTHONPATH" in variant.options.env:
            return
        for entry in sorted(Path(session.folder).glob("lib/*/site-packages/*")):
            module = entry.name.removesuffix(".py")
            if not module.isidentifier() or module.startswith("_") or module == "benchlab":
                continue
            found = PathFinder.find_spec(module, inherited.split(os.pathsep))
            if found and found.origin:
                yield (
                    f"PYTHONPATH has {found.origin}, which commands import in place of the "
                    f"session's {module}. Unset PYTHONPATH to measure the requirement."
                )


@contextmanager
def planned(request: Request, notify: Callable[[str], None]) -> Iterator[PlannedRun]:
    """Make each variant's session and plan. A plug-in's worker lives until the block ends."""
    _learn_secrets(request)
    made = ensure_sessions(request, notify)
    with ExitStack() as workers:
        plans = {}
        for variant in request.variants:
            suite = variant.suite
            if suite.task not in BUILT_IN and _can_host_plug_in(made.get(variant)):
                process = workers.enter_context(worker.started(made[variant]))
                plans[variant] = process.plan(suite.task, variant.options.to_values())
            else:
                plans[variant] = suite.plan(variant.options)
        groups = make_groups(plans, request.shard)
        if request.options.same_output:
            _require_outputs(request, groups)
        yield PlannedRun(request, made, plans, groups)


def planned_without_sessions(request: Request) -> PlannedRun:
    """The plan for a dry run, which installs nothing."""
    _learn_secrets(request)
    plans = {variant: variant.suite.plan(variant.options) for variant in request.variants}
    return PlannedRun(request, {}, plans, make_groups(plans, request.shard))


def ensure_sessions(request: Request, notify: Callable[[str], None]) -> dict[Variant, Session]:
    needs = {variant: request.needs(variant) for variant in request.variants}
    differ = len(set(map(sessions.key_of, needs.values()))) > 1
    return {
        variant: sessions.ensure(variant.suite.name, needs[variant], notify, keyed_only=differ)
        for variant in needs
        if needs[variant].session
    }


def _require_outputs(request: Request, groups: list[Group]) -> None:
    if len(request.sides) == 1:
        raise BadInput("--same-output needs two sides. Add --versus, or use bench.diff.")
    if not any(launch.digests_output for group in groups for launch in group.launches.values()):
        raise BadInput(
            "--same-output compares plain commands of bench.cmd and bench.run. These cases print "
            "only their measurements, so leave it out."
        )


def _learn_secrets(request: Request) -> None:
    for options in request.sides.values():
        learn_options(options.to_values(), known())
    known().learn([address.table for address in request.addresses])


def _can_host_plug_in(session: Session | None) -> bool:
    if not session or not session.packages:
        return False
    major, minor = session.python.split(".")[:2]
    return (int(major), int(minor)) >= OLDEST_PYTHON
