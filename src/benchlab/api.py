"""The public Python API for suites and hops in other packages. Later releases keep it working."""

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.options import (
    FormatOptions,
    Options,
    Role,
    count,
    option,
    path,
    positive,
    seconds,
    settings,
    switch,
)
from benchlab.output import Output, Table
from benchlab.results.charts import Bar, BarChart, ChartGroup, Lane, LineChart, Pivot, Timeline
from benchlab.run_options import RunOptions
from benchlab.suites.base import (
    Failure,
    Launch,
    Measurement,
    Needs,
    Plan,
    Region,
    Result,
    Skip,
    Suite,
    SuiteTask,
    TaskContext,
    usage,
)
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome
from benchlab.targets.hops.base import Hop
from benchlab.targets.hops.process import Process

__all__ = [
    "BadInput",
    "Bar",
    "BarChart",
    "ChartGroup",
    "Failure",
    "FormatOptions",
    "Hop",
    "LabFault",
    "Lane",
    "Launch",
    "LineChart",
    "LinkLost",
    "Measurement",
    "Needs",
    "Options",
    "Outcome",
    "Output",
    "Pivot",
    "Plan",
    "Process",
    "Region",
    "Result",
    "Role",
    "RunOptions",
    "Site",
    "Skip",
    "Suite",
    "SuiteTask",
    "Table",
    "TaskContext",
    "Timeline",
    "count",
    "option",
    "path",
    "positive",
    "seconds",
    "settings",
    "switch",
    "usage",
]
