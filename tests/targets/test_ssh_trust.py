"""Whom benchlab trusts and how it logs in, beside OpenSSH's own client on a real sshd."""

import subprocess
from pathlib import Path

import pytest

from benchlab.errors import LabFault
from tests.rigs.machine import install
from tests.rigs.sshd import make_key
from tests.support import wait_until
from tests.targets.places import Bench


def agreed_refusal(sshd, *lines):
    """Log in with these settings. Returns our refusal or None, having checked that ssh agrees."""
    alias = f"host{len(sshd.config.read_text())}"
    sshd.describe(alias, *lines, "BatchMode yes", "UpdateHostKeys no")
    try:
        with Bench(f"ssh:{alias}", sshd.folder):
            refusal = None
    except LabFault as error:
        refusal = str(error)
    theirs = subprocess.run(["ssh", "-F", sshd.config, alias, "true"], capture_output=True)
    assert bool(theirs.returncode) == bool(refusal), (refusal, theirs.stderr)
    return refusal


def sign(authority, key, *flags):
    argv = ["ssh-keygen", "-q", "-s", authority, "-I", "test", *flags, f"{key}.pub"]
    subprocess.run(argv, check=True)


def certify_host(sshd, *flags, kind="ed25519"):
    """Give the server a certificate, whose authority is all that known_hosts has."""
    authority, key = sshd.folder / "authority", sshd.folder / f"host_{kind}"
    sshd.known_hosts.write_text(f"@cert-authority 127.0.0.* {make_key(authority, kind)}\n")
    make_key(key, kind)
    sign(authority, key, "-h", *flags)
    sshd.settings = [f"HostKey {key}", f"HostCertificate {key}-cert.pub"]
    sshd.restart()
    return authority, key


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_a_host_certificate_is_trusted(sshd, kind):
    certify_host(sshd, "-n", "other,127.0.0.1", kind=kind)
    assert agreed_refusal(sshd) is None


@pytest.mark.parametrize(
    ("flags", "kind", "cause"),
    [
        (["-n", "other"], "ed25519", "does not name 127.0.0.1"),
        (["-n", "127.0.0.1", "-V", "-2d:-1d"], "ed25519", "has expired"),
        (["-n", "127.0.0.1", "-V", "+1d:+2d"], "ed25519", "not valid yet"),
        (["-n", "127.0.0.1", "-t", "ssh-rsa"], "rsa", "against CASignatureAlgorithms"),
    ],
)
def test_a_faulty_certificate_counts_only_as_its_plain_key(sshd, flags, kind, cause):
    _, key = certify_host(sshd, *flags, kind=kind)
    assert cause in agreed_refusal(sshd)
    with sshd.known_hosts.open("a") as known_hosts:
        known_hosts.write(f"{sshd.known_as} {Path(f'{key}.pub').read_text()}")
    assert agreed_refusal(sshd) is None


def test_a_certificate_from_another_or_a_revoked_authority_is_refused(sshd):
    authority, key = certify_host(sshd, "-n", "127.0.0.1", "-z", "7")
    revoked = sshd.folder / "revoked"
    subprocess.run(["ssh-keygen", "-q", "-k", "-f", revoked, f"{key}-cert.pub"], check=True)
    assert "is revoked" in agreed_refusal(sshd, f"RevokedHostKeys {revoked}")
    assert "is revoked" in agreed_refusal(sshd, f"RevokedHostKeys {authority}.pub")
    sshd.known_hosts.write_text(f"@cert-authority * {make_key(sshd.folder / 'other')}\n")
    assert "not from a known authority" in agreed_refusal(sshd)


@pytest.mark.parametrize("binary", [False, True])
def test_revoked_host_keys(sshd, binary):
    def refusal(key):
        listed = sshd.folder / f"{key}.pub"
        if binary:
            listed = sshd.folder / f"{key}.krl"
            argv = ["ssh-keygen", "-q", "-k", "-f", listed, sshd.folder / f"{key}.pub"]
            subprocess.run(argv, check=True)
        return agreed_refusal(sshd, f"RevokedHostKeys {listed}")

    assert refusal("id") is None
    assert "is revoked" in refusal("host_key")
    assert "Cannot read RevokedHostKeys" in agreed_refusal(sshd, "RevokedHostKeys /nonexistent")


def test_known_hosts_command(sshd):
    sshd.known_hosts.write_text("")
    command = sshd.folder / "keys"
    install(command, 'echo "$1 $2 $3"')
    assert agreed_refusal(sshd, f"KnownHostsCommand {command} %H {sshd.host_key}") is None
    assert agreed_refusal(sshd, f"KnownHostsCommand {command} %H %t %K") is None
    other = make_key(sshd.folder / "other")
    assert "has changed" in agreed_refusal(sshd, f"KnownHostsCommand {command} %H {other}")
    assert "KnownHostsCommand of" in agreed_refusal(sshd, "KnownHostsCommand /bin/false")


