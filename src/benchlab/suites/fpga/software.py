"""The sweep without a card: our own index and kernels, on an OpenCL device or in NumPy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchlab.errors import BadInput
from benchlab.options import Values
from benchlab.suites.base import Failure, Launch, Measurement, Plan, Result
from benchlab.suites.fpga import sweep, worker
from benchlab.suites.fpga.figures import speed
from benchlab.suites.site import Site

GENERATED = ("dna", "english")
LOCAL_SIZE = 64
MIN_RAPL_SECONDS = 0.1
"""RAPL's counters move about once a millisecond."""


@dataclass(frozen=True)
class Device:
    label: str
    """The `device` param: `gpu-opencl`, `cpu-opencl` or `cpu-numpy`."""
    description: str
    flags: Sequence[str] = ()


@dataclass(frozen=True)
class Setup:
    """What all cases share."""

    wanted: str
    source: str | None
    local_size: int | None
    """None for one task."""
    needed: Mapping[str, str]

    def choose_device(self, site: Site) -> Device:
        found = {} if self.wanted == "numpy" else self._try_opencl(site)
        if "number" in found or (site.dry and self.wanted != "numpy"):
            return self._opencl(site, found)
        reasons = "".join(f" Rejected {reason}" for reason in found.get("rejected", ()))
        if self.wanted in ("gpu", "cpu") or self.source:
            kind = "" if self.wanted == "auto" else f"{self.wanted.upper()} "
            driver = (
                "its maker's driver"
                if self.wanted == "gpu"
                else "a driver, such as pocl-opencl-icd"
            )
            raise BadInput(
                f"No OpenCL {kind}device works here. Install {driver}, or change --device.{reasons}"
            )
        if reasons:
            site.warn(f"No OpenCL device passed a trial build, so NumPy searches.{reasons}")
        return Device(
            "cpu-numpy", f"CPU {worker.ask(site, 'cpu')['name']}, through NumPy; not an FPGA"
        )

    def _try_opencl(self, site: Site) -> dict[str, Any]:
        try:
            return worker.ask(site, "device", self.wanted)
        except BadInput:
            return {"rejected": ["all: the target's Python lacks pyopencl."]}
        except Failure as failure:  # A broken driver can take the whole process down.
            return {"rejected": [f"all: {failure}"]}

    def _opencl(self, site: Site, found: Mapping[str, Any]) -> Device:
        flags = [f"--device={found['number']}"]
        flags += [] if self.local_size is None else [f"--localsize={self.local_size}"]
        flags += [f"--source={site.stage(self.source)}"] if self.source else []
        description = f"{found['kind'].upper()} {found['name']}, through OpenCL; not an FPGA"
        return Device(f"{found['kind']}-opencl", description, flags)


@dataclass(frozen=True, kw_only=True)
class SoftwareLaunch(Launch):
    setup: Setup
    text: str
    """A location, or the name of a generated text."""
    generated_bytes: int | None
    query: sweep.Query

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        site.once("files", lambda: sweep.require_there(site, self.setup.needed))
        self._ready(site)
        return {}

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        index, device = self._ready(site)
        params, details = {"device": device.label}, {"device": device.description}
        try:
            answer = worker.ask(
                site, "search", index, *worker.pattern_flags(self.query, seed), *device.flags
            )
        except Failure as failure:
            failure.params, failure.details = params, details
            raise
        if not site.dry:
            metrics = self._times(answer["seconds"])
            if peak := site.steps[-1].outcome.peak_memory:
                metrics["peak_memory"] = Measurement(peak, "B")
            energy, doubts = cpu_energy(answer) if device.label.startswith("cpu") else ({}, {})
            if doubts:
                site.warn(f"The energy figures are unreliable. {doubts['energy_unreliable']}")
            yield Result(
                metrics | energy,
                params=params,
                details=details | doubts | {"checked": answer["matches"]},
            )

    def _ready(self, site: Site) -> tuple[str, Device]:
        if self.generated_bytes:
            index = worker.index_of(site, [self.text, f"--generate={self.generated_bytes}"])
        else:
            index = worker.index_of(
                site, [site.once(self.text, lambda: sweep.stage_data(site, self.text))]
            )
        return index, site.once("device", lambda: self.setup.choose_device(site))

    def _times(self, seconds: Mapping[str, float]) -> dict[str, Measurement]:
        if not (total := seconds["count"] + seconds["locate"]) > 0:
            raise Failure(
                "The device's clock gave the kernels no time. Raise --count, or choose another --device."
            )
        parts = (part for part in ("count", "locate", "transfer") if part in seconds)
        return speed(total, self.query.count) | {
            f"{part}_time": Measurement(seconds[part], "s") for part in parts
        }


def cpu_energy(answer: Mapping[str, Any]) -> tuple[dict[str, Measurement], dict[str, str]]:
    """RAPL's figures, if it gave any, and a detail that says when they are unreliable."""
    if not answer["joules"]:
        return {}, {}
    seconds = (
        answer["seconds"].get("host") or answer["seconds"]["count"] + answer["seconds"]["locate"]
    )
    joules = answer["joules"]
    metrics = {
        "cpu_power": Measurement(joules / seconds, "W"),
        "cpu_energy": Measurement(joules, "J"),
    }
    doubt = f"RAPL needs a search of at least {MIN_RAPL_SECONDS:g} s. Raise --count."
    return metrics, {"energy_unreliable": doubt} if seconds < MIN_RAPL_SECONDS else {}


def make_plan(values: Values) -> Plan:
    _refuse_misfits(values)
    files = list(sweep.texts(values))
    needed = {location: "-d and -f name the texts." for _, location in files}
    needed |= {values["opencl_source"]: "Check --opencl-source."} if values["opencl_source"] else {}
    if not values["dry_run"]:
        sweep.require_here(needed)
        sweep.require_content(needed)
    local_size = LOCAL_SIZE if values["localsize"] is None else values["localsize"]
    setup = Setup(
        values["device"],
        values["opencl_source"],
        None if values["ndrange"] == 0 else local_size,
        needed,
    )
    size = None if files else round(values["text_mb"] * 1e6)
    launches = [
        SoftwareLaunch(
            name=name,
            params={"length": query.length},
            setup=setup,
            text=text,
            generated_bytes=size,
            query=query,
        )
        for name, text in files or [(f"{kind}.{values['text_mb']:g}MB", kind) for kind in GENERATED]
        for query in sweep.queries(values)
    ]
    return Plan(launches, inputs=list(needed))


def _refuse_misfits(values: Values) -> None:
    for key in ("companions", "legacy_results"):
        if values[key]:
            raise BadInput(
                f"--{key.replace('_', '-')} is for a card or its emulator. Add -k, or leave it out."
            )
    if values["opencl_source"] and values["device"] == "numpy":
        raise BadInput("--opencl-source needs an OpenCL device. Leave out --device numpy.")
    if not 0.001 <= values["text_mb"] <= 2000:
        raise BadInput(f"--text-mb takes a size from 0.001 to 2000, not {values['text_mb']:g}.")
