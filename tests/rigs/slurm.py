"""A real Slurm cluster of two nodes, in namespaces of its own. Each node has its own /tmp.

By hand, `python -m tests.rigs.slurm COMMAND...` runs a command with the cluster's clients on PATH.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.rigs.machine import OUTER_PROC
from tests.support import need_programs, need_root, wait_until

NODES = ("n1", "n2")
CLIENTS = ("salloc", "scancel", "scontrol", "sinfo", "squeue", "srun")

_CONFIGURATION = """\
ClusterName=rig
SlurmctldHost=controller(127.0.0.1)
SlurmUser=root
AuthInfo=socket={0}/munge.sock
StateSaveLocation={0}/state
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/%n.pid
SlurmdSpoolDir={0}/%n
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
GresTypes=card
KillWait=2
MessageTimeout=30
ReturnToService=2
NodeName=n1 NodeAddr=127.0.0.1 Port=17001 CPUs=2
NodeName=n2 NodeAddr=127.0.0.1 Port=17002 CPUs=2 Features=fast RealMemory=500 Gres=card:1
PartitionName=main Nodes=n1,n2 Default=YES MaxTime=60
PartitionName=members Nodes=n1 AllowAccounts=perf
"""

# Slurm resolves no address, not even 127.0.0.1, where loopback is the only interface.
_CLUSTER = """\
set -e
ip link set lo up
ip link add here type veth peer name there
ip address add 192.0.2.1/24 dev here
ip link set here up
hostname controller
munged --force --socket="$PWD/munge.sock" --key-file="$PWD/munge.key" --pid-file="$PWD/munged.pid" \
    --log-file="$PWD/munged.log" --seed-file="$PWD/munged.seed"
slurmctld -D &
for node in n1 n2; do
    unshare --mount --uts sh -c "
        hostname $node; mount -t tmpfs tmpfs /tmp; exec slurmd -D -N $node" &
done
touch started
cat
"""


@dataclass(frozen=True)
class Cluster:
    folder: Path

    @property
    def bin(self):
        """Holds clients that enter the cluster's network."""
        return self.folder / "bin"

    def __call__(self, client, *words):
        return subprocess.run(
            [self.bin / client, *words], capture_output=True, text=True, timeout=120
        ).stdout

    def queue(self, fields="%T"):
        return sorted(self("squeue", "--noheader", f"--format={fields}").splitlines())

    def is_idle(self):
        return self("sinfo", "--noheader", "--Node", "--partition=main", "--format=%t").split() == [
            "idle"
        ] * len(NODES)


@contextmanager
def running():
    """The cluster's pid namespace ends with its input, so it cannot outlive a killed pytest."""
    Path("/run/benchlab-tests").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/run/benchlab-tests") as name:
        cluster = Cluster(Path(name))
        with _start(cluster.folder) as daemons:
            wait_until(
                lambda: daemons.poll() is not None or (cluster.folder / "started").exists(),
                "munged",
            )
            assert daemons.poll() is None, (cluster.folder / "log").read_text()
            _write_clients(cluster, daemons.pid)
            wait_until(cluster.is_idle, "Slurm's nodes", 120)
            yield cluster


def _start(folder):
    folder.chmod(0o755)
    (folder / "slurm.conf").write_text(_CONFIGURATION.format(folder))
    (folder / "gres.conf").write_text("NodeName=n2 Name=card Count=1 Flags=CountOnly\n")
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    argv = ["unshare", "--net", "--uts", "--pid", "--fork", "--mount-proc", "sh", "-c", _CLUSTER]
    environment = {
        "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
        "SLURM_CONF": str(folder / "slurm.conf"),
    }
    with (folder / "log").open("w") as log:
        streams = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
        return subprocess.Popen(
            argv, cwd=folder, env=environment, start_new_session=True, **streams
        )


def _write_clients(cluster, pid):
    cluster.bin.mkdir()
    enter = f"ns={OUTER_PROC}/{pid}/ns; [ -d $ns ] || ns=/proc/{pid}/ns\n"
    enter += f"SLURM_CONF={cluster.folder}/slurm.conf exec nsenter --net=$ns/net --uts=$ns/uts"
    for name in CLIENTS:
        (cluster.bin / name).write_text(
            f'#!/bin/sh\n{enter} {shutil.which(name, path=os.defpath)} "$@"\n'
        )
        (cluster.bin / name).chmod(0o755)


@pytest.fixture(scope="session")
def slurm_cluster():
    need_root("Slurm")
    need_programs("slurmctld", "slurmd", "salloc", "munged", "ip", "unshare", "nsenter")
    with running() as cluster:
        yield cluster


@pytest.fixture
def slurm(slurm_cluster, monkeypatch):
    """The idle cluster, with its clients first on PATH."""
    monkeypatch.setenv("PATH", f"{slurm_cluster.bin}:{os.environ['PATH']}")
    wait_until(slurm_cluster.is_idle, "Slurm's nodes")
    yield slurm_cluster
    slurm_cluster("scancel", "--user=root")


@pytest.fixture
def slurm_on(slurm):
    return "slurm:main"


if __name__ == "__main__":
    with running() as started:
        sys.exit(
            subprocess.call(
                sys.argv[1:], env=os.environ | {"PATH": f"{started.bin}:{os.environ['PATH']}"}
            )
        )
