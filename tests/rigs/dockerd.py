"""A real Docker engine, shared by all who test on this machine. Its images outlive it, as a cache.

By hand, `python -m tests.rigs.dockerd COMMAND...` runs a command with DOCKER_HOST set to it.
"""

import fcntl
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from tests.support import ROOT, is_alive, need_programs, need_root, wait_until

DATA = Path.home() / ".cache" / "benchlab-tests" / "dockerd"
STATE = Path("/run/benchlab-tests/dockerd")  # A socket's path must be short.
SOCKET = STATE / "docker.sock"
HOST = f"unix://{SOCKET}"
BASE_IMAGE = "benchlab-base:trixie"

_FLAGS = [
    *("--bridge=none", "--iptables=false", "--ip-forward=false", "--ip-masq=false"),
    *(
        "--containerd-namespace=benchlab-tests",
        "--containerd-plugins-namespace=benchlab-tests-plugins",
    ),
    f"--config-file={STATE}/daemon.json",
    f"--data-root={DATA}/data",
    f"--exec-root={STATE}/exec",
    f"--pidfile={STATE}/dockerd.pid",
    f"--host={HOST}",
]
_NO_REGISTRY = dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), "http://127.0.0.1:0")
"""Nothing can listen on port 0, so every pull fails at once and none leaves the machine."""
_CLIENT_SETTINGS = (
    "DOCKER_CONTEXT",
    "DOCKER_TLS_VERIFY",
    "DOCKER_CERT_PATH",
    "BENCHLAB_TOOLCHAINS",
)


@contextmanager
def running():
    """Keep the engine running, through a keeper that lets go of it when its input ends.

    The keeper has a session of its own, so it also stops the engine, and with it any build, after
    Ctrl-C or when pytest is killed.
    """
    keep = "from tests.rigs.dockerd import keep; keep()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-c", keep], cwd=ROOT, start_new_session=True, **pipes
    ) as keeper:
        assert keeper.stdout.readline() == b"ready\n", "dockerd did not start"
        yield HOST


def keep():
    """Use the engine until the input ends. The first user starts it, and the last one stops it."""
    STATE.mkdir(parents=True, exist_ok=True)
    with (STATE / "users.lock").open("w") as users:
        try:
            with _start_stop_lock():
                fcntl.flock(users, fcntl.LOCK_SH)
                if not _answers():
                    _stop()
                    _start()
            os.write(1, b"ready\n")
            sys.stdin.read()
        finally:
            with _start_stop_lock(), suppress(BlockingIOError):
                fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _stop()
                fcntl.flock(users, fcntl.LOCK_UN)


@contextmanager
def _start_stop_lock():
    with (STATE / "gate.lock").open("w") as gate:
        fcntl.flock(gate, fcntl.LOCK_EX)
        yield


def _answers():
    with socket.socket(socket.AF_UNIX) as link, suppress(OSError):
        link.settimeout(60)
        link.connect(str(SOCKET))
        link.sendall(b"GET /_ping HTTP/1.0\r\n\r\n")
        return b" 200 " in link.recv(100)
    return False


def _start():
    DATA.mkdir(parents=True, exist_ok=True)
    (STATE / "daemon.json").write_text("{}")
    environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/bin", **_NO_REGISTRY}
    with (STATE / "log").open("w") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        daemon = subprocess.Popen(
            ["dockerd", *_FLAGS], env=environment, cwd="/", start_new_session=True, **streams
        )
    wait_until(lambda: daemon.poll() is not None or _answers(), "dockerd", 120)
    assert daemon.poll() is None, (STATE / "log").read_text()[-3000:]


def _stop():
    """Stop the daemons, also after an unclean end. A stale id may belong to another process."""
    for pidfile in (STATE / "dockerd.pid", STATE / "exec" / "containerd" / "containerd.pid"):
        with suppress(OSError, ValueError):
            pid = int(pidfile.read_text())
            if bytes(STATE) in Path(f"/proc/{pid}/cmdline").read_bytes():
                os.kill(pid, signal.SIGTERM)
                wait_until(lambda pid=pid: not is_alive(pid), f"{pidfile.stem} to end")
        pidfile.unlink(missing_ok=True)


@pytest.fixture(autouse=True)
def _no_other_engine(tmp_path_factory, monkeypatch):
    """Hide the developer's own engine. Without the `dockerd` fixture, none answers."""
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path_factory.getbasetemp()}/no-engine.sock")
    for name in _CLIENT_SETTINGS:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def docker_engine():
    """The SDK's client of the running engine, which holds BASE_IMAGE."""
    import docker

    need_root("dockerd")
    need_programs("dockerd", "mmdebstrap")
    with running(), closing(docker.DockerClient(HOST)) as client:
        if not client.images.list(BASE_IMAGE):
            environment = {
                name: value for name, value in os.environ.items() if name not in _CLIENT_SETTINGS
            }
            argv = [sys.executable, "-m", "benchlab", "toolchain.base"]
            subprocess.run(argv, env=environment | {"DOCKER_HOST": HOST}, check=True)
        yield client


@pytest.fixture
def dockerd(docker_engine, _no_other_engine, monkeypatch):
    """Points DOCKER_HOST at the engine, and gives the SDK's client."""
    monkeypatch.setenv("DOCKER_HOST", HOST)
    return docker_engine


@pytest.fixture
def docker_on(dockerd):
    return f"docker:{BASE_IMAGE}"


if __name__ == "__main__":
    with running():
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | {"DOCKER_HOST": HOST}))
