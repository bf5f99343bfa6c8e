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
from benchlab.targets.hops.docker.daemon import Daemon, DockerImage, connect
from benchlab.text import read_entries, read_text, suggestion

INPUTS_LABEL = "benchlab.inputs"
BASE_LABEL = "benchlab.base"
BASE_ID_LABEL = "benchlab.base-id"

State = Literal["ready", "stale", "not built"]


@dataclass(frozen=True)
class Toolchain:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name.lower()

    @property
    def tag(self) -> str:
        """The image's name. Without a slash, a mistaken pull cannot find a stranger's image."""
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
        """The image in `ARG BASE=...`, which `--base` can replace."""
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
        """A digest of the files' names, contents and exec bits, but not of their times."""
        total = hashlib.sha256(self.dockerfile.encode())
        for name in self.files():
            total.update(os.fsencode(f"\0{name}\0{_content(self.folder / name)}"))
        return total.hexdigest()

    def state(self, daemon: Daemon) -> tuple[State, DockerImage | None]:
        """An image is stale when its files or the image behind its base's name have changed."""
        image = daemon.image(self.tag)
        if not image:
            return "not built", None
        if image.labels.get(INPUTS_LABEL) != self.digest():
            return "stale", image
        if image.labels.get(BASE_LABEL):
            base = daemon.image(image.labels[BASE_LABEL])
            if base and base.id != image.labels.get(BASE_ID_LABEL):
                return "stale", image
        return "ready", image


def _content(path: Path) -> str:
    if path.is_symlink():
        return os.readlink(path)
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {path.stat().st_mode & 0o100}"


def all_toolchains() -> dict[str, Toolchain]:
    """benchlab's own, and those in the folder that `BENCHLAB_TOOLCHAINS` names, which win."""
    folders = [DATA / "docker"]
    named = os.environ.get("BENCHLAB_TOOLCHAINS")
    if named:
        if not os.path.isdir(named):
            raise BadInput(f"BENCHLAB_TOOLCHAINS names {named}, which is not a folder.")
        folders.append(Path(named).absolute())
    toolchains = {}
    for folder in folders:
        for dockerfile in sorted(folder.glob("*/Dockerfile")):
            toolchain = Toolchain(dockerfile.parent)
            toolchains[toolchain.name] = toolchain
    return toolchains


def find_toolchain(name: str) -> Toolchain:
    known = all_toolchains()
    toolchain = known.get(name.strip().lower())
    if not toolchain:
        raise BadInput(f"There is no toolchain '{name}'. {suggestion(name, known)}")
    return toolchain


def missing(name: str, *, may_build: bool = False) -> str | None:
    """The answer for a suite's `missing`: why `--on docker:NAME` cannot start, and what to do."""
    try:
        with closing(connect(timeout=10)) as daemon:
            ready = may_build or find_toolchain(name).state(daemon)[0] == "ready"
    except BenchlabError as error:
        return str(error)
    if ready:
        return None
    build = f"{own_command()} toolchain.build {name}"
    return f"Its image is not built. Run `{build}`, or add --download."
