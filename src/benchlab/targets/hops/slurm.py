"""`slurm[:PARTITION]`: one allocation of one node, held while the target is open."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from benchlab.errors import BadInput, BenchlabError, LabFault, LinkLost
from benchlab.targets.hops.base import Hop
from benchlab.targets.hops.process import Process
from benchlab.targets.scripts import script_call

QUEUE_TIMEOUT = 7 * 86400.0
CALL_TIMEOUT = 90.0
"""A busy controller is slow to answer, and its clients try for a minute before they say so."""
MAX_POLL_PAUSE = 60.0
INVALID_ACCOUNT_SECONDS = 120.0
"""How long a job may wait for `InvalidAccount`, which is several of the scheduler's cycles.

Slurm 23.11 without slurmdbd also gives that reason to jobs that start later.
"""

_GRANTED = re.compile(r"^granted (?P<job>\d+) (?P<node>\S+) (?P<partition>\S*)\.$", re.MULTILINE)
_QUEUED = re.compile(r"Pending job allocation (\d+)")
_PERMANENT_REASONS = re.compile(
    r"Partition(TimeLimit|NodeLimit|Config|M(in|ax)Nodes)|BadConstraints|InvalidQOS"
    r"|Max\w*Per(Job|Node|Limit)|QOSMin|(QOS|Account)NotAllowed|use this partition"
    r"|DependencyNeverSatisfied|ReservationDeleted"
)
"""Reasons for which Slurm would keep a job queued for ever."""
_ADVICE = "Check the partition and the Slurm flags, such as --time and --mem, against `sinfo`."


@dataclass(frozen=True)
class SlurmAllocation:
    job: str
    node: str
    partition: str
    queue_time: float


class SlurmHop(Hop):
    """Scripts are steps of the job. Files travel through them, so no shared folder is needed."""

    hardware = "scheduled"

    _salloc: Process | None = None
    _allocation: SlurmAllocation | None = None
    """The latest allocation. A reconnect asks for its node again."""
    _account_invalid_since: float | None = None
    """The seconds in the queue at which the reason became `InvalidAccount`."""

    def open(self) -> None:
        self._account_invalid_since = None
        self._cancel(CALL_TIMEOUT)
        self._salloc = self.outer.spawn(script_call("slurm", "allocate", *self._flags()))
        self._allocation = self._wait_for_node(self._salloc)

    def close(self) -> None:
        salloc, self._salloc = self._salloc, None
        if not salloc:
            return
        salloc.close_input()
        with suppress(BenchlabError, OSError):
            self._cancel(self.silence)
        # If it is killed too early, salloc can leave a job that it was just submitting.
        with suppress(TimeoutError):
            for _ in salloc.output(5):
                pass
        salloc.kill()

    def start(self, script: str) -> Process:
        assert self._allocation
        return self.outer.spawn(script_call("slurm", "step", self._allocation.job, script))

    def facts(self) -> dict[str, Any]:
        if not self._allocation:
            return {}
        return {
            "machine": self._allocation.node,
            "slurm_node": self._allocation.node,
            "slurm_job": self._allocation.job,
            "slurm_partition": self._allocation.partition,
            "slurm_queue_time": self._allocation.queue_time,
        }

    def lost_link(self, output: str) -> LabFault:
        job = f"Slurm job {self._allocation.job}" if self._allocation else "The Slurm job"
        if "DUE TO TIME LIMIT" in output:
            return LinkLost(
                f"{job} reached its time limit. A longer --time avoids the new wait in the queue."
            )
        return LinkLost(f"{job} ended, or its link was lost. {output.strip()[-500:]}".strip())

    @property
    def start_timeout(self) -> float:
        return super().start_timeout + CALL_TIMEOUT

    @property
    def _job_name(self) -> str:
        return "benchlab-" + re.sub(r"[^\w.-]", "_", self.settings.token)

    def _cancel(self, timeout: float) -> None:
        self.outer.call(script_call("slurm", "cancel", self._job_name), timeout=timeout)

    def _flags(self) -> list[str]:
        config = self.settings.config
        # All samples of a case must come from one machine.
        node = self.settings.earlier.get("slurm_node")
        if self._allocation:
            node = self._allocation.node
        values = {
            "job-name": self._job_name,
            "partition": self.argument,
            "nodelist": node,
            "account": config.account,
            "qos": config.qos,
            "mem": config.mem,
            "gres": config.gres,
            "time": config.time,
            "constraint": config.constraint,
            "nodes": 1,
            "ntasks": 1,
            "wait-all-nodes": 1,  # A node that is powering up would miss the first step's deadline.
        }
        flags = [f"--{name}={value}" for name, value in values.items() if value not in (None, "")]
        if not config.shared:
            flags.append("--exclusive")
        return flags

    def _wait_for_node(self, salloc: Process) -> SlurmAllocation:
        """Read salloc's output until it is granted a node, and say now and then why it waits."""
        started = time.monotonic()
        output = ""
        next_report = 1.0
        reported = False
        while not (granted := _GRANTED.search(output)):
            output += self._read_more(salloc, output)
            waited = time.monotonic() - started
            queued = _QUEUED.search(output)
            if queued and waited > next_report:
                self._report_queue(queued[1], waited)
                reported = True
                next_report = waited + min(2 * waited, MAX_POLL_PAUSE)
            self._check_deadline(waited)
        queue_time = round(time.monotonic() - started, 3)
        after = f", after {queue_time:.0f} s in the queue" if reported else ""
        self.settings.notify(f"Slurm job {granted['job']} runs on {granted['node']}{after}.")
        return SlurmAllocation(granted["job"], granted["node"], granted["partition"], queue_time)

    def _read_more(self, salloc: Process, output_so_far: str) -> str:
        self.check_aborted()
        try:
            output = salloc.read(0.2)
        except TimeoutError:
            return ""
        if not output:
            raise self._salloc_error(output_so_far)
        return output[1].decode(errors="replace")

    def _report_queue(self, job: str, waited: float) -> None:
        query = script_call("slurm", "why_waiting", job)
        start, _, reason = self.outer.call(query, timeout=CALL_TIMEOUT).out.strip().partition(" ")
        if self._is_permanent(reason, waited):
            raise BadInput(f"Slurm would never start the job for {self.name}: {reason}. {_ADVICE}")
        message = f"Slurm job {job} has waited {waited:.0f} s in the queue"
        if reason not in ("", "None"):
            message += f" ({reason})"
        if start[:1].isdigit():
            message += f". It should start by {start}"
        self.settings.notify(f"{message}.")

    def _is_permanent(self, reason: str, waited: float) -> bool:
        if reason != "InvalidAccount":
            self._account_invalid_since = None
            return bool(_PERMANENT_REASONS.search(reason))
        if self._account_invalid_since is None:
            self._account_invalid_since = waited
        return waited - self._account_invalid_since >= INVALID_ACCOUNT_SECONDS

    def _check_deadline(self, waited: float) -> None:
        # A reconnect waits only briefly. Its node may be down, or be held by another member of
        # the pool that waits for this member's cases.
        if self._allocation and waited > max(self.settings.config.reconnect, self.silence):
            raise LinkLost(
                f"Slurm did not grant {self._allocation.node} again within {waited:.0f} s."
            )
        if waited > QUEUE_TIMEOUT:
            raise LabFault(f"Slurm granted no node for {self.name} within a week. {_ADVICE}")

    def _salloc_error(self, output: str) -> BenchlabError:
        """Why salloc ended without a node."""
        output = " ".join(output.split())[-600:]
        host = self.outer.name
        if "salloc: not found" in output:
            return LabFault(
                f"{host.capitalize()} has no Slurm. Go through a login host: ssh:HOST+slurm"
            )
        if "Unable to contact slurm controller" in output or "salloc:" not in output:
            return LinkLost(f"Slurm does not answer on {host}. {output}".strip())
        if _QUEUED.search(output) and "revoked" in output:
            return LabFault(f"The job for {self.name} was cancelled in the queue. {output}")
        if "fatal:" in output:
            return LabFault(f"Slurm does not work on {host}. Try `sinfo` there. {output}")
        return BadInput(f"Slurm refused the job for {self.name}. {_ADVICE}\n{output}")
