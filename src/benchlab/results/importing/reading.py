"""A file or folder of another tool's results, and the run that it gives."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.results.record import Case, MemberRecord, Run, label
from benchlab.results.sample import Result
from benchlab.text import decoded, read_bytes

MAX_FILE_BYTES = 200_000_000
"""The limit of a report, which needs about this much memory until its raw rounds are dropped."""
MAX_RESULT_BYTES = 50_000_000
"""The limit of what is left then, which needs some thirteen times as much memory."""

_RAW_ROUNDS = re.compile(rb'("data"): ?\[[\s\d.,eE+-]*+\]')
"""pytest-benchmark lists the time of each round, which can be megabytes for one benchmark."""


@dataclass
class ImportedRun:
    """A run as another tool's files give it."""

    run: Run
    path: Path
    tool: str = ""
    files: list[Path] = field(default_factory=list)
    """The files that were read, if `path` is a folder. They date a run that has no date."""
    notes: list[str] = field(default_factory=list)
    """Warnings to store, which are left out of the digest that identifies an imported run."""
    date_problem: str | None = None
    """Why the source's own date cannot be used."""
    unknown_directions: list[str] = field(default_factory=list)
    """Metrics that count as lower-is-better only because nothing says otherwise."""


class SavedResults:
    """A file or folder to import. It is read once, however many tools look at it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.text = "" if path.is_dir() else read_report(path)
        """The text of a file that is not valid JSON."""
        self.is_empty = not self.text.strip()
        self.document: dict[str, Any] = {}
        """The content of a file that is one JSON object."""
        self.rows: list[Any] = []
        """The items of a JSON list, or the objects of JSON lines."""
        self.json_error: str | None = None
        if re.match(r"\s*(\{|\[\s*[{\]])", self.text):
            self._parse_json()

    def _parse_json(self) -> None:
        try:
            parsed = load_json(self.text)
        except ValueError as error:
            hint = "" if self.text.rstrip().endswith(("}", "]")) else " Was its run cut short?"
            self.json_error = f"is not valid JSON: {error}.{hint}"
        except RecursionError:
            self.json_error = "is nested too deeply to read."
        else:
            self.text = ""
            if isinstance(parsed, dict):
                self.document = parsed
            self.rows = parsed if isinstance(parsed, list) else [parsed]


def read_report(path: Path, errors: str = "strict") -> str:
    """The text of a tool's report, which may be compressed with gzip."""
    data = read_bytes(path, MAX_FILE_BYTES)
    if data.startswith(b"\x1f\x8b"):
        data = _decompressed(data, path)
    data = _RAW_ROUNDS.sub(rb"\1: []", data)
    if len(data) > MAX_RESULT_BYTES:
        raise BadInput(
            f"{path} holds more than the limit of {MAX_RESULT_BYTES / 1e6:g} MB of results. "
            "Split the benchmarks over several reports with the harness's filter."
        )
    return decoded(data, path, errors)


def _decompressed(data: bytes, path: Path) -> bytes:
    try:
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_FILE_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BadInput(f"{path} is a damaged gzip file: {error}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise BadInput(f"{path} unpacks to more than the limit of {MAX_FILE_BYTES / 1e6:g} MB.")
    return data


def load_json(text: str) -> Any:
    """Parse JSON. JSON lines, which have an object on each line, give a list."""
    if re.match(r"\s*+\{.*\}\s*\n\{", text):
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    return json.loads(text)


def name_uniquely(cases: Sequence[Case | Result]) -> None:
    """Put ` #2` and so on after the name of a case whose name and params have come before."""
    labels = [label(case.name, case.params) for case in cases]
    for case, old, new in zip(cases, labels, unique(labels), strict=True):
        case.name += new.removeprefix(old)


def moment(text: Any) -> datetime | None:
    """Parse an ISO 8601 time and convert it to UTC. One without a zone counts as UTC."""
    try:
        time = datetime.fromisoformat(text.strip())
        if time.tzinfo is None:
            return time.replace(tzinfo=UTC)
        return time.astimezone(UTC)
    except (AttributeError, OverflowError, ValueError):
        return None


def stamp(time: datetime | None) -> str | None:
    """Format a time as the record does, so that runs sort by their text."""
    if time is None:
        return None
    return time.isoformat(timespec="milliseconds")


def unique(names: Iterable[str]) -> Iterator[str]:
    """The names, with ` #2` and so on after one that has come before."""
    copies: dict[str, int] = {}
    for name in names:
        new = name
        while new in copies:
            copies[name] += 1
            new = f"{name} #{copies[name]}"
        copies[new] = 1
        yield new


def members(machine: Any, **facts: Any) -> list[MemberRecord]:
    """The run's members: the machine that a source names, or none."""
    if not machine:
        return []
    known = {name: value for name, value in facts.items() if value}
    return [MemberRecord(str(machine), {"machine": str(machine), **known})]
