"""From the flags to launches."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import Values, on_target
from benchlab.suites.base import Launch, Plan
from benchlab.suites.bolt.calls import CPU_CALLS, GPU_CALLS, Call, parse_call
from benchlab.suites.bolt.launches import NetworkLaunch, OperatorLaunch
from benchlab.suites.bolt.programs import Bolt, find_bolt
from benchlab.suites.bolt.shapes import Image
from benchlab.suites.build import libraries_in
from benchlab.suites.devices import names_device
from benchlab.text import read_entries

UNPINNED = "No CPU is chosen, and a device's cores may differ in speed. Pin the run with -c MASK or --cpus."

_MODEL_PRECISIONS = {"f32": "fp32", "f16": "fp16", "int8": "int8", "int8_q": "int8"}
"""By the ending that Bolt's converter gives a model's name."""


def make_plan(values: Values) -> Plan:
    calls, models = list(dict.fromkeys(_calls(values))), list(dict.fromkeys(values["model"]))
    bolt = find_bolt(
        values, [*(call.program.name for call in calls), *(["benchmark"] if models else [])]
    )
    launches = [_call_launch(bolt, call) for call in calls]
    launches += [launch for model in models for launch in _model_launches(bolt, model, values)]
    warnings = [UNPINNED] if not values["cpus"] and names_device(values["on"]) else []
    return Plan(
        launches,
        inputs=[*bolt.build.inputs, *_libraries_beside(values), *models],
        warnings=warnings,
    )


def _libraries_beside(values: Values) -> list[str]:
    """Without -l, the programs of an installed Bolt load those in `../lib` by themselves."""
    folders = [] if values["lib"] else [values[key] for key in ("test", "kit") if values[key]]
    return [
        file
        for at in folders
        if not on_target(at)
        for file in libraries_in(str(Path(at).parent / "lib"))
    ]


def _calls(values: Values) -> Iterator[Call]:
    own = [("--shape", text) for text in values["shape"]]
    if file := values["shapes"]:
        if not (entries := list(read_entries(Path(file)))):
            raise BadInput(f"{file} holds no call. Write one a line, such as: {CPU_CALLS[0]}")
        own += [(f"{file}, line {number}", text) for number, text in entries]
    only_models = values["model"] and not values["test"]
    usual = () if own or only_models else (*CPU_CALLS, *(GPU_CALLS if values["gpu"] else ()))
    for place, text in (*own, *(("bench.bolt", text) for text in usual)):
        yield parse_call(text, place)


def _call_launch(bolt: Bolt, call: Call) -> Launch:
    name, precision = call.program.name, call.program.precision
    params = {"shape": call.shape.title} | ({"precision": precision} if precision else {})
    if not isinstance(call.shape, Image):
        return OperatorLaunch(name=name, params=params, bolt=bolt, call=call)
    params |= {"variant": call.suffix[0]} if call.suffix else {}
    return NetworkLaunch(
        name=name, params=params, bolt=bolt, arguments=[*call.shape.sizes, *call.suffix]
    )


def _model_launches(bolt: Bolt, model: str, values: Values) -> Iterator[Launch]:
    if not (values["dry_run"] or on_target(model) or os.path.isfile(model)):
        raise BadInput(
            f"--model: {model} is no file on this machine. For one on the target, write target:PATH."
        )
    stem = Path(model).stem
    ending = re.search(f"_({'|'.join(_MODEL_PRECISIONS)})$", stem)
    params = {"model": stem} | ({"precision": _MODEL_PRECISIONS[ending[1]]} if ending else {})
    threads = ["-t", values["threads"]] if values["threads"] else []
    # Without -a CPU, the tool picks its own cores and so undoes --cpus.
    for processor in ("CPU", "GPU") if values["gpu"] else ("CPU",):
        yield NetworkLaunch(
            name="benchmark",
            params=params | {"processor": processor.lower()},
            bolt=bolt,
            arguments=["-a", processor, "-l", values["loops"], *threads],
            model=model,
        )
