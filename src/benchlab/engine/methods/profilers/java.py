"""The JVM's Flight Recorder, which every JVM of the command starts by itself. It needs JDK 17."""

import random
import re
from collections.abc import Iterator

from benchlab.engine.methods.base import Sample
from benchlab.engine.methods.profilers.base import (
    Frame,
    HeapProfiler,
    Profile,
    Profiler,
    SourceLine,
    each_file,
    with_variable,
)
from benchlab.suites.site import Site, Wrapper
from benchlab.units import conversion

_FRAME = re.compile(
    r" {4}(?P<class>[^\s(]+)\.(?P<method>[^\s.(]+)\(.*\)(?:\s+line:\s+(?P<line>\d+))?"
)
_WEIGHT = re.compile(r" {2}weight = (?P<number>[\d.]+) (?P<unit>\w+)")
_STANDARD = ("java.", "jdk.", "sun.")
_LAMBDA_ADDRESS = re.compile(r"(\$\$Lambda)\S*")
_PERIOD = 0.001
_NEXT_JVM = "recording"


class FlightRecorder(Profiler):
    name = "JFR"
    probe = "jfr help configure"
    languages = ("java",)
    advice = "For Java's own methods, install a JDK 17 or later."
    _EVENT = "jdk.ExecutionSample"
    _SETTING = "period=1ms"

    def wrap(self, sample: Sample, stage: str, folder: str, seconds: float) -> Wrapper:
        settings = [
            f"+{self._EVENT}#{it}" for it in ("enabled=true", "stackTrace=true", self._SETTING)
        ]
        flags = [
            f"'-XX:StartFlightRecording=settings=none,{','.join(settings)},filename={folder}'",
            "-Xlog:jfr+startup=off",
            self._flags(),
        ]
        return Wrapper(stage, with_variable("JAVA_TOOL_OPTIONS", " ".join(flags)), slowdown=10)

    def _flags(self) -> str:
        """Without these, a sample names the next safepoint and not the code that was running."""
        return "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"

    def read(self, site: Site, folder: str, profile: Profile) -> None:
        jfr = f"jfr -J-Duser.language=en print --stack-depth 64 --events {self._EVENT}"
        program = f"""sh -c 'echo {_NEXT_JVM}; exec {jfr} "$0"'"""
        for cost, frames in _events(each_file(site, folder, program)):
            profile.add_frames(frames[::-1], cost)


class FlightRecorderHeap(HeapProfiler, FlightRecorder):
    _EVENT = "jdk.ObjectAllocationSample"
    _SETTING = "throttle=20000/s"

    def _flags(self) -> str:
        """A sample is taken when a thread's buffer is full. With one size for all rounds, a loop
        would be caught at the same allocation every time, and that bias would look like a fact.
        """
        return f"-XX:-ResizeTLAB -XX:TLABSize={8 * random.randrange(4_000, 16_000)}"


def _events(lines: Iterator[str]) -> Iterator[tuple[float, list[Frame]]]:
    """A thread's first heap sample is left out. It weighs all that came before, JFR's start too."""
    cost, is_first = _PERIOD, False
    frames: list[Frame] = []
    threads: set[str] = set()
    for line in lines:
        if frame := _FRAME.fullmatch(line.rstrip()):
            frames.append(_frame(frame))
        elif weight := _WEIGHT.fullmatch(line):
            in_bytes = conversion(weight["unit"].replace("kB", "KB").replace("B", "iB"), "B")
            cost = float(weight["number"]) * float(in_bytes[1] if in_bytes else 1)
        elif line.startswith("  eventThread = "):  # A sample of time has a sampledThread.
            is_first = line not in threads
            threads.add(line)
        elif line == _NEXT_JVM:
            threads.clear()
        elif line == "}":
            yield 0 if is_first else cost, frames
            cost, frames = _PERIOD, []


def _frame(match: re.Match[str]) -> Frame:
    owner = _LAMBDA_ADDRESS.sub(r"\1", match["class"])
    file = f"{owner.partition('$')[0].replace('.', '/')}.java"
    source = SourceLine(file, int(match["line"])) if match["line"] else None
    return Frame(f"{owner}.{match['method']}", source, owner.startswith(_STANDARD))