def test_an_entry_without_the_port_counts_unless_one_with_it_differs(sshd):
    other = make_key(sshd.folder / "other")
    sshd.known_hosts.write_text(f"127.0.0.1 {sshd.host_key}\n")
    assert agreed_refusal(sshd) is None
    sshd.known_hosts.write_text(f"127.0.0.1 {other}\n")
    assert "is unknown" in agreed_refusal(sshd)
    sshd.known_hosts.write_text(f"127.0.0.1 {sshd.host_key}\n{sshd.known_as} {other}\n")
    assert "has changed" in agreed_refusal(sshd)


def test_the_key_of_the_address_is_checked_if_asked(sshd):
    by_name = f"[localhost]:{sshd.link.port} {sshd.host_key}"
    sshd.known_hosts.write_text(f"{by_name}\n{sshd.known_as} {make_key(sshd.folder / 'other')}\n")
    assert agreed_refusal(sshd, "HostName localhost") is None
    # ssh leaves this check out for loopback, so it cannot be asked.
    sshd.describe("checked", "HostName localhost", "CheckHostIP yes")
    with pytest.raises(LabFault, match="CheckHostIP"), Bench("ssh:checked", sshd.folder):
        pass


@pytest.mark.parametrize(
    ("server", "client", "cause"),
    [
        ("", "HostKeyAlgorithms -ssh-ed25519*", "no algorithm"),
        ("Ciphers aes128-ctr", "Ciphers aes256-ctr", "no algorithm"),
        ("KexAlgorithms ecdh-sha2-nistp256", "KexAlgorithms -ecdh*", "no algorithm"),
        ("", "PubkeyAcceptedAlgorithms -ssh-ed25519", "refused the login"),
        ("", "PubkeyAuthentication no", "refused the login"),
        ("", "PreferredAuthentications password", "refused the login"),
    ],
)
def test_limits_on_algorithms_and_methods_hold(sshd, server, client, cause):
    sshd.settings = [server]
    sshd.restart()
    assert cause in agreed_refusal(sshd, client)


def test_a_short_rsa_key_is_refused(sshd):
    certify_host(sshd, "-n", "127.0.0.1", kind="rsa")
    assert "RequiredRSASize" in agreed_refusal(sshd, "RequiredRSASize 4096")


def test_a_proof_that_is_not_supported_is_named(sshd):
    sshd.known_hosts.write_text("")
    sshd.describe("dns", "VerifyHostKeyDNS yes", "StrictHostKeyChecking accept-new")
    refused = pytest.raises(LabFault, match="does not support VerifyHostKeyDNS")
    with refused, Bench("ssh:dns", sshd.folder):
        pass
    assert sshd.known_hosts.read_text() == ""


def test_the_hash_of_the_connection_names_a_key_file(sshd):
    query = ["ssh", "-F", sshd.config, "-G", "-T", "-oControlPath=%C", "lab"]
    digest = subprocess.check_output(query, text=True).split("controlpath ")[1].split()[0]
    sshd.key.rename(sshd.folder / digest)
    assert agreed_refusal(sshd, f"IdentityFile {sshd.folder}/%C") is None


def certify_user(sshd, kind="ed25519"):
    """Returns the authority's public key, and a key file that has a certificate beside it."""
    key = sshd.folder / "user"
    make_key(key, kind)
    authority = make_key(sshd.folder / "authority")
    sign(sshd.folder / "authority", key, "-n", "root")
    return authority, key


def test_a_key_is_offered_with_its_certificate_and_without(sshd):
    authority, key = certify_user(sshd)
    for line in (f"cert-authority {authority}", Path(f"{key}.pub").read_text()):
        sshd.authorized_keys.write_text(f"{line}\n")
        assert agreed_refusal(sshd, f"IdentityFile {key}") is None


@pytest.mark.parametrize("kind", ["ed25519", "rsa"])
def test_a_certificate_in_the_agent(sshd, kind):
    authority, key = certify_user(sshd, kind)
    sshd.authorized_keys.write_text(f"cert-authority {authority}\n")
    address = sshd.folder / "agent"
    with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.DEVNULL) as agent:
        try:
            wait_until(address.exists, "the agent")
            for flags in ([], ["-d", "-k"]):  # Leaves the certificate without its plain key.
                environment = {"SSH_AUTH_SOCK": address}
                subprocess.run(["ssh-add", "-q", *flags, key], env=environment, check=True)
            assert agreed_refusal(sshd, f"IdentityAgent {address}") is None
        finally:
            agent.terminate()
