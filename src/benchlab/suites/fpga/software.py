"""The search without a card: our own index and kernels, on an OpenCL device or in NumPy."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from benchlab.errors import BadInput
from benchlab.suites.base import Failure, Launch, Measurement, Plan, Region, Result
from benchlab.suites.fpga import inputs, worker
from benchlab.suites.fpga.metrics import speed
from benchlab.suites.fpga.options import FpgaOptions
from benchlab.suites.site import Site
from benchlab.suites.stopwatch import PYTHON_TIMER, TIMER_HOOK

GENERATED = ("dna", "english")
LOCAL_SIZE = 64
MIN_RAPL_SECONDS = 0.1
"""RAPL's counters move about once a millisecond."""
SEARCH = Region("the search", has_cpu_clock=True)
COUNTED_SEARCH = replace(PYTHON_TIMER, what=SEARCH.what, frame="")


@dataclass(frozen=True)
class SearchDevice:
    label: str
    """The `device` param: `gpu-opencl`, `cpu-opencl` or `cpu-numpy`."""
    description: str
    flags: Sequence[str] = ()
    """The flags that select the device in the `search` command."""


@dataclass(frozen=True, kw_only=True)
class SoftwareLaunch(Launch):
    options: FpgaOptions
    needed: Mapping[str, str]
    """The files of all cases, each with the advice if it is missing."""
    text: str
    """A location, or the name of a generated text."""
    query: inputs.Query
    measured_stage: str = "search"

    def prepare(self, site: Site) -> Mapping[str, Measurement]:
        site.once("files", lambda: inputs.require_on_target(site, self.needed))
        self._index(site)
        self._device(site)
        return {}

    def measure(self, site: Site, seed: int) -> Iterator[Result]:
        index = self._index(site)
        device = self._device(site)
        if site.method != "plain" and not device.label.startswith("cpu"):
            raise BadInput(f"A {site.method} cannot see the work of a GPU. Use --budget.")
        params = {"device": device.label}
        details = {"device": device.description}
        flags = [*self.query.flags(seed), *device.flags]
        if site.method == "count" and site.wrapper:
            site.wrapper = site.with_python_hook(site.wrapper, TIMER_HOOK)
            flags.append("--counted")
        try:
            reply = worker.run(site, "search", index, *flags)
        except Failure as failure:
            failure.params = params
            failure.details = details
            raise
        if site.dry:
            return
        metrics = self._times(reply["seconds"])
        if site.method == "duet":
            metrics["cpu_time"] = Measurement(reply["cpu_seconds"], "s")
        peak_memory = site.steps[-1].outcome.peak_memory
        if peak_memory:
            metrics["peak_memory"] = Measurement(peak_memory, "B")
        if device.label.startswith("cpu"):
            energy, unreliable = cpu_energy(reply)
            metrics |= energy
            if unreliable:
                details["energy_unreliable"] = unreliable
                site.warn(f"The energy figures are unreliable. {unreliable}")
        yield Result(metrics, params=params, details={**details, "checked": reply["matches"]})

    def _index(self, site: Site) -> str:
        if not self.options.files:
            size = round(self.options.text_mb * 1e6)
            return worker.index_of(site, [self.text, f"--generate={size}"])
        staged = site.once(self.text, lambda: inputs.stage_data(site, self.text))
        return worker.index_of(site, [staged])

    def _device(self, site: Site) -> SearchDevice:
        return site.once("device", lambda: _choose_device(site, self.options))

    def _times(self, seconds: Mapping[str, float]) -> dict[str, Measurement]:
        total = seconds["count"] + seconds["locate"]
        if not total > 0:
            raise Failure(
                "The device's clock gave the kernels no time. "
                "Raise --count, or choose another --device."
            )
        metrics = speed(total, self.query.count)
        for part in ("count", "locate", "transfer"):
            if part in seconds:
                metrics[f"{part}_time"] = Measurement(seconds[part], "s")
        return metrics


