"""Made-up cases, for what no quick real run would give."""

import random

from benchlab.results.record import Case, Metric


def timed(name, seconds, params=None, *, count=10, **fields):
    """A case whose samples lie within 0.1% of some seconds, and have exactly that median."""
    offsets = [step / count / 1000 for step in range(1 - count, count, 2)]
    random.Random(f"{name}{fields.get('side')}").shuffle(offsets)
    samples = [seconds * (1 + offset) for offset in offsets]
    return Case(name, params or {}, metrics={"time": Metric("s", "lower", samples)}, **fields)


def failed(name, message="It broke.", params=None, **fields):
    return Case(name, params or {}, "failed", message=message, **fields)
