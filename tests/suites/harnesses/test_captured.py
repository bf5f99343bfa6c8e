"""Harnesses that CI does not install. A stand-in replays what the real one wrote, in captured/."""

from pathlib import Path

import pytest

from benchlab.suites.base import Failure
from benchlab.suites.harnesses.sampling import recognise

CAPTURED = Path(__file__).parent / "captured"

_STAND_IN = """#!/bin/sh
cat "$LOG"
for word; do
    case $word in -rff=* | --outputJson=*) cp "$REPORT" "${word#*=}" ;; esac
done
exit "${STATUS:-0}"
"""


@pytest.fixture
def stand_in(tmp_path):
    path = tmp_path / "stand-in"
    path.write_text(_STAND_IN)
    path.chmod(0o755)
    return str(path)


def test_jmh_names_a_failure_that_only_its_log_shows(sample, stand_in):
    files = {"LOG": f"{CAPTURED}/jmh-failure.log", "REPORT": f"{CAPTURED}/jmh-modes.json"}
    failed = sample("jmh", [stand_in, "-wi", "9"], **files)["demo.Codec.encode"]
    assert (failed.status, failed.params) == ("failed", {"millis": 2})
    assert "bad input" in failed.message
    assert [result.status for result in sample.results] == ["passed", "passed", "failed"]
    assert "-wi=3" not in sample.last.command.argv
    sample("jmh", [stand_in], lambda name: "parse" in name, **files)
    assert r"-e=^(demo\.Codec\.encode)$" in sample.last.command.argv


def test_vitest_fails_a_benchmark_that_threw_although_it_exits_0(sample, stand_in):
    files = {"LOG": f"{CAPTURED}/vitest.log", "REPORT": f"{CAPTURED}/vitest.json"}
    results = sample("vitest", [stand_in], **files)
    assert {name: result.status for name, result in results.items()} == {
        "codec.bench.js > parse": "failed",
        "codec.bench.js > encode (all) > small": "passed",
        "codec.bench.js > encode (all) > large": "skipped",
    }
    assert recognise(sample.last.outcome) == "vitest"
    sample("vitest", [stand_in], lambda name: "small" in name, **files)
    assert "--testNamePattern=(small)$" in sample.last.command.argv


def test_llama_bench_has_the_settings_that_vary_as_params(sample, stand_in):
    log = f"{CAPTURED}/llama-bench.jsonl"
    sample("llama-bench", [stand_in, "-o", "jsonl"], LOG=log)
    assert [(result.name, result.params) for result in sample.results] == [
        (name, {"n_batch": batch}) for batch in (4, 8) for name in ("pp8 @ d4", "tg4 @ d4")
    ]
    time, throughput = sample.results[0].metrics.values()
    assert time.value * throughput.value == pytest.approx(8)
    with pytest.raises(Failure, match="exit status 1"):
        sample("llama-bench", [stand_in], LOG=log, STATUS="1")
