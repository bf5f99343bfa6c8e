"""A run's progress on standard error: a bar with the time left on a terminal, and plain lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from benchlab.results.journal import Event
from benchlab.results.record import label
from benchlab.text import printable
from benchlab.units import quantity

if TYPE_CHECKING:
    from rich.progress import Progress

LINE_INTERVAL = 2.0


class Lines:
    """Prints each sample that did not pass, and one that did every few seconds. `debug` prints them all."""

    def __init__(self, level: str) -> None:
        self.level = level
        self.done = self.total = 0
        self._next_line = 0.0

    def expect(self, samples: int) -> None:
        self.total += samples

    def heard(self, event: Event) -> None:
        if event["event"] == "retry":
            self.notify(f"Reconnecting to {event['member']}. {event['cause']}")
        elif event["event"] == "sample":
            self.done += 1
            if (
                self.level == "debug"
                or any("status" in result for result in event["results"])
                or self._is_due()
            ):
                self.notify("\n".join(self._describe(event)))

    def notify(self, text: str) -> None:
        if self.level != "silence":
            with suppress(OSError):  # A closed terminal or pipe must not cost the run.
                self._write(printable(text))

    def close(self) -> None:
        pass

    def _write(self, text: str) -> None:
        sys.stderr.write(f"{text}\n")

    def _is_due(self) -> bool:
        if time.monotonic() < self._next_line and self.done < self.total:
            return False
        self._next_line = time.monotonic() + LINE_INTERVAL
        return True

    def _describe(self, event: Event) -> Iterator[str]:
        if self.level == "debug":
            yield from (f"$ {command}" for command in event.get("commands", ()))
        faulty = [result for result in event["results"] if "status" in result]
        for result in (
            event["results"] if self.level == "debug" else faulty[:5] or event["results"][:1]
        ):
            side = f" ({event['side']})" if event["side"] else ""
            outcome = result.get("status") or quantity(*next(iter(result["metrics"].values()))[:2])
            title = label(result["name"], result["params"])
            yield f"[{self.done}/{self.total}] {event['phase']} {title}{side}: {outcome}"


class Bar(Lines):
    """The bar appears with the first sample, so that it cannot cover a password prompt."""

    _bar: "Progress | None" = None

    def heard(self, event: Event) -> None:
        super().heard(event)
        if event["event"] == "sample":
            bar = self._bar = self._bar or self._start()
            title = printable(f"{event['phase']} {event['launch']}").replace("\n", " ")[:40]
            bar.update(bar.task_ids[0], completed=self.done, total=self.total, description=title)
        elif event["event"] == "retry":
            self.close()

    def close(self) -> None:
        if bar := self._bar:
            self._bar = None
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


@contextmanager
def progress(level: str) -> Iterator[Lines]:
    """A listener for the engine."""
    listener = Bar(level) if sys.stderr.isatty() and level == "info" else Lines(level)
    try:
        yield listener
    finally:
        listener.close()
