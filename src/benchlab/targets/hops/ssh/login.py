"""Logging in: with the agent's keys, key files, and then questions on the terminal."""

import getpass
import os
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import paramiko
from paramiko.agent import AgentSSH
from paramiko.pkey import PublicBlob

from benchlab.errors import LabFault, LinkLost
from benchlab.targets.hops.ssh.config import HostConfig
from benchlab.targets.hops.ssh.keyfiles import is_locked, private_key, public_part, read_certificate
from benchlab.text import printable

ATTEMPTS = 3
_SWITCHES = {
    "publickey": "pubkeyauthentication",
    "password": "passwordauthentication",
    "keyboard-interactive": "kbdinteractiveauthentication",
}
_terminal_lock = threading.Lock()  # The members of a pool connect at the same time.


class Login:
    """`secrets` keeps passwords and passphrases, only in memory, so a reconnect asks nothing."""

    def __init__(
        self, transport: paramiko.Transport, host: HostConfig, secrets: dict[str, str]
    ) -> None:
        self._transport = transport
        self._host = host
        self._secrets = secrets
        self._user = host.get("user")
        self._account = f"{self._user}@{host.get('hostname')}"
        self._methods: Sequence[str] = ()
        self._answered = False
        self._agent = _Agent()

    def run(self) -> None:
        try:
            self._offer_keys(skipped=self._begin())
            for _ in range(ATTEMPTS):
                self._answer_questions()
                if self._methods == ["publickey"] and self._answered:
                    self._offer_keys()  # The key is the second factor.
        finally:
            self._agent.close()
        if not self._transport.is_authenticated():
            hint = ""
            if {"password", "keyboard-interactive"} & set(self._methods) and not self._can_ask():
                hint = " A password or passphrase is only asked for on a terminal."
            raise LabFault(
                f"{self._account} refused the login; it takes {', '.join(self._methods)}.{hint} "
                f"Add a key to your agent or ssh_config, and try: ssh {self._host.ssh_words} true"
            )

    def _begin(self) -> int:
        """Learn which methods the server takes. Returns the number of keys that were offered.

        The first key usually fits, and offering it without asking saves two round trips.
        """
        key = next(self._keys(may_ask=False), None) if self._allows("publickey") else None
        if key:
            self._attempt("publickey", key)
        is_declined = not self._methods and not self._transport.is_authenticated()
        if is_declined:
            self._attempt("none")
        return int(key is not None and is_declined)

    def _offer_keys(self, *, skipped: int = 0) -> None:
        keys = islice(self._keys(may_ask=True), skipped, None)
        while self._wants("publickey") and (key := next(keys, None)):
            self._attempt("publickey", key)

    def _answer_questions(self) -> None:
        if self._wants("keyboard-interactive") and self._can_ask():
            self._answered = self._attempt("interactive", self._respond)
        if not self._wants("password"):
            return
        prompt = f"{self._account}'s password: "
        password = self._secret(prompt)
        if password:
            self._answered = self._attempt("password", password, None, False)
            if self._answered:
                self._secrets[prompt] = password

    def _wants(self, method: str) -> bool:
        is_open = method in self._methods and not self._transport.is_authenticated()
        return is_open and self._allows(method)

    def _allows(self, method: str) -> bool:
        preferred = self._host.get("preferredauthentications")
        if preferred and method not in preferred.split(","):
            return False
        return self._host.get(_SWITCHES[method]).lower() not in ("no", "false")

    def _attempt(self, method: str, *arguments: object) -> bool:
        """Whether the server accepted this, though it may want a second factor too."""
        try:
            self._methods = getattr(self._transport, f"auth_{method}")(self._user, *arguments)
            return True
        except paramiko.BadAuthenticationType as error:
            self._methods = error.allowed_types
        except paramiko.SSHException as error:
            if not self._transport.is_active() or "timeout" in str(error):
                raise LinkLost(
                    f"{self._account} hung up during the login. With many keys, set IdentitiesOnly."
                ) from error
        return False

    def _keys(self, *, may_ask: bool) -> Iterator[paramiko.PKey]:
        """Each key with each certificate that ssh_config has for it, and then alone."""
        files = self._host.paths("certificatefile")
        files += [Path(f"{file}-cert.pub") for file in self._host.paths("identityfile")]
        certificates = list(filter(None, map(read_certificate, files)))
        for key in self._identities(may_ask=may_ask):
            forms = [key.public_blob]
            if not key.public_blob:
                forms = [each.blob for each in certificates if each.key == key.get_base64()] + forms
            for blob in forms:
                key.public_blob = blob
                if self._accepts(blob.key_type if blob else key.get_name()):
                    yield key

    def _accepts(self, kind: str) -> bool:
        """An RSA key has one type, and signs with one of two algorithms."""
        algorithms = [kind.replace("ssh-rsa", f"rsa-sha2-{bits}") for bits in (256, 512)]
        return any(self._host.allows("pubkeyacceptedalgorithms", each) for each in algorithms)

    def _identities(self, *, may_ask: bool) -> Iterator[paramiko.PKey]:
        """The agent's keys that ssh_config names, the key files, then the agent's other keys."""
        files = self._host.paths("identityfile")
        public = " ".join(public_part(file) for file in files)
        agent_keys = self._agent.keys_of(self._host)
        yield from (key for key in agent_keys if key.plain_base64 in public)
        for file in files:
            key = private_key(file, None)
            if key:
                yield key
        if not self._host.is_yes("identitiesonly"):
            yield from (key for key in agent_keys if key.plain_base64 not in public)
        if not may_ask:
            return
        for file in filter(is_locked, files):
            prompt = f"Passphrase for {file}: "
            passphrase = self._secret(prompt)
            key = private_key(file, passphrase) if passphrase else None
            if key:
                self._secrets[prompt] = passphrase
                yield key

    def _respond(
        self, title: str, instructions: str, prompts: Sequence[tuple[str, bool]]
    ) -> list[str]:
        heading = "".join(f"{line}\n" for line in (title, instructions) if line)
        return [self._secret(f"{heading}({self._account}) {prompt}") for prompt, _ in prompts]

    def _secret(self, prompt: str) -> str:
        if prompt in self._secrets:
            return self._secrets.pop(prompt)
        with _terminal_lock, suppress(EOFError):
            return getpass.getpass(printable(prompt)) if self._can_ask() else ""
        return ""

    def _can_ask(self) -> bool:
        try:
            os.close(os.open("/dev/tty", os.O_RDWR | os.O_NOCTTY))
        except OSError:
            return False
        return not self._host.is_yes("batchmode")