def cpu_energy(reply: Mapping[str, Any]) -> tuple[dict[str, Measurement], str | None]:
    """RAPL's figures, if it gave any, and why they are unreliable, if they are."""
    joules, times = reply["joules"], reply["seconds"]
    if not joules:
        return {}, None
    seconds = times.get("host") or times["count"] + times["locate"]
    metrics = {
        "cpu_power": Measurement(joules / seconds, "W"),
        "cpu_energy": Measurement(joules, "J"),
    }
    if seconds < MIN_RAPL_SECONDS:
        return metrics, f"RAPL needs a search of at least {MIN_RAPL_SECONDS:g} s. Raise --count."
    return metrics, None


def _choose_device(site: Site, options: FpgaOptions) -> SearchDevice:
    if options.device == "numpy":
        return _numpy_device(site)
    found = _find_opencl_device(site, options.device)
    if "number" in found or site.dry:
        return _opencl_device(site, options, found)
    reasons = "".join(f" Rejected {reason}" for reason in found.get("rejected", ()))
    if options.device != "auto" or options.opencl_source:
        kind = {"auto": "device", "gpu": "GPU device", "cpu": "CPU device"}[options.device]
        driver = "a driver, such as pocl-opencl-icd"
        if options.device == "gpu":
            driver = "its maker's driver"
        raise BadInput(
            f"No OpenCL {kind} works here. Install {driver}, or change --device.{reasons}"
        )
    if reasons:
        site.warn(f"No OpenCL device passed a trial build, so NumPy searches.{reasons}")
    return _numpy_device(site)


def _find_opencl_device(site: Site, kind: str) -> dict[str, Any]:
    try:
        return worker.run(site, "device", kind)
    except BadInput:
        return {"rejected": ["all: the target's Python lacks pyopencl."]}
    except Failure as failure:  # A broken driver can crash the whole process.
        return {"rejected": [f"all: {failure}"]}


def _numpy_device(site: Site) -> SearchDevice:
    name = worker.run(site, "cpu")["name"]
    return SearchDevice("cpu-numpy", f"CPU {name}, through NumPy; not an FPGA")


def _opencl_device(site: Site, options: FpgaOptions, found: Mapping[str, Any]) -> SearchDevice:
    flags = [f"--device={found['number']}"]
    if options.ndrange != 0:  # Without a local size, the search runs as one task.
        local_size = LOCAL_SIZE if options.localsize is None else options.localsize
        flags.append(f"--localsize={local_size}")
    if options.opencl_source:
        flags.append(f"--source={site.stage(options.opencl_source)}")
    description = f"{found['kind'].upper()} {found['name']}, through OpenCL; not an FPGA"
    return SearchDevice(f"{found['kind']}-opencl", description, flags)


def make_plan(options: FpgaOptions) -> Plan:
    _check_options(options)
    texts = list(inputs.texts(options))
    needed = {location: "-d and -f name the texts." for _, location in texts}
    if options.opencl_source:
        needed[options.opencl_source] = "Check --opencl-source."
    if not options.dry_run:
        inputs.require_local(needed)
        for location in filter(os.path.isfile, needed):
            if not os.path.getsize(location):
                raise BadInput(f"{location} is empty. Name a text with at least one byte.")
    if not texts:
        texts = [(f"{kind}.{options.text_mb:g}MB", kind) for kind in GENERATED]
    launches = [
        SoftwareLaunch(
            name=name,
            params={"length": query.length},
            options=options,
            needed=needed,
            text=text,
            query=query,
            region=COUNTED_SEARCH if options.count_of else SEARCH,
        )
        for name, text in texts
        for query in inputs.queries(options)
    ]
    return Plan(launches, inputs=list(needed))


def _check_options(options: FpgaOptions) -> None:
    card_only = {"--companions": options.companions, "--legacy-results": options.legacy_results}
    for flag, value in card_only.items():
        if value:
            raise BadInput(f"{flag} is for a card or its emulator. Add -k, or leave it out.")
    if options.opencl_source and options.device == "numpy":
        raise BadInput("--opencl-source needs an OpenCL device. Leave out --device numpy.")
    if not 0.001 <= options.text_mb <= 2000:
        raise BadInput(f"--text-mb takes a size from 0.001 to 2000, not {options.text_mb:g}.")
