"""Leases keep two runs off one machine or card. They are files on the target.

A run writes its lease and then looks for others. Two runs that arrive together may both withdraw
and try again, but they cannot both stay. A run that has to wait draws a numbered ticket, and lets
lower numbers go first.
"""

import getpass
import json
import math
import os
import random
import shlex
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import TypeVar

from benchlab.errors import LabFault, LinkLost
from benchlab.results.record import now
from benchlab.schema import from_dict
from benchlab.targets.base import Target, TargetOptions
from benchlab.targets.local import MARKER
from benchlab.targets.scripts import script_source

T = TypeVar("T")

LIFETIME = 60
"""The seconds for which a lease lasts without renewal."""
RENEWAL = 10
"""The seconds between renewals."""

WHOLE_MACHINE = TargetOptions.lease


@dataclass(frozen=True)
class Holder:
    """A run that has a lease, or waits for one."""

    token: str
    what: str
    user: str
    host: str
    pid: int
    processes: str
    """The boot and the pid namespace in which `pid` is valid."""
    since: str
    ticket: int = 0
    """The place in the queue. 0 for a run that holds the lease."""

    @classmethod
    def parse(cls, line: str) -> "Holder":
        """Parse a line of `holders` in lease.sh. A lease that cannot be read holds the machine."""
        file, _, description = line.partition(" ")
        token = file.rpartition(".")[0]
        try:
            return from_dict(cls, json.loads(description), token=token)
        except (ValueError, TypeError):
            return cls(token, WHOLE_MACHINE, "unknown", "unknown", 0, "", "an unknown time")

    def __str__(self) -> str:
        return f"{self.user}@{self.host} (run {self.run}, process {self.pid}, since {self.since})"

    @property
    def run(self) -> str:
        return self.token.rsplit("-", 2)[0]

    def as_obstacle(self) -> str:
        return f"awaited first by {self}" if self.ticket else f"held by {self}"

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
        self.has_saved_governors = False
        """Whether the last listing found governors that are still to be put back."""

    def call(self, script: str, *, timeout: float = 30) -> str:
        """Run a script that uses the functions of `remote/lease.sh`."""
        enter = shlex.join(["enter", *_folder_and_advice(self._machine)])
        return self._machine.shell(f"{script_source('lease')}{enter}\n{script}", timeout=timeout)

    def holders(self, *, timeout: float = 30) -> list[Holder]:
        return [each for each in self.holders_and_queue(timeout=timeout) if not each.ticket]

    def holders_and_queue(self, first: str = "", *, timeout: float = 30) -> list[Holder]:
        """Who holds a lease or waits for one, after running the script `first`."""
        script = f"{first}\nholders {LIFETIME} && {{ [ ! -f governors ] || echo governors; }}"
        lines = self.call(script, timeout=timeout).splitlines()
        self.has_saved_governors = "governors" in lines
        return [Holder.parse(line) for line in lines if line != "governors"]

    def free(self, tokens: list[str], *, restore: bool, timeout: float = 30) -> None:
        """End leases. `restore` puts the governors back, for when no other holder is left."""
        files = shlex.join(f"./{token}.{kind}" for token in tokens for kind in ("lease", "ticket"))
        first = "restore_governors" if restore else ":"
        self.call(f"({first}); status=$?; rm -f {files}; exit $status", timeout=timeout)


