"""What only adb and hdc have: devices that come and go, and clients that cannot be trusted."""

import json
import os
import random

import pytest

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.targets.hops import adb as adb_hop
from benchlab.targets.hops import hdc as hdc_hop
from benchlab.targets.hops.bridge import BridgeDevice
from tests.support import sampled, samples, shared, suite_file, wait_until
from tests.targets.places import Bench, reach

pytestmark = pytest.mark.slow


def captured(file, case):
    records = map(json.loads, shared(f"data/bridges/{file}.jsonl").read_text().splitlines())
    return next(record["stdout"] for record in records if record["case"] == case)


@pytest.mark.parametrize(
    ("file", "case", "expected"),
    [
        ("adb-29.0.6", "devices -l", {"127.0.0.1:5555": "ready"}),
        ("adb-36.0.0", "devices -l", {"127.0.0.1:5555": "ready"}),
        ("adb-34.0.5", "two devices", {"127.0.0.1:5555": "ready", "localhost:5555": "ready"}),
        ("adb-34.0.5", "devices offline", {"127.0.0.1:5555": "offline"}),
        ("adb-34.0.5", "no devices", {}),
        (
            "hdc-3.1.0e",
            "list -v after refused",
            {"127.0.0.1:8711": "ready", "127.0.0.1:8799": "offline"},
        ),
        ("hdc-3.1.0e", "unauthorized list -v", {"127.0.0.1:8711": "unauthorised"}),
        ("hdc-3.1.0e", "empty -v", {}),
        ("hdc-3.2.0f", "list -v", {"127.0.0.1:8711": "ready"}),
        ("hdc-3.2.0f", "empty -v", {}),
    ],
)
def test_captured_listings(file, case, expected):
    parse = (adb_hop if file.startswith("adb") else hdc_hop).parse_devices
    assert {device.serial: device.state for device in parse(captured(file, case))} == expected


def test_adb_rows_that_only_usb_gives():
    rows = [
        "List of devices attached",
        "R58M12ABCDE            device usb:1-2 product:beyond model:SM_G973F transport_id:4",
        "0A1B2C                 unauthorized usb:1-3 transport_id:5",
        "0D4E5F                 no permissions (missing udev rules? user is in the plugdev group); "
        "see [url] usb:1-4",
    ]
    assert adb_hop.parse_devices("\r\n".join(rows)) == [
        BridgeDevice("R58M12ABCDE", "ready", "SM_G973F"),
        BridgeDevice("0A1B2C", "unauthorised"),
        BridgeDevice("0D4E5F", "no permissions (missing udev rules? user is in the plugdev group)"),
    ]


def test_no_adb_device(user, adb):
    assert "adb finds no device" in user("lab.run", "--on=adb", "true", status=3).err


def test_of_several_adb_devices_one_must_be_named(user, adbd, second_adbd):
    message = user("lab.run", "--on=adb", "true", status=2).err
    assert adbd.on in message
    assert second_adbd.on in message
    user(
        "lab.run",
        "--on=adb",
        "touch /data/local/tmp/chosen",
        env={"ANDROID_SERIAL": second_adbd.serial},
    )
    assert [device.path("/data/local/tmp/chosen").exists() for device in (adbd, second_adbd)] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("state", "others", "status", "hint"),
    [
        (None, {}, 3, "finds no device"),
        ("Offline", {}, 3, "is offline"),
        ("Unauthorized", {}, 3, "is unauthorised"),
        ("Connected", {"SECOND": "Connected"}, 2, "hdc:SECOND"),
        ("Connected", {"FORMER": "Offline"}, 0, ""),
    ],
)
def test_each_state_of_an_hdc_device_has_its_own_message(user, hdc, state, others, status, hint):
    hdc.others = others
    hdc.set_state(state)
    assert hint in user("lab.run", "--on=hdc", "true", status=status).err


def test_a_missing_client_is_bad_input(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match="no hdc on the PATH"), Bench("hdc", tmp_path):
        pass


@pytest.mark.parametrize("rig", ["adbd", "hdc"])
def test_output_that_looks_like_the_clients_errors_is_the_commands_own(request, tmp_path, rig):
    with Bench(request.getfixturevalue(rig).on, tmp_path) as bench:
        assert (
            bench.sh(
                "echo '[Fail]Not match target founded'; echo 'error: device offline' >&2; exit 1"
            ).status
            == 1
        )
        assert (bench.out, bench.err) == (
            b"[Fail]Not match target founded\n",
            b"error: device offline\n",
        )


