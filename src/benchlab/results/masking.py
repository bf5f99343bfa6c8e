"""Masks the secrets in a run's options, events and records, and restores the options."""

import json
import os
from collections.abc import Mapping
from typing import Any

from benchlab.masking.finding import MASK, Found, is_secret, is_secret_name
from benchlab.masking.secrets import Secrets, known, variables_in
from benchlab.masking.shell import with_variables
from benchlab.results import events
from benchlab.results.record import Params

_OWN_KEYS = frozenset(
    {"event", "id", "suite", "benchlab", "status", "side", "phase", "stage", "member", "members"}
    | {"time", "started", "finished", "commit", "parents", "revision", "logs", "inputs", "facts"}
    | {"metrics", "prepared", "primary", "metric", "unit", "better", "verdict", "reason", "kind"}
)
"""The keys of benchlab's own words, numbers and paths, which a secret only matches by chance."""
_USERS_KEYS = frozenset({"details", "labels", "session"})
"""The keys of mappings in which any key may stand."""


def learn_options(values: Mapping[str, Any], secrets: Secrets) -> None:
    """A secret that `--versus` changes is named NAME_CHANGED. `--scan` gives several secrets."""
    for name, value in _changed_by(values.get("versus") or {}).items():
        if is_secret(name, value):
            secrets.add(Found(f"{name}_CHANGED", value, f"{name}="))
    secrets.learn({key: value for key, value in values.items() if key != "scan"})
    for name, text in _scanned(values).items():
        secrets.learn([{name: word.strip()} for word in text.split(",")])


def mask_options(values: Mapping[str, Any], secrets: Secrets | None = None) -> dict[str, Any]:
    """Option values for the record, from which `restore_options` makes them again."""
    secrets = secrets or known()
    learn_options(values, secrets)
    masked: dict[str, Any] = secrets.mask_data(values)
    for name, text in _scanned(values).items():
        words = (_mask_param(name, word.strip(), secrets) for word in text.split(","))
        masked["scan"][name] = ",".join(words) if is_secret_name(name) else secrets.mask(text)
    for key in ("env", "set"):
        given = values.get(key)
        for name, value in given.items() if isinstance(given, Mapping) else ():
            # A bare mask would bring the inherited value back, which the user has overruled.
            if os.environ.get(name, value) != value:
                masked[key][name] = _mask_param(name, value, secrets)
    if values.get("scan_variants"):
        masked["scan_variants"] = _mask_by_name(values["scan_variants"], secrets)
    return masked


def variables_for(values: Mapping[str, Any], versus: Mapping[str, str]) -> list[str]:
    """The variables that restore masked options. `versus` is given for the changed side."""
    if values.get("checkout"):  # A kept build needs no secret, and a new one asks for its own.
        values = {**values, "checkout": {**values["checkout"], "build": ""}}
    needed = variables_in(json.dumps(_with_named_masks(values, versus)))
    # Of two variables with one value the later gives the mask, and cases' names have named masks.
    return sorted(needed, key=variables_in(json.dumps(values)).__contains__)


def restore_options(values: Mapping[str, Any], versus: Mapping[str, str]) -> dict[str, Any]:
    """Stored option values with their secrets taken from the environment."""
    known().recover(variables_for(values, versus))
    return {**values, **_unmasked(_with_named_masks(values, versus))}


def mask_params(params: Params, secrets: Secrets) -> Params:
    return {name: _mask_param(name, value, secrets) for name, value in params.items()}


def mask_event(event: events.Event, secrets: Secrets) -> events.Event:
    """A sample is masked in place, because that is quicker and samples are many."""
    if not isinstance(event, events.SampleTaken):
        return masked_copy(event, secrets)
    event.launch = secrets.mask(event.launch)
    event.commands = [secrets.mask(command) for command in event.commands]
    for result in event.results:
        result.name = result.name and secrets.mask_name(result.name)
        result.params = result.params and mask_params(result.params, secrets)
        result.details = result.details and secrets.mask_data(result.details)
        if result.status != "passed":
            result.message, result.tail = secrets.mask_data([result.message, result.tail])
            result.reproduce = result.reproduce and with_variables(result.reproduce)
    return event


