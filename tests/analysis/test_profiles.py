"""Which functions a comparison of two sampled profiles lists."""

import random
from collections import Counter

from benchlab.analysis import profiles

COSTS = {"main": 60, "parse": 5, **{f"other{number}": 3.5 for number in range(10)}}


def sampled(costs, rng, error=1):
    """Five rounds of 1,000 samples, scaled to a measured total that is off by `error`."""
    stacks = [(name,) for name in costs]
    rounds = [Counter(rng.choices(stacks, list(costs.values()), k=1000)) for _ in range(5)]
    whole = profiles.scaled(sum(rounds, Counter()), sum(costs.values()) * error)
    return profiles.Costs(whole, rounds)


def listed(changed, rng):
    sides = sampled(COSTS, rng), sampled(changed, rng, rng.uniform(0.95, 1.05))
    return [each.name for each in profiles.function_changes(*sides, (0.95, 1.05))]


def test_noise_names_nothing_and_a_minor_function_that_tripled_is_named_alone():
    rng = random.Random(1)
    assert sum(bool(listed(COSTS, rng)) for _ in range(40)) <= 1
    assert sum(listed(COSTS | {"parse": 15}, rng) == ["parse"] for _ in range(40)) >= 38


def test_a_stack_of_the_start_up_is_dropped_from_both_sides_or_from_none():
    def side(imports, work):
        return {("main", "import"): imports, ("main", "work"): work}

    long, brief = [side(10, 100), side(30, 100)], [side(20, 10), side(10, 10)]
    assert [list(each) for each in profiles.without_start_up(long, brief)] == [
        [("main", "work")]
    ] * 2
