"""What a profile says, whichever release wrote it. Times are in milliseconds, as in the files; None is `N/A`."""

from dataclasses import dataclass, field

Interval = tuple[float, float]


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
class Profile:
    files: list[str] = field(default_factory=list)
    release: str | None = None
    flow: str | None = None
    """`hw`, `hw_emu` or `sw_emu`."""
    devices: list[str] = field(default_factory=list)
    """Those that the host program used."""
    api_calls: list[ApiCall] = field(default_factory=list)
    kernels: list[Kernel] = field(default_factory=list)
    compute_units: list[ComputeUnit] = field(default_factory=list)
    host_transfers: list[HostTransfer] = field(default_factory=list)
    kernel_transfers: list[KernelTransfer] = field(default_factory=list)
    enqueues: list[Enqueue] = field(default_factory=list)
    power: list[PowerLog] = field(default_factory=list)
    """One for each card that is installed, used or not."""
    notes: list[str] = field(default_factory=list)

    @property
    def busiest_unit_ms(self) -> float | None:
        """Compute units work side by side, so their times do not add up. One unit has a row for each work size."""
        totals: dict[str, float] = {}
        for unit in self.compute_units:
            totals[unit.name] = totals.get(unit.name, 0) + (unit.total_ms or 0)
        return max(totals.values(), default=0) or None

    @property
    def kernel_ms(self) -> float | None:
        """A host program that uses XRT's native API has no kernel table, only its compute units."""
        return sum(kernel.total_ms or 0 for kernel in self.kernels) or self.busiest_unit_ms

    @property
    def transfer_ms(self) -> float | None:
        times = [transfer.total_ms for transfer in self.host_transfers]
        return sum(filter(None, times)) if times and None not in times else None

    @property
    def has_every_enqueue(self) -> bool:
        return len(self.enqueues) >= sum(kernel.enqueues for kernel in self.kernels)
