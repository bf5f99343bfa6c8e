"""Replacing a session's pip requirements by name, for `--versus requirements=LINE`."""

import os
import re
from collections.abc import Sequence

from benchlab.errors import BadInput

_NAME = re.compile(r"([A-Za-z0-9][A-Za-z0-9._-]*)\s*(?:$|[\[(<>=!~;@])")
_ARCHIVE_NAME = re.compile(r"([A-Za-z0-9._-]+?)-\d.*\.(?:whl|tar\.gz|zip)")


def replaced(requirements: Sequence[str], lines: Sequence[str]) -> Sequence[str]:
    """The requirements with each line in place of the one of its name, or else added."""
    for line in map(_absolute, lines):
        name = _package_name(line)
        if not name:
            raise BadInput(
                f"--versus requirements: '{line}' names no package. Write one such as rich==13.9, "
                "the path of a wheel, or NAME @ PATH."
            )
        requirements = [*(each for each in requirements if _package_name(each) != name), line]
    return requirements


def _absolute(line: str) -> str:
    """A session is made in another folder, where a relative path would mean something else."""
    line = line.strip()
    name, at, place = (part.strip() for part in line.rpartition("@"))
    is_path = place.startswith(".") or _ARCHIVE_NAME.fullmatch(os.path.basename(place))
    if not is_path or "://" in line:
        return line
    return f"{name} {at} {os.path.abspath(place)}".strip()


def _package_name(line: str) -> str | None:
    """The name as PEP 503 normalises it."""
    match = _ARCHIVE_NAME.fullmatch(line) or _NAME.match(line)
    match = match or _ARCHIVE_NAME.fullmatch(os.path.basename(line))
    if match:
        return re.sub(r"[-_.]+", "-", match[1]).lower()
    return None
