"""`--budget`: decides whether there is time for another round of a group."""

import time

CLOSING_SECONDS = 0.5
"""Kept for freeing the target, judging, and writing the record."""
CLOSING_SHARE = 0.02


class Budget:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._end = time.monotonic() + seconds * (1 - CLOSING_SHARE) - CLOSING_SECONDS
        self._durations: dict[str, float] = {}
        self._last_sample = 0.0

    @property
    def is_overdrawn(self) -> bool:
        return time.monotonic() > self._end + self.seconds * 0.1 + CLOSING_SECONDS

    def excuse(self, since: float) -> None:
        """Give back a wait for a target, as far as no other member used the time."""
        self._end += time.monotonic() - max(since, self._last_sample)

    def note(self, group: str, seconds: float) -> None:
        """A whole round of this group would take about so long."""
        self._durations[group] = seconds
        self._last_sample = time.monotonic()

    def has_time_for(self, group: str) -> bool:
        return time.monotonic() + self._durations.get(group, 0) < self._end
