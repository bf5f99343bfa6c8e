"""What a slow link costs, attached and detached. It needs the tests' sshd.

    ./run test -- -s benchmarks/latency.py -p tests.conftest

A relay on loopback delays each direction. Round trips are the extra time over that of the same
work without the delay. The relay accepts a connection at once, so TCP's own round trip is added.
"""

import json
import time
from statistics import median

from tests.support import suite_file
from tests.targets.places import Bench
from tests.workflows.test_detached import host  # noqa: F401

ROUND_TRIP = 0.05
ROUNDS = 5
NOISY_COMMAND = "echo result; echo note >&2"


def round_trips(link, seconds_of):
    extra = []
    for _ in range(ROUNDS):
        link.round_trip = 0
        direct = seconds_of()
        link.round_trip = ROUND_TRIP
        extra.append(seconds_of() - direct)
    return median(extra) / ROUND_TRIP


def test_opening(sshd, tmp_path):
    def seconds():
        began = time.perf_counter()
        with Bench(sshd.on, tmp_path):
            return time.perf_counter() - began

    count = 1 + round_trips(sshd.link, seconds)
    print(f"\nOpening a target takes {count:.1f} round trips.")
    assert round(count) <= 10


def test_an_attached_sample(sshd, tmp_path):
    def seconds():
        with Bench(sshd.on, tmp_path) as bench:
            began = time.perf_counter()
            for _ in range(40):
                bench.sh(NOISY_COMMAND)
            return (time.perf_counter() - began) / 40

    count = round_trips(sshd.link, seconds)
    print(f"\nAn attached sample takes {count:.2f} round trips.")
    assert round(count) == 1


def test_a_detached_sample(user, host):  # noqa: F811
    """A run's time is taken on its machine, from the first sample to the last."""
    host.link.round_trip = ROUND_TRIP
    stamps = user.folder / "stamps"
    file = suite_file(user, a=f"date +%s.%N >>{stamps}; {NOISY_COMMAND}")

    def seconds(*flags):
        stamps.write_text("")
        done = user("bench.run", file, "--repeats=1500", "--format=json", *flags)
        if flags:
            user("bench.attach", json.loads(done.out)["id"])
        first, *middle, last = map(float, stamps.read_text().split())
        return (last - first) / (len(middle) + 1)

    pairs = [(seconds(), seconds("--on", host.on, "--detach")) for _ in range(ROUNDS)]
    local, detached = map(median, zip(*pairs, strict=True))
    print(
        f"\nA local sample takes {local * 1e3:.2f} ms and a detached one {detached * 1e3:.2f} ms, "
        f"ratio {detached / local:.2f}."
    )
    assert detached <= 1.2 * local
