"""What Rust's harnesses share: they start by `cargo bench`, or as the binary that it built."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from benchlab.paths import DATA
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, text_of

PROGRAMS = ("cargo", "cross")

_START_OF_PROGRAM = re.compile(
    r"^Running the target (?P<target>\S+) of the package (?P<package>\S+)$"
    r"|^ +Running .*[/\\]deps[/\\](?P<file>\w+)-[0-9a-f]{16}\b.*",
    re.MULTILINE,
)
"""The line of remote/cargo-runner.sh, or cargo's own in a saved log."""


def ready_for_flags(command: HarnessCommand) -> HarnessCommand:
    """A command whose further words go to the harness, which measures only with --bench."""
    if command.index_of(PROGRAMS) is None:
        return command.with_switch("--bench")
    return command.with_switch("--")


def with_cargo_flags(command: HarnessCommand, *flags: str) -> HarnessCommand:
    words = list(command.words)
    end = words.index("--")
    return command.with_words([*words[:end], *flags, *words[end:]])


def with_runner(launcher: Launcher, command: HarnessCommand, harness: str) -> HarnessCommand | None:
    """The command with cargo-runner.sh as cargo's runner, which tells its programs apart.

    There is none for a command without cargo, before cargo 1.63, or beside a project's own runner.
    """
    if command.index_of(["cargo"]) is None:
        return None
    script = launcher.site.stage(DATA / "remote" / "cargo-runner.sh")
    runner = json.dumps(["sh", script, harness], ensure_ascii=False)
    command = with_cargo_flags(command, f'--config=target."cfg(all())".runner={runner}')
    listing = _listing(launcher, command)
    is_used = any("package" in origin for origin, _ in programs(listing))
    return replace(command, has_runner=True) if is_used or launcher.site.dry else None


def listed(launcher: Launcher, command: HarnessCommand) -> list[str]:
    """The benchmarks that `--list` prints. criterion ends their lines in `: bench` before 0.4."""
    listing = _listing(launcher, command)
    return re.findall(r"^(.+): bench(?:mark)?$", listing, re.MULTILINE)


def _listing(launcher: Launcher, command: HarnessCommand) -> str:
    """The output of `--list`, or nothing if that fails. A launch then shows any real fault."""
    listing = command.plus("--list")
    outcome = launcher.once(str(listing.words), lambda: launcher.ask(listing, check=False))
    if outcome.timed_out:
        launcher.site.check(outcome)
    return "" if outcome.status else text_of(outcome.stdout)


def programs(text: str) -> Iterator[tuple[dict[str, str], str]]:
    """Each program's package and target, as far as they are known, and its part of the output."""
    origin: dict[str, str] = {}
    start = 0
    for line in _START_OF_PROGRAM.finditer(text):
        yield origin, text[start : line.start()]
        origin = {"target": line["target"] or line["file"]}
        if line["package"]:
            origin["package"] = line["package"]
        start = line.end()
    yield origin, text[start:]
