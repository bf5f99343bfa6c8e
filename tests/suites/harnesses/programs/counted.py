"""A benchmark of STEPS steps behind an untimed set-up, for pytest-benchmark, asv and pyperf."""

import os

STEPS, SET_UP = int(os.environ.get("STEPS", 1)), int(os.environ.get("SET_UP", 1))


def spin(steps):
    total = 0
    for step in range(steps):
        total += step
    return total


def test_work(benchmark):
    spin(SET_UP)
    benchmark(spin, STEPS)


class Work:
    def setup(self):
        spin(SET_UP)

    def time_work(self):
        spin(STEPS)


if __name__ == "__main__":
    import pyperf

    spin(SET_UP)
    pyperf.Runner(loops=2, values=2).bench_func("work", spin, STEPS)
