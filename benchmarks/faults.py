"""1,000 seeded faults against the real sshd and adbd. It needs what the tests' rigs need.

    ./run test -- -s benchmarks/faults.py -p tests.conftest

The eight parts mostly wait, so they can run side by side: add `-n 8 -rP` in place of `-s`.
"""

import pytest

from tests import campaign

FAULTS_IN_EACH_PART = 125


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("seed", [1, 2, 3, 4])
@pytest.mark.parametrize("rig", ["sshd", "adbd"])
def test_campaign(user, request, rig, seed):
    with campaign.against(user, request, rig, seed) as faults:
        tally = faults.survive(FAULTS_IN_EACH_PART)
    assert sum(tally[fault] for fault in campaign.FAULTS) == FAULTS_IN_EACH_PART
