"""Toolchains: folders with a Dockerfile, and whether an engine's image of one is up to date."""

import hashlib
import os
import re
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from docker.utils import exclude_paths

from benchlab.errors import BadInput, BenchlabError
from benchlab.paths import DATA, own_command
from benchlab.targets.hops.docker.daemon import Daemon, Image, connect
from benchlab.text import read_entries, read_text, suggestion

INPUTS_LABEL, BASE_LABEL, BASE_ID_LABEL = "benchlab.inputs", "benchlab.base", "benchlab.base-id"

State = Literal["ready", "stale", "not built"]


@dataclass(frozen=True)
class Toolchain:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name.lower()

    @property
    def tag(self) -> str:
        """Has no slash, so that a mistaken pull cannot find a stranger's image."""
        return f"benchlab-{self.name}"

    @property
    def dockerfile(self) -> str:
        return read_text(self.folder / "Dockerfile")

    @property
    def summary(self) -> str:
        """The Dockerfile's opening comment."""
        comment = re.match(r"\s*#(.*)", self.dockerfile)
        return comment[1].strip() if comment else ""

    @property
    def base(self) -> str | None:
        """The image in `ARG BASE=...`, for which another may stand in."""
        line = re.search(r"""^\s*(?i:ARG)\s+BASE=["']?([^\s"']+)""", self.dockerfile, re.MULTILINE)
        return line[1] if line else None

    def files(self) -> list[str]:
        """What a build can see, apart from the Dockerfile."""
        ignore = self.folder / ".dockerignore"
        patterns = [pattern for _, pattern in read_entries(ignore)] if ignore.exists() else []
        return sorted(
            exclude_paths(str(self.folder), ["**/__pycache__", *patterns]) - {"Dockerfile"}
        )

    def digest(self) -> str:
        """Of the names, contents and exec bits of its files. Their times do not count."""
        total = hashlib.sha256(self.dockerfile.encode())
        for name in self.files():
            total.update(os.fsencode(f"\0{name}\0{_content(self.folder / name)}"))
        return total.hexdigest()

    def state(self, daemon: Daemon) -> tuple[State, Image | None]:
        """An image is stale when its files have changed, or the name of its base means another image now."""
        if not (image := daemon.image(self.tag)):
            return "not built", None
        base = daemon.image(image.labels[BASE_LABEL]) if image.labels.get(BASE_LABEL) else None
        same_base = not base or base.id == image.labels.get(BASE_ID_LABEL)
        return "ready" if same_base and image.labels.get(
            INPUTS_LABEL
        ) == self.digest() else "stale", image


def _content(path: Path) -> str:
    if path.is_symlink():
        return os.readlink(path)
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {path.stat().st_mode & 0o100}"


def all_toolchains() -> dict[str, Toolchain]:
    """benchlab's own, and those in the folder that `BENCHLAB_TOOLCHAINS` names, which win."""
    homes = [DATA / "docker"]
    if named := os.environ.get("BENCHLAB_TOOLCHAINS"):
        homes.append(Path(named).absolute())
        if not homes[-1].is_dir():
            raise BadInput(f"BENCHLAB_TOOLCHAINS names {named}, which is not a folder.")
    found = (Toolchain(file.parent) for home in homes for file in sorted(home.glob("*/Dockerfile")))
    return {toolchain.name: toolchain for toolchain in found}


def find_toolchain(name: str) -> Toolchain:
    known = all_toolchains()
    if not (toolchain := known.get(name.strip().lower())):
        raise BadInput(f"There is no toolchain '{name}'. {suggestion(name, known)}")
    return toolchain


def missing(name: str, *, may_build: bool = False) -> str | None:
    """For a suite's `missing`: what keeps `--on docker:NAME` from starting, and what supplies it."""
    try:
        with closing(connect(timeout=10)) as daemon:
            ready = may_build or find_toolchain(name).state(daemon)[0] == "ready"
    except BenchlabError as error:
        return str(error)
    advice = f"Run `{own_command()} toolchain.build {name}`, or add --download."
    return None if ready else f"Its image is not built. {advice}"
