"""Facts about a target's machine, gathered the same way everywhere."""

from collections.abc import Callable
from typing import Any

from benchlab.targets.base import Target
from benchlab.targets.scripts import script_source

UNNAMED = "localhost"
"""The host name of every OpenHarmony board, and of many other devices."""


def hottest(readings: str) -> float:
    """The highest of some thermal zones' readings, in degrees Celsius.

    Most drivers give thousandths of a degree and some give degrees. Phones also list zones that
    hold voltages or placeholders, which fall outside any real temperature.
    """
    temperatures = []
    for value in map(float, readings.split()):
        if abs(value) >= 1000:
            value /= 1000
        if -50 < value < 150:
            temperatures.append(value)
    return max(temperatures)


_READERS: dict[str, Callable[[str], Any]] = {
    "cpu_count": int,
    "memory": lambda text: int(text.split()[0]) * 1024,
    "load": lambda text: float(text.split()[0]),
    "governor": lambda text: ",".join(sorted(set(text.split()))),
    "temperature": hottest,
}


def machine_facts(target: Target) -> dict[str, Any]:
    """The facts that `remote/facts.sh` finds. Of two values for one name, the later one counts."""
    facts = {}
    script = f"{script_source('facts')}\nprintf temperature=\n{script_source('thermal')}"
    for line in target.shell(script).splitlines():
        name, _, text = line.partition("=")
        try:
            if text.strip():
                facts[name] = _READERS.get(name, str)(text.strip())
        except ValueError:
            continue
    return facts
