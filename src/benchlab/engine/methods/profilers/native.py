"""perf, callgrind and DHAT, for compiled code."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any

from benchlab.engine.methods import valgrind
from benchlab.engine.methods.base import Sample
from benchlab.engine.methods.profilers.base import (
    ALLOCATIONS,
    BYTES,
    PEAK,
    Frame,
    HeapProfiler,
    Profile,
    Profiler,
    SourceLine,
    each_file,
    function_name,
)
from benchlab.results.explanation import Stack
from benchlab.suites.base import Failure, Region
from benchlab.suites.site import Site, Wrapper

MAX_SAMPLES = 4000
"""The most samples that perf takes in one launch. Each holds 8 kB of the stack."""

PERF_FRAME = re.compile(r"\s+(?P<address>[0-9a-f]+) (?P<name>.*) \((?P<file>[/\[].*)\)")
_DHAT_FRAME = re.compile(
    r"0x\w+: (?P<name>.*?)(?: \((?:in (?P<file>.*)|(?P<source>[^()]*):(?P<line>\d+))\))?"
)
_DHAT_KEYS = {PEAK: "gb", ALLOCATIONS: "tbk", BYTES: "tb"}
_STANDARD_NAMES = re.compile(
    r"(?:\S+ )?<?&?(?:mut )?(?:std|__gnu_cxx|alloc|core|hashbrown)::|operator new|__r(?:ust|dl)_|"
    r"__rustc::|<.* as (?:alloc|core)::(?:vec|slice|string|borrow)::"
)
_STANDARD_FILES = re.compile(r"/usr/include/|/rustc/|/vgpreload_|/lib(?:c|m|stdc\+\+|c\+\+)[.-]")
_VALGRIND_ADVICE = "On Debian: apt install valgrind."


class Perf(Profiler):
    """perf samples the software clock, which virtual machines have too."""

    name = "perf"
    # The thread that watches BPF events would hold up the end of each launch for a second.
    RECORD = "perf record --quiet --no-buildid --no-buildid-cache --no-bpf-event"
    _RECORD = f"{RECORD} -e cpu-clock"
    probe = f"{_RECORD} -o - true"
    advice = "perf is Debian's linux-perf, and needs root or kernel.perf_event_paranoid <= 2."

    def wrap(self, sample: Sample, stage: str, folder: str, seconds: float) -> Wrapper:
        period = max(round(seconds / MAX_SAMPLES * 1e9), 250_000)
        # Unwinding by DWARF needs no frame pointers, which optimised code lacks.
        script = f'exec {self._RECORD} -c {period} --call-graph=dwarf,8192 -o "$0/$$" -- "$@"'
        return Wrapper(stage, ["sh", "-c", script, folder], slowdown=3)

    def read(self, site: Site, folder: str, profile: Profile) -> None:
        script = "perf script --no-inline -F period,ip,sym,dso -i"
        for period, frames in _perf_samples(each_file(site, folder, script)):
            if frames:
                stack = tuple(profile.name_of(it["name"], it["address"]) for it in reversed(frames))
                profile.add(stack, period / 1e9, frames[0]["file"])


class Callgrind(Profiler):
    name = "valgrind"
    probe = valgrind.PROBE
    advice = _VALGRIND_ADVICE
    unit = "instructions"
    is_exact = True

    def __init__(self, region: Region | None = None) -> None:
        self.region = region

    def within(self, region: Region) -> Profiler:
        return Callgrind(region)

    def wrap(self, sample: Sample, stage: str, folder: str, seconds: float) -> Wrapper:
        flags = ["--separate-callers=16", "--separate-recs=1"]
        flags += ["--compress-strings=no", "--compress-pos=no"]
        return valgrind.wrapper(stage, folder, *flags, region=self.region)

    def read(self, site: Site, folder: str, profile: Profile) -> None:
        if self.region:
            dumps = valgrind.read_dumps(site, folder, self.region)
            inside = {it for each in valgrind.passes_through(self.region, dumps) for it in each}
            if not inside:
                raise Failure(f"valgrind cannot find {self.region.what}. Keep the symbols.")
            site.shell(shlex.join(["rm", "-f", *(dump.path for dump in {*dumps} - inside)]))
        stack: Stack = ()
        file = previous = ""
        for line in each_file(site, folder, "cat"):
            if line.startswith("ob="):
                file = line.removeprefix("ob=")
            elif line.startswith("fn="):  # Such as fn=leaf'caller'main
                names = reversed(line.removeprefix("fn=").split("'"))
                stack = tuple(profile.name_of(name, name) for name in names)
            elif line[:1].isdecimal() and stack and not previous.startswith("calls="):
                profile.add(stack, int(line.partition(" ")[2] or 0), file)
            previous = line


class Dhat(HeapProfiler):
    """valgrind's heap profiler. It sees malloc and its relatives, and no other allocator."""

    name = "DHAT"
    probe = valgrind.PROBE.replace("callgrind", "dhat")
    advice = _VALGRIND_ADVICE
    is_exact = True

    def wrap(self, sample: Sample, stage: str, folder: str, seconds: float) -> Wrapper:
        return valgrind.heap_wrapper(stage, folder, "--num-callers=30", "--fullpath-after=")

    def read(self, site: Site, folder: str, profile: Profile) -> None:
        for document in dhat_documents(site, folder):
            frames = list(map(_dhat_frame, document["ftbl"]))
            for place in document["pps"]:
                stack = [frames[index] for index in reversed(place["fs"])]
                if stack:
                    stack[-1] = stack[-1]._replace(is_runtime=True)  # It is the allocator.
                    profile.add_frames(stack, place[_DHAT_KEYS[self.metric]])


def dhat_documents(site: Site, folder: str) -> Iterator[Any]:
    """Each process's file. It ends with the only line that is a brace alone."""
    lines = []
    for line in each_file(site, folder, "cat"):
        lines.append(line)
        if line == "}":
            yield json.loads("".join(lines))
            lines = []


def _dhat_frame(text: str) -> Frame:
    match = _DHAT_FRAME.fullmatch(text)
    if not match:
        return Frame(text)
    source = SourceLine(match["source"], int(match["line"])) if match["source"] else None
    return native_frame(match["name"], match["file"] or "", source)


def native_frame(symbol: str, file: str, source: SourceLine | None = None) -> Frame:
    place = source.file if source else file
    is_standard = _STANDARD_NAMES.match(symbol) or _STANDARD_FILES.search(place)
    return Frame(function_name(symbol), source, bool(is_standard), file)


def _perf_samples(lines: Iterable[str]) -> Iterator[tuple[int, list[re.Match[str]]]]:
    """Each sample's period in nanoseconds, and its frames from the innermost."""
    period = 0
    frames: list[re.Match[str]] = []
    for line in lines:
        frame = PERF_FRAME.fullmatch(line)
        if line.strip().isdecimal():
            yield period, frames
            period, frames = int(line), []
        elif frame:
            frames.append(frame)
    yield period, frames
