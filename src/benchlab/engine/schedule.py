"""What runs, and in which order."""

import random
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from benchlab.engine.request import Variant
from benchlab.errors import BadInput
from benchlab.masking.secrets import known
from benchlab.results.masking import mask_params
from benchlab.results.record import Params, Phase, Side, label, varied_params
from benchlab.suites.base import Launch, Plan
from benchlab.suites.site import Shard
from benchlab.text import exclusions, matches_filter, suggestion


class Round(NamedTuple):
    phase: Phase
    number: int

    @property
    def is_added(self) -> bool:
        """Whether the round is only for cases that the first rounds left open or found changed."""
        return self.phase in ("confirm", "layout")


FIRST_WARMUP = Round("warmup", 0)
"""The round whose launches are traced, for their footprints."""


class Group(NamedTuple):
    """One launch on each side. A group stays on one member, and its sides run back to back."""

    key: str
    """The launches' label, with its secrets masked."""
    launches: Mapping[Side | None, Launch]
    variant: int = 0
    """The number of its launches' variant."""
    filters: Sequence[str] = ()
    """The globs that choose among the cases that its launches find. Empty for all."""

    @property
    def finds_cases(self) -> bool:
        return any(launch.finds_cases for launch in self.launches.values())


def make_groups(plans: Mapping[Variant, Plan], shard: Shard | None) -> list[Group]:
    """The launches that pass `--filter` and `--shard`, paired across the sides.

    A launch that finds its own cases is in every shard, and divides them itself.
    """
    groups = _paired(plans)
    if not groups:
        raise BadInput("There is nothing to run: the suite has no case with these options.")
    filters = {each.number: list(map(known().unmask, each.options.filter)) for each in plans}
    chosen = list(filter(None, (_filtered(group, filters[group.variant]) for group in groups)))
    if not chosen:
        globs = filters[groups[0].variant]
        names = {launch.name for plan in plans.values() for launch in plan.launches}
        raise BadInput(f"--filter {' '.join(globs)} matches no case. {suggestion(globs[0], names)}")
    if not shard:
        return chosen
    plain = [group.key for group in chosen if not group.finds_cases]
    own = set(plain[shard.number - 1 :: shard.parts])
    return [group for group in chosen if group.finds_cases or group.key in own]


def _paired(plans: Mapping[Variant, Plan]) -> list[Group]:
    params: dict[Side | None, list[Params]] = defaultdict(list)
    for variant, plan in plans.items():
        params[variant.side] += [launch.params for launch in plan.launches]
    varied = varied_params(*params.values())
    paired: dict[str, tuple[dict[Side | None, Launch], int]] = {}
    secrets = known()
    for variant, plan in plans.items():
        secrets.learn(plan.details)
        for launch in plan.launches:
            if variant.params:
                launch = replace(launch, params={**launch.params, **variant.params})
            common = {key: value for key, value in launch.params.items() if key not in varied}
            secrets.learn([launch.params, launch.name])
            key = label(secrets.mask(launch.name), mask_params(common, secrets))
            launches, _ = paired.setdefault(key, ({}, variant.number))
            if variant.side in launches:
                raise BadInput(
                    f"The case '{key}' is asked for twice. Give each case its own name or params."
                )
            launches[variant.side] = launch
    return [Group(key, *pair) for key, pair in paired.items()]


def _filtered(group: Group, globs: Sequence[str]) -> Group | None:
    """The group with the globs that are left for its own cases, or None if it is not wanted."""
    if not globs:
        return group
    names = {known().unmask(group.key)}
    for launch in group.launches.values():
        names |= {launch.name, label(launch.name, launch.params)}
    excluding = exclusions(globs)
    if matches_filter(names, globs):
        return group._replace(filters=excluding)
    is_excluded = excluding and not matches_filter(names, excluding)
    return group._replace(filters=globs) if group.finds_cases and not is_excluded else None


def first_rounds(warmup: int, repeats: int) -> list[Round]:
    rounds = [Round("warmup", number) for number in range(warmup)]
    rounds += [Round("measure", number) for number in range(repeats)]
    return rounds


def shuffled(
    groups: Sequence[Group], seed: int, when: Round
) -> Iterator[tuple[Group, Side | None]]:
    """One round's order, which depends only on the groups, the seed and the round."""
    generator = random.Random(round_seed(seed, when))
    for group in generator.sample(groups, len(groups)):
        sides = list(group.launches)
        if len(sides) > 1:
            generator.shuffle(sides)
        for side in sides:
            yield group, side


@lru_cache
def round_seed(seed: int, when: Round) -> int:
    return zlib.crc32(f"{seed}/{when.phase}/{when.number}".encode())
