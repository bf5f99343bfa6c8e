"""`--cool-to` and `--governor`: controlling a machine's temperature and CPU frequency."""

import shlex
import time
from collections.abc import Callable

from benchlab.errors import BadInput, LabFault
from benchlab.lab.lease import LeaseFolder
from benchlab.targets.base import Target
from benchlab.targets.facts import hottest
from benchlab.targets.scripts import script_source
from benchlab.text import require_known

COOLING_INTERVAL = 1.0


def cool_down(target: Target, limit: float, timeout: float, pause: Callable[[float], None]) -> None:
    """Wait for up to `timeout` seconds until no thermal zone is above `limit` degrees."""
    deadline = time.monotonic() + timeout
    announced = False
    while (degrees := _temperature(target)) > limit:
        if time.monotonic() >= deadline:
            raise LabFault(
                f"{target.name} is still at {degrees:g} °C after {timeout:g} s. "
                "Raise --cool-to or --wait."
            )
        if not announced:
            target.settings.notify(
                f"Waiting for {target.name} to cool from {degrees:g} °C to {limit:g} °C."
            )
            announced = True
        pause(COOLING_INTERVAL)


def set_governor(leases: LeaseFolder, name: str, governor: str) -> None:
    """Set every CPU's governor. The old ones are put back when the last lease ends."""
    script = 'cat "$policies"/policy*/scaling_available_governors 2>/dev/null; true'
    offered = set(leases.call(script).split())
    if not offered:
        raise BadInput(f"{name} has no CPU governor to set. Leave out --governor.")
    require_known(governor, offered, f"--governor: {name} does not offer '{governor}'.")
    leases.call(f"set_governors {shlex.quote(governor)}")


def _temperature(target: Target) -> float:
    try:
        return hottest(target.shell(script_source("thermal")))
    except ValueError:
        raise BadInput(
            f"{target.name} has no temperature sensor that can be read. Leave out --cool-to."
        ) from None
