"""Listings that only USB and wireless devices give, through the stand-in client in adb/bin."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchlab.targets.hops.adb import parse_devices
from benchlab.targets.hops.bridge import BridgeDevice

FIXTURES = Path(__file__).with_name("adb")
WIRELESS = "adb-BOARD0001-q7Zk (2)._adb-tls-connect._tcp"


@pytest.fixture
def listing(monkeypatch):
    monkeypatch.setenv("PATH", f"{FIXTURES}/bin:{os.environ['PATH']}")
    monkeypatch.delenv("ANDROID_SERIAL", raising=False)
    return lambda name: monkeypatch.setenv("LISTING", str(FIXTURES / f"{name}.txt"))


def listed(user):
    devices = user("lab.list", "--format=json").json()["devices"]
    return {device["on"]: device["state"] for device in devices if device["bridge"] == "adb"}


def test_a_wireless_serial_with_a_space(user, listing):
    listing("spaced-serial")
    assert listed(user) == {f"adb:{WIRELESS}": "ready"}
    for on in ("adb", f"adb:{WIRELESS}"):
        assert user("lab.run", "--on", on, "echo fine").out == "fine\n"


def test_devices_that_share_a_serial_are_named_by_their_usb_path(user, listing):
    listing("shared-serial")
    assert list(listed(user)) == ["adb:usb:1-2", "adb:usb:1-3"]
    for on in ("adb", "adb:BOARD0001"):
        message = user("lab.run", "--on", on, "echo fine", status=2).err
        assert "--on: adb:usb:1-2, adb:usb:1-3." in message
    assert user("lab.run", "--on=adb:usb:1-3", "echo fine").out == "fine\n"


def test_a_device_that_is_authorizing_gets_the_advice_for_an_unauthorised_one(user, listing):
    listing("authorizing")
    assert "allow debugging" in user("lab.run", "--on=adb", "true", status=3).err


def test_a_device_that_refuses_a_shell_is_quoted(user, listing):
    listing("one-device")
    done = user("lab.run", "--on=adb", "true", env={"REFUSE": 1}, status=3)
    assert "Shell access is locked on this device." in done.err


@given(
    serial=st.from_regex(r"[A-Za-z0-9][\w.:-]{0,30}( \(\d\)[\w.-]{0,20})?", fullmatch=True)
    | st.just("(no serial number)"),
    state=st.sampled_from(["offline", "bootloader", "sideload"]),
    path=st.sampled_from(["", "usb:1-2.4", "0-1"]),
)
def test_any_row_keeps_its_serial(serial, state, path):
    row = f"{serial:22} {state} {path} product:a model:B device:device transport_id:1"
    (device,) = parse_devices(f"List of devices attached\r\n{row}\r\n")
    assert (device, device.usb_path) == (BridgeDevice(serial, state, "B"), path)
