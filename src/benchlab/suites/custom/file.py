"""A suite file, read and checked."""

import glob
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.options import on_target
from benchlab.paths import DATA
from benchlab.tomlfile import read_toml

MAX_CASES = 100_000


@dataclass(frozen=True)
class SuiteFile:
    path: Path
    document: Mapping[str, Any]

    @classmethod
    def read(cls, path: Path) -> "SuiteFile":
        shipped = DATA / "examples" / path.name
        if not path.exists() and path.parent == Path.cwd() / "examples" and shipped.is_file():
            path = shipped  # The docs' commands then work from an installed wheel too.
        file = cls(path, read_toml(path, "suite"))
        total = sum(
            math.prod(map(len, case.get("matrix", {}).values())) for case in file.document["cases"]
        )
        if total > MAX_CASES:
            size = f"{total:,}" if total < 10**18 else "far more"
            raise file.fault(
                "cases", f"the matrices make {size} cases, and the limit is {MAX_CASES:,}."
            )
        return file

    @property
    def name(self) -> str:
        return str(self.document.get("name", "")).strip() or self.path.stem

    @property
    def variables(self) -> Mapping[str, Any]:
        return dict(self.document.get("vars", {}))

    @property
    def requirements(self) -> tuple[str, ...]:
        """For pip. A path starts at the file's folder."""
        lines = map(str.strip, self.document.get("requirements", ()))
        return tuple(
            os.path.abspath(self.path.parent / line) if _is_path(line) else line for line in lines
        )

    def files(self, entries: list[str]) -> dict[str, str]:
        """Where these `files` entries go in the work folder, and where they come from."""
        found: dict[str, str] = {}
        for index, entry in enumerate(entries):
            for name, source in self._expand(entry.strip(), f"files[{index}]"):
                if found.setdefault(name, source) != source:
                    raise self.fault(
                        f"files[{index}]", f"two files would both be named '{name}' on the target."
                    )
        return found

    def fault(self, key: str, text: str) -> BadInput:
        return BadInput(f"{self.path}: $.{key}: {text}")

    def _expand(self, entry: str, key: str) -> list[tuple[str, str]]:
        if there := on_target(entry):
            return [(Path(there).name, entry)]
        folder, entry = self.path.parent, os.path.expanduser(entry)
        names = [entry] if (folder / entry).exists() else sorted(glob.glob(entry, root_dir=folder))
        if not names:
            raise self.fault(key, f"there is no file '{entry}' in {folder}.")
        sources = [Path(os.path.abspath(folder / name)) for name in names]
        return [
            (str(s.relative_to(folder)) if s.is_relative_to(folder) else s.name, str(s))
            for s in sources
        ]


def _is_path(requirement: str) -> bool:
    return requirement.startswith(".") or (
        requirement.endswith(".whl") and "://" not in requirement
    )
