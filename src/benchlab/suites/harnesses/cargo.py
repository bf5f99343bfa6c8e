"""What Rust's harnesses share: they start by `cargo bench`, or as the binary that it built."""

from benchlab.suites.harnesses.command import HarnessCommand

PROGRAMS = ("cargo", "cross")


def ready_for_flags(command: HarnessCommand) -> HarnessCommand:
    """A command whose further words go to the harness, which measures only with --bench."""
    if command.index_of(PROGRAMS) is None:
        return command.with_switch("--bench")
    return command.with_switch("--")
