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
class KnownKey:
    """A line of known_hosts that names the host."""

    file: Path
    line: int
    marker: str
    kind: str
    key: str


def entries_for(host: Host) -> list[KnownKey]:
    files = [*host.paths("userknownhostsfile"), *host.paths("globalknownhostsfile")]
    entries: list[KnownKey] = []
    for file in filter(Path.is_file, files):
        entries += _entries(file, host.key_name.lower())
    return entries


def check_key(host: Host, entries: list[KnownKey], kind: str, key: str) -> None:
    """Refuse a key that the user has not trusted, and name the command that would accept it."""
    digest = base64.b64encode(hashlib.sha256(base64.b64decode(key)).digest()).decode().rstrip("=")
    fingerprint = f"{kind} SHA256:{digest}"
    accept = f"ssh -o StrictHostKeyChecking=ask {host.ssh_words} true"
    for entry in entries:
        if entry.marker == "@revoked" and entry.key == key:
            raise LabFault(
                f"The host key of {host.alias} ({fingerprint}) is revoked in {entry.file}. "
                "Tell its owner."
            )
    trusted = [entry for entry in entries if not entry.marker]
    if any(entry.key == key for entry in trusted):
        return
    if trusted:
        old = trusted[0]
        forget = shlex.join(["ssh-keygen", "-R", host.key_name, "-f", str(old.file)])
        raise LabFault(
            f"The host key of {host.alias} has changed: {fingerprint} is not the one in "
            f"{old.file}, line {old.line}. "
            f"If its owner confirms the new key, run: {forget} && {accept}"
        )
    if host.get("stricthostkeychecking").lower() in ("accept-new", "no", "off", "false"):
        _add_to_known_hosts(host, kind, key)
        return
    if any(entry.marker == "@cert-authority" for entry in entries):
        accept = accept.replace("ssh ", "ssh -o 'HostKeyAlgorithms=-*-cert-*' ", 1)
        fingerprint += "; host certificates cannot be checked here"
    raise LabFault(
        f"The host key of {host.alias} is unknown ({fingerprint}). "
        f"To check and accept it, run: {accept}"
    )


def _add_to_known_hosts(host: Host, kind: str, key: str) -> None:
    files = host.paths("userknownhostsfile")
    if not files:
        return
    file = files[0]
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    line = f"{host.key_name} {kind} {key}\n"
    if file.is_file() and file.read_bytes()[-1:] not in (b"", b"\n"):
        line = f"\n{line}"
    with file.open("a") as known_hosts:
        known_hosts.write(line)


def _entries(file: Path, name: str) -> Iterator[KnownKey]:
    text = read_text(file, limit=MAX_BYTES, errors="replace")
    for number, line in enumerate(text.split("\n"), 1):
        words = line.split()
        marker = words.pop(0).lower() if words and words[0].startswith("@") else ""
        if len(words) >= 3 and not words[0].startswith("#") and _field_matches(words[0], name):
            yield KnownKey(file, number, marker, words[1], words[2])


def _field_matches(patterns: str, name: str) -> bool:
    """Whether the first field of a line stands for this host."""
    if patterns.startswith("|1|"):
        try:
            salt, digest = map(base64.b64decode, patterns[3:].split("|"))
        except ValueError:
            return False
        return hmac.digest(salt, name.encode(), "sha1") == digest
    matching = [
        each
        for each in patterns.lower().split(",")
        if _pattern_matches(each.removeprefix("!"), name)
    ]
    return bool(matching) and not any(each.startswith("!") for each in matching)


def _pattern_matches(pattern: str, name: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return pattern == name
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), name))
