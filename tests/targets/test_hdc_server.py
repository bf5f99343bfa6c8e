"""hdc's server, which the client forks into its caller's process group."""

import time

import pytest

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.lab.lease import Lease
from benchlab.targets.hops import hdc as hdc_hop
from tests.rigs.machine import install
from tests.support import sampled, samples, suite_file, wait_until
from tests.targets.places import Bench

pytestmark = pytest.mark.slow

ON_NETWORK = "127.0.0.1:8711"


@pytest.fixture
def board_on_network(hdc):
    """Its --on. No server is running."""
    hdc.others = {ON_NETWORK: "Connected"}
    hdc.set_state(None)
    hdc.kill_server()
    return f"hdc:{ON_NETWORK}"


def test_the_server_that_a_call_starts_stays(hdc, board_on_network, tmp_path):
    with Bench(board_on_network, tmp_path) as bench:
        assert bench.sh("exit 7").status == 7
    assert ON_NETWORK in hdc.client("-p", "list", "targets").stdout


def test_only_a_new_server_gets_time_to_look_for_usb_devices(hdc, monkeypatch, tmp_path):
    pauses = []
    monkeypatch.setattr(hdc_hop, "time", type("Clock", (), {"sleep": pauses.append}))
    hdc.kill_server()
    for _ in range(2):
        with Bench("hdc", tmp_path):
            assert pauses == [hdc_hop.SERVER_START_SECONDS]


def test_a_run_goes_on_after_the_death_of_the_server(user, hdc, board_on_network):
    file = suite_file(user, a="[ ! -e /data/ran ] || [ -e /data/go ] || sleep 600; : >/data/ran")
    flags = ["--out=run", "--repeats=2", "--warmup=0"]
    process = user.start("bench.run", file, "--on", board_on_network, *flags)
    wait_until(lambda: sampled(user.folder / "run") and "sleep 600" in hdc.processes(), "a sample")
    hdc.path("/data/go").touch()
    hdc.client("kill")
    assert process.wait() == 0, process.stderr.read()
    assert len(samples(user.cases("run")["a"])) == 2
    assert len(user.record("run")["retries"]) == 1


def test_a_failure_after_the_watch_was_cut_off_is_no_result(hdc, tmp_path):
    with Bench(hdc.on, tmp_path) as bench:
        wait_until(lambda: "finish_when_cut_off" in " ".join(hdc.processes()), "the watch")
        assert bench.sh("exit 1").status == 1
        bench.target._link._watch.close_input()
        with pytest.raises(LinkLost):
            wait_until(lambda: bench.sh("exit 1").status != 1, "the link to be lost")


def test_a_device_keeps_its_leases_in_its_own_folder(hdc, tmp_path):
    folder = hdc.path("/data/local/tmp/benchlab-leases")
    with Bench(hdc.on, tmp_path) as bench:
        lease = Lease(bench.target, bench.target)
        lease.acquire(0, time.sleep)
        assert len(list(folder.glob("*.lease"))) == 1
        lease.release()
        folder.rmdir()
        folder.touch()
        with pytest.raises(LabFault, match=r"that all may write\.$"):
            lease.acquire(0, time.sleep)


def test_with_only_hdc_installed_an_adb_target_points_to_it(tmp_path, monkeypatch):
    install(tmp_path / "hdc", "")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match=r"no adb .* --on hdc:KEY"), Bench("adb:KEY", tmp_path):
        pass
