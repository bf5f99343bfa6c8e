"""The time that a run may take, which decides whether a group gets another round."""

import math
import time

CLOSING_SECONDS = 0.5
"""Kept for freeing the target, judging, and writing the record."""
CLOSING_SHARE = 0.02

DEFAULT_SECONDS = 60
DEFAULT_ROUNDS = 100
"""Without `--budget`, added rounds may take those seconds, and as long as so many of the suite."""


class Budget:
    def __init__(self, seconds: float | None, cycle: int = 1) -> None:
        """Without `seconds`, there is no limit until `start_default` is called.

        Under `--layouts`, a `cycle` of rounds counts as one.
        """
        self._default_rounds = DEFAULT_ROUNDS * cycle
        self.seconds = seconds
        self._end = math.inf
        if seconds:
            self._end = time.monotonic() + seconds * (1 - CLOSING_SHARE) - CLOSING_SECONDS
        self._durations: dict[str, float] = {}
        self._last_sample = 0.0

    def start_default(self) -> None:
        """Limit the rounds from now on. A resumed run learns how long they take as it goes."""
        if not self.seconds:
            rounds = self._default_rounds * sum(self._durations.values())
            self._end = time.monotonic() + DEFAULT_SECONDS + rounds

    @property
    def is_overdrawn(self) -> bool:
        if not self.seconds:
            return False
        return time.monotonic() > self._end + self.seconds * 0.1 + CLOSING_SECONDS

    def excuse(self, since: float) -> None:
        """Give back a wait for a target, as far as no other member used the time."""
        self._end += time.monotonic() - max(since, self._last_sample)

    def note(self, group: str, seconds: float) -> None:
        """A whole round of this group would take about so long."""
        if not self.seconds and group not in self._durations:
            self._end += self._default_rounds * seconds
        self._durations[group] = seconds
        self._last_sample = time.monotonic()

    def has_time_for(self, group: str) -> bool:
        return time.monotonic() + self._durations.get(group, 0) < self._end
