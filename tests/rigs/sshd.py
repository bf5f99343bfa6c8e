"""A real sshd on loopback. It sees the host's files, but has its own processes and accounts."""

import os
import shlex
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import pytest

from tests.rigs.machine import OUTER_PROC, Link, Machine
from tests.support import need_programs, wait_until

PASSWORD = "correct horse"
_PASSED_ON = ("PATH", "DOCKER_HOST", "SLURM_CONF", "BENCHLAB_LEASES")


def make_key(path, kind="ed25519", passphrase=""):
    """Returns the public half as known_hosts and authorized_keys have it."""
    subprocess.run(
        ["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-C", "", "-f", path], check=True
    )
    return Path(f"{path}.pub").read_text().strip()


@cache
def _password_hash():
    return subprocess.check_output(["openssl", "passwd", "-6", PASSWORD], text=True).strip()


class Sshd(Machine):
    """`on` reaches it through `link`. `tmp` is its $TMPDIR, and `settings` lead its sshd_config."""

    daemon = "sshd"

    def __init__(self, folder, name):
        need_programs("sshd", "ssh", "ssh-keygen", "openssl")
        super().__init__(folder / name)
        self.name, self.on, self.settings = name, f"ssh:{name}", []
        self.home, self.tmp = self.folder / "home", self.folder / "tmp"
        self.config, self.known_hosts = folder / "ssh_config", folder / "known_hosts"
        self.key, self.authorized_keys = self.folder / "id", self.folder / "authorized_keys"
        self.home.mkdir()
        self.tmp.mkdir()
        self.host_key = make_key(self.folder / "host_key")
        self.authorized_keys.write_text(make_key(self.key) + "\n")
        self.link = Link(lambda: socket.create_connection(("127.0.0.1", self.port)))
        self.known_as = f"[127.0.0.1]:{self.link.port}"
        _append(self.known_hosts, f"{self.known_as} {self.host_key}")
        self.describe(name)
        self.export(
            TMPDIR=self.tmp, **{key: os.environ[key] for key in _PASSED_ON if key in os.environ}
        )

    def describe(self, alias, *lines):
        """Add a name for this server to ssh_config. These lines override the usual ones."""
        usual = ["HostName 127.0.0.1", f"Port {self.link.port}", "User root", "IdentityAgent none"]
        usual += [f"UserKnownHostsFile {self.known_hosts}", "GlobalKnownHostsFile /dev/null"]
        if not any(line.startswith("IdentityFile") for line in lines):
            usual.append(f"IdentityFile {self.key}")
        _append(self.config, "\n  ".join([f"Host {alias}", *lines, *usual]))

    def export(self, **variables):
        """Set variables for later logins."""
        for name, value in variables.items():
            _append(self.home / ".bashrc", f"export {name}={shlex.quote(str(value))}")

    def boot(self):
        files = {
            "passwd": (
                f"root:x:0:0::{self.home}:/bin/bash\n"
                "sshd:x:100:65534::/run/sshd:/usr/sbin/nologin\n"
            ),
            "shadow": f"root:{_password_hash()}:19000:0:99999:7:::\n",
        }
        for name, text in files.items():
            (self.folder / name).write_text(text)
        Path("/run/sshd").mkdir(exist_ok=True)
        accounts = [
            word for name in files for word in ("--ro-bind", self.folder / name, f"/etc/{name}")
        ]
        outside = "--bind", "/proc", OUTER_PROC
        super().boot(
            "--dev-bind", "/", "/", *outside, "--proc", "/proc", "--cap-add", "ALL", *accounts
        )
        self.restart()

    def restart(self):
        """Start the daemon anew. What the old one started stays."""
        self.kill()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        lines = [
            *self.settings,
            f"ListenAddress 127.0.0.1:{self.port}",
            f"HostKey {self.folder}/host_key",
        ]
        lines += [
            f"AuthorizedKeysFile {self.authorized_keys}",
            "StrictModes no",
            "PidFile none",
            "UsePAM no",
        ]
        lines += [
            "PermitRootLogin yes",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
        ]
        (self.folder / "sshd_config").write_text("\n".join(lines) + "\n")
        self.launch("/usr/sbin/sshd", "-D", "-e", "-f", self.folder / "sshd_config")
        with suppress(AssertionError):
            return wait_until(lambda: f"port {self.port}." in self.log.read_text(), "sshd")
        pytest.fail(self.log.read_text())

    def use_login_shell(self, shell):
        need_programs(shell)
        accounts = self.folder / "passwd"
        accounts.write_text(accounts.read_text().replace("/bin/bash", shutil.which(shell)))

    def logins(self):
        return self.log.read_text().count("Accepted ")


def _append(path, line):
    with path.open("a") as file:
        print(line, file=file)


@contextmanager
def running(folder, name="lab"):
    server = Sshd(folder, name)
    try:
        server.boot()
        yield server
    finally:
        server.link.close()
        server.power_off()


@pytest.fixture
def sshd(rig_folder, monkeypatch):
    """`ssh:lab`. Ask for it after any fixture that sets DOCKER_HOST or SLURM_CONF."""
    with running(rig_folder) as server:
        monkeypatch.setenv("BENCHLAB_SSH_CONFIG", str(server.config))
        yield server


@pytest.fixture
def jump(sshd, rig_folder):
    """A second server, `ssh:gate`, through which `ssh:inner` leads to the first."""
    with running(rig_folder, "gate") as gate:
        sshd.describe("inner", "ProxyJump gate")
        yield gate