@pytest.mark.parametrize("fault", ["kill", "freeze"])
@pytest.mark.parametrize("rig", ["adbd", "hdc"])
def test_a_dead_or_frozen_daemon_is_a_lost_link_and_never_a_status(request, tmp_path, rig, fault):
    device = request.getfixturevalue(rig)
    with Bench(device.on, tmp_path, silence=2) as bench:
        getattr(device, fault)()
        with pytest.raises(LinkLost):
            bench.sh("true")
        device.thaw()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [("grep -v @over", "reply to a call was cut off"), ("cat >/dev/null", "call gave no reply")],
)
def test_a_call_without_its_end_is_a_lost_link_that_says_so(adbd, tmp_path, spoil, cause):
    adbd.adb.act_old()
    with Bench(adbd.on, tmp_path) as bench:
        adbd.adb.wrap(f'"$adb" "$1" "$2" shell -x -tt "$4" | {spoil}; exit 0')
        with pytest.raises(LinkLost, match=cause):
            bench.sh("echo 42")


def test_a_run_takes_a_sample_again_when_its_reply_was_cut_off(user, adbd):
    ran, cut = adbd.path("/data/ran"), user.folder / "cut"
    adbd.adb.wrap(f"""
        case $3 in features) exit ;; shell) ;; *) exec "$adb" "$@" ;; esac
        reply=$("$adb" "$1" "$2" shell -x -tt "$4")
        [ -f {ran} ] && mkdir {cut} 2>/dev/null && reply=${{reply%@over*}}
        printf '%s\\n' "$reply"
        exit 0
    """)
    suite = suite_file(user, a="echo >>/data/ran")
    user("bench.run", suite, "--on", adbd.on, "--repeats=3", "--warmup=0")
    assert len(samples(user.cases()["a"])) == 3
    [retry] = user.record()["retries"]
    assert "cut off" in retry["cause"]
    assert ran.read_text().count("\n") == 4


def test_a_push_that_only_claims_success_is_found_out(adbd, tmp_path):
    adbd.adb.act_old()
    with Bench(adbd.on, tmp_path) as bench:
        adbd.adb.wrap('case $3 in push) echo "1 file pushed."; exit 0 ;; esac')
        with pytest.raises(LabFault):
            bench.target.stage(bench.write("program", os.urandom(5000)))


@pytest.mark.parametrize("place", ["ssh", "adb", "ssh+adb"])
def test_a_second_run_sends_only_what_changed(user, request, place):
    on = reach(request, place)
    link = request.getfixturevalue("sshd" if place.startswith("ssh") else "adbd").link
    dice = random.Random(1)
    for index in range(4):
        user.write(f"data/{index}", dice.randbytes(500_000))
    suite_file(user, top="files = ['data']", a="cmp data/0 data/0")

    def megabytes_sent():
        before = link.sent
        user("bench.run", "suite.toml", "--on", on, "--repeats=1")
        return round((link.sent - before) / 500_000) / 2

    assert [megabytes_sent(), megabytes_sent()] == [2, 0]
    user.write("data/2", dice.randbytes(500_000))
    assert megabytes_sent() == 0.5


def test_small_files_travel_together(hdc, tmp_path):
    with Bench(hdc.on, tmp_path) as bench:
        for index in range(5):
            bench.write(f"many/{index}", b"%d" % index)
        before = len(hdc.calls())
        there = bench.target.stage(bench.folder / "many")
        assert sum("file send" in call for call in hdc.calls()[before:]) == 1
        bench.sh("cat *", cwd=there)
        assert bench.out == b"01234"


def test_a_run_warns_of_a_coarse_clock(user, adbd):
    adbd.use_busybox(shell="dash")
    done = user("bench.run", suite_file(user, a="true"), "--on", adbd.on, "--repeats=1")
    assert user.record()["members"][0]["facts"]["clock"] == "/proc/uptime"
    assert "steps of 10 ms" in done.out


def test_a_resume_never_lands_on_another_device(user, hdc):
    process = user.start(
        "bench.run", suite_file(user, a="sleep 0.1"), "--on=hdc", "--out=run", "--repeats=1000"
    )
    wait_until(lambda: sampled(user.folder / "run"), "a sample")
    process.terminate()
    process.wait()
    hdc.others = {"SECOND": "Connected"}
    hdc.set_state(None)
    assert f"{hdc.key} on this machine is not found" in user("bench.resume", "run", status=3).err
