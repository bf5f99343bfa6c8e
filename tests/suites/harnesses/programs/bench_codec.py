"""Each iteration sleeps, which a busy machine disturbs far less than computing."""

import os
import time

import pytest

FAULT = os.environ.get("FAULT")


@pytest.mark.parametrize("micros", [2000, 3000], ids=["small one", "large/one"])
def test_encode(benchmark, micros):
    benchmark.extra_info["allocations"] = 3
    benchmark(time.sleep, micros / 1e6)


def test_parse(benchmark):
    if FAULT == "skip":
        pytest.skip("no input")
    if FAULT == "crash":
        os.abort()
    if FAULT == "exit":
        pytest.exit("enough", returncode=0)
    assert FAULT != "error", "bad input"
    benchmark(time.sleep, 40e-6 * (100 + int(os.environ.get("EXTRA_PERCENT", 0))))
    assert FAULT != "late", "bad input"


def test_without_a_benchmark():
    pytest.fail("only benchmarks should run")
