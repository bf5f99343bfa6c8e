"""What the ARK tools print."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?")
_COMPLAINT = re.compile(
    r"\b[EF]/\w+: |^(?:pandargs|Error|ERROR|Unhandled exception)\b|error while loading"
)
_THREAD = re.compile(r"^\[TID \w+\] ")


@dataclass(frozen=True)
class SourceError:
    """The assembler's complaint. Its line counts from the start of the wrapper."""

    message: str
    line: int
    column: int


def times(lines: Iterable[str]) -> list[float]:
    """The first few lines that hold only a number. Some options print a banner before the wrapper's line."""
    return [
        float(match[0])
        for match in islice(filter(None, (_NUMBER.fullmatch(line.strip()) for line in lines)), 2)
    ]


def source_error(lines: Iterable[str]) -> SourceError | None:
    message = None
    for line in lines:
        if message and (place := re.match(r"\s*Line ([0-9]{1,9}), Column ([0-9]{1,9}):", line)):
            return SourceError(message, int(place[1]), int(place[2]))
        message = line.removeprefix("ERROR:").strip() if line.startswith("ERROR:") else None
    return None


def complaint(lines: Iterable[str]) -> str | None:
    """The first error. The end of the output is often only usage text or a backtrace."""
    return next((_tidy(line) for line in lines if _COMPLAINT.search(line)), None)


def aot_refusal(lines: Iterable[str]) -> str | None:
    """The line that says the compiled code was not loaded. Newer VMs go on to interpret, and exit 0."""
    return next(
        (_tidy(line) for line in lines if re.search(r"Failed to load (AoT file|'.*\.an')", line)),
        None,
    )


def known_options(usage: Iterable[str]) -> frozenset[str]:
    return frozenset(match[1] for line in usage if (match := re.match(r"\s*--([\w-]+)", line)))


def version(lines: Iterable[str]) -> str:
    """The answer to `ark_asm --version` on one line. Old assemblers do not know that option."""
    return "; ".join(
        line.strip() for line in lines if re.match(r"(Ark|Bytecode) version|Built from ", line)
    )


def _tidy(line: str) -> str:
    return _THREAD.sub("", line).strip()[:300]
