"""Keeps the values of variables with names like API_TOKEN out of all that is stored or shown."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.options import Values

MASK = "***"
MIN_LENGTH = 6
"""A shorter value is masked only after its name, because it would also match innocent text."""

_BLOCK_BYTES = 1_000_000

# The telling word must come last, so that MAX_TOKENS, TOKEN_COUNT and SSH_AUTH_SOCK are no secrets.
_SECRET_NAME = re.compile(
    r"(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|AUTHORIZATION"
    r"|(?:API|ACCESS|AUTH|PRIVATE|SECRET|SIGNING|LICENSE|ENCRYPTION)[_-]?KEY"
    r"|[_-](?:AUTH|PAT|PWD))$",
    re.IGNORECASE,
)


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


class Secrets:
    """The secret values that a run has met."""

    def __init__(self) -> None:
        self._replacements: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._replacements)

    def collect(self, variables: Mapping[str, Any]) -> None:
        """Note the secret values in a mapping and in the mappings within it."""
        for name, value in variables.items():
            if isinstance(value, Mapping):
                self.collect(value)
            elif isinstance(value, str) and value and is_secret(name):
                self._add(name, value)

    def mask(self, text: str) -> str:
        for secret, replacement in self._replacements.items():
            text = text.replace(secret, replacement)
        return text

    def mask_data(self, data: Any, name: str = "") -> Any:
        """A copy of JSON data without the secrets."""
        if isinstance(data, Mapping):
            return {key: self.mask_data(value, str(key)) for key, value in data.items()}
        if isinstance(data, list | tuple):
            return [self.mask_data(item) for item in data]
        if not isinstance(data, str):
            return data
        return MASK if data and is_secret(name) else self.mask(data)

    def mask_file(self, path: Path) -> None:
        """Overwrite the secrets in a log with as many asterisks."""
        if not path.is_file():
            return
        secrets = [os.fsencode(text) for text, mask in self._replacements.items() if mask == MASK]
        overlap = max(map(len, secrets), default=0)
        with path.open("r+b") as file:
            for start in range(0, path.stat().st_size, _BLOCK_BYTES):
                file.seek(start)
                block = masked = file.read(_BLOCK_BYTES + overlap)
                for secret in secrets:
                    masked = masked.replace(secret, b"*" * len(secret))
                if masked != block:
                    file.seek(start)
                    file.write(masked)

    def _add(self, name: str, value: str) -> None:
        name = name.rpartition(".")[2]  # As in --versus env.API_TOKEN=...
        found = {}
        # A var is quoted in its command, and that command is quoted again where it is shown.
        for spelling in (value, _escaped(value), _escaped(_escaped(value))):
            if len(value) >= MIN_LENGTH:
                found[spelling] = MASK
            else:
                found[f"{name}={spelling}"] = f"{name}={MASK}"
        if not found.keys() <= self._replacements.keys():
            # A new dict, because another member's thread may be reading this one.
            merged = self._replacements | found
            self._replacements = dict(sorted(merged.items(), key=lambda pair: -len(pair[0])))


def _escaped(text: str) -> str:
    """The text as it stands between the quotes of `shlex.quote`."""
    return text.replace("'", "'\"'\"'")


def mask_options(values: Values) -> dict[str, Any]:
    """Option values for the record. They are masked by name, so that a resume can restore them."""
    masked = dict(values)
    for name, value in values.items():
        if isinstance(value, Mapping):
            masked[name] = mask_options(value)
        elif isinstance(value, str) and value and is_secret(name):
            masked[name] = MASK
        elif name in ("env", "set") and isinstance(value, str):  # As in --versus env=NAME=VALUE.
            variable = value.partition("=")[0]
            if is_secret(variable):
                masked[name] = f"{variable}={MASK}"
    return masked


def restore_options(values: Values, versus: Mapping[str, str]) -> dict[str, Any]:
    """Stored option values with their secrets taken from the environment.

    `versus` is given for the changed side. A secret that it changed is in NAME_CHANGED.
    """
    changed = {key.rpartition(".")[2] for key in versus}
    changed |= {value.partition("=")[0] for value in versus.values()}
    restored = dict(values)
    for name, value in values.items():
        if isinstance(value, Mapping) and name not in ("versus", "label"):
            restored[name] = restore_options(value, versus)
        elif value == MASK and is_secret(name):
            variable = f"{name}_CHANGED" if name in changed else name
            if variable not in os.environ:
                raise BadInput(
                    f"The run does not store the value of {name}. Set the variable {variable} to "
                    "it, and resume again."
                )
            restored[name] = os.environ[variable]
    return restored