class _AgentKey(paramiko.AgentKey):
    """paramiko's own sends a certificate's type with its plain key, which servers refuse."""

    def __init__(self, key: paramiko.AgentKey) -> None:
        super().__init__(key.agent, key.blob)
        self.plain_base64 = key.get_base64()
        if "-cert-" in key.name:
            self.public_blob = PublicBlob(key.name, key.blob)  # type: ignore[assignment]

    def asbytes(self) -> bytes:
        return self.blob


class _Agent(AgentSSH):
    """paramiko's `Agent` knows neither IdentityAgent nor a deadline."""

    def keys_of(self, host: HostConfig) -> Sequence[_AgentKey]:
        named = host.get("identityagent") not in ("", "SSH_AUTH_SOCK")
        path = str(host.paths("identityagent")[0]) if named else os.environ.get("SSH_AUTH_SOCK")
        if not path or host.settings.get("identityagent") == ["none"]:
            return ()
        self.close()
        with suppress(OSError, paramiko.SSHException):
            connection = socket.socket(socket.AF_UNIX)
            connection.settimeout(60)  # A hardware key may be waiting for a touch.
            connection.connect(path)
            self._connect(connection)  # type: ignore[attr-defined]
        return [_AgentKey(key) for key in self.get_keys()]

    def close(self) -> None:
        self._close()  # type: ignore[attr-defined]
