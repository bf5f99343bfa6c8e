"""Which code layout each round runs in. Layout 0 is the build's own."""

ALIGNMENTS = 4
"""Functions start on 16 bytes, so one has four places in a cache line. Layout k has place k % 4."""
CHECKED_LAYOUTS = 32
"""The most layouts in which a change is checked by default."""

UNCHECKED_DETAIL = "unchecked_layouts"
"""A run's detail: for each launch that could not run in other layouts, why not."""
PINNING_DETAIL = "pinning_flag"
"""A run's detail: the compiler's flag that would pin the layout of its programs."""


def cycle_of(layouts: int, programs: int = 1) -> int:
    """The number of rounds in which each alignment comes once, or each pair for two programs."""
    alignments = min(layouts, ALIGNMENTS)
    return alignments * alignments if programs > 1 else alignments


def whole_cycles(rounds: int, layouts: int) -> int:
    """A number of rounds, rounded up to whole cycles."""
    return rounds + -rounds % cycle_of(layouts)


def layout_of(phase: str, number: int, layouts: int, program: int = 0) -> int:
    """The layout of a round, in a run with `--layouts`, or with 1 for a run without it.

    From one cycle of a launch's first program to the next, its second shifts against it, and so on.
    A library's speed can depend on its caller's place, so moving in step would favour one side.
    """
    if phase == "layout":
        layouts = CHECKED_LAYOUTS
    if phase == "warmup":
        return 0
    turn, alignment = divmod(number, cycle_of(layouts))
    alike = range((alignment + program * turn) % cycle_of(layouts), layouts, ALIGNMENTS)
    return alike[turn % len(alike)]
