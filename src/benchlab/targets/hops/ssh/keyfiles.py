"""Reading private keys, with the cryptography package that paramiko itself depends on.

paramiko's own reader rejects a valid key that has no comment and happens to need no padding.
"""

import io
import os
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from paramiko.pkey import PublicBlob

from benchlab.targets.hops.ssh.certificates import Certificate


def private_key(file: Path, passphrase: str | None) -> paramiko.PKey | None:
    """The key in a file, unless it is missing, locked or of a kind that paramiko cannot use."""
    try:
        data = file.read_bytes()
        password = passphrase.encode() if passphrase else None
        key: object
        if b"BEGIN OPENSSH" in data:
            key = serialization.load_ssh_private_key(data, password)
        else:
            key = serialization.load_pem_private_key(data, password)
    except (OSError, ValueError, TypeError, UnsupportedAlgorithm):
        return None
    if isinstance(key, rsa.RSAPrivateKey):
        return paramiko.RSAKey(key=key)
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return paramiko.ECDSAKey(vals=(key, key.public_key()))
    if isinstance(key, ed25519.Ed25519PrivateKey):
        # paramiko takes this kind only as a file, so write one that it can read.
        text = key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.OpenSSH,
            serialization.NoEncryption(),
        )
        return paramiko.Ed25519Key.from_private_key(io.StringIO(text.decode()))
    return None


def public_part(file: Path) -> str:
    try:
        return Path(f"{str(file).removesuffix('.pub')}.pub").read_text(errors="replace")
    except OSError:
        return ""


def read_certificate(file: Path) -> Certificate | None:
    try:
        return Certificate.read(PublicBlob.from_file(str(file)))
    except (OSError, ValueError):
        return None


def is_locked(file: Path) -> bool:
    try:
        paramiko.Ed25519Key.from_private_key_file(str(file))
    except paramiko.PasswordRequiredException:
        return True
    except (paramiko.SSHException, OSError, ValueError, IndexError):
        return file.is_file() and os.access(file, os.R_OK) and b"ENCRYPTED" in file.read_bytes()
    return False
