import pytest

from benchlab.errors import BadInput
from benchlab.lab.file import Lab
from benchlab.targets.address import parse_on

LAB = Lab(
    targets={
        "gate": {"on": "ssh:gate", "init": "a"},
        "phone": {"on": "gate+adb:X", "init": "b"},
        "o": {"on": "o"},
    },
    pools={"all": ["phone", "local"]},
)


def hops(on, **options):
    return {each.name: "+".join(map(str, each.hops)) for each in parse_on(on, LAB, **options)}


def test_chains_pools_and_names():
    assert hops(None) == {"local": ""}
    assert hops(" SSH:Lab + adb:127.0.0.1:5555,all") == {
        "SSH:Lab + adb:127.0.0.1:5555": "ssh:Lab+adb:127.0.0.1:5555",
        "phone": "ssh:gate+adb:X",
        "local": "",
    }
    assert hops("gate+slurm:p", jobs=2) == dict.fromkeys(
        ["gate+slurm:p#1", "gate+slurm:p#2"], "ssh:gate+slurm:p"
    )


def test_each_named_target_keeps_its_own_table():
    (phone,) = parse_on("phone", LAB)
    assert (phone.table["init"], phone.outer_tables[0]["init"]) == ("b", "a")


@pytest.mark.parametrize(
    "on", ["", "ssh", "adb:", "docker: ", "a,,b", "ssh:-oProxyCommand=x", "local:x", "o"]
)
def test_an_empty_or_odd_selector_never_picks_a_target(on):
    with pytest.raises(BadInput):
        parse_on(on, LAB)
