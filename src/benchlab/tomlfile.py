"""Reading a user's TOML file against its schema."""

import re
import tomllib
from pathlib import Path
from typing import Any

from benchlab import schema
from benchlab.errors import BadInput
from benchlab.text import read_text

MAX_NESTING = 32

# tomllib's time and memory grow with the square of a dotted key's length.
_DEEP_KEY = re.compile(
    rf"""^[ \t\[]*+(?:[\w"'-]++[ \t]*+\.[ \t]*+){{{MAX_NESTING},}}+[\w"' -]++[=\]]""", re.M
)


def read_toml(path: Path, schema_name: str) -> dict[str, Any]:
    return parse_toml(read_text(path), path, schema_name)


def parse_toml(text: str, path: Path, schema_name: str) -> dict[str, Any]:
    """The checked content of a file. The schema's own keys and words may be in any letter case."""
    root = schema.load(schema_name)
    try:
        if _DEEP_KEY.search(text):
            raise RecursionError
        document: dict[str, Any] = _normalise(tomllib.loads(text), root, root, 0)
    except RecursionError:
        raise BadInput(f"{path} is nested deeper than the limit of {MAX_NESTING} levels.") from None
    except ValueError as error:
        raise BadInput(
            f"{path} is not valid TOML: {error}.{_line_at_fault(text, error)}"
        ) from error
    schema.check(document, schema_name, path)
    return document


def _line_at_fault(text: str, error: ValueError) -> str:
    """The line that tomllib names, with invisible characters spelled out."""
    place = re.search(r"at line (\d+)", str(error))
    return " The line is " + repr(text.split("\n")[int(place[1]) - 1][:120]) if place else ""


def _normalise(value: Any, node: Any, root: dict[str, Any], depth: int) -> Any:
    if depth > MAX_NESTING:
        raise RecursionError
    node = node if isinstance(node, dict) else {}
    if "$ref" in node:
        node = root["$defs"][node["$ref"].rpartition("/")[2]]
    if isinstance(value, str):
        if "\0" in value:
            raise ValueError("a string holds a NUL character")
        return value.strip().lower() if "enum" in node else value
    if isinstance(value, list):
        return [_normalise(item, node.get("items"), root, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    known, table = node.get("properties", {}), {}
    for written, item in value.items():
        key = written.strip().lower() if written.strip().lower() in known else written
        if key in table:
            raise ValueError(f"the key '{key}' stands twice")
        table[key] = _normalise(
            item, known.get(key, node.get("additionalProperties")), root, depth + 1
        )
    return table
