"""The options of `bench.run`."""

from dataclasses import dataclass

from benchlab.options import option, path
from benchlab.suites.options import RunOptions


@dataclass(frozen=True, kw_only=True)
class CustomOptions(RunOptions):
    file: str | None = option("The suite file.", path, positional=True, metavar="FILE")
    set: dict[str, str] = option(
        "Change one of the file's vars.", many="pairs", metavar="NAME=VALUE"
    )
