"""The `sitecustomize` of a counted Python harness. It marks where the harness reads its clock.

valgrind writes out its count at each call of two functions of the C library that programs hardly
use. The hook imports nothing of benchlab, and runs on old versions of Python.
"""

from __future__ import annotations

import os
import sys
import time
from types import FrameType

_read_clock = time.perf_counter
_timing_frame: FrameType | None = None
_is_running = False


def start_callgrind() -> None:
    """Make the client request of callgrind.h, whose instructions do nothing outside valgrind."""
    if os.uname().machine != "x86_64":
        return
    import ctypes
    import mmap

    start_instrumentation = 0x43540004
    # mov rax, rdi; rol rdi by 3, 13, 61 and 51; xchg rbx, rbx; ret
    code = bytes.fromhex("4889f8 48c1c703 48c1c70d 48c1c73d 48c1c733 4887db c3")
    page = mmap.mmap(-1, len(code), prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(code)
    address = ctypes.addressof(ctypes.c_char.from_buffer(page))
    request = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)
    request((ctypes.c_uint64 * 6)(start_instrumentation))


def _times_a_benchmark(frame: FrameType) -> bool:
    """Whether the frame is the timed loop of pytest-benchmark, of timeit, of asv or of pyperf."""
    code, caller = frame.f_code, frame.f_back
    return (
        (code.co_name == "runner" and "pytest_benchmark" in code.co_filename)
        or code.co_filename in ("<timeit-src>", "<pyperf-timeit>")
        or (code.co_name == "timeit" and "asv" in code.co_filename)
        # The second frame is that of a function which was given to pyperf's `bench_time_func`.
        or any(
            each and each.f_code.co_name == "task_func" and "pyperf" in each.f_code.co_filename
            for each in (frame, caller)
        )
    )


def perf_counter() -> float:
    global _timing_frame, _is_running
    frame = sys._getframe(1)
    if _is_running:
        if frame is _timing_frame:
            os.ctermid()
            _is_running = False
        return _read_clock()
    now = _read_clock()
    if _times_a_benchmark(frame):
        if _timing_frame is None:
            start_callgrind()
        if frame is not _timing_frame:
            os.getloadavg()
        _timing_frame, _is_running = frame, True
        os.ctermid()
    return now


if __name__ == "sitecustomize":
    time.perf_counter = perf_counter
