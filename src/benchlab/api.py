"""The public Python API, for suites in other packages. With `benchlab.testing`, it is all that is promised."""

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.options import (
    FormatOptions,
    Option,
    Options,
    Values,
    count,
    option,
    path,
    positive,
    seconds,
    switch,
)
from benchlab.output import Output, Table
from benchlab.suites.base import (
    Failure,
    Launch,
    Measurement,
    Needs,
    Plan,
    Result,
    Skip,
    Suite,
    SuiteTask,
    TaskContext,
    usage,
)
from benchlab.suites.options import RunOptions
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome
from benchlab.targets.hops.base import Hop
from benchlab.targets.hops.process import Process

__all__ = [
    "BadInput",
    "Failure",
    "FormatOptions",
    "Hop",
    "LabFault",
    "Launch",
    "LinkLost",
    "Measurement",
    "Needs",
    "Option",
    "Options",
    "Outcome",
    "Output",
    "Plan",
    "Process",
    "Result",
    "RunOptions",
    "Site",
    "Skip",
    "Suite",
    "SuiteTask",
    "Table",
    "TaskContext",
    "Values",
    "count",
    "option",
    "path",
    "positive",
    "seconds",
    "switch",
    "usage",
]
