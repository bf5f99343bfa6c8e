"""Checking a host's key. paramiko's own reader stops at a marker line, and matches no wildcard."""

import base64
import hashlib
import hmac
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import LabFault
from benchlab.targets.hops.ssh.config import Host
from benchlab.text import read_text

MAX_BYTES = 100_000_000


@dataclass(frozen=True)
class Entry:
    """A line of known_hosts that names the host."""

    file: Path
    line: int
    marker: str
    kind: str
    key: str


def entries_for(host: Host) -> list[Entry]:
    files = [*host.paths("userknownhostsfile"), *host.paths("globalknownhostsfile")]
    return [
        entry for file in files if file.is_file() for entry in _entries(file, host.key_name.lower())
    ]


def check_key(host: Host, entries: list[Entry], kind: str, key: str) -> None:
    """Refuse any key that the user has not trusted, with the command that would mend it."""
    digest = base64.b64encode(hashlib.sha256(base64.b64decode(key)).digest()).decode().rstrip("=")
    shown, accept = (
        f"{kind} SHA256:{digest}",
        f"ssh -o StrictHostKeyChecking=ask {host.ssh_words} true",
    )
    plain = [entry for entry in entries if not entry.marker]
    if revoked := [entry for entry in entries if entry.marker == "@revoked" and entry.key == key]:
        raise LabFault(
            f"The host key of {host.alias} ({shown}) is revoked in {revoked[0].file}. Tell its owner."
        )
    if any(entry.key == key for entry in plain):
        return
    if plain:
        forget = shlex.join(["ssh-keygen", "-R", host.key_name, "-f", str(plain[0].file)])
        raise LabFault(
            f"The host key of {host.alias} has changed: {shown} is not the one in {plain[0].file}, line "
            f"{plain[0].line}. If its owner confirms the new key, run: {forget} && {accept}"
        )
    if host.get("stricthostkeychecking").lower() in ("accept-new", "no", "off", "false"):
        _remember(host, kind, key)
        return
    if any(entry.marker == "@cert-authority" for entry in entries):
        accept = accept.replace("ssh ", "ssh -o 'HostKeyAlgorithms=-*-cert-*' ", 1)
        shown += "; host certificates cannot be checked here"
    raise LabFault(
        f"The host key of {host.alias} is unknown ({shown}). To check and accept it, run: {accept}"
    )


def _remember(host: Host, kind: str, key: str) -> None:
    for file in host.paths("userknownhostsfile")[:1]:
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        unfinished = file.is_file() and file.read_bytes()[-1:] not in (b"", b"\n")
        with file.open("a") as known:
            known.write("\n" * unfinished + f"{host.key_name} {kind} {key}\n")


def _entries(file: Path, name: str) -> Iterator[Entry]:
    for number, line in enumerate(
        read_text(file, limit=MAX_BYTES, errors="replace").split("\n"), 1
    ):
        words = line.split()
        marker = words.pop(0).lower() if words and words[0].startswith("@") else ""
        if len(words) >= 3 and not words[0].startswith("#") and names(words[0], name):
            yield Entry(file, number, marker, words[1], words[2])


def names(patterns: str, name: str) -> bool:
    """Whether the first field of a line stands for this host."""
    if patterns.startswith("|1|"):
        try:
            salt, digest = map(base64.b64decode, patterns[3:].split("|"))
        except ValueError:
            return False
        return hmac.digest(salt, name.encode(), "sha1") == digest
    matching = [
        each for each in patterns.lower().split(",") if _matches(each.removeprefix("!"), name)
    ]
    return bool(matching) and not any(each.startswith("!") for each in matching)


def _matches(pattern: str, name: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return pattern == name
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), name))
