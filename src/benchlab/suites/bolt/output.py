"""What Bolt's programs print, in every version."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from benchlab.results.importing.values import last_digit
from benchlab.suites.base import Measurement

Version = tuple[int, int]

_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|nan|inf)"
_RESULT = re.compile(
    r"(?P<prefix>\[INFO\] thread \d+(?: file \S+ line \d+)?:?)?\s*(?P<bits>[0-9]{1,3})bit,"
    r"(?P<operator>[^,]+),(?P<shape>[^,]+),"
    rf"\s*TIME\s*(?P<time>{_NUMBER})ms,\s*GFLOPS\s*(?P<gflops>{_NUMBER})"
)
_TIMING = re.compile(r"\b(avg|min|max|prepare|warm_up)_time:\s*([0-9]+(?:\.[0-9]*)?) ?ms")


@dataclass(frozen=True)
class ResultLine:
    """One result of an operator test."""

    bits: int
    operator: str
    shape: str
    time: Measurement
    gflops: Measurement
    version: Version
    """The oldest Bolt that prints in this style. The programs do not report their version."""

    @property
    def sizes(self) -> list[tuple[int, ...]]:
        """The numbers in each pair of brackets."""
        groups = re.findall(r"\(([0-9 ]{1,200})\)", self.shape)
        return [tuple(map(int, group.split())) for group in groups]

    @property
    def layout(self) -> str:
        """Such as `NT-transform`. Only newer matrix products have one."""
        letters = "".join(re.findall(r"([NT])\(", self.shape))
        return f"{letters}-transform" if self.shape.endswith("transform") else letters


def result_lines(lines: Iterable[str]) -> Iterator[ResultLine]:
    for line in lines:
        if "GFLOPS" not in line:
            continue
        match = _RESULT.search(line[-1000:])
        if match:
            yield ResultLine(
                bits=int(match["bits"]),
                operator=match["operator"].strip(),
                shape=match["shape"].strip(),
                time=_from_milliseconds(match["time"]),
                gflops=Measurement(
                    float(match["gflops"]), "GFLOPS", "higher", last_digit(match["gflops"])
                ),
                version=_version(match["prefix"], match["time"]),
            )


def timings(lines: Iterable[str]) -> dict[str, Measurement]:
    """The times of `hdr` and `benchmark`, by `avg`, `min`, `max`, `prepare` and `warm_up`."""
    matches = filter(None, map(_TIMING.search, lines))
    return {match[1]: _from_milliseconds(match[2]) for match in matches}


def first_error(lines: Iterable[str]) -> str | None:
    """The text of the first `[ERROR]` line. Some builds go on after one, and exit 0."""
    for line in lines:
        if "[ERROR]" in line:
            text = re.sub(r"^\s*thread \d+:?", "", line.partition("[ERROR]")[2])
            return text.strip().rstrip(".")[:300] or "an error"
    return None


def _from_milliseconds(printed: str) -> Measurement:
    return Measurement(float(printed) / 1000, "s", resolution=last_digit(printed) / 1000)


def _version(prefix: str | None, time: str) -> Version:
    if not prefix:
        return 0, 2
    if prefix.endswith(":"):
        return 1, 5
    if len(time.partition(".")[2]) == 3:
        return 1, 2
    return 1, 0
