"""The content of a profile of any release. Times are in ms, as in the files. None is `N/A`."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

Span = tuple[float, float]


@dataclass(frozen=True)
class ApiCall:
    name: str
    calls: int
    total_ms: float | None


@dataclass(frozen=True)
class Kernel:
    name: str
    enqueues: int
    total_ms: float | None


@dataclass(frozen=True)
class ComputeUnit:
    name: str
    kernel: str
    calls: int | None
    total_ms: float | None


@dataclass(frozen=True)
class HostTransfer:
    """Between the host and the card's memory, in one direction."""

    type: str
    transfers: int
    rate_mb_s: float | None
    utilization_percent: float | None
    average_kb: float | None
    total_ms: float | None


@dataclass(frozen=True)
class KernelTransfer:
    """Between one port of a compute unit and the card's memory, in one direction."""

    port: str | None
    memory: str | None
    type: str
    transfers: int
    rate_mb_s: float | None
    utilization_percent: float | None
    average_kb: float | None


@dataclass(frozen=True, slots=True)
class Enqueue:
    kernel: str
    device: str | None
    start_ms: float
    end_ms: float


@dataclass(frozen=True)
class PowerLog:
    """One card's board power, in the order of time."""

    device: str
    ms: list[float]
    watts: list[float]


@dataclass
class XrtProfile:
    files: list[str] = field(default_factory=list)
    release: str | None = None
    flow: str | None = None
    """`hw`, `hw_emu` or `sw_emu`."""
    devices: list[str] = field(default_factory=list)
    """The devices that the host program used."""
    api_calls: list[ApiCall] = field(default_factory=list)
    kernels: list[Kernel] = field(default_factory=list)
    compute_units: list[ComputeUnit] = field(default_factory=list)
    host_transfers: list[HostTransfer] = field(default_factory=list)
    kernel_transfers: list[KernelTransfer] = field(default_factory=list)
    enqueues: list[Enqueue] = field(default_factory=list)
    """The enqueues whose start and end are known, which may not be all."""
    rounded_starts: bool = False
    """Whether the enqueues come from the summary, which keeps six digits of a start time."""
    power: list[PowerLog] = field(default_factory=list)
    """A log for each card that is installed, used or not."""
    notes: list[str] = field(default_factory=list)

    @property
    def busiest_unit_ms(self) -> float | None:
        """Compute units work in parallel, so their times do not add up."""
        totals: dict[str, float] = {}
        for unit in self.compute_units:  # One unit has a row for each work size.
            totals[unit.name] = totals.get(unit.name, 0) + (unit.total_ms or 0)
        return max(totals.values(), default=0) or None

    @property
    def counted_enqueues(self) -> int:
        return sum(kernel.enqueues for kernel in self.kernels)

    @property
    def kernel_spans(self) -> list[Span]:
        """The stretches of time in which any enqueue ran."""
        spans: list[Span] = []
        for start, end in sorted((each.start_ms, each.end_ms) for each in self.enqueues):
            if spans and start <= spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            elif end > start:
                spans.append((start, end))
        return spans

    @property
    def enqueues_overlap(self) -> bool:
        """Whether the timed enqueues overlap by more than rounding explains."""
        summed = sum(each.end_ms - each.start_ms for each in self.enqueues)
        precision = 1e-5 if self.rounded_starts else 1e-12
        rounding = precision * sum(each.end_ms for each in self.enqueues)
        return summed - total_length(self.kernel_spans) > rounding

    @property
    def kernel_ms(self) -> float | None:
        """The time in which any kernel ran.

        XRT adds up its enqueues, each with the time that it waited for another. That total is the
        busy time only if none overlap. A host program that uses XRT's native API has no kernel
        table, only compute units.
        """
        if len(self.enqueues) == self.counted_enqueues and self.enqueues_overlap:
            return total_length(self.kernel_spans)
        return sum(kernel.total_ms or 0 for kernel in self.kernels) or self.busiest_unit_ms

    @property
    def kernel_time_warning(self) -> str | None:
        """Why `kernel_ms` may be more than the busy time."""
        timed, counted = len(self.enqueues), self.counted_enqueues
        if timed == counted or max(timed, counted) < 2:
            return None
        coverage = f"The timeline has {timed:,} of {counted:,} enqueues"
        if timed > counted:
            coverage = f"The timeline has {timed:,} enqueues, but the summary counts {counted:,}"
        effect = "is too high if they overlap"
        if self.enqueues_overlap:
            effect = "is too high, because they overlap"
        return f"{coverage}. The kernel time is XRT's sum over the enqueues, which {effect}."

    @property
    def transfer_ms(self) -> float | None:
        times = [transfer.total_ms for transfer in self.host_transfers]
        if not times or None in times:
            return None
        return sum(time or 0 for time in times)

    def tables_json(self) -> dict[str, object]:
        """The rows of the tables that a case's details keep."""
        names = "kernels", "compute_units", "host_transfers", "kernel_transfers"
        return {name: [asdict(row) for row in getattr(self, name)] for name in names}


def total_length(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in spans)
