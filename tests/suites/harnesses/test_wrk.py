"""The real wrk, against a server of this process on loopback."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.suites.base import Failure
from benchlab.suites.harnesses.sampling import recognise
from tests.suites.harnesses.test_captured import CAPTURED
from tests.suites.harnesses.test_import import imported
from tests.support import need_programs

PAUSE = 0.02
BODY = b"x" * 5000


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        time.sleep(PAUSE)
        if self.path == "/never":
            self.rfile.read()
        if self.path in ("/dropped", "/never"):
            self.close_connection = True
            return
        status = self.path.strip("/")
        self.wfile.write(f"HTTP/1.1 {status} -\r\nContent-Length: 5000\r\n\r\n".encode() + BODY)


@pytest.fixture
def wrk():
    need_programs("wrk")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # wrk hangs up in the middle of its last request.
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield lambda path, *flags: [
            *("wrk", "-t1", "-c1", *flags),
            f"http://127.0.0.1:{server.server_port}/{path}",
        ]
        server.shutdown()


def test_throughput_gates_and_latencies_are_in_seconds(sample, wrk):
    metrics = sample("wrk", wrk("200"))["requests"].metrics
    name, throughput = next(iter(metrics.items()))
    assert (name, throughput.unit, throughput.better) == ("throughput", "req/s", "higher")
    assert 0 < throughput.value <= 1 / PAUSE
    assert PAUSE <= metrics["latency_p99"].value <= metrics["latency_max"].value < 2
    assert (metrics["latency_p99"].unit, metrics["latency_p99"].better) == ("s", "lower")
    assert metrics["response_size"].value == pytest.approx(len(BODY), rel=0.05)
    assert recognise(sample.last.outcome) == "wrk"


@pytest.mark.parametrize(
    ("path", "message"),
    [("500", "status of 400 or above"), ("dropped", "socket errors"), ("never", "No request")],
)
def test_a_server_that_does_not_work_fails(sample, wrk, path, message):
    result = sample("wrk", wrk(path, "-d2s" if path != "never" else "-d1s"))["requests"]
    assert (result.status, result.metrics) == ("failed", {})
    assert message in result.message


@pytest.mark.parametrize("script", ["absent.lua", "broken.lua"])
def test_a_script_that_wrk_ignores_fails(sample, wrk, script):
    Path(sample.cwd, "broken.lua").write_text("wrk.method = = 'POST'")
    with pytest.raises(Failure, match=f"could not load its script: {script}"):
        sample("wrk", wrk("200", "-d1s", "-s", script))


def test_saved_launches_with_the_same_settings_are_one_case(tmp_path):
    text = (CAPTURED / "wrk.txt").read_text()
    path = tmp_path / "wrk.txt"
    path.write_text(text * 2 + text.replace("1 connections", "8 connections")[:-60])
    whole, cut = imported(path).cases
    assert (whole.params, len(whole.metrics["throughput"].samples)) == ({"connections": "1"}, 2)
    assert (cut.params, cut.status) == ({"connections": "8"}, "failed")


@given(st.integers(1, 99999), st.sampled_from([("us", 1e-6), ("ms", 1e-3), ("s ", 1), ("m ", 60)]))
def test_a_latency_is_read_in_each_of_wrks_units(tmp_path_factory, hundredths, unit):
    spelling, seconds = unit
    lines = (CAPTURED / "wrk.txt").read_text().splitlines()
    new = f"     99%{hundredths / 100:8.2f}{spelling}"
    path = tmp_path_factory.getbasetemp() / "wrk.txt"
    path.write_text("\n".join(new if line.startswith("     99%") else line for line in lines))
    metric = imported(path).cases[0].metrics["latency_p99"]
    assert metric.samples == [pytest.approx(hundredths / 100 * seconds)]
    assert metric.resolution == pytest.approx(seconds / 100)
