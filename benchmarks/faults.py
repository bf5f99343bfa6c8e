"""200 seeded faults against the real sshd and adbd. It needs what the tests' rigs need.

./run test -- -s benchmarks/faults.py -p tests.conftest
"""

import pytest

from tests import campaign


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("rig", ["sshd", "adbd"])
def test_campaign(user, request, rig):
    tally = getattr(campaign, f"on_{rig}")(user, request.getfixturevalue(rig), seed=2026).survive(
        100
    )
    print(f"\n{rig}:", ", ".join(f"{count} {what}" for what, count in tally.items()))
    assert sum(tally[fault] for fault in campaign.FAULTS) == 100
