"""Leases keep two runs off one machine or card. They are files on the target.

A run writes its lease and then looks for others. Two runs that arrive together may both withdraw
and try again, but they cannot both stay.
"""

import getpass
import json
import os
import random
import shlex
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from functools import cache

from benchlab.errors import LabFault, LinkLost
from benchlab.paths import DATA
from benchlab.results.record import now
from benchlab.targets.base import Target, TargetOptions
from benchlab.targets.local import MARKER

LIFETIME = 60
"""The seconds for which a lease lasts without renewal."""
RENEWAL = 10
"""The seconds between renewals."""

WHOLE_MACHINE = TargetOptions.lease


@dataclass(frozen=True)
class Holder:
    token: str
    what: str
    user: str
    host: str
    pid: int
    processes: str
    """The boot and the pid namespace in which `pid` is valid."""
    since: str

    @classmethod
    def parse(cls, line: str) -> "Holder":
        """From a line of `holders` in lease.sh. A lease that cannot be read holds the machine."""
        token, _, description = line.partition(" ")
        try:
            values = json.loads(description) | {"token": token}
            return cls(**{each.name: values[each.name] for each in fields(cls)})
        except (ValueError, LookupError, TypeError):
            return cls(token, WHOLE_MACHINE, "unknown", "unknown", 0, "", "an unknown time")

    def __str__(self) -> str:
        run = self.token.rsplit("-", 2)[0]
        return f"{self.user}@{self.host} (run {run}, process {self.pid}, since {self.since})"

    def overlaps(self, what: str) -> bool:
        return self.what == what or WHOLE_MACHINE in (self.what, what)

    def is_dead(self) -> bool:
        """Whether the holder was a process of this machine that has ended."""
        if self.processes != _process_table():
            return False
        try:
            os.kill(self.pid, 0)
        except ProcessLookupError:
            return True
        except (PermissionError, OverflowError):
            pass
        return False


class LeaseFolder:
    """The leases on one machine, and the governors that a run there has yet to put back."""

    def __init__(self, machine: Target) -> None:
        self._machine = machine

    def call(self, script: str, *, timeout: float = 30) -> str:
        """Run a script that uses the functions of `remote/lease.sh`."""
        folder = shlex.quote(os.environ.get("BENCHLAB_LEASES", ""))
        return self._machine.shell(
            f"{_lease_functions()}\nenter {folder}\n{script}", timeout=timeout
        )

    def holders(self, first: str = "", *, timeout: float = 30) -> list[Holder]:
        """Who holds a lease, after running the script `first`."""
        listing = self.call(f"{first}\nholders {LIFETIME}", timeout=timeout)
        return [Holder.parse(line) for line in listing.splitlines()]

    def free(self, tokens: list[str], *, restore: bool, timeout: float = 30) -> None:
        """End leases. `restore` puts the governors back, for when no other holder is left."""
        files = shlex.join(f"./{token}.lease" for token in tokens)
        first = "restore_governors" if restore else ":"
        self.call(f"({first}); status=$?; rm -f {files}; exit $status", timeout=timeout)


class Lease:
    """One run's hold on a machine, or on the part of it that the lab file's `lease` key names."""

    def __init__(self, target: Target, machine: Target) -> None:
        self.folder = LeaseFolder(machine)
        self.lost = False
        """Set when somebody freed the lease, or found it expired, while the run was alive."""
        self.confirmed = now()
        """When it was last known to be held."""
        self._name = target.name
        self._notify = target.settings.notify
        self._holder = Holder(
            token=target.settings.token,
            what=target.settings.config.lease,
            user=_user(),
            host=socket.gethostname(),
            pid=os.getpid(),
            processes=_process_table(),
            since=time.strftime("%Y-%m-%d %H:%M %Z"),
        )
        description = json.dumps(asdict(self._holder))
        self._hold_script = shlex.join(["hold", self._holder.token, str(LIFETIME), description])
        self._ended = threading.Event()
        self._renewing = threading.Lock()

    def acquire(self, timeout: float, pause: Callable[[float], None]) -> None:
        """Take the lease within `timeout` seconds, undo what a dead run left, and keep it alive."""
        deadline = time.monotonic() + timeout
        announced = None
        while blocker := self._try_acquire():
            left = deadline - time.monotonic()
            if left <= 0:
                on = shlex.quote(self._name.partition("#")[0])
                raise LabFault(
                    f"{self._name} is held by {blocker}. Wait longer with --wait SECONDS, "
                    f"or free it with `lab.release --on {on}`."
                )
            if blocker != announced:
                self._notify(
                    f"Waiting up to {left:.0f} s for {self._name}, which is held by {blocker}."
                )
                announced = blocker
            pause(min(left, random.uniform(0.5, 1.5)))
        self.confirmed = now()
        threading.Thread(target=self._renew, daemon=True).start()

    def abandon(self) -> None:
        """Stop renewing but keep the lease, as when the link is down and may come back."""
        self._ended.set()

    def release(self) -> None:
        self.abandon()
        with self._renewing:
            try:
                holders = self.folder.holders(timeout=10)
            except LinkLost:
                raise
            except LabFault:
                # The first script that meets a full disk fails, but makes room for the next.
                holders = self.folder.holders(timeout=10)
            others = self._others(holders)
            if others == holders:
                self.lost = True
            self.folder.free([self._holder.token], restore=not others, timeout=10)

    def _others(self, holders: list[Holder]) -> list[Holder]:
        return [holder for holder in holders if holder.token != self._holder.token]

    def _try_acquire(self) -> Holder | None:
        """Write the lease. If another run holds the target, withdraw it and return that run."""
        others = self._others(self.folder.holders(self._hold_script))
        dead = [holder for holder in others if holder.is_dead()]
        blockers = [holder for holder in others if holder not in dead and self._blocks(holder)]
        to_free = [holder.token for holder in dead]
        if blockers:
            to_free.append(self._holder.token)
        try:
            self.folder.free(to_free, restore=others == dead)
        except LinkLost:
            raise
        except LabFault as fault:
            self._notify(f"warning: {self._name} still has the governor of an earlier run. {fault}")
        return blockers[0] if blockers else None

    def _blocks(self, other: Holder) -> bool:
        """Other members of this run's pool do not block it, nor does a run that started it."""
        related = {_run_of(self._holder.token)}
        if os.environ.get(MARKER):
            related.add(_run_of(os.environ[MARKER]))
        return other.overlaps(self._holder.what) and _run_of(other.token) not in related

    def _renew(self) -> None:
        script = (
            f"if [ -f {self._holder.token}.lease ]; then {self._hold_script}; else echo lost; fi"
        )
        while not self._ended.wait(RENEWAL) and not self.lost:
            # A fault here is reported by the sample under way, which meets it too.
            with self._renewing, suppress(LabFault, OSError):
                if self._ended.is_set():
                    return
                self.lost = "lost" in self.folder.call(script, timeout=RENEWAL)
                if not self.lost:
                    self.confirmed = now()


def _run_of(token: str) -> str:
    """A token without its last part, which numbers the members of a pool."""
    return token.rpartition("-")[0]


@cache
def _lease_functions() -> str:
    return (DATA / "remote" / "lease.sh").read_text()


@cache
def _process_table() -> str:
    try:
        with open("/proc/sys/kernel/random/boot_id") as boot:
            return f"{boot.read().strip()} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return socket.gethostname()


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())
