"""`--dry-run`: the suite's own code runs against a target that only lists the commands."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

from benchlab.engine.execution import make_targets
from benchlab.engine.methods.base import Method
from benchlab.engine.planning import planned_without_sessions
from benchlab.engine.request import Request
from benchlab.engine.sampler import Sampler
from benchlab.engine.schedule import Round, round_seed
from benchlab.errors import CheckFailed
from benchlab.masking.secrets import known
from benchlab.targets.dry import DryTarget


@dataclass(frozen=True)
class LaunchCommands:
    launch: str
    commands: list[str]
    """The commands that would prepare the launch and take one sample."""


def list_commands(request: Request) -> Iterator[LaunchCommands]:
    planned = planned_without_sessions(request)
    folder = Path(request.options.out or Path(request.options.store, "RUN"))
    target = DryTarget(next(make_targets(request, "RUN", folder, _ignore, known={})))
    seed = round_seed(request.seed, Round("measure", 0))
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        sampler = Sampler(
            planned,
            target,
            Path(scratch),
            warn=_ignore,
            record=_ignore,
            on_send=_ignore,
            method=Method(),
        )
        stack.callback(sampler.close)
        for group in planned.groups:
            for side, launch in group.launches.items():
                site = sampler.site(group, side)
                with suppress(CheckFailed, FileNotFoundError):
                    launch.prepare(site)
                site.sample = "measure-0"
                with suppress(CheckFailed, FileNotFoundError):
                    list(launch.measure(site, seed))
                lines = [known().mask(str(command)) for command in target.commands]
                yield LaunchCommands(f"{group.key} ({side})" if side else group.key, lines)
                target.commands.clear()


def _ignore(_: object) -> None:
    pass
