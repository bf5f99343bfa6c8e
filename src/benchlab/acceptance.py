"""An accepted slowdown, as a commit's trailer and `--accept` spell it."""

import math
import re
from dataclasses import dataclass

TRAILER = "Benchlab-Accept"
SIZE_STEP = 5
"""The size in a suggested acceptance is a multiple of this percentage."""

_FORM = re.compile(r"(\S.*?)\s+\+([0-9]{1,9}(?:\.[0-9]+)?|inf) ?%(?:\s+(.*))?")
_TRAILER_LINE = re.compile(rf"^{TRAILER}[ \t]*:(.*(?:\n[ \t]+\S.*)*)", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class Acceptance:
    cases: str
    """A glob, as for `--filter`."""
    percent: float
    """How much worse the cases may be. Only `inf` covers a change from zero, which has no size."""
    reason: str = ""

    @classmethod
    def parse(cls, text: str) -> "Acceptance":
        """`ValueError` describes the form, as an option's `kind` does."""
        match = _FORM.fullmatch(text.strip())
        if not match or match[1].startswith("!"):
            raise ValueError("cases, a size and a reason, as in 'BM_parse/* +15% It is safer'")
        return cls(match[1], float(match[2]), match[3] or "")

    @classmethod
    def suggested(cls, cases: str, percent: float) -> "Acceptance":
        """An acceptance with room above this size, for the user to give a reason."""
        size = SIZE_STEP * (percent // SIZE_STEP + 1) if math.isfinite(percent) else percent
        return cls(cases, size, "REASON")

    def __str__(self) -> str:
        return f"{self.cases} +{self.percent:.10g}% {self.reason}".rstrip()


def acceptance(text: str) -> str:
    """The kind of `--accept`."""
    return str(Acceptance.parse(text))


def trailers_in(message: str) -> list[str]:
    """The values of a commit message's trailers, with folded lines joined.

    Git reads only the last paragraph, but a squash leaves trailers in the middle of a message.
    """
    return [re.sub(r"\s*\n\s*", " ", value).strip() for value in _TRAILER_LINE.findall(message)]
