import pytest

from benchlab.errors import BadInput
from benchlab.suites.devices import with_device
from benchlab.targets.address import NamedTargets

NAMED = NamedTargets(targets={"phone": {"on": "ssh:lab+adb:A"}, "gate": {"on": "ssh:lab"}})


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
    assert with_device(on, NAMED, flag="-d", bridge="adb", serial=serial) == expected


@pytest.mark.parametrize("on", ["local", "docker:bolt", "adb:A", "phone", "adb:A,adb:B", "slurm"])
def test_a_device_flag_cannot_contradict_the_last_hop(on):
    with pytest.raises(BadInput, match="conflicts with --on"):
        with_device(on, NAMED, flag="-d", bridge="adb", serial="B")
