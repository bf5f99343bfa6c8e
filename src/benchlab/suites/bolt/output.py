"""What Bolt's programs print, in every version."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

Version = tuple[int, int]

_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|nan|inf)"
_RESULT = re.compile(
    r"(?P<prefix>\[INFO\] thread \d+(?: file \S+ line \d+)?:?)?\s*(?P<bits>[0-9]{1,3})bit,"
    r"(?P<operator>[^,]+),(?P<shape>[^,]+),"
    rf"\s*TIME\s*(?P<time>{_NUMBER})ms,\s*GFLOPS\s*(?P<gflops>{_NUMBER})"
)
_TIMING = re.compile(r"\b(avg|min|max|prepare|warm_up)_time:\s*([0-9]+(?:\.[0-9]*)?) ?ms")


@dataclass(frozen=True)
class Line:
    """One result of an operator test."""

    bits: int
    operator: str
    shape: str
    seconds: float
    gflops: float
    tick: float
    """The step of the printed time, in seconds."""
    version: Version
    """The oldest Bolt that prints in this style. The programs have no other way to tell their version."""

    @property
    def sizes(self) -> list[tuple[int, ...]]:
        """The numbers in each pair of brackets."""
        return [
            tuple(map(int, group.split()))
            for group in re.findall(r"\(([0-9 ]{1,200})\)", self.shape)
        ]

    @property
    def layout(self) -> str:
        """Such as `NT-transform`. Only newer matrix products have one."""
        letters = "".join(re.findall(r"([NT])\(", self.shape))
        return f"{letters}-transform" if self.shape.endswith("transform") else letters


def result_lines(lines: Iterable[str]) -> Iterator[Line]:
    for line in lines:
        if "GFLOPS" in line and (match := _RESULT.search(line[-1000:])):
            decimals = len(match["time"].partition(".")[2])
            yield Line(
                bits=int(match["bits"]),
                operator=match["operator"].strip(),
                shape=match["shape"].strip(),
                seconds=float(match["time"]) / 1000,
                gflops=float(match["gflops"]),
                tick=10.0**-decimals / 1000,
                version=_version(match["prefix"], decimals),
            )


def timings(lines: Iterable[str]) -> dict[str, float]:
    """The seconds that `hdr` and `benchmark` report, by `avg`, `min`, `max`, `prepare` and `warm_up`."""
    return {match[1]: float(match[2]) / 1000 for line in lines if (match := _TIMING.search(line))}


def first_error(lines: Iterable[str]) -> str | None:
    """Some builds go on after an error and exit 0, so this counts for more than the status."""
    for line in lines:
        if "[ERROR]" in line:
            return (
                re.sub(r"^\s*thread \d+:?", "", line.partition("[ERROR]")[2])
                .strip()
                .rstrip(".")[:300]
                or "an error"
            )
    return None


def _version(prefix: str | None, decimals: int) -> Version:
    if not prefix:
        return 0, 2
    if prefix.endswith(":"):
        return 1, 5
    return (1, 2) if decimals == 3 else (1, 0)
