"""Where compiled code waits: perf's stack at each switch of threads, and the time until it runs."""

import re
from collections.abc import Iterable, Iterator

from benchlab.engine.methods.base import Sample
from benchlab.engine.methods.profilers.base import UNKNOWN, Frame, Profile, Profiler, each_file
from benchlab.engine.methods.profilers.native import PERF_FRAME, Perf, native_frame
from benchlab.suites.site import Site, Wrapper

_EVENT = re.compile(
    r"\s*(?P<thread>\d+)\s+(?P<time>[\d.]+):\s*(?:PERF_RECORD_SWITCH (?P<turn>.*))?"
)
_FOR_OTHERS = re.compile(
    r"\w*sys_(wait4|waitid|v?fork|rt_sigsuspend)|\w*pthread_(clock)?join\w*|runtime\..*"
)
"""What a child or a joined thread waits for is listed, and Go's threads hide their goroutines."""
_ROOT = re.compile(r"_start|__libc_start_main(_impl)?|(__GI_)?_*clone3?")


class PerfWaits(Profiler):
    name = "perf"
    # perf 6.1 unwinds by the addresses that a library had before an exec, so they must not move.
    _RECORD = f"setarch -R {Perf.RECORD} -e context-switches:uk -c 1 --switch-events"
    probe = f"{_RECORD} -o - true"
    sees_waits = True

    def wrap(self, sample: Sample, stage: str, folder: str, seconds: float) -> Wrapper:
        script = f'exec {self._RECORD} --call-graph=dwarf,8192 --max-size=200M -o "$0/$$" -- "$@"'
        return Wrapper(stage, ["sh", "-c", script, folder], slowdown=3)

    def read(self, site: Site, folder: str, profile: Profile) -> None:
        script = "perf script --no-inline --show-switch-events -F tid,time,ip,sym,dso -i"
        for seconds, frames in _waits(each_file(site, folder, script)):
            if not any(_FOR_OTHERS.fullmatch(frame.name) for frame in frames):
                profile.add_frames(_named(frames[::-1]), seconds)


def _named(frames: list[Frame]) -> list[Frame]:
    """A stack that lacks its root may lack the caller too. Then only its last function is known."""
    frames = [frame for frame in frames if frame.name != UNKNOWN and frame.file[:1] == "/"]
    is_whole = any(_ROOT.fullmatch(frame.name) for frame in frames)
    has_own = any(not frame.is_runtime and not _ROOT.fullmatch(frame.name) for frame in frames)
    return frames if is_whole and has_own else frames[-1:]


def _waits(lines: Iterable[str]) -> Iterator[tuple[float, list[Frame]]]:
    """Each wait that a thread chose, with its frames from the innermost."""
    stacks: dict[str, list[Frame]] = {}
    since: dict[str, float] = {}
    frames: list[Frame] = []
    for line in lines:
        if frame := PERF_FRAME.fullmatch(line):
            frames.append(native_frame(frame["name"], frame["file"]))
        elif event := _EVENT.fullmatch(line):
            thread, time, turn = event["thread"], float(event["time"]), event["turn"]
            if turn is None:
                frames = stacks[thread] = []
            elif turn.strip() == "OUT":  # "OUT preempt" is a wait for a core.
                since[thread] = time
            elif turn.strip() == "IN" and thread in since:
                yield time - since.pop(thread), stacks.pop(thread, [])
