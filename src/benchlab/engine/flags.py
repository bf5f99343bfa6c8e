"""The flags that every suite has."""

from benchlab.options import Option, amount, count, cpu_list, path, positive, seconds, switch
from benchlab.suites.base import Suite

STORE = Option("store", "The folder that holds runs.", path, "results", metavar="DIR")
FORMAT = Option(
    "format",
    "With json, only JSON goes to standard output.",
    default="table",
    choices=("table", "json"),
)
ON = Option(
    "on",
    "The target, such as ssh:lab1+adb:SERIAL. Commas make a pool. Default: local.",
    metavar="TARGET",
)

VERDICT = (
    Option(
        "threshold", "The smallest change that counts, in percent.", amount, 2.0, metavar="PERCENT"
    ),
    Option(
        "metric",
        "The metrics that decide verdicts. Default: each case's primary one.",
        many="list",
        metavar="NAME",
    ),
    Option(
        "fail-on",
        "Also exit 1 for these.",
        choices=("inconclusive", "skipped", "removed"),
        many="list",
    ),
)

COMMON = (
    ON,
    Option("out", "The run's folder. Default: a new one in the store.", path, metavar="DIR"),
    STORE,
    Option("repeats", "Samples of each case.", positive, metavar="N"),
    Option("warmup", "Launches of each case before its samples.", count, metavar="N"),
    Option("timeout", "The deadline of each command.", seconds, metavar="SECONDS"),
    Option(
        "filter",
        "Run only the cases whose name, or name[params], matches.",
        many="repeated",
        metavar="GLOB",
    ),
    Option("cpus", "Pin commands to these CPUs, such as 0-3,6.", cpu_list, metavar="LIST"),
    Option("env", "Set a variable for every command.", many="pairs"),
    Option("label", "Store a label with the run.", many="pairs"),
    Option("revision", "The revision of the measured project.", metavar="REV"),
    Option(
        "seed",
        "Fixes the order of rounds and generated inputs. Default: a new one.",
        count,
        metavar="N",
    ),
    Option(
        "versus",
        "Also measure with this changed, and compare.",
        many="pairs",
        metavar="OPTION=VALUE",
    ),
    *VERDICT,
    Option("dry-run", "Print the commands and run nothing.", switch),
    Option(
        "log-level",
        "With debug, print every sample.",
        default="info",
        choices=("silence", "info", "debug"),
    ),
    FORMAT,
    Option("python", "The interpreter on the target for Python workloads.", metavar="PROGRAM"),
    Option("workdir", "Where on the target the run makes its private folder.", metavar="DIR"),
    Option("each", "Run every case on every member of the pool.", switch),
    Option(
        "reconnect", "How long to keep trying after a lost link.", amount, 120.0, metavar="SECONDS"
    ),
    Option(
        "wait",
        "How long to wait for a target that is held or too hot.",
        amount,
        600.0,
        metavar="SECONDS",
    ),
    Option(
        "cool-to",
        "Before each sample, wait until the target is this cool.",
        amount,
        metavar="CELSIUS",
    ),
    Option("governor", "Set this CPU governor for the run.", metavar="NAME"),
    Option("jobs", "The number of Slurm allocations.", positive, 1, metavar="N"),
    Option("account", "Slurm's account.", metavar="NAME"),
    Option("time", "Slurm's time limit for each allocation.", metavar="LIMIT"),
    Option("constraint", "Slurm's node features.", metavar="FEATURES"),
    Option("shared", "Let other Slurm jobs use the nodes too.", switch),
)

VARIABLE = frozenset({"cpus", "timeout", "python"})
"""The common options that may differ between the sides of an A/B run."""


def options_of(suite: Suite) -> tuple[Option, ...]:
    """A suite's own options, then the common ones."""
    own = {option.name for option in suite.options}
    return (*suite.options, *(option for option in COMMON if option.name not in own))
