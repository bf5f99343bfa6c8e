"""Takes commands' output from a private folder to the run's logs, and masks it on the way."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from benchlab.masking import files


class Logs:
    """A suite reads a command's true output, while the run's folder only ever has it masked."""

    def __init__(self) -> None:
        self._private = files.PrivateFolder()
        self.capture = self._private.path / "running.out", self._private.path / "running.err"
        self._numbers = count()
        self._checked: set[str] = set()
        """The logs of the current sample that are masked, or need not be."""
        self._true_outputs: dict[Path, Path] = {}
        """The masked log of each private file."""
        self._of_daemons: dict[Path, Path] = {}
        """The same for output that is still growing."""

    def keep(self, source: Path, log: Path, is_growing: bool) -> Path:
        """Make a log of a private file or folder. Returns where the sample finds its content."""
        if source.is_dir():
            files.mask_in_place(source)
            shutil.copytree(source, log, dirs_exist_ok=True)
            shutil.rmtree(source)
            return log
        self._checked.add(str(log))
        if not is_growing and not files.has_secret(source):
            shutil.move(source, log, copy_function=shutil.copy)
            return log
        true_output = source.replace(self._private.path / str(next(self._numbers)))
        files.copy_masked(true_output, log)
        (self._of_daemons if is_growing else self._true_outputs)[true_output] = log
        return true_output

    def end_sample(self, kept: Iterable[str]) -> None:
        """Mask the logs that a suite wrote itself, and free the room of the true output."""
        for path in kept:
            if path not in self._checked:
                files.mask_in_place(Path(path))
        self._checked.clear()
        while self._true_outputs:
            true_output, log = self._true_outputs.popitem()
            true_output.unlink(missing_ok=True)
            true_output.symlink_to(os.path.abspath(log))  # Later samples may share its outcome.

    def close(self) -> None:
        for true_output, log in self._of_daemons.items():
            with suppress(OSError):
                files.copy_masked(true_output, log)
        self._private.close()
