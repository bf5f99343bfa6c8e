"""What the user's ssh_config says of a host."""

import getpass
import glob
import hashlib
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import paramiko

from benchlab.errors import BadInput
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT
from benchlab.text import read_text

MAX_DEPTH = 16
"""The longest chain of jump hosts, and of files that include each other."""

_DESTINATION = re.compile(
    r"(?:ssh://)?(?:(?P<user>\w[\w.@-]*)@)?"
    r"(?:\[(?P<literal>[\w:.%]+)\]|(?P<host>\w[\w.-]*|[0-9a-fA-F]*:[0-9a-fA-F]*:[\w:.%]+))"
    r"(?::(?P<port>\d{1,5}))?"
)
_CONNECTION_HASH = "benchlab-connection-hash"
"""What `ssh` makes of `%C`, which depends on its version."""
_DEFAULTS = {
    "port": ["22"],
    "identityfile": ["~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ed25519"],
    "userknownhostsfile": ["~/.ssh/known_hosts ~/.ssh/known_hosts2"],
    "globalknownhostsfile": ["/etc/ssh/ssh_known_hosts"],
}


@dataclass(frozen=True)
class HostConfig:
    """A host's settings, by their keywords in lower case."""

    alias: str
    settings: Mapping[str, list[str]]

    def get(self, keyword: str) -> str:
        """A keyword's value. Empty if the keyword is not set, or set to `none`."""
        value = self.settings.get(keyword, [""])[0]
        return "" if value.lower() == "none" else value

    def is_yes(self, keyword: str) -> bool:
        return self.get(keyword).lower() in ("yes", "true")

    def allows(self, keyword: str, algorithm: str) -> bool:
        """Whether a list such as `Ciphers` has this algorithm. `ssh -G` spells each list out."""
        listed = self.get(keyword)
        if re.search(r"^[-+^]|[*?]", listed):
            raise BadInput(
                f"The {keyword} of {self.alias} can only be read with `ssh`. Install OpenSSH's "
                "client, or list the algorithms in full."
            )
        if not listed:
            return algorithm not in ("ssh-rsa", "ssh-dss")
        return algorithm in listed.split(",")

    @property
    def address(self) -> tuple[str, int]:
        return self.get("hostname"), int(self.get("port"))

    @property
    def key_name(self) -> str:
        """The host's name in known_hosts."""
        name, port = self.address
        if self.get("hostkeyalias"):
            return self.get("hostkeyalias")
        return name if port == 22 else f"[{name}]:{port}"

    @property
    def key_names(self) -> list[str]:
        """`key_name`, and then the name without the port, which ssh tries if that is unknown."""
        if self.get("hostkeyalias") or self.address[1] == 22:
            return [self.key_name]
        return [self.key_name, self.get("hostname")]

    @property
    def ssh_words(self) -> str:
        """What follows `ssh` to reach this host."""
        words = []
        if os.environ.get("BENCHLAB_SSH_CONFIG"):
            words += ["-F", os.environ["BENCHLAB_SSH_CONFIG"]]
        has_port = re.fullmatch(r"[^:]*:\d+|.*\]:\d+", self.alias)
        words.append(f"ssh://{self.alias}" if has_port else self.alias)
        return shlex.join(words)

    def paths(self, keyword: str) -> list[Path]:
        values = self.settings.get(keyword, [])
        if keyword.endswith("knownhostsfile"):
            # These come on one line, and `ssh -G` does not quote a name that holds a space.
            values = [
                name.strip('"') for line in values for name in re.split(r' (?="?[/~%])', line)
            ]
        expanded = [os.path.expandvars(self.expand(name)) for name in values if name != "none"]
        return [Path(os.path.expanduser(name)) for name in expanded]

    def expand(self, text: str, more: Mapping[str, str] | None = None) -> str:
        """Replace the tokens that ssh_config(5) lists, such as `%h`."""
        local_host = socket.gethostname()
        tokens = {
            "%": "%",
            "d": str(Path.home()),
            "h": self.get("hostname"),
            "i": str(os.getuid()),
            "j": self.get("proxyjump"),
            "k": self.get("hostkeyalias") or self.alias,
            "L": local_host.partition(".")[0],
            "l": local_host,
            "n": self.alias,
            "p": self.get("port"),
            "r": self.get("user"),
            "u": getpass.getuser(),
            **(more or {}),
        }
        connection = "".join(tokens[name] for name in "lhprj")
        tokens["C"] = self.get(_CONNECTION_HASH) or hashlib.sha1(connection.encode()).hexdigest()
        return re.sub("%(.)", lambda match: tokens.get(match[1], match[0]), text)


