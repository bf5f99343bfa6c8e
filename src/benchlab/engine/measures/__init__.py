"""What `--count` can count. Each name in `run_options.MEASURES` is a module here."""

from importlib import import_module

from benchlab.engine.measures.base import Measure


def find_measure(name: str) -> Measure:
    measure: Measure = import_module(f"{__name__}.{name}").MEASURE
    return measure
