"""Reports that are compressed, or very large."""

import gzip
import json
import tracemalloc

import pytest

from benchlab.errors import BadInput
from benchlab.results.importing import reading
from benchlab.tasks.status import guarded
from tests.suites.harnesses.test_captured import CAPTURED
from tests.suites.harnesses.test_import import imported


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(reading, "MAX_FILE_BYTES", 4_000_000)
    monkeypatch.setattr(reading, "MAX_RESULT_BYTES", 1_000_000)


def test_a_compressed_report_reads_like_the_plain_one(tmp_path):
    path = tmp_path / "pyperf.json.gz"
    path.write_bytes(gzip.compress((CAPTURED / "pyperf.json").read_bytes()))
    assert imported(path).cases == imported(CAPTURED / "pyperf.json").cases
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(BadInput, match="damaged gzip"):
        imported(path)


@pytest.mark.parametrize(
    ("megabytes", "pack", "message"),
    [
        (2, bytes, "limit of 1 MB of results"),
        (2, gzip.compress, "limit of 1 MB of results"),
        (5, bytes, "larger than the limit of 4 MB"),
        (5, gzip.compress, "unpacks to more than the limit of 4 MB"),
    ],
)
def test_a_report_past_a_limit_is_refused(tmp_path, small_limits, megabytes, pack, message):
    path = tmp_path / "report"
    path.write_bytes(pack(b"[" + b"{},\n" * 250_000 * megabytes))
    with pytest.raises(BadInput, match=message):
        imported(path)


def test_the_raw_rounds_of_pytest_benchmark_are_never_parsed(tmp_path, small_limits):
    entry = {"fullname": "test_a", "stats": {"data": [1.25e-7] * 100_000, "median": 1.25e-7}}
    path = tmp_path / "report.json"
    path.write_text(json.dumps({"machine_info": {}, "benchmarks": [entry]}, indent=4))
    assert imported(path).cases[0].metrics["time"].samples == [1.25e-7]
    tracemalloc.start()
    reading.SavedResults(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * path.stat().st_size


def test_a_lack_of_memory_ends_in_one_line(capsys, monkeypatch):
    monkeypatch.setattr("sys.excepthook", None)  # `guarded` sets a hook of its own.
    assert guarded(lambda: len(bytearray(2**62))) == 3
    assert capsys.readouterr().err.startswith("error: benchlab ran out of memory.")