def route(destination: str, *, jumps: bool = True, depth: int = 0) -> list[HostConfig]:
    """The jump hosts that lead to `[USER@]HOST[:PORT]`, and then that host."""
    host = look_up(destination)
    if not jumps or not host.get("proxyjump"):
        return [host]
    if depth > MAX_DEPTH:
        raise BadInput(
            f"The ProxyJump of {destination} leads in a circle. Correct your ssh_config."
        )
    first, *others = host.get("proxyjump").split(",")
    return [*route(first, depth=depth + 1), *map(look_up, others), host]


def look_up(destination: str) -> HostConfig:
    match = _DESTINATION.fullmatch(destination.strip())
    if not match or not 0 < int(match["port"] or 22) < 65536:
        raise BadInput(f"'{destination}' is not an SSH host. Write ssh:HOST or ssh:USER@HOST:PORT.")
    name = match["literal"] or match["host"]
    given = {keyword: match[keyword] for keyword in ("user", "port") if match[keyword]}
    found = _ask_ssh(name, given) if shutil.which("ssh") else _ask_paramiko(name)
    settings = {**_DEFAULTS, "user": [getpass.getuser()], **found}
    for keyword, value in given.items():
        settings[keyword] = [value]
    return HostConfig(destination, settings)


def _ask_ssh(name: str, given: Mapping[str, str]) -> dict[str, list[str]]:
    """Ask `ssh -G`, which also handles Include, Match and the system's defaults."""
    words = [f"-o{keyword}={value}" for keyword, value in given.items()]
    named = os.environ.get("BENCHLAB_SSH_CONFIG", "")
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as clean:
        if named:  # ssh rejects a byte order mark and CRLF, so it gets a clean copy.
            print(read_text(Path(named)), file=clean, flush=True)
            words += ["-F", clean.name]
        try:
            argv = ["ssh", "-G", "-T", "-oControlPath=%C", *words, name]
            done = subprocess.run(
                argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=HOUSEKEEPING_TIMEOUT
            )
        except subprocess.TimeoutExpired:
            raise BadInput(
                f"`ssh -G {name}` did not end. Look at the Match lines of your ssh_config."
            ) from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").replace(clean.name, named).strip()[:500]
        raise BadInput(f"Cannot use your ssh_config. {' '.join(cause.split())}")
    settings = defaultdict(list)
    for line in os.fsdecode(done.stdout).splitlines():
        keyword, _, value = line.partition(" ")
        settings[keyword].append(value)
    settings[_CONNECTION_HASH] = settings["controlpath"]
    return settings


def _ask_paramiko(name: str) -> dict[str, list[str]]:
    named = os.environ.get("BENCHLAB_SSH_CONFIG")
    path = Path(named or Path.home() / ".ssh" / "config")
    text = _with_includes(path) if named or path.exists() else ""
    try:
        found = paramiko.SSHConfig.from_text(text).lookup(name)
    except paramiko.SSHException as error:
        raise BadInput(f"Cannot use {path}. {error}") from error
    return {
        keyword: value if isinstance(value, list) else [value]
        for keyword, value in found.items()
        if value
    }


def _with_includes(path: Path, depth: int = 0) -> str:
    """A file's text with the included files in place, because paramiko ignores Include."""
    if depth > MAX_DEPTH:
        raise BadInput(f"{path} includes itself.")
    lines = []
    section = "Host *"
    for line in read_text(path).split("\n"):
        include = re.match(r"\s*include[\s=]+(.*)", line, re.IGNORECASE)
        if not include:
            lines.append(line)
            if re.match(r"\s*(host|match)[\s=]", line, re.IGNORECASE):
                section = line
            continue
        for word in shlex.split(include[1]):
            pattern = Path.home() / ".ssh" / os.path.expanduser(word)
            for file in sorted(glob.glob(str(pattern))):
                # The included file may open sections of its own, so open this one again.
                lines += [_with_includes(Path(file), depth + 1), section]
    return "\n".join(lines)
