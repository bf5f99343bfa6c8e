"""The public Python API, for suites in other packages. With `benchlab.testing`, it is all that is promised."""

from benchlab.errors import BadInput, LabFault
from benchlab.options import Option, Values, count, path, positive, seconds, switch
from benchlab.suites.base import (
    Failure,
    Launch,
    Measurement,
    Needs,
    Plan,
    Result,
    Skip,
    Suite,
    usage,
)
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome

__all__ = [
    "BadInput",
    "Failure",
    "LabFault",
    "Launch",
    "Measurement",
    "Needs",
    "Option",
    "Outcome",
    "Plan",
    "Result",
    "Site",
    "Skip",
    "Suite",
    "Values",
    "count",
    "path",
    "positive",
    "seconds",
    "switch",
    "usage",
]
