"""Turn the options into launches."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import on_target
from benchlab.suites.base import Launch, Plan
from benchlab.suites.bolt.calls import CPU_CALLS, GPU_CALLS, ProgramCall, parse_call
from benchlab.suites.bolt.launches import GPU_WORK, KERNEL, NetworkLaunch, OperatorLaunch
from benchlab.suites.bolt.options import BoltOptions
from benchlab.suites.bolt.programs import Bolt, find_bolt
from benchlab.suites.bolt.shapes import HdrInput
from benchlab.suites.build import libraries_in
from benchlab.text import read_entries

UNPINNED = (
    "No CPU is chosen, and a device's cores may differ in speed. "
    "Pin the run with -c MASK or --cpus."
)

_MODEL_PRECISIONS = {"f32": "fp32", "f16": "fp16", "int8": "int8", "int8_q": "int8"}
"""A model's precision, by the suffix that Bolt's converter gives its name."""


def make_plan(options: BoltOptions) -> Plan:
    calls = list(dict.fromkeys(_calls(options)))
    models = list(dict.fromkeys(options.model))
    programs = [call.program.name for call in calls]
    if models:
        programs.append("benchmark")
    bolt = find_bolt(options, programs)
    launches = [_call_launch(bolt, call) for call in calls]
    for model in models:
        launches += _model_launches(bolt, model, options)
    warnings = []
    if options.on_device and not options.cpus:
        warnings.append(UNPINNED)
    inputs = [*bolt.build.inputs, *_libraries_beside(options), *models]
    return Plan(launches, inputs=inputs, warnings=warnings)


def _libraries_beside(options: BoltOptions) -> Iterator[str]:
    """Without -l, the programs of an installed Bolt load those in `../lib` by themselves."""
    if options.lib:
        return
    for folder in (options.test, options.kit):
        if folder and not on_target(folder):
            yield from libraries_in(str(Path(folder).parent / "lib"))


def _calls(options: BoltOptions) -> list[ProgramCall]:
    """The user's own calls, or else the usual ones."""
    calls = [parse_call(text, "--shape") for text in options.shape]
    if options.shapes:
        calls += _read_calls(Path(options.shapes))
    only_models = options.model and not options.test
    if calls or only_models:
        return calls
    usual = list(CPU_CALLS)
    if options.gpu:
        usual += GPU_CALLS
    return [parse_call(text, "bench.bolt") for text in usual]


def _read_calls(file: Path) -> list[ProgramCall]:
    calls = [parse_call(text, f"{file}, line {number}") for number, text in read_entries(file)]
    if not calls:
        raise BadInput(f"{file} holds no call. Write one a line, such as: {CPU_CALLS[0]}")
    return calls


def _call_launch(bolt: Bolt, call: ProgramCall) -> Launch:
    name = call.program.name
    params = {"shape": call.shape.title}
    if call.program.precision:
        params["precision"] = call.program.precision
    if not isinstance(call.shape, HdrInput):
        region = GPU_WORK if name.endswith("_ocl") else KERNEL
        return OperatorLaunch(name=name, params=params, bolt=bolt, call=call, region=region)
    if call.suffix:
        params["variant"] = call.suffix[0]
    arguments = [*call.shape.sizes, *call.suffix]
    return NetworkLaunch(name=name, params=params, bolt=bolt, arguments=arguments, region=GPU_WORK)


def _model_launches(bolt: Bolt, model: str, options: BoltOptions) -> Iterator[Launch]:
    if not (options.dry_run or on_target(model) or os.path.isfile(model)):
        raise BadInput(
            f"--model: {model} is no file on this machine. "
            "For one on the target, write target:PATH."
        )
    stem = Path(model).stem
    params = {"model": stem}
    suffix = re.search(f"_({'|'.join(_MODEL_PRECISIONS)})$", stem)
    if suffix:
        params["precision"] = _MODEL_PRECISIONS[suffix[1]]
    threads = ["-t", options.threads] if options.threads else []
    processors = ["CPU", "GPU"] if options.gpu else ["CPU"]
    for processor in processors:
        yield NetworkLaunch(
            name="benchmark",
            params=params | {"processor": processor.lower()},
            bolt=bolt,
            # Without -a CPU, the tool picks its own cores and so undoes --cpus.
            arguments=["-a", processor, *threads],
            model=model,
            loops=options.loops,
            takes_iterations=processor == "CPU",
            region=GPU_WORK if processor == "GPU" else None,
        )
