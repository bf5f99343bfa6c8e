"""`slurm[:PARTITION]`: one allocation of one node, held while the target is open. Slurm does the scheduling."""

import re
import shlex
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from benchlab.errors import BadInput, BenchlabError, LabFault, LinkLost
from benchlab.targets.hops.base import Hop
from benchlab.targets.hops.process import Process

QUEUE_TIMEOUT = 7 * 86400.0
CALL_TIMEOUT = 90.0
"""A busy controller is slow to answer, and its clients try for a minute before they say so."""
MAX_POLL_PAUSE = 60.0

_HOLDER = """\
command -v salloc >/dev/null || {{ echo 'salloc: not found' >&2; exit; }}
exec 3<&0
{{
    cat <&3; sleep 3; trap '' TERM; kill 0
    for _ in 1 2 3 4 5 6 7 8 9; do kill -0 $$ && sleep 1; done; kill -9 0
}} >/dev/null 2>&1 &
exec salloc {flags} sh -c 'echo "granted $SLURM_JOB_ID $SLURM_JOB_NODELIST $SLURM_JOB_PARTITION."; cat; sleep 2'
"""
"""Gives the allocation up, granted or not, when its input ends, as it does when benchlab is killed outright.

The pause lets the node remove the run's folder first. salloc can spin for ever on a SIGTERM that meets its own exit.
"""
_GRANTED = re.compile(r"^granted (\d+) (\S+) (\S*)\.$", re.MULTILINE)
_QUEUED = re.compile(r"Pending job allocation (\d+)")
_HOPELESS = re.compile(
    r"Partition(TimeLimit|NodeLimit|Config)|BadConstraints|Invalid(Account|QOS)|Max\w*PerJob"
)
"""Reasons for which Slurm would keep a job queued for ever."""
_ADVICE = "Check the partition, --account, --time and --constraint against `sinfo`."


@dataclass(frozen=True)
class Allocation:
    job: str
    node: str
    partition: str
    queue_time: float


