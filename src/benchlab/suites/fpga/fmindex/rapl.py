"""The CPU packages' energy counters, which Linux usually shows only to root."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

POWERCAP = Path("/sys/class/powercap")


class Rapl:
    def __init__(self, root: Path = POWERCAP) -> None:
        self.joules = 0.0
        try:
            # Other zones are parts of a package, or the whole platform, and would count twice.
            zones = [
                zone
                for zone in root.glob("intel-rapl:*")
                if (zone / "name").read_text().startswith("package")
            ]
            self._limits = {
                zone / "energy_uj": int((zone / "max_energy_range_uj").read_text())
                for zone in zones
            }
            self._read()
        except (OSError, ValueError):
            self._limits = {}

    @contextmanager
    def counting(self) -> Iterator[None]:
        """Add the block's energy to `joules`, which stays 0 where no counter can be read."""
        before = self._read()
        yield
        for start, end, limit in zip(before, self._read(), self._limits.values(), strict=True):
            if end < start:  # The counter wrapped around.
                end += limit
            self.joules += (end - start) / 1e6

    def _read(self) -> list[int]:
        return [int(counter.read_text()) for counter in self._limits]
