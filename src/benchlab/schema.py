"""Checking documents against `schemas/`, with messages that name the place at fault."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from benchlab.errors import BadInput
from benchlab.paths import DATA
from benchlab.text import suggestion

T = TypeVar("T")

FORMAT = 1
"""The newest format of runs, comparisons, lab files and suite files that this release reads."""


@cache
def load(name: str) -> dict[str, Any]:
    """The schema `schemas/<name>.schema.json`."""
    schema: dict[str, Any] = json.loads((DATA / "schemas" / f"{name}.schema.json").read_bytes())
    return schema


def check(document: Any, name: str, source: object) -> None:
    """Raise `BadInput` unless the document, which came from `source`, obeys the named schema."""
    _check_format(document, source)
    check_finite(document, source)
    check_structure(document, name, source)


def _check_format(document: Any, source: object) -> None:
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is int and version > FORMAT:
        raise BadInput(
            f"{source} has format {version}, newer than format {FORMAT}, "
            "which this benchlab reads. "
            "Upgrade benchlab to open it."
        )


def check_finite(document: Any, source: object) -> None:
    try:
        json.dumps(document, allow_nan=False, default=str)
    except ValueError:
        place = json_path(next(_not_finite(document, ())))
        raise BadInput(f"{source}: {place}: NaN and infinity are not allowed as numbers.") from None


def check_structure(document: Any, name: str, source: object) -> None:
    """The part of `check` that is left for a document which we wrote as strict JSON."""
    with suppress(ValueError):  # The quick validator cannot read a lone surrogate.
        if _quick_validator(name).is_valid(document):
            return
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    errors = list(Draft202012Validator(load(name)).iter_errors(document))
    # A misspelt key also shows up as a missing one, and the misspelling is the better hint.
    unknown_keys = [error for error in errors if error.validator == "additionalProperties"]
    if errors:
        error = unknown_keys[0] if unknown_keys else best_match(errors)
        raise BadInput(f"{source}: {json_path(error.absolute_path)}: {_explain(error)}")


def from_dict(kind: type[T], document: Mapping[str, Any], **converted: Any) -> T:
    """A dataclass from JSON data, without the keys that a later release added.

    `converted` has the fields that are not stored as they are, such as nested dataclasses.
    """
    names = kind.__dataclass_fields__  # type: ignore[attr-defined]
    return kind(**{name: document[name] for name in names if name in document} | converted)


def json_path(parts: Iterable[str | int]) -> str:
    """Such as `$.cases[0].name`."""
    return "$" + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)


def _not_finite(value: Any, place: tuple[str | int, ...]) -> Iterator[tuple[str | int, ...]]:
    if isinstance(value, float) and not math.isfinite(value):
        yield place
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _not_finite(item, (*place, key))


def _explain(error: Any) -> str:
    if error.validator == "additionalProperties":
        valid = error.schema["properties"]
        unknown = next(key for key in error.instance if key not in valid)
        return f"unknown key '{unknown}'. {suggestion(unknown, valid)}"
    shown = repr(error.instance)
    brief = shown if len(shown) <= 60 else shown[:57] + "..."
    if error.validator == "enum":
        return f"{brief} is not valid. {suggestion(str(error.instance), error.validator_value)}"
    if error.validator_value == "array" and isinstance(error.instance, dict):
        return (
            "this must be a list. "
            "In TOML, each table of a list has double brackets, as in [[cases]]."
        )
    if error.validator == "pattern" and "description" in error.schema:
        return f"{brief} is not valid. {error.schema['description']}"
    return f"{error.message.replace(shown, brief)}."


@cache
def _quick_validator(name: str) -> Any:
    """jsonschema explains a fault best, but takes longer to check a case than its launch does."""
    from jsonschema_rs import Draft202012Validator

    return Draft202012Validator(load(name))
