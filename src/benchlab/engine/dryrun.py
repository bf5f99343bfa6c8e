"""`--dry-run`: the suite's own code runs against a target that only takes notes, so the commands are the real ones."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchlab.engine.request import Request
from benchlab.engine.run import targets_of
from benchlab.engine.sampler import Sampler
from benchlab.engine.schedule import first_rounds, make_groups, round_seed
from benchlab.errors import CheckFailed
from benchlab.targets.dry import DryTarget


def rehearse(request: Request) -> Iterator[tuple[str, list[str]]]:
    """Each launch's title, and the commands that would prepare it and take one sample."""
    values = request.options
    groups = make_groups(
        {side: request.suite.plan(v) for side, v in request.sides.items()}, values.filter
    )
    folder = Path(values.out or Path(values.store, "RUN"))
    target = DryTarget(next(targets_of(request, "RUN", folder, lambda text: None, {})))
    seed = round_seed(request.seed, first_rounds(0, 1)[0])
    with tempfile.TemporaryDirectory() as scratch:
        sampler = Sampler(
            request, target, Path(scratch), warn=lambda text: None, record=lambda details: None
        )
        for group in groups:
            for side, launch in group.launches.items():
                site = sampler.site(group, side)
                with suppress(CheckFailed):
                    launch.prepare(site)
                site.sample = "measure-0"
                with suppress(CheckFailed):
                    list(launch.measure(site, seed))
                yield (
                    group.key + (f" ({side})" if side else ""),
                    [str(command) for command in target.commands],
                )
                target.commands.clear()
