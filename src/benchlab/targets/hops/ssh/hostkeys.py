"""Deciding whether to trust a host's key, as OpenSSH does."""

import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import paramiko

from benchlab.errors import LabFault
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT
from benchlab.targets.hops.ssh.certificates import Certificate
from benchlab.targets.hops.ssh.config import HostConfig
from benchlab.targets.hops.ssh.known_hosts import NO_KEY_YET, KnownKey, add_entry, entries_for

_OTHER_PROOFS = ("VerifyHostKeyDNS", "NoHostAuthenticationForLocalhost", "GSSAPIKeyExchange")
"""Settings with which ssh may decide on a key that known_hosts lacks. None is honoured."""
_REVOCATION_LIST_MAGIC = b"SSHKRL\n\0"


def key_algorithms(host: HostConfig, supported: Sequence[str]) -> tuple[str, ...]:
    """The algorithms to offer, with those first for which something is known."""
    entries = [entry for name in host.key_names for entry in entries_for(host, name, NO_KEY_YET)]
    has_authority = any(entry.marker == "@cert-authority" for entry in entries)
    known = {entry.kind for entry in entries if not entry.marker}
    if "ssh-rsa" in known:
        known |= {"rsa-sha2-512", "rsa-sha2-256"}

    def rank(algorithm: str) -> tuple[bool, bool]:
        plain = algorithm.removesuffix("-cert-v01@openssh.com")
        is_certificate = plain != algorithm
        return is_certificate != has_authority, plain not in known

    allowed = [each for each in supported if host.allows("hostkeyalgorithms", each)]
    return tuple(sorted(allowed, key=rank))


class HostKeyCheck:
    def __init__(self, host: HostConfig, key: paramiko.PKey) -> None:
        self._host = host
        self._key = key
        self._base64 = key.get_base64()
        self._certificate = Certificate.read(key.public_blob) if key.public_blob else None
        self._title = f"The host key of {host.alias} ({key.get_name()} {key.fingerprint})"
        self._accept = f"ssh -o StrictHostKeyChecking=ask {host.ssh_words} true"

    def run(self, ip_address: str | None) -> None:
        """Refuse a key that the user has not trusted. Behind a proxy there is no `ip_address`."""
        with_port, *without_port = (self._entries(name) for name in self._host.key_names)
        every = [entry for entries in (with_port, *without_port) for entry in entries]
        self._refuse_if_revoked(every)
        self._refuse_if_short()
        if self._is_certified(every):
            return
        self._refuse_if_changed(with_port)
        if not self._is_listed(every):
            self._accept_or_refuse_unknown(every)
        if ip_address and self._host.is_yes("checkhostip") and not self._host.get("hostkeyalias"):
            self._check_address(ip_address)

    def _entries(self, name: str, reason: str = "HOSTNAME") -> list[KnownKey]:
        key = self._key
        tokens = {"I": reason, "f": key.fingerprint, "t": key.get_name(), "K": self._base64}
        return entries_for(self._host, name, tokens)

    def _is_listed(self, entries: Sequence[KnownKey]) -> bool:
        return any(entry.key == self._base64 and not entry.marker for entry in entries)

    def _is_certified(self, entries: Sequence[KnownKey]) -> bool:
        return self._certificate is not None and not self._certificate_fault(entries)

    def _certificate_fault(self, entries: Sequence[KnownKey]) -> str | None:
        if not self._certificate:
            return None
        authorities = {entry.key for entry in entries if entry.marker == "@cert-authority"}
        if self._certificate.authority not in authorities:
            return "is not from a known authority"
        return self._certificate.fault_as_proof_of(self._host)

    def _refuse_if_revoked(self, entries: Sequence[KnownKey]) -> None:
        keys = {self._base64}
        if self._certificate:
            keys |= {self._certificate.authority, self._certificate.line.split()[1]}
        sources = [
            entry.source for entry in entries if entry.marker == "@revoked" and entry.key in keys
        ]
        for file in self._host.paths("revokedhostkeys"):
            if self._is_revoked_by(file, keys):
                sources.append(str(file))
        if sources:
            raise LabFault(f"{self._title} is revoked in {sources[0]}. Tell its owner.")

    def _is_revoked_by(self, file: Path, keys: set[str]) -> bool:
        """RevokedHostKeys names a list of public keys, or a binary one from `ssh-keygen -k`."""
        try:
            content = file.read_bytes()
        except OSError as error:
            raise LabFault(f"Cannot read RevokedHostKeys {file}: {error.strerror}.") from error
        if not content.startswith(_REVOCATION_LIST_MAGIC):
            lines = content.decode(errors="replace").splitlines()
            listed = [line.split() for line in lines if not line.lstrip().startswith("#")]
            return any(keys.intersection(words) for words in listed)
        if not shutil.which("ssh-keygen"):
            raise LabFault(f"RevokedHostKeys {file} can only be read with ssh-keygen. Install it.")
        plain = f"{self._key.get_name()} {self._base64}"
        with tempfile.NamedTemporaryFile("w") as key_file:
            print(self._certificate.line if self._certificate else plain, file=key_file, flush=True)
            argv = ["ssh-keygen", "-Q", "-f", str(file), key_file.name]
            done = subprocess.run(argv, capture_output=True, timeout=HOUSEKEEPING_TIMEOUT)
        return done.returncode != 0

    def _refuse_if_short(self) -> None:
        required = int(self._host.get("requiredrsasize") or 1024)
        if isinstance(self._key, paramiko.RSAKey) and self._key.get_bits() < required:
            raise LabFault(f"{self._title} has fewer than the {required} bits of RequiredRSASize.")

    def _refuse_if_changed(self, entries: Sequence[KnownKey]) -> None:
        listed = [entry for entry in entries if not entry.marker]
        if not listed or self._is_listed(listed):
            return
        old = listed[0]
        message = f"{self._title} has changed: it is not the one in {old.source}, line {old.line}."
        if old.source != "KnownHostsCommand":
            forget = shlex.join(["ssh-keygen", "-R", self._host.key_name, "-f", old.source])
            message += f" If its owner confirms the new key, run: {forget} && {self._accept}"
        raise LabFault(message)

    def _accept_or_refuse_unknown(self, entries: Sequence[KnownKey]) -> None:
        host = self._host
        unsupported = [
            name
            for name in _OTHER_PROOFS
            if host.get(name.lower()).lower() not in ("", "no", "false")
        ]
        is_lax = host.get("stricthostkeychecking").lower() in ("accept-new", "no", "off", "false")
        if is_lax and not unsupported:
            add_entry(host, self._key.get_name(), self._base64)
            return
        sentences = [f"{self._title} is unknown."]
        fault = self._certificate_fault(entries)
        if fault:
            sentences.append(f"Its certificate {fault}.")
        accept = self._accept
        for name in unsupported:
            sentences.append(f"benchlab does not support {name}.")
            accept = accept.replace("ssh ", f"ssh -o {name}=no ", 1)
        raise LabFault(f"{' '.join(sentences)} To check and accept it, run: {accept}")

    def _check_address(self, ip_address: str) -> None:
        port = self._host.address[1]
        name = ip_address if port == 22 else f"[{ip_address}]:{port}"
        entries = self._entries(name, "ADDRESS")
        others = [each for each in entries if not each.marker and each.kind == self._key.get_name()]
        if others and not self._is_listed(others):
            raise LabFault(
                f"{self._title} differs from that of its address {name} in {others[0].source}, "
                f"line {others[0].line}, and CheckHostIP is set. Remove the line that is wrong."
            )