class Lease:
    """One run's hold on a machine, or on the part of it that the lab file's `lease` key names."""

    def __init__(
        self, target: Target, machine: Target, *, reconnected: bool = False, heir_of: str = ""
    ) -> None:
        """With `heir_of`, the id of a run that left its lease standing, this one replaces it."""
        self._heir_of = heir_of
        self.folder = LeaseFolder(machine)
        self.lost = False
        """Whether somebody freed the lease, or found it expired, while the run was alive."""
        self.confirmed = now()
        """When the lease was last known to be held."""
        self._name = target.name
        self._notify = target.settings.notify
        self._holder = Holder(
            token=target.settings.token,
            what=target.settings.config.lease,
            user=user_name(),
            host=socket.gethostname(),
            pid=os.getpid(),
            processes=_process_table(),
            since=time.strftime("%Y-%m-%d %H:%M %Z"),
        )
        self._ticket = 0
        self._had_lease = reconnected
        """Whether this run has had the target, and so need not join the queue."""
        self._ended = threading.Event()
        self._renewing = threading.Lock()

    def acquire(self, timeout: float, pause: Callable[[float], None]) -> None:
        """Take the lease within `timeout` seconds, undo what a dead run left, and keep it alive."""
        deadline = time.monotonic() + timeout
        announced = None
        while blocker := self._try_acquire():
            left = deadline - time.monotonic()
            if left <= 0:
                self.folder.call(f"rm -f ./{self._holder.token}.ticket")
                on = shlex.quote(self._name.partition("#")[0])
                raise LabFault(
                    f"{self._name} is {blocker.as_obstacle()}. Wait longer with --wait SECONDS, "
                    f"or free it with `lab.release --on {on}`."
                )
            if blocker != announced:
                held = blocker.as_obstacle()
                self._notify(f"Waiting up to {left:.0f} s for {self._name}, which is {held}.")
                announced = blocker
            pause(min(left, random.uniform(0.5, 1.5)))
        self._had_lease = True
        self.confirmed = now()
        threading.Thread(target=self._renew, daemon=True).start()

    def abandon(self) -> None:
        """Stop renewing but keep the lease, as when the link is down and may come back."""
        self._ended.set()

    def release(self) -> None:
        self.abandon()
        with self._renewing:
            own = [self._holder.token]
            try:
                holders = _with_retry(partial(self.folder.holders, timeout=10))
            except LinkLost:
                raise
            except LabFault:
                # On a disk that stays full a script still runs, and only its output is lost.
                # The next run puts the governors back.
                with suppress(LabFault):
                    self.folder.free(own, restore=False, timeout=10)
                raise
            others = self._others(holders)
            if others == holders and self._had_lease:
                self.lost = True
            _with_retry(partial(self.folder.free, own, restore=not others, timeout=10))

    def _others(self, holders: list[Holder]) -> list[Holder]:
        return [holder for holder in holders if holder.token != self._holder.token]

    def _try_acquire(self) -> Holder | None:
        """Write the lease. If another run comes first, withdraw it and return that run."""
        if self._ticket:  # Look first, or the attempts of the queue would block its head.
            blocker = self._first_blocker(self.folder.holders_and_queue(self._hold(self._ticket)))
            if blocker:
                return blocker
        others = self._others(self.folder.holders_and_queue(self._hold()))
        if left := [other for other in others if other.run == self._heir_of]:
            self.folder.free([other.token for other in left], restore=False)
            others, self._had_lease = [other for other in others if other not in left], True
        blocker = self._first_blocker(others)
        token = self._holder.token
        if blocker:
            self._ticket = self._ticket or 1 + max(other.ticket for other in others)
            self.folder.call(f"{self._hold(self._ticket)}; rm -f ./{token}.lease")
            return blocker
        self._undo_dead_runs(others)
        if self._ticket:
            self.folder.call(f"rm -f ./{token}.ticket")
        return None

    def _undo_dead_runs(self, others: list[Holder]) -> None:
        dead = [holder for holder in others if holder.is_dead()]
        if not dead and not self.folder.has_saved_governors:
            return
        is_alone = all(holder.ticket or holder in dead for holder in others)
        try:
            self.folder.free([holder.token for holder in dead], restore=is_alone)
        except LinkLost:
            raise
        except LabFault as fault:
            self._notify(f"warning: {self._name} still has the governor of an earlier run. {fault}")

    def _first_blocker(self, holders: list[Holder]) -> Holder | None:
        own_place = (self._ticket or math.inf, self._holder.token)
        for other in sorted(self._others(holders), key=lambda each: each.ticket):
            is_ahead = (other.ticket, other.token) < own_place and not self._had_lease
            if (not other.ticket or is_ahead) and self._blocks(other) and not other.is_dead():
                return other
        return None

    def _hold(self, ticket: int = 0) -> str:
        """The script that writes or renews the lease, or with a number the ticket."""
        file = f"{self._holder.token}.{'ticket' if ticket else 'lease'}"
        description = json.dumps(asdict(replace(self._holder, ticket=ticket)))
        return shlex.join(["hold", file, str(LIFETIME), description])

    def _blocks(self, other: Holder) -> bool:
        """Other members of this run's pool do not block it, nor does a run that started it."""
        related = {_run_of(self._holder.token)}
        if os.environ.get(MARKER):
            related.add(_run_of(os.environ[MARKER]))
        return other.overlaps(self._holder.what) and _run_of(other.token) not in related

    def _renew(self) -> None:
        script = f"if [ -f {self._holder.token}.lease ]; then {self._hold()}; else echo lost; fi"
        while not self._ended.wait(RENEWAL) and not self.lost:
            # A fault here is reported by the sample under way, which meets it too.
            with self._renewing, suppress(LabFault, OSError):
                if self._ended.is_set():
                    return
                self.lost = "lost" in self.folder.call(script, timeout=RENEWAL)
                if not self.lost:
                    self.confirmed = now()


def _folder_and_advice(machine: Target) -> tuple[str, str]:
    """The folder of a machine's leases, empty for the usual one, and what to do if it fails."""
    if machine.is_device:  # A device has none of a computer's paths.
        return "", "Make it a folder that all may write."
    folder = os.environ.get("BENCHLAB_LEASES", "")
    change = "change" if folder else "set"
    return folder, f"Make it a folder that all may write, or {change} BENCHLAB_LEASES."


def _with_retry(script: Callable[[], T]) -> T:
    """The first script that meets a full disk fails, but makes room for the next."""
    try:
        return script()
    except LinkLost:
        raise
    except LabFault:
        return script()


def _run_of(token: str) -> str:
    """A token without its last part, which numbers the members of a pool."""
    return token.rpartition("-")[0]


@cache
def _process_table() -> str:
    try:
        with open("/proc/sys/kernel/random/boot_id") as boot:
            return f"{boot.read().strip()} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return socket.gethostname()


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return str(os.getuid())
