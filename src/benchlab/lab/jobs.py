"""Detached jobs on this machine or on an SSH host. `remote/jobs.sh` describes their folders."""

import json
import shlex
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, cast

from benchlab.errors import BadInput
from benchlab.results import store
from benchlab.schema import from_dict
from benchlab.targets import archive
from benchlab.targets.address import Address, HopSpec, hop_class
from benchlab.targets.base import Settings
from benchlab.targets.hops.base import TRANSFER_TIMEOUT, Hop, ThisMachine
from benchlab.targets.hops.process import Reply
from benchlab.targets.scripts import script_source

Stage = Literal["waiting", "running", "finished", "killed", "rebooted", "unknown"]


@dataclass(frozen=True)
class Host:
    """Where the engine of a job runs."""

    ssh: str = ""
    """The address after `ssh:`, which is empty for this machine."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The settings from the host's table in the lab file."""

    @classmethod
    def first_of(cls, address: Address) -> "Host":
        if not address.hops or address.hops[0].kind != "ssh":
            return cls()
        table = address.table if len(address.hops) == 1 else address.outer_tables.get(0, {})
        settings = {key: table[key] for key in ("init", "silence") if key in table}
        return cls(address.hops[0].argument, settings)

    def __str__(self) -> str:
        return str(HopSpec("ssh", self.ssh)) if self.ssh else "this machine"


@dataclass(frozen=True)
class Job:
    id: str
    """The job id, which is also the run id."""
    task: str
    on: str
    owner: str
    submitted: str
    host: Host
    secrets: list[str]
    """The names of the variables that a resume needs."""

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> "Job":
        if store.slug(document["id"], 99) != document["id"]:  # The id names a folder.
            raise BadInput(f"'{document['id']}' is not the id of a job.")
        return from_dict(cls, document, host=from_dict(Host, document["host"]))

    @classmethod
    def of_run(cls, folder: Path) -> "Job | None":
        """The job that made a run, if the run was detached."""
        return cls.load(folder) if (folder / store.JOB).is_file() else None

    @classmethod
    def load(cls, folder: Path) -> "Job":
        try:
            return cls.from_json(store.read_json(folder / store.JOB))
        except (LookupError, TypeError) as error:
            raise BadInput(f"{folder / store.JOB} is damaged: {error}.") from error

    def text(self) -> str:
        return f"{json.dumps(asdict(self))}\n"


@dataclass(frozen=True)
class State:
    stage: Stage
    status: int | None = None
    """The exit status of a finished job."""

    @classmethod
    def parse(cls, line: str) -> "State":
        stage, _, status = line.strip().partition(" ")
        return cls(cast(Stage, stage), int(status) if status else None)

    @property
    def is_alive(self) -> bool:
        return self.stage in ("waiting", "running")


class JobFolders:
    """The jobs of one account on a host that is open."""

    def __init__(self, host: Host, hop: Hop) -> None:
        self.host = host
        self.hop = hop

    def call(self, line: str, *, timeout: float | None = None) -> Reply:
        """Run a line that may use the functions and variables of `remote/jobs.sh`."""
        return self.hop.call(script_source("jobs") + line, timeout=timeout)

    def check(self, *words: str, timeout: float | None = None) -> str:
        """The output of a function of `remote/jobs.sh`, or of a program, that must succeed."""
        script = script_source("jobs") + shlex.join(words)
        return self.hop.check(script, timeout=timeout).removesuffix("\n")

    def all(self) -> list[tuple[Job, State]]:
        lines = self.check("list").splitlines()
        pairs = zip(lines[::2], lines[1::2], strict=True)
        found = [(Job.from_json(json.loads(job)), State.parse(state)) for state, job in pairs]
        return sorted(found, key=lambda pair: pair[0].submitted)

    def watch(self, job: Job, seen: int) -> tuple[State, bytes]:
        """The job's state, and its log after so many bytes."""
        state, _, digits = self.check("watch", job.id, str(seen)).partition("\n")
        return State.parse(state), bytes.fromhex(digits)

    def write(self, text: str, destination: str) -> None:
        with tempfile.NamedTemporaryFile("w") as file:
            print(text, end="", file=file, flush=True)
            self.hop.upload(Path(file.name), destination)

    def fetch_run(self, job: Job, folder: Path) -> None:
        """Copy the run of a job that has ended from its host, if it has one."""
        listing = self.check("pack_run", job.id, timeout=TRANSFER_TIMEOUT)
        if listing:
            archive.fetch(self.hop, listing, folder)

    def mark_collected(self, job: Job, *, keep_files: bool) -> None:
        """Let a job expire. The host's copies of its run and inputs go at once, unless kept."""
        self.check("mark_collected", job.id, *(() if keep_files else ("run", "files")))


@contextmanager
def opened(host: Host) -> Iterator[JobFolders]:
    """A host's jobs, reached by hops alone, because a target ends all that its commands start."""
    hop: Hop = ThisMachine(Settings("jobs", Path()))
    if host.ssh:
        hop = hop_class("ssh")(str(host), host.ssh, hop, Settings("jobs", Path(), host.settings))
    with closing(hop):
        hop.open()
        yield JobFolders(host, hop)
