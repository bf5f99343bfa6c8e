"""The real Android daemon for each test, in a sandbox, with an adb server of the test's own."""

import fcntl
import platform
import shlex
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from tests.rigs.machine import Device, Link, install
from tests.support import need, need_programs, wait_until

CACHE = Path.home() / ".cache" / "benchlab-tests" / "adb"
PORT = 5555
_BACKPORTS = [
    "adb",
    "adbd",
    *(f"android-lib{name}" for name in ("base", "boringssl", "cutils", "log", "ziparchive")),
]
_LIBRARIES = ["libprotobuf32", "libusb-1.0-0", "libbrotli1"]


def android_tools():
    """The folder in which adb and adbd are unpacked. Debian 12 has adbd only in its backports."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (CACHE / "root").exists():
            _unpack(CACHE / "download")
    return CACHE / "root"


def _unpack(folder):
    need_programs("apt-get", "dpkg")
    query = [
        "apt-get",
        "indextargets",
        "--no-release-info",
        "--format",
        "$(REPO_URI)",
        "Release: bookworm",
    ]
    mirrors = subprocess.check_output(query, text=True).split()
    need(mirrors, "adbd comes from Debian 12's backports, and this machine has no such mirror")
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "lists" / "partial").mkdir(parents=True)
    source = f"deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirrors[0]}"
    (folder / "sources.list").write_text(
        f"{source} bookworm main\n{source} bookworm-backports main\n"
    )
    settings = {
        "Dir::Etc::sourcelist": folder / "sources.list",
        "Dir::Etc::sourceparts": "-",
        "Dir::Cache": folder,
    }
    settings |= {
        "Dir::State::lists": folder / "lists",
        "APT::Sandbox::User": "root",
        "Acquire::Retries": 3,
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    subprocess.run([*apt, "update"], check=True)
    wanted = [*(f"{name}/bookworm-backports" for name in _BACKPORTS), *_LIBRARIES]
    subprocess.run([*apt, "download", *wanted], cwd=folder, check=True)
    for package in folder.glob("*.deb"):
        subprocess.run(["dpkg", "-x", package, folder / "root"], check=True)
    (folder / "root").rename(CACHE / "root")
    shutil.rmtree(folder)


def _library_path(root):
    libraries = f"{root}/usr/lib/{platform.machine()}-linux-gnu"
    return f"LD_LIBRARY_PATH={libraries}/android:{libraries}"


class AdbServer:
    """An adb server that looks for no device itself. `bin/adb` is the real client, bound to it."""

    def __init__(self, folder):
        root, address = android_tools(), f"localfilesystem:{folder}/adb.sock"
        quiet = [
            "ADB_MDNS=0",
            "ADB_EMU=0",
            "ADB_USB=0",
            "ADB_LIBUSB=0",
            f"HOME={folder}",
            f"TMPDIR={folder}",
        ]
        self._exports = shlex.join(
            ["export", *quiet, f"ADB_SERVER_SOCKET={address}", _library_path(root)]
        )
        self._real, self.program = root / "usr/bin/adb", folder / "bin" / "adb"
        self.wrap("")
        self._process = subprocess.Popen(
            ["setpriv", "--pdeathsig=KILL", self.program, "server", "nodaemon"],
            stderr=subprocess.DEVNULL,
        )
        wait_until((folder / "adb.sock").exists, "the adb server")

    def __call__(self, *words):
        return subprocess.run(
            [self.program, *words], capture_output=True, text=True, timeout=60
        ).stdout

    def wrap(self, script):
        """Have the client run these shell lines first."""
        install(
            self.program,
            f'{self._exports}\nadb={shlex.quote(str(self._real))}\n{script}\nexec "$adb" "$@"',
        )

    def act_old(self):
        """As before Android 7: CRLF, one stream, no status, and commands of at most 4 KiB."""
        old_shell = '[ ${#4} -le 4000 ] || exit 1; "$adb" "$1" "$2" shell -x -tt "$4"; exit 0'
        self.wrap(f"case $3 in features) exit ;; shell) {old_shell} ;; esac")

    def stop(self):
        self._process.kill()
        self._process.wait()


class Adbd(Device):
    """`on` reaches it through `link`, and `adb(...)` runs the client."""

    daemon = "adbd"

    def __init__(self, folder, adb):
        super().__init__(folder)
        self.adb = adb
        self.link = Link(lambda: self.connect(PORT))
        self.serial = f"127.0.0.1:{self.link.port}"
        self.on = f"adb:{self.serial}"

    def boot(self):
        super().boot("--ro-bind", android_tools(), "/opt")
        self.restart()

    def restart(self):
        """Start the daemon anew. It is left to the client to connect again."""
        self.kill()
        wait_until(lambda: not self._listens(), "adbd to end")
        self.launch(
            "/usr/bin/env", f"ADBD_PORT={PORT}", _library_path("/opt"), "/opt/usr/sbin/adbd"
        )
        wait_until(self._listens, "adbd")

    def plug_in(self):
        wait_until(lambda: "connected to" in self.adb("connect", self.serial), "adb to connect")
        self.adb("-s", self.serial, "wait-for-device")

    def _listens(self):
        with suppress(OSError):
            rows = [
                line.split()
                for name in ("tcp", "tcp6")
                for line in _lines(f"/proc/{self.pid}/net/{name}")
            ]
            return any(row[1].endswith(f":{PORT:04X}") and row[3] == "0A" for row in rows)


def _lines(path):
    return Path(path).read_text().splitlines() if Path(path).exists() else []


@contextmanager
def running(folder, adb):
    device = Adbd(folder, adb)
    try:
        device.boot()
        device.plug_in()
        yield device
    finally:
        device.link.close()
        device.power_off()


@pytest.fixture
def adb(rig_folder, monkeypatch):
    """An adb server with no device, and its client on PATH."""
    monkeypatch.delenv("ANDROID_SERIAL", raising=False)
    server = AdbServer(rig_folder)
    yield server
    server.stop()


@pytest.fixture
def adbd(adb, rig_folder):
    with running(rig_folder / "phone", adb) as device:
        yield device


@pytest.fixture
def second_adbd(adb, rig_folder):
    with running(rig_folder / "tablet", adb) as device:
        yield device