class SlurmHop(Hop):
    """Scripts are steps of the job. Files travel through them, so a node need share no folder with anyone."""

    hardware = "scheduled"

    _holder: Process | None = None
    _allocation: Allocation | None = None
    """The latest one, whose node a reconnect asks for again."""
    _aborted = False

    def open(self) -> None:
        self._aborted = False
        self.outer.call(self._cancel, timeout=CALL_TIMEOUT)
        holder = self._holder = self.outer.spawn(_HOLDER.format(flags=shlex.join(self._flags())))
        self._allocation = self._wait(holder)

    def close(self) -> None:
        holder, self._holder = self._holder, None
        if not holder:
            return
        holder.close_input()
        with suppress(BenchlabError, OSError):
            self.outer.call(self._cancel, timeout=self.silence)
        with suppress(
            TimeoutError
        ):  # Killed too early, salloc could leave a job that it was just submitting.
            for _ in holder.output(5):
                pass
        holder.kill()

    def abort(self) -> None:
        self._aborted = True

    def start(self, script: str) -> Process:
        assert self._allocation
        step = "--overlap --nodes=1 --ntasks=1 --cpu-bind=none --mpi=none --export=ALL --unbuffered --quiet"
        return self.outer.spawn(
            f"exec srun --jobid={self._allocation.job} {step} /bin/sh -c {shlex.quote(script)}"
        )

    def facts(self) -> dict[str, Any]:
        if not (held := self._allocation):
            return {}
        own = {
            "node": held.node,
            "job": held.job,
            "partition": held.partition,
            "queue_time": held.queue_time,
        }
        return {"machine": held.node} | {f"slurm_{name}": value for name, value in own.items()}

    def _loss(self, output: str) -> LabFault:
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

    @property
    def _cancel(self) -> str:
        """A script that ends this token's jobs, a dead run's too, and waits a little for them to leave the queue."""
        own = f'--user="$(id -u)" --name={shlex.quote(self._job_name)}'
        gone = f'[ -z "$(squeue --noheader {own})" ]'
        return f"scancel {own} && for pause in 0.1 0.2 0.4 0.8 1.5 3; do {gone} && break; sleep $pause; done"

    @property
    def _former_node(self) -> str | None:
        """All samples of a case must come from one machine."""
        return (
            self._allocation.node if self._allocation else self.settings.earlier.get("slurm_node")
        )

    def _flags(self) -> list[str]:
        options = self.settings.options
        values = {
            "job-name": self._job_name,
            "partition": self.argument,
            "nodelist": self._former_node,
        }
        values |= {name: options.get(name) for name in ("account", "time", "constraint")}
        flags = [f"--{name}={value}" for name, value in values.items() if value]
        return [
            *flags,
            "--nodes=1",
            "--ntasks=1",
            *([] if options.get("shared") else ["--exclusive"]),
        ]

    def _wait(self, holder: Process) -> Allocation:
        """Follow salloc until it is granted a node, and say now and then why it waits."""
        began, said, reported, next_look = time.monotonic(), "", False, 1.0
        while not (granted := _GRANTED.search(said)):
            said += self._listen(holder, said)
            waited = time.monotonic() - began
            if waited > next_look and (queued := _QUEUED.search(said)):
                self._report(queued[1], waited)
                reported, next_look = True, waited + min(2 * waited, MAX_POLL_PAUSE)
            self._check_deadline(waited)
        allocation = Allocation(
            granted[1], granted[2], granted[3], round(time.monotonic() - began, 3)
        )
        after = f", after {allocation.queue_time:.0f} s in the queue" if reported else ""
        self.settings.notify(f"Slurm job {allocation.job} runs on {allocation.node}{after}.")
        return allocation

    def _listen(self, holder: Process, said: str) -> str:
        if self._aborted:
            raise LabFault(f"{self.name} was stopped.")
        try:
            output = holder.read(0.2)
        except TimeoutError:
            return ""
        if not output:
            raise self._refusal(said)
        return output[1].decode(errors="replace")

    def _report(self, job: str, waited: float) -> None:
        line = self.outer.call(
            f"squeue --noheader --jobs={job} --format='%S %r'", timeout=CALL_TIMEOUT
        ).out
        start, _, reason = line.strip().partition(" ")
        if _HOPELESS.search(reason):
            raise BadInput(f"Slurm would never start the job for {self.name}: {reason}. {_ADVICE}")
        why = f" ({reason})" if reason not in ("", "None") else ""
        when = f" It should start by {start}." if start[:1].isdigit() else ""
        self.settings.notify(f"Slurm job {job} has waited {waited:.0f} s in the queue{why}.{when}")

    def _check_deadline(self, waited: float) -> None:
        """A reconnect's is short: the node may be down, or held by a member that waits for this one's cases."""
        if self._allocation and waited > max(
            self.settings.options.get("reconnect", 0), self.silence
        ):
            raise LinkLost(
                f"Slurm did not grant {self._allocation.node} again within {waited:.0f} s."
            )
        if waited > QUEUE_TIMEOUT:
            raise LabFault(f"Slurm granted no node for {self.name} within a week. {_ADVICE}")

    def _refusal(self, said: str) -> BenchlabError:
        """Why salloc ended without a node."""
        said = " ".join(said.split())[-600:]
        if "salloc: not found" in said:
            return LabFault(
                f"{self.outer.name.capitalize()} has no Slurm. Go through a login host: ssh:HOST+slurm"
            )
        if "Unable to contact slurm controller" in said or "salloc:" not in said:
            return LinkLost(f"Slurm does not answer on {self.outer.name}. {said}".strip())
        if _QUEUED.search(said) and "revoked" in said:
            return LabFault(f"The job for {self.name} was cancelled in the queue. {said}")
        if "fatal:" in said:
            return LabFault(f"Slurm does not work on {self.outer.name}. Try `sinfo` there. {said}")
        return BadInput(f"Slurm refused the job for {self.name}. {_ADVICE}\n{said}")
