"""The names that a lab file gives to targets and pools."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

HERE = "BENCHLAB_HERE"
"""The variable that tells a detached job which SSH hop its own machine is."""


@dataclass(frozen=True)
class NamedTargets:
    """The `targets` and `pools` tables of a lab file."""

    path: Path | None = None
    """The lab file, for messages."""
    targets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    pools: Mapping[str, Sequence[str]] = field(default_factory=dict)


NO_NAMES = NamedTargets()
