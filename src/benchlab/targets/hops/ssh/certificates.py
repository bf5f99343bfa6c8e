"""OpenSSH certificates. paramiko carries them, but checks none."""

import base64
import time
from dataclasses import dataclass

import paramiko
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from paramiko.pkey import PublicBlob

from benchlab.targets.hops.ssh.config import HostConfig
from benchlab.targets.hops.ssh.known_hosts import pattern_matches


@dataclass(frozen=True)
class Certificate:
    blob: PublicBlob
    fields: serialization.SSHCertificate

    @classmethod
    def read(cls, blob: PublicBlob) -> "Certificate | None":
        """Parse a certificate. Returns None for a plain key, or a kind that cannot be read."""
        try:
            fields = serialization.load_ssh_public_identity(_line(blob).encode())
        except (ValueError, UnsupportedAlgorithm):
            return None
        return cls(blob, fields) if isinstance(fields, serialization.SSHCertificate) else None

    @property
    def line(self) -> str:
        return _line(self.blob)

    @property
    def key(self) -> str:
        """The certified key, in base64."""
        return _base64(self.fields.public_key())

    @property
    def authority(self) -> str:
        """The key that the certificate names as its signer, in base64."""
        return _base64(self.fields.signature_key())

    def fault_as_proof_of(self, host: HostConfig) -> str | None:
        """Why the certificate does not identify this host, even if its authority is trusted."""
        fields = self.fields
        try:
            fields.verify_cert_signature()
        except InvalidSignature:
            return "has a wrong signature"
        if not host.allows("casignaturealgorithms", self._signature_algorithm):
            return f"is signed with {self._signature_algorithm}, against CASignatureAlgorithms"
        if fields.type != serialization.SSHCertificateType.HOST:
            return "is a user's"
        if time.time() < fields.valid_after:
            return "is not valid yet"
        if time.time() >= fields.valid_before:
            return "has expired"
        if fields.critical_options:
            return "has critical options"
        name = (host.get("hostkeyalias") or host.get("hostname")).lower()
        principals = [each.decode(errors="replace") for each in fields.valid_principals]
        if not any(pattern_matches(each, name) for each in principals):
            return f"does not name {name}"
        return None

    @property
    def _signature_algorithm(self) -> str:
        """The signature is the last field, after the authority's key."""
        last_field = self.blob.key_blob.rpartition(base64.b64decode(self.authority))[2]
        return paramiko.Message(paramiko.Message(last_field).get_binary()).get_text()


def _line(blob: PublicBlob) -> str:
    return f"{blob.key_type} {base64.b64encode(blob.key_blob).decode()}"


def _base64(key: serialization.SSHCertPublicKeyTypes) -> str:
    line = key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return line.split()[1].decode()
