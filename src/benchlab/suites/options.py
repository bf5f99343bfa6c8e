"""The options that every suite has. A suite's own options are a subclass."""

from benchlab.options import (
    FormatOptions,
    Options,
    StoreOptions,
    VerdictOptions,
    amount,
    count,
    cpu_list,
    option,
    options_dataclass,
    path,
    positive,
    seconds,
    switch,
)


@options_dataclass
class OnOptions(Options):
    on: str | None = option(
        "The target, such as ssh:lab1+adb:SERIAL. Commas make a pool. Default: local.",
        metavar="TARGET",
    )


@options_dataclass
class SlurmOptions(Options):
    account: str | None = option("Slurm's account.", metavar="NAME")
    qos: str | None = option("Slurm's quality of service.", metavar="NAME")
    mem: str | None = option("Slurm's memory for each node, such as 16G.", metavar="SIZE")
    gres: str | None = option("Slurm's generic resources, such as gpu:1.", metavar="LIST")
    time: str | None = option("Slurm's time limit for each allocation.", metavar="LIMIT")
    constraint: str | None = option("Slurm's node features.", metavar="FEATURES")
    shared: bool = option("Let other Slurm jobs use the nodes too.", switch)


@options_dataclass
class MethodOptions(Options):
    """A suite may have a flag of its own with one of these names, so read `Request.method`."""

    count: str | None = option(
        "Also count instructions, and gate on them with a default threshold of 0.5%.",
        choices=("instructions",),
    )
    duet: bool = option("Run both sides at once on one core, and gate on CPU time.", switch)
    budget: float | None = option(
        "Fit the run into this time, and give the rounds to the cases that are still open.",
        seconds,
        metavar="SECONDS",
    )
    explain: bool = option("After an A/B run, profile the cases that regressed.", switch)


@options_dataclass
class RunOptions(
    OnOptions, StoreOptions, VerdictOptions, MethodOptions, FormatOptions, SlurmOptions
):
    """`repeats`, `warmup` and `seed` are None until the engine has filled them in for `plan`."""

    out: str | None = option(
        "The run's folder. Default: a new one in the store.", path, metavar="DIR"
    )
    repeats: int | None = option("Samples of each case.", positive, metavar="N")
    warmup: int | None = option("Launches of each case before its samples.", count, metavar="N")
    timeout: float | None = option("The deadline of each command.", seconds, metavar="SECONDS")
    filter: list[str] = option(
        "Run only the cases whose name, or name[params], matches.", many="repeated", metavar="GLOB"
    )
    cpus: list[int] | None = option(
        "Pin commands to these CPUs, such as 0-3,6.", cpu_list, metavar="LIST"
    )
    env: dict[str, str] = option("Set a variable for every command.", many="pairs")
    label: dict[str, str] = option("Store a label with the run.", many="pairs")
    revision: str | None = option(
        "The revision of the measured project. Default: the checkout's commit.", metavar="REV"
    )
    machine: str | None = option(
        "File the run's history under this name, such as that of a class of runners.",
        metavar="NAME",
    )
    seed: int | None = option(
        "Fixes the order of rounds and generated inputs. Default: a new one.",
        count,
        metavar="N",
    )
    versus: dict[str, str] = option(
        "Also measure with this changed, and compare.",
        many="pairs",
        metavar="OPTION=VALUE",
        repeated_key_advice=(
            "A run has one changed side, so compare each value in a run of its own. To change "
            "several things on that side, join a list with commas, and write env.NAME=VALUE or "
            "requirements.NAME=LINE for each."
        ),
    )
    detach: bool = option(
        "Print the run's id and return. The run goes on, on the first hop if that is SSH.", switch
    )
    dry_run: bool = option("Print the commands and run nothing.", switch)
    log_level: str = option(
        "With debug, print every sample.", default="info", choices=("silence", "info", "debug")
    )
    python: str | None = option(
        "The interpreter on the target for Python workloads.", metavar="PROGRAM"
    )
    workdir: str | None = option(
        "Where on the target the run makes its private folder.", metavar="DIR"
    )
    each: bool = option("Run every case on every member of the pool.", switch)
    reconnect: float = option(
        "How long to keep trying after a lost link.", amount, 120.0, metavar="SECONDS"
    )
    wait: float = option(
        "How long to wait for a target that is held or too hot.", amount, 600.0, metavar="SECONDS"
    )
    cool_to: float | None = option(
        "Before each sample, wait until the target is this cool.", amount, metavar="CELSIUS"
    )
    governor: str | None = option("Set this CPU governor for the run.", metavar="NAME")
    jobs: int = option("The number of Slurm allocations.", positive, 1, metavar="N")
    checkout: dict[str, str] | None = None
    """For a side that is a git revision: the fields of `workflows.revisions.Origin`."""
