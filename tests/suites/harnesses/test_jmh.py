"""JMH, which no registry of CI has. A stand-in replays the listings of the real one."""

import json
import re

import pytest

from tests.suites.harnesses.test_captured import CAPTURED
from tests.suites.harnesses.test_import import imported
from tests.suites.harnesses.test_reports import REPORTS

# The listings are those of a class with these benchmarks:
#   cold    @BenchmarkMode(SingleShotTime)
#   both    @BenchmarkMode({SingleShotTime, AverageTime})
#   warmed  @Warmup(iterations = 5, time = 1)
#   own     @Warmup(iterations = 0) @Measurement(iterations = 2, time = 100 ms)
#   plain   no annotation, and two values of a @Param
NAMES = ["both", "cold", "own", "plain", "warmed"]
_STAND_IN = f"""#!/bin/sh
case "$*" in
*-bm=ss*-wi=1*only-listing*) cat {CAPTURED}/jmh-listing-ss-warmed.log ;;
*-bm=ss*only-listing*) cat {CAPTURED}/jmh-listing-ss.log ;;
*only-listing*) cat {CAPTURED}/jmh-listing-plain.log ;;
*) for word; do case $word in -rff=*) cp {CAPTURED}/jmh-modes.json "${{word#*=}}" ;; esac; done ;;
esac
"""


@pytest.fixture
def launches(sample, user):
    """Takes a sample, and gives the benchmarks of each launch with its flags."""

    def take(*flags, wanted=None):
        sample("jmh", [str(user.write("jmh", _STAND_IN, executable=True)), *flags], wanted)
        found = []
        for argv in (step.command.argv for step in sample.site.steps if step.stage == "run"):
            excluded = [word[3:] for word in argv if word.startswith("-e=")]
            names = [n for n in NAMES if not any(re.search(e, f"demo.B.{n}") for e in excluded)]
            others = [word for word in argv[1:] if not word.startswith(("-e=", "-rf"))]
            found.append((" ".join(names), " ".join(others)))
        return sorted(found)

    return take


def test_single_shots_and_annotations_get_none_of_our_defaults(sample, launches):
    assert launches() == [
        ("both", "-f=1 -bm=ss"),
        ("both", "-f=1 -wi=3 -w=500ms -i=1 -r=500ms -bm=avgt"),
        ("cold own", "-f=1"),
        ("plain", "-f=1 -wi=3 -w=500ms -i=1 -r=500ms"),
        ("warmed", "-f=1 -i=1 -r=500ms"),
    ]
    lost = [each.name for each in sample.results if "gave no result" in (each.message or "")]
    assert {"demo.B.cold", "demo.B.plain", "demo.B.plain #2"} <= set(lost)


def test_a_flag_with_an_attached_value_counts_as_given(launches):
    assert launches("-f2", "-r1s", wanted=lambda name: "plain" in name) == [
        ("plain", "-f=2 -r=1s -wi=3 -w=500ms -i=1")
    ]


def test_the_listing_is_read_through_a_wrapper_and_a_redirection(sample, user):
    java = user.write("java", _STAND_IN, executable=True)
    line = f"env -i {java} -v EXTRA > log"
    sample("jmh", ["sh", "-c", line], lambda name: "cold" in name)
    assert "-wi" not in sample.last.command.argv[-1]
    assert r"-e=^(demo\.B\.plain)$" in sample.last.command.argv[-1]


def test_results_for_other_numbers_of_threads_stay_apart(user):
    entry = json.loads((REPORTS / "jmh-gc-time.json").read_text())[0]
    path = user.write("jmh.json", json.dumps([entry, {**entry, "threads": 8}]))
    assert [case.params for case in imported(path).cases] == [{"threads": "1"}, {"threads": "8"}]


def test_an_iteration_without_a_collection_counts_as_0(user):
    entries = json.loads((REPORTS / "jmh-gc-time.json").read_text())
    never = {"gc.count": {"score": 0, "scoreUnit": "counts", "rawData": [[0, 0, 0, 0]]}}
    second_fork = {"gc.time": {"score": 8, "scoreUnit": "ms", "rawData": [[], [8]]}}
    two_forks = {"score": 2, "scoreUnit": "ms/op", "rawData": [[2, 2], [2, 2]]}
    entries += [
        {**entries[0], "benchmark": "never", "secondaryMetrics": never},
        {**entries[0], "benchmark": "late", "secondaryMetrics": second_fork},
    ]
    entries[-1]["primaryMetric"] = two_forks
    cases = imported(user.write("jmh.json", json.dumps(entries))).cases
    assert [case.metrics["gc.time"].samples for case in cases] == [[0.003], [0.01], [0], [0, 0.004]]


def test_kotlinx_benchmark_spells_a_second_sec():
    [case] = imported(REPORTS / "kotlinx-ops-sec.json").cases
    assert case.metrics["time"].samples == pytest.approx([500e-9])
    assert case.metrics["throughput"].samples == pytest.approx([2e6])
