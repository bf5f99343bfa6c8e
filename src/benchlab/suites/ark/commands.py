"""Running ARK's tools: their logs, the files that they write, and their errors."""

import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from benchlab.suites.ark import output
from benchlab.suites.base import Failure, Measurement
from benchlab.suites.site import Site
from benchlab.targets.base import Outcome

_LOG_NAMES = {"compile": "asm", "aot": "aot", "exec": "ark"}
"""The original script's name for the logs of each stage."""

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
    site: Site, stage: str, argv: Sequence[str], env: Mapping[str, str], *, keep_files: bool = False
) -> Outcome:
    """Run a tool with the original script's logs. `keep_files` adds what it writes to them."""
    if not keep_files or site.dry:
        return site.run(argv, stage=stage, env=env, check=False, logs=log_names(stage))
    with _kept_folder(site, f"{site.sample}.{stage}.files") as folder:
        return site.run(argv, stage=stage, env=env, cwd=folder, check=False, logs=log_names(stage))


def run_once(
    site: Site, stage: str, argv: Sequence[str], env: Mapping[str, str], *, keep_files: bool = False
) -> Outcome:
    """Run a command that several cases share. Each of them gets the logs."""
    outcome = site.once(tuple(argv), partial(run, site, stage, argv, env, keep_files=keep_files))
    share_logs(site, stage, outcome)
    return outcome


def share_logs(site: Site, stage: str, outcome: Outcome) -> None:
    for log, name in zip((outcome.stdout, outcome.stderr), log_names(stage), strict=True):
        if not log.exists():
            continue
        own = site.log(name)
        if own != log:
            shutil.copyfile(log, own)


def check(site: Site, outcome: Outcome) -> None:
    """Raise `Failure` with the tool's own first error, if the last command failed."""
    try:
        site.check(outcome)
    except Failure as failure:
        message = with_cause(str(failure), output.complaint(outcome.lines()))
        raise Failure(message, timed_out=failure.timed_out) from None


def with_cause(message: str, cause: str | None) -> str:
    if not cause:
        return message
    hints = [hint for sign, hint in _HINTS.items() if sign in cause]
    return " ".join([message, f"{cause.rstrip('.')}.", *hints])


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