def masked_copy(event: events.Event, secrets: Secrets) -> events.Event:
    """An event that holds no secret is returned itself."""
    document = json.loads(events.encode(event))
    masked = mask_document(document, secrets)
    return event if masked == document else events.decode(masked) or event


def mask_document(data: Any, secrets: Secrets, key: str = "") -> Any:
    """A copy of a record, comparison, explanation or event, with its structure and numbers."""
    if key in _OWN_KEYS:
        return data
    if isinstance(data, str):
        return secrets.mask_name(data) if key == "name" else secrets.mask(data)
    if isinstance(data, list):
        return [mask_document(item, secrets, key) for item in data]
    if not isinstance(data, dict):
        return data
    if key in ("options", "sides"):
        return mask_options(data, secrets)
    if key == "changed_options":
        return _mask_by_name(data, secrets)
    if key == "params":
        return mask_params(data, secrets)
    if key in (*_USERS_KEYS, "versus"):
        return secrets.mask_data(data)
    _learn_from_document(data, secrets)
    masked = {name: mask_document(value, secrets, name) for name, value in data.items()}
    if masked.get("launch") != data.get("launch"):
        masked.pop("logs", None)  # Their paths have the launch's name, or a part of it.
    return masked


def _learn_from_document(data: Mapping[str, Any], secrets: Secrets) -> None:
    """Learn from the keys that hold what a user gave, before any key is masked."""
    learn_options(data.get("options") or {}, secrets)
    launch, name = data.get("launch") or "", data.get("name") or ""
    planned = {key: value for key, value in data.get("params", {}).items() if f"{key}=" in launch}
    is_command = " " in name
    secrets.learn([planned, data.get("commands"), data.get("build"), is_command and name])


def _mask_by_name(values: Mapping[str, Any], secrets: Secrets) -> dict[str, Any]:
    """Options that may hold several values of one secret, which a bare mask would make one."""
    masked: dict[str, Any] = secrets.mask_data(values)
    for name, value in values.items():
        if isinstance(value, Mapping):
            masked[name] = _mask_by_name(value, secrets)
        elif isinstance(value, str):
            masked[name] = _mask_param(name, value, secrets)
    return masked


def _mask_param(name: str, value: Any, secrets: Secrets) -> Any:
    """A name alone makes no secret here, because a lexer's benchmark may have a param `token`."""
    if is_secret(name, str(value)):
        masked = secrets.mask_name(f"{name}={value}").removeprefix(f"{name}=")
        return value if masked == str(value) else masked
    return secrets.mask_name(value) if isinstance(value, str) else value


def _scanned(values: Mapping[str, Any]) -> Mapping[str, str]:
    scan = values.get("scan")
    return scan if isinstance(scan, Mapping) else {}


def _changed_by(versus: Mapping[str, str]) -> dict[str, str]:
    """The names and values in `--versus`, which may say `env.NAME=VALUE` or `env=NAME=VALUE`."""
    changed = {}
    for key, value in versus.items():
        name, _, value = value.partition("=") if key in ("env", "set") else (key, "", value)
        changed[name.rpartition(".")[2]] = value
    return changed


def _with_named_masks(values: Mapping[str, Any], versus: Mapping[str, str]) -> dict[str, Any]:
    """The options that a run needs. A bare mask stands for the variable of its key's name."""
    named: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, Mapping) and name not in ("versus", "label"):
            named[name] = _with_named_masks(value, versus)
        elif value == MASK and is_secret_name(name):
            variable = f"{name}_CHANGED" if name in _changed_by(versus) else name
            named[name] = f"{MASK}{{{variable}}}"
        elif name != "label":
            named[name] = value
    return named


def _unmasked(data: Any) -> Any:
    if isinstance(data, Mapping):
        return {key: _unmasked(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_unmasked(item) for item in data]
    return known().unmask(data) if isinstance(data, str) else data
