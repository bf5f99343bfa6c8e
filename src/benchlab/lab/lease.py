"""Leases, which keep two runs off one machine or card. They live on the target, so they hold for everyone.

A run announces itself and then looks for others. Two that arrive together may both step back, but cannot both stay.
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
from dataclasses import asdict, dataclass
from functools import cache

from benchlab.errors import LabFault, LinkLost
from benchlab.paths import DATA
from benchlab.results.record import now
from benchlab.targets.base import Target
from benchlab.targets.local import MARKER

LIFETIME = 60
RENEWAL = 10
"""Seconds: a lease outlives its run by at most `LIFETIME`, and is renewed this often."""

WHOLE_MACHINE = "machine"


@dataclass(frozen=True)
class Holder:
    token: str
    what: str
    user: str
    host: str
    pid: int
    processes: str
    """Identifies the table of processes in which `pid` has a meaning."""
    since: str

    def __str__(self) -> str:
        run = self.token.rsplit("-", 2)[0]
        return f"{self.user}@{self.host} (run {run}, process {self.pid}, since {self.since})"

    def overlaps(self, what: str) -> bool:
        return self.what == what or WHOLE_MACHINE in (self.what, what)

    def is_dead(self) -> bool:
        """Whether the holder was a process of this machine that has ended, so there is no need to wait."""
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
        return self._machine.shell(f"{_functions()}\nenter {folder}\n{script}", timeout=timeout)

    def holders(self, first: str = "", *, timeout: float = 30) -> list[Holder]:
        """Who holds a lease, after running the script `first`."""
        found = []
        for line in self.call(f"{first}\nholders {LIFETIME}", timeout=timeout).splitlines():
            name, _, text = line.partition(" ")
            try:
                known = json.loads(text) | {"token": name}
                found.append(Holder(**{key: known[key] for key in Holder.__dataclass_fields__}))
            except (ValueError, LookupError, TypeError):
                found.append(
                    Holder(name, WHOLE_MACHINE, "unknown", "unknown", 0, "", "an unknown time")
                )
        return found

    def free(self, tokens: list[str], *, restore: bool, timeout: float = 30) -> None:
        """End leases, having put the governors back if `restore` says that nobody else is left."""
        files = shlex.join(f"./{token}.lease" for token in tokens)
        self.call(
            f"({'restore_governors' if restore else ':'}); s=$?; rm -f {files}; exit $s",
            timeout=timeout,
        )


class Lease:
    """One run's hold on a machine, or on the part of it that the lab file's `lease` key names."""

    def __init__(self, target: Target, machine: Target) -> None:
        self.folder = LeaseFolder(machine)
        self.lost = False
        """Set when somebody freed the lease, or found it expired, while the run still lived."""
        self.confirmed = now()
        """When it was last known to be held."""
        self._name, self._notify = target.name, target.settings.notify
        what, since = (
            target.settings.options.get("lease", WHOLE_MACHINE),
            time.strftime("%Y-%m-%d %H:%M %Z"),
        )
        self._me = Holder(
            target.settings.token,
            what,
            _user(),
            socket.gethostname(),
            os.getpid(),
            _process_table(),
            since,
        )
        self._hold = shlex.join(
            ["hold", self._me.token, str(LIFETIME), json.dumps(asdict(self._me))]
        )
        self._over = threading.Event()
        self._renewing = threading.Lock()

    def acquire(self, patience: float, pause: Callable[[float], None]) -> None:
        """Take the lease within `patience` seconds, undo what a dead run left, and start renewing."""
        deadline, told = time.monotonic() + patience, None
        while rival := self._try():
            if (left := deadline - time.monotonic()) <= 0:
                raise LabFault(
                    f"{self._name} is held by {rival}. Wait longer with --wait SECONDS, or free it with "
                    f"`lab.release --on {shlex.quote(self._name.partition('#')[0])}`."
                )
            if rival != told:
                self._notify(
                    f"Waiting up to {left:.0f} s for {self._name}, which is held by {rival}."
                )
                told = rival
            pause(min(left, random.uniform(0.5, 1.5)))
        self.confirmed = now()
        threading.Thread(target=self._renew, daemon=True).start()

    def abandon(self) -> None:
        """Stop renewing but keep the lease, as when the link is down and may come back."""
        self._over.set()

    def release(self) -> None:
        self.abandon()
        with self._renewing:
            holders = self.folder.holders(timeout=10)
            others = [holder for holder in holders if holder.token != self._me.token]
            self.lost |= others == holders
            self.folder.free([self._me.token], restore=not others, timeout=10)

    def _try(self) -> Holder | None:
        others = [
            holder for holder in self.folder.holders(self._hold) if holder.token != self._me.token
        ]
        dead = [holder for holder in others if holder.is_dead()]
        rivals = [holder for holder in others if holder not in dead and self._is_rival(holder)]
        gone = [holder.token for holder in dead] + ([self._me.token] if rivals else [])
        try:
            self.folder.free(gone, restore=others == dead)
        except LinkLost:
            raise
        except LabFault as fault:
            self._notify(f"warning: {self._name} still has the governor of an earlier run. {fault}")
        return rivals[0] if rivals else None

    def _is_rival(self, other: Holder) -> bool:
        """Members of one pool are no rivals, and neither is a run that started this one."""
        friends = {
            token.rpartition("-")[0] for token in (self._me.token, os.environ.get(MARKER)) if token
        }
        return other.overlaps(self._me.what) and other.token.rpartition("-")[0] not in friends

    def _renew(self) -> None:
        script = f"if [ -f {self._me.token}.lease ]; then {self._hold}; else echo lost; fi"
        while not self._over.wait(RENEWAL) and not self.lost:
            with (
                self._renewing,
                suppress(LabFault, OSError),
            ):  # The sample under way meets the same fault.
                if not self._over.is_set():
                    self.lost = "lost" in self.folder.call(script, timeout=RENEWAL)
                    self.confirmed = self.confirmed if self.lost else now()


@cache
def _functions() -> str:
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
