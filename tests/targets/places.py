"""The targets that the rigs offer, and a way to use one without the command line."""

import os
import secrets

from benchlab.lab.file import load_lab
from benchlab.targets.address import parse_on
from benchlab.targets.base import Command, Settings
from benchlab.targets.chain import make_target

PLACES = {
    "local": [],
    "docker": ["docker_on"],
    "slurm": ["slurm_on"],
    "ssh": ["sshd"],
    "jump": ["jump"],
    "adb": ["adbd"],
    "old-adb": ["adbd"],
    "busybox": ["adbd"],
    "dash": ["adbd"],
    "hdc": ["hdc"],
    "ssh+adb": ["sshd", "adbd"],
    "ssh+hdc": ["sshd", "hdc"],
    "ssh+docker": ["sshd", "docker_on"],
}
"""The fixtures behind each, outermost first."""
EXTRA = [on for on in os.environ.get("BENCHLAB_TEST_TARGETS", "").split(",") if on]


def reach(request, place):
    """Start the rigs of a place, and return its --on."""
    if place in EXTRA:
        return place
    rigs = [request.getfixturevalue(name) for name in reversed(PLACES[place])][::-1]
    if place == "old-adb":
        rigs[0].adb.act_old()
    if place in ("busybox", "dash"):
        rigs[0].use_busybox(shell=place)
    if place == "jump":
        return "ssh:inner"
    return "+".join(getattr(rig, "on", rig) for rig in rigs) or "local"


class Bench:
    """A target, open inside `with`. `out` and `err` are what its last command wrote."""

    def __init__(self, on, folder, *, token=None, **options):
        self.on, self.folder = on, folder / "bench"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.stdout, self.stderr = self.folder / "stdout", self.folder / "stderr"
        settings = Settings(token or secrets.token_hex(6), self.folder / "run" / "scratch", options)
        self.target = make_target(parse_on(on, load_lab())[0], settings)

    def __enter__(self):
        try:
            self.target.open()
        except BaseException:
            self.target.close()
            raise
        return self

    def __exit__(self, *_):
        self.target.close()

    def run(self, *argv, timeout=60, **options):
        return self.target.run(Command(argv, timeout, **options), self.stdout, self.stderr)

    def sh(self, script, **options):
        return self.run("sh", "-c", script, **options)

    @property
    def out(self):
        return self.stdout.read_bytes() if self.stdout.exists() else b""

    @property
    def err(self):
        return self.stderr.read_bytes() if self.stderr.exists() else b""

    def write(self, name, data):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        return path

    def sleepers(self, seconds, token=None):
        """The processes of this run that are `sleep SECONDS`, leaving out other tests'."""
        token = token or self.target.settings.token
        return self.target.shell(
            f"for file in $(grep -ls {token} /proc/[0-9]*/environ); do\n"
            f"""[ "$(cat "${{file%/*}}/cmdline")" != sleep{seconds} ] || echo "$file"\n"""
            "done 2>/dev/null"
        ).split()
