"""The options of `bench.run` and `bench.cmd`."""

import os
from dataclasses import dataclass, field

from benchlab.options import option, path, shell_line, switch
from benchlab.run_options import RunOptions
from benchlab.suites.harnesses import HARNESSES


@dataclass(frozen=True, kw_only=True)
class CustomOptions(RunOptions):
    file: str | None = option("The suite file.", path, positional=True, metavar="FILE")
    set: dict[str, str] = option(
        "Change one of the file's vars.", many="pairs", metavar="NAME=VALUE"
    )


@dataclass(frozen=True, kw_only=True)
class CommandOptions(RunOptions):
    command: list[str] = option(
        "A command line, in quotes.", shell_line, many="repeated", positional=True, metavar="CMD"
    )
    harness: str | None = option(
        "The benchmark harness that the commands run.", choices=tuple(HARNESSES), metavar="NAME"
    )
    setup: list[str] = option("Run this once first.", shell_line, many="repeated", metavar="CMD")
    before_each: list[str] = option(
        "Run this before each sample, unmeasured.", shell_line, many="repeated", metavar="CMD"
    )
    teardown: list[str] = option(
        "Run this at the end, also after a failure.", shell_line, many="repeated", metavar="CMD"
    )
    set: dict[str, str] = option(
        "A value for {NAME}, which --versus can change.", many="pairs", metavar="NAME=VALUE"
    )
    expect: str | None = option(
        "Fail a launch whose output lacks this pattern.", metavar="REGEX", local_paths=False
    )
    pipefail: bool = option("Fail a pipeline when any of its programs fails.", switch)
    files: list[str] = option(
        "For another target: send these too, besides the files that the commands name.",
        path,
        many="list",
    )
    folder: str = field(default_factory=os.getcwd)
    """The caller's folder, which a resume keeps."""
