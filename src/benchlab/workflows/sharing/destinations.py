"""The places that runs are pushed to: a folder, `ssh:HOST:PATH` and `git:URL#BRANCH`."""

import os
import re
import secrets
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.lab import jobs
from benchlab.results import store
from benchlab.targets import archive
from benchlab.targets.hops.base import TRANSFER_TIMEOUT, Hop
from benchlab.targets.scripts import script_call
from benchlab.workflows.sharing.branch import Branch
from benchlab.workflows.sharing.bundles import Destination

_SSH = re.compile(r"ssh:(?P<host>(?:[^:\[]*\[[^\]]+\]|[^:]+)(?::\d+(?=:))?):(?P<path>.+)")


@contextmanager
def opened(text: str, *, must_exist: bool) -> Iterator[Destination]:
    if text.startswith("git:"):
        with tempfile.TemporaryDirectory() as scratch:
            yield Branch.open(text, Path(scratch), must_exist=must_exist)
    elif text.startswith("ssh:"):
        parts = _SSH.fullmatch(text)
        if not parts or parts["host"].startswith("-"):
            raise BadInput(f"'{text}' is no destination. Write ssh:HOST:PATH.")
        with jobs.opened(jobs.Host(parts["host"])) as host:
            remote = RemoteFolder(host.hop, parts["path"].removeprefix("~/"))
            if must_exist and host.hop.call(f"cd {remote.quoted}").status:
                raise BadInput(f"{text} is not a folder.")
            yield remote
    else:
        folder = Path(text).expanduser()
        if "://" in text or (not folder.is_dir() and (must_exist or folder.exists())):
            raise BadInput(f"{text} is not a folder, ssh:HOST:PATH or git:URL#BRANCH.")
        yield Folder(folder)


@dataclass(frozen=True)
class Folder:
    path: Path

    def names(self) -> set[str]:
        return set(os.listdir(self.path)) if self.path.exists() else set()

    def put(self, files: Sequence[Path]) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        for file in files:
            store.write_atomically(self.path / file.name, file.read_text())

    def get(self, names: Sequence[str], folder: Path) -> None:
        for name in names:
            if (self.path / name).is_file():
                shutil.copyfile(self.path / name, folder / name)


@dataclass(frozen=True)
class RemoteFolder:
    hop: Hop
    path: str
    """The folder. A relative path starts at the account's home."""

    @property
    def quoted(self) -> str:
        return shlex.quote(self._operand)

    @property
    def _operand(self) -> str:
        """The path in a form that no command takes for a flag."""
        return os.path.join(".", self.path)

    def names(self) -> set[str]:
        return set(self._check(f"[ ! -e {self.quoted} ] || ls {self.quoted}/").splitlines())

    def put(self, files: Sequence[Path]) -> None:
        incoming = f".incoming-{secrets.token_hex(8)}"
        self._check(f"mkdir -p {self.quoted}/{incoming}")
        with archive.packed({file.name: file for file in files}, compressed=True) as bundle:
            self.hop.upload(bundle, f"{self.path}/{incoming}/runs.tar.gz")
        self._check(script_call("shared_runs", "receive", self._operand, incoming))

    def get(self, names: Sequence[str], folder: Path) -> None:
        listing = self._check(script_call("shared_runs", "pack", self._operand, *names))
        archive.fetch(self.hop, listing, folder)

    def _check(self, script: str) -> str:
        return self.hop.check(script, timeout=TRANSFER_TIMEOUT)
