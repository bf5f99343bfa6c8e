"""A target that runs nothing and records what it was asked to run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, Command, Outcome, Target


class DryTarget(Target):
    """Replaces another target under `--dry-run`. Every command succeeds with no output."""

    def __init__(self, real: Target) -> None:
        super().__init__(real.name, real.settings)
        self.local = real.local
        self.workdir = real.workdir if real.local else "WORKDIR"
        self.commands: list[Command] = []
        self._python = real.python

    def open(self) -> None:
        pass

    def close(self, *, keep_files: bool = False) -> None:
        pass

    def abort(self) -> None:
        pass

    def run(self, command: Command, stdout: Path, stderr: Path) -> Outcome:
        self.commands.append(command)
        return Outcome(0, 0.0, stdout, stderr)

    def shell(self, script: str, *, timeout: float = HOUSEKEEPING_TIMEOUT) -> str:
        return ""

    def put(self, files: Mapping[str, Path]) -> None:
        pass

    def get(self, source: str, destination: Path) -> None:
        raise FileNotFoundError(source)

    def stage(self, source: Path) -> str:
        return str(source) if self.local else f"STAGED/{source.name}"

    def facts(self) -> dict[str, Any]:
        return {}

    @property
    def python(self) -> str | None:
        return self._python
