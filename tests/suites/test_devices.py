import os
from pathlib import Path

import pytest

from benchlab.errors import BadInput
from benchlab.suites.devices import with_device


@pytest.fixture(autouse=True)
def _named_targets(_own_lab):
    Path(os.environ["BENCHLAB_LAB"]).write_text(
        'targets.phone.on = "ssh:lab+adb:A"\ntargets.gate.on = "ssh:lab"\n'
    )


@pytest.mark.parametrize(
    ("on", "serial", "expected"),
    [
        (None, "", "adb"),
        (None, "A", "adb:A"),
        ("hdc", "127.0.0.1:5555", "hdc:127.0.0.1:5555"),
        ("ssh:lab+adb", "A", "ssh:lab+adb:A"),
        ("ssh:lab", "A", "ssh:lab+adb:A"),
        ("gate", "", "gate+adb"),
        ("phone", "A", "phone"),
        ("adb:A,hdc:B", "", "adb:A,hdc:B"),
    ],
)
def test_a_device_flag_completes_the_last_hop(on, serial, expected):
    assert with_device(on, flag="-d", bridge="adb", serial=serial) == expected


@pytest.mark.parametrize("on", ["local", "docker:bolt", "adb:A", "phone", "adb:A,adb:B", "slurm"])
def test_a_device_flag_cannot_contradict_the_last_hop(on):
    with pytest.raises(BadInput, match="conflicts with --on"):
        with_device(on, flag="-d", bridge="adb", serial="B")
