"""A run's progress on standard error: a bar on a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from benchlab.results.events import Event, LinkRetried, SampleTaken
from benchlab.results.record import FAILURES, label
from benchlab.results.sample import Result
from benchlab.text import clipped, printable
from benchlab.units import quantity

if TYPE_CHECKING:
    from rich.progress import Progress

FIRST_PAUSE, LONGEST_PAUSE = 15.0, 300.0
"""The pause between lines doubles, but stays short enough for a CI service to see life."""
MAX_FAILURE_LINES = 5
MAX_NAME_CHARACTERS = 48


class ProgressLines:
    """Prints the first few failures, and a sample now and then. `debug` prints all."""

    def __init__(self, level: str) -> None:
        self.level = level
        self.done = self.total = 0
        self._next_line = 0.0
        self._pause = FIRST_PAUSE
        self._failures = 0

    def expect(self, samples: int) -> None:
        self.total += samples

    def on_event(self, event: Event) -> None:
        if isinstance(event, LinkRetried):
            self.notify(f"Reconnecting to {event.member}. {event.cause}")
        elif isinstance(event, SampleTaken):
            self.done += 1
            shown = self._worth_showing(event.results)
            if shown:
                self.notify("\n".join(self._describe(event, shown)))

    def on_wait(self) -> None:
        """Nothing is shown, because the lease itself says who holds the target."""

    def notify(self, text: str) -> None:
        if self.level != "silence":
            with suppress(OSError):  # A closed terminal or pipe must not cost the run.
                self._write(printable(text))

    def close(self) -> None:
        pass

    def _write(self, text: str) -> None:
        sys.stderr.write(f"{text}\n")

    def _worth_showing(self, results: Sequence[Result]) -> Sequence[Result]:
        if self.level == "debug":
            return results
        failed = [result for result in results if result.status in FAILURES]
        failed = failed[: MAX_FAILURE_LINES - self._failures]
        self._failures += len(failed)
        return failed or (results[:1] if self._is_due() else [])

    def _is_due(self) -> bool:
        if time.monotonic() < self._next_line:
            return False
        self._next_line = time.monotonic() + self._pause
        self._pause = min(2 * self._pause, LONGEST_PAUSE)
        return True

    def _describe(self, sample: SampleTaken, results: Sequence[Result]) -> Iterator[str]:
        if self.level == "debug":
            yield from (f"$ {command}" for command in sample.commands)
        side = f" ({sample.side})" if sample.side else ""
        for result in results:
            outcome: str = result.status
            if result.metrics:
                primary = next(iter(result.metrics.values()))
                outcome = quantity(primary.value, primary.unit)
            title = label(result.name, result.params)
            if self.level != "debug":
                unsaid = {k: v for k, v in result.params.items() if str(v) not in result.name}
                title = clipped(label(result.name, unsaid), MAX_NAME_CHARACTERS)
            yield f"[{self.done}/{self.total}] {sample.phase} {title}{side}: {outcome}"


class ProgressBar(ProgressLines):
    """The bar appears with the first sample, so that it cannot cover a password prompt."""

    _bar: "Progress | None" = None

    def on_event(self, event: Event) -> None:
        super().on_event(event)
        if isinstance(event, SampleTaken):
            bar = self._bar = self._bar or self._start()
            title = f"{event.phase} {clipped(event.launch, 32)}"
            bar.update(bar.task_ids[0], completed=self.done, total=self.total, description=title)
        elif isinstance(event, LinkRetried):
            self.close()

    def close(self) -> None:
        bar, self._bar = self._bar, None
        if bar:
            with suppress(OSError):
                bar.stop()

    def _is_due(self) -> bool:
        return False

    def _write(self, text: str) -> None:
        if self._bar:
            self._bar.console.out(text, highlight=False)
        else:
            super()._write(text)

    def _start(self) -> "Progress":
        from rich import progress as rich
        from rich.console import Console

        bar = rich.Progress(
            rich.BarColumn(24),
            rich.MofNCompleteColumn(),
            rich.TimeRemainingColumn(),
            rich.TextColumn("left  {task.description}", markup=False),
            console=Console(stderr=True),
            refresh_per_second=2,  # Drawing competes with the benchmark.
            speed_estimate_period=86400,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        bar.add_task("", total=self.total, completed=self.done - 1)
        bar.start()
        return bar


def progress(level: str) -> closing[ProgressLines]:
    """A listener for the engine."""
    if sys.stderr.isatty() and level == "info":
        return closing(ProgressBar(level))
    return closing(ProgressLines(level))
