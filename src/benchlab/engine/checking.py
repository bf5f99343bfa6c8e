"""Checks what a launch returns or raises, so that a fault in a suite fails only its own case."""

import errno
import json
import math
import traceback
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

from benchlab.errors import BadInput, BenchlabError, LabFault, LinkLost
from benchlab.results.record import Params, identity
from benchlab.results.sample import Measurement, Result
from benchlab.suites.base import Failure, Launch, Skip
from benchlab.text import suggestion
from benchlab.units import is_time

_DIRECTIONS = ("lower", "higher")
_STATUSES = ("passed", "failed", "skipped")
_MACHINE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO, errno.EMFILE, errno.ENOMEM)


def case_results(launch: Launch, results: Iterable[Result]) -> list[Result]:
    """One sample's results as plain data that the journal can store."""
    checked = [_case_result(launch, result) for result in results]
    if not checked:
        raise Failure("It ended without a result.")
    if len(checked) > 1:
        distinct = {identity(result.name, result.params) for result in checked}
        if len(distinct) < len(checked):
            raise Failure("It gave two results with the same name and params.")
    return checked


def measurements(metrics: Mapping[str, Measurement]) -> dict[str, Measurement]:
    return {str(name): _measurement(name, measurement) for name, measurement in metrics.items()}


def failed_result(launch: Launch, failure: Failure) -> Result:
    result = Result(
        params=failure.params, status="failed", message=str(failure), details=dict(failure.details)
    )
    failed = _case_result(launch, result)
    failed.stage = failure.stage
    if failure.timed_out:
        failed.status = "timeout"
    return failed


def classified(error: BaseException) -> BenchlabError:
    """What a launch's exception means: the end of the run, or only of that launch.

    The result is of benchlab's own classes, so it can be sent from a worker to the engine.
    """
    if isinstance(error, Failure):
        failure = Failure(str(error))
        for name in ("stage", "timed_out", "params", "details"):
            setattr(failure, name, getattr(error, name))
        return failure
    for kind in (Skip, BadInput, LinkLost, LabFault):
        if isinstance(error, kind):
            return kind(str(error))
    if isinstance(error, OSError) and error.errno in _MACHINE_ERRORS:
        return LabFault(f"{error}.")
    if isinstance(error, FileNotFoundError):
        return Failure(f"A file that the suite expects is missing: {error.filename or error}")
    place = traceback.extract_tb(error.__traceback__)[-1]
    return Failure(
        f"The suite raised {type(error).__name__} at {place.filename}:{place.lineno}: {error}",
        details={"traceback": traceback.format_exception(error)},
    )


def _case_result(launch: Launch, result: Result) -> Result:
    if not isinstance(result, Result):
        raise Failure(f"It gave a {type(result).__name__} in place of a Result.")
    checked = Result(name=str(result.name or launch.name), params=dict(launch.params))
    try:
        if result.params:
            checked.params = {**launch.params, **_plain_params(result.params)}
        if result.details:
            checked.details = _plain_data(dict(result.details), "details")
        if result.status not in _STATUSES:
            hint = suggestion(str(result.status), _STATUSES)
            raise Failure(f"Its status cannot be '{result.status}'. {hint}")
        if result.status != "passed":
            checked.status, checked.stage = result.status, result.stage
            checked.message = str(result.message or "No reason was given.")
        elif result.metrics:
            checked.metrics = measurements(result.metrics)
            checked.output = {str(stream): str(digest) for stream, digest in result.output.items()}
        else:
            raise Failure("It ended without a measurement.")
    except Failure as failure:
        checked.status = "failed"
        checked.message = str(failure)
    return checked


def _measurement(name: str, measurement: Measurement) -> Measurement:
    if not isinstance(measurement, Measurement):
        raise Failure(f"Its {name} is a {type(measurement).__name__}, not a Measurement.")
    value, unit, better = (
        _plain_number(name, measurement.value),
        measurement.unit,
        measurement.better,
    )
    if not isinstance(unit, str):
        raise Failure(f"The unit of its {name} is {unit!r}, not text.")
    if better not in _DIRECTIONS:
        hint = suggestion(str(better), _DIRECTIONS)
        raise Failure(f"For its {name}, better cannot be '{better}'. {hint}")
    if value < 0 and is_time(unit):
        raise Failure(f"Its {name} is {value:g} {unit}, and a time cannot be negative.")
    resolution = measurement.resolution
    if resolution is not None:
        resolution = abs(_plain_number(f"resolution of {name}", resolution))
    if type(measurement) is Measurement and value is measurement.value and resolution is None:
        return measurement  # It is frozen and plain already, and a copy is slow.
    return Measurement(value, unit, better, resolution)


def _plain_number(name: str, value: Any) -> float:
    """A Python int or float, also for one of NumPy's numbers."""
    if type(value) not in (int, float) and isinstance(value, Real):
        value = int(value) if isinstance(value, Integral) else float(value)
    if type(value) not in (int, float) or not math.isfinite(value):
        raise Failure(f"Its {name} is {value!r}, not a finite number.")
    number: float = value
    return number


def _plain_params(params: Params) -> Params:
    plain: Params = _plain_data(dict(params), "params")
    for key, value in plain.items():
        if not isinstance(value, str | int | float):
            raise Failure(f"Its param {key} is {value!r}, not text, a number, true or false.")
    return plain


def _plain_data(data: dict[str, Any], what: str) -> dict[str, Any]:
    try:
        return dict(json.loads(json.dumps(data, allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise Failure(f"Its {what} cannot be stored as JSON: {error}.") from error
