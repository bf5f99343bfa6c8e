"""Reading known_hosts. paramiko's own reader stops at a marker line, and matches no wildcard."""

import base64
import hmac
import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import LabFault
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT
from benchlab.targets.hops.ssh.config import HostConfig
from benchlab.text import read_text

MAX_BYTES = 100_000_000
NO_KEY_YET = {"I": "ORDER", "f": "NONE", "t": "NONE", "K": "NONE"}
"""The tokens that KnownHostsCommand gets before the handshake."""


@dataclass(frozen=True)
class KnownKey:
    """A line of known_hosts that names the host."""

    source: str
    """A file's path, or `KnownHostsCommand`."""
    line: int
    marker: str
    kind: str
    key: str


def entries_for(host: HostConfig, name: str, tokens: Mapping[str, str]) -> list[KnownKey]:
    """The lines for this name. `tokens` tell KnownHostsCommand which key is asked about."""
    files = [*host.paths("userknownhostsfile"), *host.paths("globalknownhostsfile")]
    entries: list[KnownKey] = []
    for file in filter(Path.is_file, files):
        entries += _entries(str(file), read_text(file, limit=MAX_BYTES, errors="replace"), name)
    if host.get("knownhostscommand"):
        output = _run_command(host, {**tokens, "H": name})
        entries += _entries("KnownHostsCommand", output, name)
    return entries


def add_entry(host: HostConfig, kind: str, key: str) -> None:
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


def _run_command(host: HostConfig, tokens: Mapping[str, str]) -> str:
    """Run KnownHostsCommand as OpenSSH does: with no shell, and a failure ends the connection."""
    try:
        program, *arguments = shlex.split(host.get("knownhostscommand"))
        argv = [host.expand(os.path.expandvars(word), tokens) for word in arguments]
        return subprocess.check_output(
            [os.path.expanduser(program), *argv],
            stdin=subprocess.DEVNULL,
            timeout=HOUSEKEEPING_TIMEOUT,
            errors="replace",
        )
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        raise LabFault(f"The KnownHostsCommand of {host.alias} failed: {error}") from error


def _entries(source: str, text: str, name: str) -> Iterator[KnownKey]:
    for number, line in enumerate(text.split("\n"), 1):
        words = line.split()
        marker = words.pop(0).lower() if words and words[0].startswith("@") else ""
        if len(words) < 3 or words[0].startswith("#"):
            continue
        if _field_matches(words[0], name.lower()):
            yield KnownKey(source, number, marker, words[1], words[2])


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
        if pattern_matches(each.removeprefix("!"), name)
    ]
    return bool(matching) and not any(each.startswith("!") for each in matching)


def pattern_matches(pattern: str, name: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return pattern == name
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), name))
