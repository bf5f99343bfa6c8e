"""What one launch says about one case. Suites and harnesses give it, and the journal keeps it."""

from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # Listing the tasks imports this module, and should import little else.
    from benchlab.results.record import Better, Params, Status


@dataclass(frozen=True, slots=True)
class Measurement:
    """One finite number. Times are in seconds (`s`) and sizes in bytes (`B`)."""

    value: float
    unit: str
    better: "Better" = "lower"
    resolution: float | None = None
    """The step of the clock or of the last printed digit, in `unit`, where it is known."""


@dataclass(slots=True)
class Result:
    """What one launch found out about one case."""

    metrics: dict[str, Measurement] = field(default_factory=dict)
    """The first metric is the primary one. Only a result that passes keeps any, and needs one."""
    name: str = ""
    """The case's name, where that is not the launch's name."""
    params: "Params" = field(default_factory=dict)
    """Params that are added to the launch's."""
    status: "Status" = "passed"
    """A suite may give `passed`, `failed` or `skipped`. The other statuses are the engine's."""
    message: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    """JSON data for the record. A later sample's keys replace an earlier one's."""

    _: KW_ONLY
    stage: str | None = None
    """The stage of the command whose output explains a failure. By default, the last command's."""
    output: dict[str, str] = field(default_factory=dict)
    """A digest of what the command printed on each stream, by which two sides are compared."""

    # The engine fills in the fields below, and ignores what a suite puts there.
    prepared: dict[str, Measurement] = field(default_factory=dict)
    """What the launch's preparation measured."""
    tail: str | None = None
    reproduce: str | None = None
