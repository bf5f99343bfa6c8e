"""Running ARK's tools: their logs, the files that they write, and their errors."""

import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from benchlab.suites.ark import output
from benchlab.suites.base import Failure, Measurement
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome

LEAST_CPU_SHARE = 0.05

_LOG_NAMES = {"compile": "asm", "aot": "aot", "exec": "ark"}
"""The original script's name for the logs of each stage."""

MERGE_STREAMS = ("sh", "-c", 'exec "$0" "$@" 2>&1')
"""Goes before a command, so that one stream keeps the driver's marks and the VM's log in order."""

_HINTS = {
    'Invalid option "load-runtimes"': "For a VM without the ETS plugin, add --runtime core.",
    "error while loading": "Give the libraries' folder with --libdir.",
    "Failed to load AoT": (
        "Options such as gc-type must be the same in --aot-options and --runtime-options."
    ),
}


def log_names(stage: str) -> tuple[str, str]:
    return f"test.{_LOG_NAMES[stage]}_out", f"test.{_LOG_NAMES[stage]}_err"


def run(
    site: Site,
    stage: str,
    argv: Sequence[str],
    env: Mapping[str, str],
    *,
    keep_files: bool = False,
    logs: tuple[str, str] | None = None,
) -> Outcome:
    """Run a tool with the original script's logs. `keep_files` adds what it writes to them."""
    logs = logs or log_names(stage)
    if not keep_files or site.dry:
        return site.run(argv, stage=stage, env=env, check=False, logs=logs)
    with _kept_folder(site, kept_files(site, stage)) as folder:
        return site.run(argv, stage=stage, env=env, cwd=folder, check=False, logs=logs)


def kept_files(site: Site, stage: str) -> str:
    """The name in the logs of the folder with what a tool wrote. It exists only if it did."""
    return f"{site.sample}.{stage}.files"


def empty_logs(site: Site, stage: str) -> None:
    """Make the logs of a stage that had nothing to do, for the jobs that expect them."""
    for name in log_names(stage):
        site.log(name).touch()


def share_logs(site: Site, stage: str, outcome: Outcome) -> None:
    for log, name in zip((outcome.stdout, outcome.stderr), log_names(stage), strict=True):
        if not log.exists():
            continue
        own = site.log(name)
        if own != log:
            shutil.copyfile(log, own)


def check(site: Site, outcome: Outcome, *, tool: str | None = None) -> None:
    """Raise `Failure` with the tool's own first error, if the last command failed.

    `tool` is its name, where the command may start with another program.
    """
    try:
        if tool and outcome.status and not outcome.timed_out:
            raise Failure(f"{tool} ended with {outcome.ending}.")
        site.check(outcome)
    except Failure as failure:
        message = with_cause(str(failure), output.complaint(outcome.lines()))
        raise Failure(message, timed_out=failure.timed_out) from None


def with_cause(message: str, cause: str | None) -> str:
    if not cause:
        return message
    hints = [hint for sign, hint in _HINTS.items() if sign in cause]
    return " ".join([message, f"{cause.rstrip('.')}.", *hints])


def cpu_share(outcome: Outcome) -> float:
    """The part of a command's time in which it had a core, or 1 where that is not measured."""
    if not outcome.cpu_time or outcome.cpu_time > outcome.wall_time:
        return 1.0
    return max(outcome.cpu_time / outcome.wall_time, LEAST_CPU_SHARE)


def file_size(site: Site, file: str) -> Measurement:
    """The size of a file that the last command must have written."""
    quoted = shlex.quote(file)
    size = int(site.shell(f"if [ -f {quoted} ]; then wc -c <{quoted}; fi").strip() or 0)
    if not size and not site.dry:
        raise Failure(f"It ended with exit status 0, but wrote no {file.rpartition('/')[2]}.")
    return Measurement(size, "B")


@contextmanager
def _kept_folder(site: Site, log_name: str) -> Iterator[str]:
    """An empty folder on the target, whose content then goes to the logs."""
    folder = site.folder("current", clean=True)
    yield folder
    if site.shell(f"ls -A {shlex.quote(folder)}").strip():
        destination = site.log(log_name)
        shutil.rmtree(destination, ignore_errors=True)  # A lost link repeats a sample.
        site.get(folder, destination)
